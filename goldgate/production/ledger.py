"""The record of production traffic: a numbered log in the store, and this machine's SQLite index of it.

An entry is appended only if no other came since its writer read the index, so racing or killed writers count
nothing twice. The index is a cache that any machine rebuilds from the log. Neither holds what people wrote.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from goldgate.errors import StoreError
from goldgate.store import Store

_POINTER = "traffic"
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Row(Struct, array_like=True, gc=False):
    """What is known of a trace without its words. Stored by position: new fields go at the end, with a default."""

    key: int
    """A hash of the trace's id. A later row with the same key replaces this one."""
    revision: int
    """A hash of everything received for it."""
    trace_id: str
    session: int
    version: str
    task_type: str
    started: float
    ended: float
    countable_from: float | None
    """When it may be taken as whole. None while it shows no agent at work."""
    tools: str
    failed_tools: str
    """Both hold one name a line."""
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    latency_seconds: float | None
    blockers: str
    """One kind a line."""
    error: bool
    complaint: bool
    correction: bool
    handoff: bool
    risky_write: bool
    missing: str
    """The fields that it lacks, one a line."""
    raw: str = ""
    """The key of the batch that holds the original."""


class Grade(Struct, array_like=True):
    key: int
    revision: int
    passed: bool | None
    """What the project's checks said; None when they could not be run."""
    attempts: int
    at: str
    done: bool = False
    """Until it is, later rounds try again."""
    blocker: str | None = None
    """One that an evaluator or the judge found."""
    batch: str | None = None
    position: int = 0
    """Where its finding is, if it has one."""


class Drawn(Struct, array_like=True):
    weight: float
    """How many sessions this one stands for."""
    session: int
    version: str


class Spend(Struct, array_like=True):
    at: float
    usd: float
    traces: int


class Entry(Struct, omit_defaults=True):
    rows: list[Row] = []
    drawn: list[Drawn] = []
    """A sample of the sessions that were new since the last one."""
    grades: list[Grade] = []
    spend: list[Spend] = []


_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA temp_store = FILE;
PRAGMA cache_size = -32000;
CREATE TABLE IF NOT EXISTS applied (number INTEGER PRIMARY KEY, object, drew);
CREATE TABLE IF NOT EXISTS traces (key INTEGER PRIMARY KEY, {", ".join(Row.__struct_fields__[1:])});
CREATE INDEX IF NOT EXISTS traces_by_time ON traces (started);
CREATE INDEX IF NOT EXISTS traces_by_session ON traces (session);
CREATE TABLE IF NOT EXISTS sessions (session, version, entry, weight, PRIMARY KEY (session, version)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS grades (key INTEGER PRIMARY KEY, {", ".join(Grade.__struct_fields__[1:])});
CREATE TABLE IF NOT EXISTS spend (at, usd, traces);
CREATE TABLE IF NOT EXISTS inbox (signature PRIMARY KEY);
"""


class Ledger:
    def __init__(self, store: Store, database: sqlite3.Connection) -> None:
        self.store = store
        self._database = database
        self._seen = 0

    def query(self, sql: str, *values: Any, **named: Any) -> sqlite3.Cursor:
        return self._database.execute(sql, named or values)

    def newest(self, limit: int) -> tuple[list[Row], int]:
        """With the number of all. Feedback that waits for its trace, and spans of no agent, are left out."""
        shown = "FROM traces WHERE countable_from IS NOT NULL"
        rows = [Row(*values) for values in self.query(f"SELECT * {shown} ORDER BY started DESC LIMIT ?", limit)]
        return rows, self.query(f"SELECT count(*) {shown}").fetchone()[0]

    def catch_up(self) -> None:
        """Applies the entries that the index lacks."""
        applied, last = self.query("SELECT coalesce(max(number), 0), object FROM applied").fetchone()
        length = self.store.length(_POINTER)
        if applied and (applied > length or self.store.entry(_POINTER, applied, str) != last):
            # The store was emptied or restored under this index.
            with self._database:
                self.query("BEGIN IMMEDIATE")
                for table in ("applied", "traces", "sessions", "grades", "spend", "inbox"):
                    self.query(f"DELETE FROM {table}")
            applied = 0
        for number in range(applied + 1, length + 1):
            key = self.store.entry(_POINTER, number, str)
            self._apply(number, key, self.store.read(key, Entry))
        self._seen = length

    def commit(self, entry: Entry) -> bool:
        """False, with the index brought up to date, when another writer came first."""
        key = self.store.add("traffic", entry)
        number = self.store.append(_POINTER, key, after=self._seen)
        if number is None:
            self.catch_up()
            return False
        self._apply(number, key, entry)
        self._seen = number
        return True

    def _apply(self, number: int, key: str, entry: Entry) -> None:
        with self._database as database:
            self.query("BEGIN IMMEDIATE")
            if not self.query("INSERT OR IGNORE INTO applied VALUES (?,?,?)", number, key, bool(entry.drawn)).rowcount:
                return
            for table, records in (("traces", entry.rows), ("grades", entry.grades), ("spend", entry.spend)):
                if records:
                    marks = ",".join("?" * len(records[0].__struct_fields__))
                    database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", map(astuple, records))
            sessions = ((row.session, row.version, number) for row in entry.rows if row.countable_from is not None)
            database.executemany("INSERT OR IGNORE INTO sessions VALUES (?,?,?,0)", sessions)
            database.executemany(
                "UPDATE sessions SET weight = ? WHERE session = ? AND version = ?", map(astuple, entry.drawn)
            )


@contextmanager
def open_ledger(store: Store) -> Iterator[Ledger]:
    """The ledger, up to date."""
    path = store.work_dir / "traffic-1.sqlite" if store.work_dir else None
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path or ":memory:", timeout=120, isolation_level=None)) as database:
            database.executescript(_SCHEMA)
            ledger = Ledger(store, database)
            ledger.catch_up()
            yield ledger
    except sqlite3.DatabaseError as error:
        damaged = getattr(error, "sqlite_errorname", "") in _DAMAGED
        if path and damaged:
            for file in path.parent.glob(f"{path.name}*"):
                file.unlink(missing_ok=True)
        advice = "It was removed, and is rebuilt from the store: run the command again." if damaged else ""
        raise StoreError(f"Cannot use the traffic index {path}: {error}. {advice}".strip()) from error
