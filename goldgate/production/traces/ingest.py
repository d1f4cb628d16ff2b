"""Traces into the store, each exactly once."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from goldgate.errors import InputError
from goldgate.production.ledger import Entry, Ledger, Row, open_ledger
from goldgate.production.traces import raw
from goldgate.production.traces.bundle import Bundle, Piece
from goldgate.production.traces.labels import label, number_of
from goldgate.production.traces.reading import MISSHAPEN, Rejected, read_pieces, reason_for
from goldgate.production.traces.screening import Screen
from goldgate.project import Project
from goldgate.store import Store
from goldgate.store.folder import FolderBackend

_CHUNK_PIECES = 10_000
_CHUNK_BYTES = 16_000_000
_LISTED_PROBLEMS = 20
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload")
_QUIET_SECONDS = 60


class IngestSummary(msgspec.Struct):
    files: int = 0
    new: int = 0
    updated: int = 0
    """Known traces that gained a span or feedback."""
    duplicates: int = 0
    blockers: int = 0
    """New and updated traces that hit one."""
    incomplete: int = 0
    """Those that so far are only feedback, or only spans with no agent in them. They count for nothing."""
    set_aside: int = 0
    problems: list[str] = []
    """The place and reason of the first records set aside."""
    expired: int = 0
    """Raw objects deleted at the end of their retention."""

    @property
    def notes(self) -> list[str]:
        """What a reader of figures made from this traffic should know."""
        said = f"Records set aside under {raw.REJECTED}, which count for nothing: {self.set_aside:,}."
        return [f"{said} The first is {self.problems[0]}."] if self.problems else []


@dataclass
class _Intake:
    """Gathers pieces, and commits them a chunk at a time."""

    ledger: Ledger
    screen: Screen
    summary: IngestSummary = field(default_factory=IngestSummary)
    after_commit: list[Callable[[], None]] = field(default_factory=list)
    _bundles: dict[str, Bundle] = field(default_factory=dict)
    _rejected: list[Rejected] = field(default_factory=list)
    _pieces: int = 0
    _bytes: int = 0

    def __post_init__(self) -> None:
        self.ledger.query("CREATE TEMP TABLE touched (key UNIQUE, outcome)")

    def take(self, pieces: Iterable[Piece | Rejected], name: str) -> None:
        self.summary.files += 1
        for piece in pieces:
            if isinstance(piece, Rejected):
                self.reject(piece, name)
            else:
                trace_id = piece.trace_id or ""
                if trace_id not in self._bundles:
                    self._bundles[trace_id] = Bundle(trace_id)
                self._bundles[trace_id].add(piece)
            self._pieces += 1
            self._bytes += len(msgspec.json.encode(piece))
            if self._pieces >= _CHUNK_PIECES or self._bytes >= _CHUNK_BYTES:
                self.flush()

    def reject(self, record: Rejected, name: str) -> None:
        record.place = ", ".join(filter(None, (name, record.place)))
        self._rejected.append(record)
        self.summary.set_aside += 1
        if len(self.summary.problems) < _LISTED_PROBLEMS:
            self.summary.problems.append(f"{record.place}: {record.reason}")

    def flush(self) -> None:
        bundles = {number_of(trace_id.encode()): bundle for trace_id, bundle in self._bundles.items()}
        while not self._commit(bundles):
            pass
        raw.set_aside(self.ledger.store, self._rejected)
        for action in self.after_commit:
            action()
        self._bundles, self._rejected, self.after_commit, self._pieces, self._bytes = {}, [], [], 0, 0

    def _commit(self, bundles: dict[int, Bundle]) -> bool:
        store, received = self.ledger.store, time.time()
        lookup = "SELECT key, revision, raw, started FROM traces WHERE key IN (SELECT value FROM json_each(?))"
        known = {key: rest for key, *rest in self.ledger.query(lookup, msgspec.json.encode(list(bundles)).decode())}
        changed = {key: bundle for key, bundle in bundles.items() if key not in known}
        # A late piece of a trace whose original has expired is dropped: alone it would replace the whole.
        differing = [(key, known[key][1]) for key in known if number_of(bundles[key].encoded()) != known[key][0]]
        for key, earlier in raw.load_bundles(store, differing):
            earlier.absorb(bundles[key])
            if number_of(earlier.encoded()) != known[key][0]:
                changed[key] = earlier
        rows: list[Row] = []
        encoded: dict[int, msgspec.Raw] = {}
        for key, bundle in changed.items():
            data = bundle.encoded()
            try:
                first_seen = known[key][2] if key in known else received
                rows.append(self.screen.row(key, number_of(data), bundle, received, first_seen))
                encoded[key] = msgspec.Raw(data)
            except MISSHAPEN as error:
                place = f"trace {label(bundle.trace_id)}"
                self.reject(Rejected(place, reason_for(error), bundles.pop(key).encoded().decode()), "")
        if rows:
            batch = raw.save_bundles(store, encoded)
            for row in rows:
                row.raw = batch
            if not self.ledger.commit(Entry(rows=rows)):
                return False
        # A trace that spans two chunks is still one new trace: the highest outcome stands.
        outcomes = [[key, 2 if key not in known else int(key in encoded)] for key in bundles]
        self.ledger.query(
            "INSERT INTO touched SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?)"
            " WHERE true ON CONFLICT (key) DO UPDATE SET outcome = max(outcome, excluded.outcome)",
            msgspec.json.encode(outcomes).decode(),
        )
        return True

    def finish(self) -> IngestSummary:
        self.flush()
        counts = {
            "new": "outcome = 2",
            "updated": "outcome = 1",
            "duplicates": "outcome = 0",
            "blockers": "outcome > 0 AND blockers != ''",
            "incomplete": "outcome > 0 AND countable_from IS NULL",
        }
        columns = ", ".join(f"count(*) FILTER (WHERE {condition})" for condition in counts.values())
        found = self.ledger.query(f"SELECT {columns} FROM touched CROSS JOIN traces USING (key)").fetchone()
        summary = msgspec.structs.replace(self.summary, **dict(zip(counts, found, strict=True)))
        summary.expired = raw.expire(self.ledger.store, self.screen.settings.retention_days)
        return summary


def import_file(project: Project, *paths: Path, each: Callable[[Row], None] | None = None) -> IngestSummary:
    """Imports files of any format. `each` is given every trace in them, in order, also those already known."""
    with open_ledger(project.store) as ledger:
        intake = _Intake(ledger, Screen(project))
        for path in paths:
            intake.take(read_pieces(Path(path)), label(Path(path).name))
        summary = intake.finish()
        if not summary.new + summary.updated + summary.duplicates:
            causes = "".join(f"\n  {problem}" for problem in summary.problems[:5])
            raise InputError(
                f"There is no trace in {', '.join(map(str, paths))}. Give OTLP (JSON or protobuf), a dump of spans, "
                f"a Langfuse export or goldgate's JSONL.{causes}"
            )
        if each:
            for values in ledger.query(
                "SELECT traces.* FROM touched CROSS JOIN traces USING (key) ORDER BY touched.rowid"
            ):
                each(Row(*values))
        return summary


def ingest_inbox(project: Project) -> IngestSummary:
    """Takes in what waits under `raw/inbox/`, removing each file once its traces are stored."""
    store = project.store
    with open_ledger(store) as ledger:
        intake = _Intake(ledger, Screen(project))
        for key in store.backend.keys(raw.INBOX):
            if not key.endswith(_UNFINISHED):
                _take_from_inbox(intake, key)
        return intake.finish()


def _take_from_inbox(intake: _Intake, key: str) -> None:
    ledger, store = intake.ledger, intake.ledger.store
    name = "a request" if key.startswith(raw.RECEIVED) else label(key.removeprefix(raw.INBOX))
    state = _state(store, key)
    signature = number_of(f"{key} {state}".encode())

    def remove() -> None:
        # Someone may still be writing a file that they put in a folder. It stays, and is read again if it changes.
        if state and (_state(store, key) != state or time.time() - state[0] < _QUIET_SECONDS):
            ledger.query("INSERT OR IGNORE INTO inbox VALUES (?)", signature)
        else:
            store.backend.delete(key)
            ledger.query("DELETE FROM inbox WHERE signature = ?", signature)

    if not ledger.query("SELECT 1 FROM inbox WHERE signature = ?", signature).fetchone():
        with _as_file(store, key) as path:
            intake.take(_inbox_pieces(store, key, path), name)
    intake.after_commit.append(remove)


def _inbox_pieces(store: Store, key: str, path: Path) -> Iterator[Piece | Rejected]:
    try:
        yield from read_pieces(path)
    except InputError as error:
        if (content := store.backend.get(key)) is not None:  # else another reader has just taken it
            raw.keep_unreadable(store, content)
            yield Rejected("", str(error).replace(str(path), "it").rstrip("."))


def _state(store: Store, key: str) -> tuple[float, int] | None:
    """The time and size of a user's file in a folder. None for an object that can only have been written whole."""
    if not isinstance(store.backend, FolderBackend) or key.startswith(raw.RECEIVED):
        return None
    try:
        status = (store.backend.root / key).stat()
    except FileNotFoundError:
        return None
    return status.st_mtime, status.st_size


@contextmanager
def _as_file(store: Store, key: str) -> Iterator[Path]:
    if isinstance(store.backend, FolderBackend):
        yield store.backend.root / key
        return
    # A file with no name, so that not even a killed process leaves raw traces outside their prefix.
    with tempfile.TemporaryFile() as file:
        file.write(store.backend.get(key) or b"")
        file.seek(0)
        yield Path(f"/dev/fd/{file.fileno()}")
