"""Keeps our servers to this machine's own browser, or to whoever knows the password."""

import ipaddress
import os
import socket
from collections.abc import Callable
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from goldgate.errors import InputError

PASSWORD_VARIABLE = "GOLDGATE_PASSWORD"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def password_for(host: str) -> str | None:
    """The password to ask for when binding `host`. Only loopback may go without."""
    password = os.environ.get(PASSWORD_VARIABLE) or None
    if password is None and not is_loopback(host):
        raise InputError(
            f"On {host or 'every address'}, other machines could read traces and approve changes. "
            f"Set a password in {PASSWORD_VARIABLE}, or bind 127.0.0.1."
        )
    return password


def _objection(headers: Headers, bound: str) -> str | None:
    host = headers.get("host", "").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    # A site can point its own name at 127.0.0.1, but the browser then sends that name.
    if is_loopback(bound) and not is_loopback(name):
        return "This server answers only to localhost and loopback addresses."
    if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
        return "Requests from other sites are refused."
    return None


def only_own_origin(app: ASGIApp, host: str) -> ASGIApp:
    """Refuses a foreign Origin, and a foreign Host too when `host`, the bound address, is loopback."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        objection = None if scope["type"] == "lifespan" else _objection(Headers(scope=scope), host)
        refusal = WebSocketClose(1008) if scope["type"] == "websocket" else PlainTextResponse(objection, 403)
        await (refusal if objection else app)(scope, receive, send)

    return guarded


def serve_app(app: ASGIApp, host: str, port: int, name: str, on_ready: Callable[[str], object]) -> None:
    """Serves until interrupted. `on_ready` gets the address once it takes connections; port 0 takes any free one."""
    import uvicorn

    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(f"The {name} cannot listen on {host}:{port}: {cause}. Check --host and --port.") from error
    with listener, suppress(KeyboardInterrupt):
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        config = uvicorn.Config(app, log_level="warning", server_header=False, ws="none", timeout_graceful_shutdown=3)
        uvicorn.Server(config).run([listener])
