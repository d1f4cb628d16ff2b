"""What every page of the dashboard has at hand: the project's runs, who is asking, and ways to answer."""

import getpass
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote, unquote

from fastapi import Depends, Form, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from goldgate.cases.diff import DatasetDiff, diff_datasets
from goldgate.cases.versions import load_dataset
from goldgate.errors import InputError, StoreError
from goldgate.experiment.history import load_run, run_ids
from goldgate.experiment.run import Run
from goldgate.project import Project, load_project
from goldgate.reports.access import basic_credentials
from goldgate.reports.jobs import Jobs
from goldgate.reports.overview import Overview
from goldgate.reports.rendering import link, render
from goldgate.review.queue import ReviewItem

_PAGE_ROWS = 50
_NAME_COOKIE = "goldgate_name"


@contextmanager
def or_not_found() -> Iterator[None]:
    """For looking up what an address names."""
    try:
        yield
    except StoreError:
        raise
    except InputError as error:
        raise HTTPException(404, str(error)) from error


class Archive:
    """A stored run never changes, so each is read once."""

    def __init__(self, project: Project) -> None:
        self._store = project.store
        self._read = lru_cache(20_000)(partial(load_run, self._store))
        self._overview = lru_cache(4)(lambda run_id: Overview(self._store, self._read(run_id)))
        self.diff = lru_cache(4)(lambda *versions: diff_datasets(*(load_dataset(self._store, v) for v in versions)))
        self.diffs: Jobs[DatasetDiff] = Jobs()
        self.queues: Jobs[list[ReviewItem]] = Jobs()
        self.comparisons: Jobs[Run | None] = Jobs()

    def runs(self) -> tuple[list[Run], list[str]]:
        """Newest first, and what is wrong with each that cannot be read."""
        ids = run_ids(self._store)[::-1]
        # Threads hide the latency of S3. On a folder they would only contend.
        with ThreadPoolExecutor(32) as threads:
            found = list((threads.map if "://" in self._store.location else map)(self._attempt, ids))
        return [run for run in found if isinstance(run, Run)], [why for why in found if isinstance(why, str)]

    def _attempt(self, run_id: str) -> Run | str:
        try:
            return self._read(run_id)
        except StoreError as error:
            return str(error)

    def run(self, reference: str) -> Run:
        with or_not_found():
            return load_run(self._store, reference)

    def overview(self, reference: str) -> Overview:
        return self._overview(self.run(reference).run_id)


class Page(NamedTuple):
    items: Sequence[Any]
    first: int
    last: int
    total: int
    previous: str | None
    next: str | None


class Visitor:
    def __init__(self, request: Request) -> None:
        self.request = request
        self._project: Project = request.app.state.project
        self.store = self._project.store
        self.archive: Archive = request.app.state.archive

    @property
    def project(self) -> Project:
        """With today's settings: the dashboard outlives edits to the project file."""
        file = self._project.file
        return load_project(file, store=self.store.location) if file and file.exists() else self._project

    @property
    def name(self) -> str:
        """What to offer as the visitor's name. It is a label, and proves nothing."""
        given = unquote(self.request.cookies.get(_NAME_COOKIE, "")) or basic_credentials(self.request)[0]
        try:
            return given or getpass.getuser()
        except (KeyError, OSError):
            return ""

    def page(self, items: Sequence[Any], anchor: str = "") -> Page:
        """The part of a list that the address asks for."""
        query = dict(self.request.query_params)
        pages, asked = max(1, -(-len(items) // _PAGE_ROWS)), query.pop("page", "1")
        number = min(max(int(asked[:9]), 1), pages) if asked.isdecimal() else 1
        start, end = (number - 1) * _PAGE_ROWS, min(number * _PAGE_ROWS, len(items))
        before, after = (
            link("", **query, page=n) + anchor if 1 <= n <= pages else None for n in (number - 1, number + 1)
        )
        return Page(items[start:end], start + 1, end, len(items), before, after)

    def show(self, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
        frame = {
            "offline": False,
            "path": self.request.scope["path"],
            "project_name": self._project.name,
            "token": self.request.app.state.guard.token,
            "visitor": self.name,
        }
        return HTMLResponse(render(template, **frame, **context), status)

    def busy(self, work: str) -> HTMLResponse:
        response = self.show("busy.html", 202, work=work)
        response.headers["Refresh"] = "1"
        return response

    def go(self, address: str, name: str = "") -> RedirectResponse:
        """After a write. `name` is offered in the visitor's next form."""
        response = RedirectResponse(address, 303)
        if name.strip():
            response.set_cookie(_NAME_COOKIE, quote(name.strip()), max_age=365 * 86400, httponly=True)
        return response


Visit = Annotated[Visitor, Depends()]
Field = Annotated[str, Form()]
