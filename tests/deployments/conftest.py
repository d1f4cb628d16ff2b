import shutil
import uuid

import boto3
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


@pytest.fixture(scope="module")
def new_prefix(request):
    """Gives places on SeaweedFS, or where that is not installed on moto's server."""
    has_seaweedfs = shutil.which("weed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", request.getfixturevalue("seaweedfs" if has_seaweedfs else "s3_endpoint"))
        if not has_seaweedfs:
            boto3.Session().client("s3").create_bucket(Bucket="goldgate")
        yield lambda: f"s3://goldgate/{uuid.uuid4().hex}"


@pytest.fixture
def s3_location(new_prefix):
    return new_prefix()
