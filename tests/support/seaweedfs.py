"""SeaweedFS, a production S3 server, on loopback."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import boto3
from botocore.exceptions import BotoCoreError, ClientError

from support.processes import free_port, is_listening, wait_until


@contextmanager
def running_seaweedfs(folder):
    """Its endpoint, once a bucket named `goldgate` takes writes."""
    ports = set()
    identity = {"name": "tests", "credentials": [{"accessKey": "dummy", "secretKey": "dummy"}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    while len(ports) < len(names):
        ports.add(free_port())
    port = dict(zip(names, ports, strict=True))
    options = """-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none -s3
        -s3.port.iceberg=0 -s3.config=s3.json -master.volumeSizeLimitMB=64 -volume.max=32 -volume.preStopSeconds=0"""
    command = ["weed", "server", *options.split(), *(f"-{name}={number}" for name, number in port.items())]
    endpoint = f"http://127.0.0.1:{port['s3.port']}"
    client = boto3.Session().client("s3", endpoint_url=endpoint)

    def takes_writes():
        try:
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket="goldgate")
            return client.put_object(Bucket="goldgate", Key="ready", Body=b".")
        except (BotoCoreError, ClientError):
            return False

    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(port["s3.port"]) and takes_writes(), what="SeaweedFS")
            yield endpoint
        finally:
            server.kill()  # a graceful stop takes many seconds, and would only remove these
            for socket in (found for number in ports for found in Path("/tmp").glob(f"seaweedfs-*-{number}.sock")):
                socket.unlink()
