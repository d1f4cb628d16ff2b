"""Adds SeaweedFS, a real S3 server, to the places that the store's suite runs on."""

import uuid

import pytest

from goldgate.store import open_store


@pytest.fixture(params=["folder", "s3", "seaweedfs"])
def any_store(request, tmp_path, monkeypatch):
    if request.param == "seaweedfs":
        monkeypatch.setenv("AWS_ENDPOINT_URL", request.getfixturevalue("seaweedfs"))
        return open_store(f"s3://goldgate/{uuid.uuid4().hex}", tmp_path)
    return open_store(request.getfixturevalue("s3_location") if request.param == "s3" else "store", tmp_path)
