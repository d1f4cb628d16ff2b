"""Sees the project change, on disk, under an S3 prefix or in its store, and emits one event for each burst."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import watchfiles
from prefect.logging import get_logger

from goldgate.cases.drafts import list_drafts
from goldgate.deployments.echoes import Echoes
from goldgate.errors import InputError
from goldgate.experiment.history import run_ids
from goldgate.experiment.snapshots import known_outputs, project_files
from goldgate.hashing import file_hash, fingerprint
from goldgate.operations import WatchedPrefix
from goldgate.production.rollout import current_rollout
from goldgate.project import Project, load_project
from goldgate.tasks import events
from goldgate.tasks.rollout import announce_decision

_log = get_logger("goldgate")
_CODE_AND_SETTINGS = (".py", ".yaml", ".yml")
_LONGEST_BURST_SECONDS = 60
_STORE_SECONDS = 3


def watched_files(project: Project) -> dict[str, str | None]:
    """The hash of each file that can change a verdict."""
    root, settings = project.root, project.settings
    paths = set(project_files(project).files) - known_outputs(project)
    named = [agent.defining_files for agent in project.agents.values()]
    if None not in named and settings.judge is None:
        prompts = {path for files in named for path in files or ()}
        paths = prompts | {path for path in paths if path.endswith(_CODE_AND_SETTINGS)}
    for place in (project.file, *(settings.dataset.local_paths(root) if settings.dataset else ())):
        if place:
            paths |= {os.path.relpath(file, root) for file in (place.rglob("*") if place.is_dir() else [place])}
    return {path: file_hash(root / path) for path in paths}


class Watcher:
    """What it saw last is kept on disk, so a change made while `serve` was down is seen at its start."""

    def __init__(self, project: Project, stop: threading.Event) -> None:
        self._project, self._stop, self._echoes = project, stop, Echoes()
        self._touched, self._edited = threading.Event(), threading.Event()
        self._watched: set[str] = set()

    def start(self) -> None:
        serve = self._project.serve
        jobs: list[Callable[[], None]] = [self._watch_store]
        jobs += [partial(self._watch_prefix, watched) for watched in serve.watch_s3]
        if serve.watch:
            self._look_at_files()
            self._touched.set()  # for an edit made before the watch is in place
            jobs += [self._watch_files, self._wait_for_quiet]
        for job in jobs:
            threading.Thread(target=job, daemon=True).start()

    def _watch_files(self) -> None:
        project, root = self._project, self._project.root
        own = (str(project.local_dir.parent), project.store.location)
        dataset = project.settings.dataset.local_paths(root) if project.settings.dataset else []
        prompts = [root / path for agent in project.agents.values() for path in agent.defining_files or ()]
        named = [path.resolve() for path in (*dataset, *prompts) if path.exists()]
        for changes in watchfiles.watch(
            root,
            *{path if path.is_dir() else path.parent for path in named if not path.is_relative_to(root)},
            watch_filter=watchfiles.DefaultFilter(ignore_paths=[os.path.join(place, "") for place in own]),
            stop_event=self._stop,
            raise_interrupt=False,
            ignore_permission_denied=True,
        ):
            if any(os.path.relpath(path, root) in self._watched for _, path in changes):
                self._edited.set()
            self._touched.set()

    def _wait_for_quiet(self) -> None:
        """Not watchfiles' own debounce, for which a second save of the same file is no news."""
        while self._touched.wait() and not self._stop.is_set():
            deadline = time.monotonic() + _LONGEST_BURST_SECONDS
            self._edited.clear()
            while self._edited.wait(self._project.serve.quiet_seconds) and time.monotonic() < deadline:
                self._edited.clear()
            self._touched.clear()
            self._look_at_files()

    def _look_at_files(self) -> None:
        with _logged("The project"):
            # Read anew, since the edit may have named another prompt or golden set.
            project = self._project = load_project(self._project.file, store=self._project.store.location)
            hashes = watched_files(project)
            self._watched = set(hashes)
            changed = self._news("files", hashes, ignoring=known_outputs(project))
            if changed is None and run_ids(project.store):
                events.emit(project, events.CHANGED, cause="serve's first start")
            elif changed := changed and self._echoes.without(project, changed):
                events.emit(project, events.CHANGED, cause=_listed(changed))

    def _watch_store(self) -> None:
        """Approvals and rollbacks are also made by commands and in the dashboard, which know nothing of Prefect."""
        listing = None
        while not self._stop.is_set():
            project = self._project
            with _logged("The store"):
                if listing != (keys := list(project.store.backend.keys("pointers/drafts/"))):
                    approved = {draft.draft_id: "" for draft in list_drafts(project.store, "approved")}
                    if self._news("approved", approved):
                        events.emit(project, events.APPROVED)
                    listing = keys
                decision = current_rollout(project.store)
                if self._news("rollout", {"number": str(decision.number) if decision else None}) and decision:
                    announce_decision(project, decision)
            self._stop.wait(_STORE_SECONDS)

    def _watch_prefix(self, watched: WatchedPrefix) -> None:
        from goldgate.store.s3 import S3Backend

        while not self._stop.is_set():
            with _logged(watched.prefix):
                bucket = S3Backend(watched.prefix)
                tags, name = bucket.etags(""), fingerprint([watched.prefix, watched.into])
                if watched.into is not None:
                    before = self._seen(name) or {}
                    for key in _differing(before, tags):
                        _copy(self._project.root / watched.into, key, bucket.get(key))
                # Copied files are the file watcher's to report.
                if self._news(name, tags) and (watched.into is None or not self._project.serve.watch):
                    events.emit(self._project, events.ANNOUNCED, cause=watched.prefix)
            self._stop.wait(self._project.serve.s3_poll_seconds)

    def _record(self, name: str) -> Path:
        return self._project.local_dir / "watched" / f"{name}.json"

    def _seen(self, name: str) -> dict[str, str | None] | None:
        record = self._record(name)
        return json.loads(record.read_bytes()) if record.exists() else None

    def _news(self, name: str, now: Mapping[str, str | None], ignoring: set[str] | None = None) -> list[str] | None:
        """Notes what is there now, and returns what differs from the last look; None at the first."""
        before = self._seen(name)
        if before != now:
            _copy(self._record(name).parent, self._record(name).name, json.dumps(now).encode())
        return None if before is None else [key for key in _differing(before, now) if key not in (ignoring or ())]


@contextmanager
def _logged(what: str) -> Iterator[None]:
    """No failure ends the watching: a half-written project file is mended by the next save."""
    try:
        yield
    except Exception as error:
        _log.error("%s could not be looked at: %s", what, error, exc_info=not isinstance(error, InputError | OSError))


def _differing(before: Mapping[str, str | None], now: Mapping[str, str | None]) -> list[str]:
    return sorted(key for key in {*before, *now} if before.get(key) != now.get(key))


def _listed(paths: list[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")


def _copy(folder: Path, key: str, data: bytes | None) -> None:
    """Writes a file whole, or with no data removes it."""
    from goldgate.store.folder import FolderBackend

    if not (folder / key).resolve().is_relative_to(folder.resolve()):
        _log.error("The key %r leads outside %s, and was not copied.", key, folder)
    elif data is None:
        FolderBackend(folder).delete(key)
    else:
        FolderBackend(folder).put(key, data, replace=True)
