"""The dashboard's web application, and serving it."""

import gc
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from goldgate.errors import InputError, StoreError, field_problems
from goldgate.loopback import only_own_origin, password_for, serve_app
from goldgate.project import Project
from goldgate.reports import canary_pages, compare_pages, dataset_pages, draft_pages, review_pages, run_pages
from goldgate.reports.access import Guard
from goldgate.reports.rendering import STATIC
from goldgate.reports.report import DASHBOARD_PORT
from goldgate.reports.visit import Archive, Visitor


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, message = 400, "\n".join(field_problems(error))
    else:
        status, message = 503 if isinstance(error, StoreError) else 400, str(error)
    return Visitor(request).show("problem.html", status, status_code=status, message=message)


@asynccontextmanager
async def _reading_ahead(app: FastAPI) -> AsyncIterator[None]:
    """On S3, a long history takes seconds to read, so that begins at once."""

    def read() -> None:
        with suppress(InputError):
            app.state.archive.runs()

    if "://" in app.state.project.store.location:
        threading.Thread(target=read, daemon=True).start()
    yield


def create_app(project: Project, host: str = "127.0.0.1") -> FastAPI:
    """Guarded for `host`, the address that it will be served on."""
    guard = Guard(password_for(host))
    app = FastAPI(openapi_url=None, lifespan=_reading_ahead, dependencies=[Depends(guard.check_token)])
    app.state.project, app.state.guard, app.state.archive = project, guard, Archive(project)
    app.middleware("http")(guard.admit)
    app.add_middleware(only_own_origin, host=host)
    for pages in (run_pages, compare_pages, dataset_pages, review_pages, draft_pages, canary_pages):
        app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (InputError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


def serve_dashboard(
    project: Project, host: str = "127.0.0.1", port: int = DASHBOARD_PORT, *, on_ready: Callable[[str], object] = print
) -> None:
    """Serves until interrupted."""
    gc.set_threshold(100_000)  # A large run is millions of objects and no cycle. Looking for one doubles the time.
    serve_app(create_app(project, host), host, port, "dashboard", on_ready)
