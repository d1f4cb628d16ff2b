import shutil
from types import SimpleNamespace

import pytest

from goldgate.experiment.history import load_run
from goldgate.project import load_project
from support.blocked_shop import build_shop


def _opened(root, shipped, blocked):
    project = load_project(root)
    run = load_run(project.store, blocked["run_id"])
    return SimpleNamespace(root=root, project=project, store=project.store, run=run, shipped=shipped, blocked=blocked)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """For tests that only read."""
    root = tmp_path_factory.mktemp("shop")
    return _opened(root, *build_shop(root))


@pytest.fixture
def own_shop(shop, tmp_path):
    """A copy, for tests that write."""
    return _opened(shutil.copytree(shop.root, tmp_path / "shop"), shop.shipped, shop.blocked)
