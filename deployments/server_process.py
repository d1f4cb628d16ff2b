"""A project's own Prefect server. It ends by itself when the last goldgate process that uses it has gone."""

import fcntl
import os
import sys
import threading
from pathlib import Path

import uvicorn
from prefect.server.api.server import create_app

from goldgate.loopback import only_own_origin

_SHUTDOWN_SECONDS = 5


def main() -> None:
    users, host, port = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    app = only_own_origin(create_app(final=True), host)
    server = uvicorn.Server(uvicorn.Config(app, host, port, log_level="warning", timeout_graceful_shutdown=1))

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
