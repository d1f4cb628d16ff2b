"""Keeps every test on loopback with dummy keys, and offers the S3 server."""

import os
import shutil
import subprocess
import sys
import uuid

import pytest

from goldgate.store import open_store
from support.processes import free_port, is_listening, wait_until

_FOREIGN = ("AWS_", "ANTHROPIC_", "OPENAI_", "PREFECT_", "OTEL_", "GOOGLE_", "CLOUD_ML_", "GOLDGATE_", "GITHUB_", "PG")
for _name in list(os.environ):
    if _name.startswith(_FOREIGN) or _name == "CI" or _name.lower().endswith("_proxy"):
        del os.environ[_name]
os.environ.update(
    ANTHROPIC_API_KEY="dummy",
    ANTHROPIC_BASE_URL="http://127.0.0.1:9",
    OPENAI_API_KEY="dummy",
    OPENAI_BASE_URL="http://127.0.0.1:9",
    AWS_ACCESS_KEY_ID="dummy",
    AWS_SECRET_ACCESS_KEY="dummy",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    GX_ANALYTICS_ENABLED="false",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    DO_NOT_TRACK="1",
)


@pytest.fixture(scope="session")
def s3_endpoint():
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(port), what="the S3 server")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def seaweedfs(tmp_path_factory):
    from support.seaweedfs import running_seaweedfs

    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (`weed`) is not on PATH")
    with running_seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as endpoint:
        yield endpoint


@pytest.fixture
def s3_location(s3_endpoint, monkeypatch):
    """A prefix in a new bucket. Child processes reach it too."""
    import boto3

    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    bucket = f"test-{uuid.uuid4().hex}"
    boto3.Session().client("s3").create_bucket(Bucket=bucket)
    return f"s3://{bucket}/team"


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path / "store")


@pytest.fixture(params=["folder", "s3"])
def any_store(request, tmp_path):
    return open_store(request.getfixturevalue("s3_location") if request.param == "s3" else "store", tmp_path)
