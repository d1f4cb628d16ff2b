"""Objects in an S3 bucket. Keys and the endpoint come from boto3's own settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from goldgate.errors import StoreError

_CONFIG = Config(
    connect_timeout=5, read_timeout=20, retries={"mode": "standard", "max_attempts": 3}, max_pool_connections=32
)
_CONFLICT_ATTEMPTS = 6
_CONTENT_TYPES = {"html": "text/html; charset=utf-8", "json": "application/json"}


def _pause_after_conflict(response: Any, attempts: int, **_: Any) -> float | None:
    """S3 answers 409 while another conditional write of the key is under way, and boto3 does not try again."""
    return 0.1 * attempts if response and response[0].status_code == 409 and attempts < _CONFLICT_ATTEMPTS else None


class S3Backend:
    def __init__(self, url: str) -> None:
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = prefix.strip("/") + "/" if prefix.strip("/") else ""
        with self._explained("open", ""):
            self._client = boto3.Session().client("s3", config=_CONFIG)
        self._client.meta.events.register("needs-retry.s3.PutObject", _pause_after_conflict)  # type: ignore[arg-type]

    @contextmanager
    def _explained(self, action: str, key: str) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:  # the last for an endpoint that is no URL
            raise StoreError(f"Cannot {action} s3://{self._bucket}/{self._prefix}{key}: {error}") from error

    def get(self, key: str) -> bytes | None:
        with self._explained("read", key):
            try:
                return self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)["Body"].read()
            except self._client.exceptions.NoSuchKey:
                return None

    def exists(self, key: str) -> bool:
        with self._explained("read", key):
            try:
                self._client.head_object(Bucket=self._bucket, Key=self._prefix + key)
            except ClientError as error:
                if error.response["Error"]["Code"] != "404":
                    raise
                return False
            return True

    def put(self, key: str, data: bytes, *, replace: bool = False) -> bool:
        options: dict[str, Any] = {} if replace else {"IfNoneMatch": "*"}
        options["ContentType"] = _CONTENT_TYPES.get(key.rpartition(".")[2], "application/octet-stream")
        with self._explained("write", key):
            try:
                self._client.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=data, **options)
            except (BotoCoreError, ClientError):
                # A refusal, a 500 or a lost reply may all follow our own successful write: only the object can tell.
                stored = self.get(key)
                if stored is None or (replace and stored != data):
                    raise
                return stored == data
            return True

    def keys(self, prefix: str) -> list[str]:
        return sorted(self.etags(prefix))

    def etags(self, prefix: str) -> dict[str, str]:
        """Each key under the prefix, with a tag that changes when its content does."""
        with self._explained("list", prefix):
            lister = self._client.get_paginator("list_objects_v2")
            pages = lister.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix)
            found = {item["Key"]: item["ETag"] for page in pages for item in page.get("Contents", ())}
        return {key[len(self._prefix) :]: tag for key, tag in found.items() if not key.endswith("/")}

    def delete(self, key: str) -> None:
        with self._explained("delete", key):
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)
