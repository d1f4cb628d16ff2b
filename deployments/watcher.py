"""Sees the project change, on disk, under an S3 prefix or in its approved cases, and emits one event for each burst."""

import json
import os
import threading
from collections.abc import Mapping
from pathlib import Path

import watchfiles
from prefect.logging import get_logger

from goldgate.cases.drafts import list_drafts
from goldgate.errors import InputError
from goldgate.experiment.history import run_ids
from goldgate.experiment.snapshots import known_outputs, project_files
from goldgate.hashing import file_hash, fingerprint
from goldgate.operations import WatchedPrefix
from goldgate.project import Project, load_project
from goldgate.tasks import events

_log = get_logger("goldgate")
_CODE_AND_SETTINGS = (".py", ".yaml", ".yml")
_LOOK_MILLISECONDS = 3000


def watched_files(project: Project) -> dict[str, str | None]:
    """The hash of each file that can change a verdict."""
    root, settings = project.root, project.settings
    paths = set(project_files(project)[0]) - known_outputs(project)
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
        self._project, self._stop = project, stop

    def start(self) -> None:
        serve = self._project.serve
        if serve.watch:
            self._look()
            threading.Thread(target=self._watch_files, daemon=True).start()
        for watched in serve.watch_s3:
            threading.Thread(target=self._watch_prefix, args=(watched,), daemon=True).start()

    def _watch_files(self) -> None:
        project = self._project
        own = (str(project.local_dir.parent), project.store.location)
        ordinary = watchfiles.DefaultFilter(ignore_paths=[os.path.join(place, "") for place in own])
        dataset = project.settings.dataset.local_paths(project.root) if project.settings.dataset else []
        for _ in watchfiles.watch(
            project.root,
            *{
                path.resolve().parent
                for path in dataset
                if path.exists() and not path.resolve().is_relative_to(project.root)
            },
            watch_filter=ordinary,
            step=int(project.serve.quiet_seconds * 1000),
            debounce=60_000,
            rust_timeout=_LOOK_MILLISECONDS,
            yield_on_timeout=True,
            stop_event=self._stop,
            raise_interrupt=False,
        ):
            self._look(files=bool(_))

    def _look(self, *, files: bool = True) -> None:
        try:
            if files:
                # Read anew, since the edit may have named another prompt or golden set.
                self._project = load_project(self._project.file, store=self._project.store.location)
                changed = self._news("files", watched_files(self._project), ignoring=known_outputs(self._project))
                if changed is None and run_ids(self._project.store):
                    changed = ["the project, before serve first started"]
                if changed:
                    events.emit(self._project, events.CHANGED, cause=_listed(changed))
            approved = {draft.draft_id: "" for draft in list_drafts(self._project.store, "approved")}
            if self._news("approved", approved):
                events.emit(self._project, events.APPROVED)
        except (InputError, OSError) as error:
            _log.error("A change could not be looked at: %s", error)

    def _watch_prefix(self, watched: WatchedPrefix) -> None:
        from goldgate.store.s3 import S3Backend

        while not self._stop.is_set():
            try:
                bucket = S3Backend(watched.prefix)
                tags, name = bucket.etags(""), fingerprint([watched.prefix, watched.into])
                if watched.into is not None:
                    before = self._seen(name) or {}
                    for key in _differing(before, tags):
                        _copy(self._project.root / watched.into, key, bucket.get(key))
                # Copied files are the file watcher's to report.
                if self._news(name, tags) and (watched.into is None or not self._project.serve.watch):
                    events.emit(self._project, events.ANNOUNCED, cause=watched.prefix)
            except (InputError, OSError) as error:
                _log.error("%s could not be looked at: %s", watched.prefix, error)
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
