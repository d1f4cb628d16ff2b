"""Golden sets on disk, and what reading them gives."""

import pytest

from goldgate.cases.source import DatasetSource
from goldgate.cases.versions import version_source
from goldgate.errors import InputError
from goldgate.project import Project, ProjectSettings


def project_at(root, dataset=None, store="memory://"):
    return Project(root, ProjectSettings(dataset=dataset, store=store), root / "goldgate.yaml")


def read(path, content=None):
    """The version that a file gives, in a store of its own."""
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return version_source(project_at(path.parent), source=DatasetSource(path=path.name))


def refusal(path, content=None):
    with pytest.raises(InputError) as caught:
        read(path, content)
    return str(caught.value)
