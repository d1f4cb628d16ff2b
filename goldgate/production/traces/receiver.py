"""An OTLP/HTTP receiver. It answers 200 only once what it was sent is in the store's inbox."""

import hmac
import os
import time
import zlib
from collections.abc import Awaitable, Callable

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from goldgate.errors import InputError, StoreError
from goldgate.loopback import is_loopback, only_own_origin
from goldgate.production.routing import RECORD_KEY
from goldgate.production.traces.otlp import protobuf_spans
from goldgate.production.traces.raw import RECEIVED
from goldgate.production.traces.reading import Rejected, text_pieces
from goldgate.production.traces.span import BadRecord
from goldgate.store import Store

TOKEN_VARIABLE = "GOLDGATE_TRACES_TOKEN"
MAX_BODY_BYTES = 32_000_000
"""Before and after decompression."""

_PROTOBUF = "application/x-protobuf"
_JSON = ("application/json", "application/x-ndjson", "application/jsonl")
_ANY_CONTAINER = 47  # zlib's code for gzip or deflate, whichever it is


def create_receiver(store: Store, host: str = "127.0.0.1") -> ASGIApp:
    """`host` is the address that it will be bound to."""
    token = os.environ.get(TOKEN_VARIABLE)
    if not token and not is_loopback(host):
        raise InputError(
            f"On {host or 'every address'}, anyone could send traces and sway a rollout. "
            f"Set a token in {TOKEN_VARIABLE}, or bind 127.0.0.1."
        )

    def guarded(handle: Callable[[Store, Request], Awaitable[Response]]) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            given = request.headers.get("authorization", "").encode("latin-1")
            if token and not hmac.compare_digest(given, f"Bearer {token}".encode()):
                raise HTTPException(401, "Send the header `Authorization: Bearer TOKEN`.")
            try:
                return await handle(store, request)
            except StoreError:
                raise HTTPException(503, "The store is out of reach. Try again.", {"Retry-After": "2"}) from None
            except ClientDisconnect:
                raise HTTPException(400, "The body was cut short.") from None

        return endpoint

    routes = [Route(path, guarded(_receive), methods=["POST"]) for path in ("/v1/traces", "/v1/feedback")]
    routes.append(Route("/v1/rollout", guarded(_rollout)))
    return only_own_origin(Starlette(routes=routes), host)


async def _rollout(store: Store, request: Request) -> Response:
    content = await run_in_threadpool(store.backend.get, RECORD_KEY)
    return Response(content or b"null", media_type="application/json", headers={"Cache-Control": "no-store"})


async def _receive(store: Store, request: Request) -> Response:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != _PROTOBUF and kind not in _JSON:
        raise HTTPException(415, f"Send {_PROTOBUF} or {_JSON[0]}.")
    body = await _body(request)
    problems = await run_in_threadpool(_keep, store, body, kind == _PROTOBUF)
    if kind != _PROTOBUF:
        partial = {"partialSuccess": {"rejectedSpans": len(problems), "errorMessage": problems[0]}} if problems else {}
        return JSONResponse(partial)
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    reply = ExportTraceServiceResponse()
    if problems:
        reply.partial_success.rejected_spans, reply.partial_success.error_message = len(problems), problems[0]
    return Response(reply.SerializeToString(), media_type=_PROTOBUF)


async def _body(request: Request) -> bytes:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise HTTPException(415, "Send the body plain, or with gzip or deflate.")
    too_large = HTTPException(413, f"A request may hold {MAX_BODY_BYTES // 1_000_000} MB, packed or unpacked.")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    if encoding == "identity":
        return bytes(body)
    unpacker = zlib.decompressobj(_ANY_CONTAINER)
    try:
        unpacked = unpacker.decompress(body, MAX_BODY_BYTES + 1)
    except zlib.error:
        unpacked = b""
    if len(unpacked) > MAX_BODY_BYTES:
        raise too_large
    if not unpacker.eof or unpacker.unused_data:
        raise HTTPException(400, f"The body is not one whole {encoding} stream.")
    return unpacked


def _keep(store: Store, body: bytes, is_protobuf: bool) -> list[str]:
    """Stores a body that holds anything readable, and returns the reasons for what in it is not."""
    try:
        pieces = list(protobuf_spans(body) if is_protobuf else text_pieces(body.decode("utf-8-sig"), "", 0))
    except (BadRecord, UnicodeDecodeError) as error:
        raise HTTPException(400, "The body is not " + ("OTLP protobuf." if is_protobuf else "UTF-8.")) from error
    bad = [piece for piece in pieces if isinstance(piece, Rejected | BadRecord)]
    problems = [piece.reason if isinstance(piece, Rejected) else str(piece) for piece in bad]
    if problems and len(problems) == len(pieces):
        raise HTTPException(400, f"Nothing could be read: {problems[0]}.")
    if pieces:
        name = f"{time.time_ns()}-{os.urandom(6).hex()}.{'pb' if is_protobuf else 'json'}"
        store.backend.put(RECEIVED + name, body)
    return problems
