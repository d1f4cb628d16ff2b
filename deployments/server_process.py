"""A project's own Prefect server. It ends by itself when the last goldgate process that uses it has gone."""

import asyncio
import fcntl
import os
import sys
import threading
from pathlib import Path

import uvicorn
from prefect.server.api.server import create_app
from sqlalchemy.exc import OperationalError
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from goldgate.loopback import only_own_origin

_SHUTDOWN_SECONDS = 5
_BUSY_ATTEMPTS, _BUSY_SECONDS = 40, 0.03


def retrying_when_busy(app: ASGIApp) -> ASGIApp:
    """Two writes that meet in SQLite give a 503, on which a trigger waits seconds and a form in the UI just fails."""

    async def retrying(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        body = await Request(scope, receive).body()
        for _ in range(_BUSY_ATTEMPTS):
            if await _attempt(app, scope, body, receive, send):
                return None
            await asyncio.sleep(_BUSY_SECONDS)
        return await PlainTextResponse("The database is busy.", 503)(scope, receive, send)

    return retrying


async def _attempt(app: ASGIApp, scope: Scope, body: bytes, receive: Receive, send: Send) -> bool:
    unread, busy = [{"type": "http.request", "body": body}], False

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    async def unless_busy(message: Message) -> None:
        nonlocal busy
        busy = busy or message.get("status") == 503
        if not busy:
            await send(message)

    try:
        await app(dict(scope), replay, unless_busy)
    except OperationalError:  # Starlette raises it again once it has answered
        if not busy:
            raise
    return not busy


def main() -> None:
    users, host, port = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    app = create_app(final=True)
    app.add_middleware(retrying_when_busy)  # inside the app, which the server's triggers call directly
    config = uvicorn.Config(only_own_origin(app, host), host, port, log_level="warning", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)

    def stop_when_unused() -> None:
        # Each user holds a shared lock, which even kill -9 releases. Ours then keeps newcomers out until we are gone.
        fcntl.flock(os.open(users, os.O_RDWR), fcntl.LOCK_EX)
        server.should_exit = True
        threading.Event().wait(_SHUTDOWN_SECONDS)
        os._exit(0)

    threading.Thread(target=stop_when_unused, daemon=True).start()
    server.run()
    os._exit(0)


if __name__ == "__main__":
    main()
