import pytest

from support.installed import copy_source, install, uv


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    source = copy_source(tmp_path_factory.mktemp("source"))
    uv("build", "--wheel", source)
    return next((source / "dist").glob("*.whl"))


@pytest.fixture(scope="session")
def program(wheel, tmp_path_factory):
    """The `goldgate` command of that wheel."""
    return install(wheel, tmp_path_factory.mktemp("installed"))
