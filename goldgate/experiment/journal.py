"""The local record of an unfinished run: every finished trace, written at once, so that the run can resume."""

import fcntl
import itertools
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from goldgate.errors import StoreError
from goldgate.experiment.casting import Observed
from goldgate.experiment.history import new_run_id
from goldgate.experiment.snapshots import Snapshot
from goldgate.experiment.trial import Trial, TrialKey
from goldgate.store import now

_FRESH_SECONDS = 48 * 3600  # long enough for a judge's batch; older trials say little of today's provider
_SYNC_SECONDS = 1.0
_encoder, _decoder = msgspec.json.Encoder(), msgspec.json.Decoder(Trial)
_Note = tuple[set[tuple[str, str]], set[str], list[str]]
"""The first fields of `Observed`."""


def _merge(into: Observed, more: Observed) -> None:
    into.read |= more.read
    into.wrote |= more.wrote
    into.unexplained_deaths += more.unexplained_deaths


class Header(msgspec.Struct):
    run_id: str = msgspec.field(default_factory=new_run_id)
    started_at: str = msgspec.field(default_factory=now)
    snapshots: dict[str, Snapshot] = {}


class Journal:
    """A header line, then a line a trace, and between them what was observed (`[`) and paid to the judge (`$`)."""

    def __init__(
        self,
        folder: Path | None,
        key: str,
        header: Header,
        is_same: Callable[[Header, Observed], bool] = lambda *_: True,
    ) -> None:
        self.header = header
        self.judged_usd: dict[TrialKey, float] = {}
        """By earlier attempts. The judge's stored answers cost this one nothing."""
        self._noted = Observed()
        self._places: dict[TrialKey, tuple[int, int]] = {}
        self._synced_at = time.monotonic()
        self._path: Path | None = None
        if folder is None:
            return
        self._lock(folder / "journals", key)
        self._file.seek(0)
        end = self._load(is_same)
        self._file.truncate(end)  # drops a line that a kill cut short, or all of another run's
        if not end:
            self._write(_encoder.encode(header) + b"\n")

    @classmethod
    def unkept(cls) -> "Journal":
        """For trials that must not resume: nothing can show that a callable is still the same agent."""
        return cls(None, "", Header())

    @property
    def resumed_trials(self) -> int:
        return len(self._places)

    def _lock(self, folder: Path, key: str) -> None:
        """The same command may run twice at once: each takes a journal of its own."""
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.iterdir():
            with suppress(FileNotFoundError):  # another run has just ended
                if time.time() - stale.stat().st_mtime > _FRESH_SECONDS:
                    stale.unlink()
        for slot in itertools.count():
            self._path = folder / f"{key}-{slot}.jsonl"
            self._file = self._path.open("a+b")
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            except BlockingIOError:
                self._file.close()

    def _load(self, is_same: Callable[[Header, Observed], bool]) -> int:
        end, header, noted, places = 0, None, Observed(), {}
        judged: dict[TrialKey, float] = {}
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # the trials from there on run again
            for line in self._file:
                if not line.endswith(b"\n"):
                    break
                if header is None:
                    header = msgspec.json.decode(line, type=Header)
                elif line.startswith(b"["):
                    _merge(noted, Observed(*msgspec.json.decode(line, type=_Note)))
                elif line.startswith(b"$"):
                    key, usd = msgspec.json.decode(line[1:], type=tuple[TrialKey, float])
                    judged[key] = judged.get(key, 0) + usd
                else:
                    trial = _decoder.decode(line)
                    places[trial.side, trial.case_id, trial.index] = (end, len(line))
                end += len(line)
        if header is None or not is_same(header, noted):
            return 0
        self.header, self._noted, self._places, self.judged_usd = header, noted, places, judged
        return end

    def recall(self, observed: Observed) -> None:
        """Adds what earlier attempts observed."""
        _merge(observed, self._noted)

    def note(self, observed: Observed) -> None:
        """Call it before `add`, so that no trace is kept without the files that it came from."""
        noted = self._noted
        deaths = [death for death in observed.unexplained_deaths if death not in noted.unexplained_deaths]
        if self._path and (deaths or len(observed.read) > len(noted.read) or len(observed.wrote) > len(noted.wrote)):
            news: _Note = (observed.read - noted.read, observed.wrote - noted.wrote, deaths)
            self._write(_encoder.encode(news) + b"\n")
            _merge(noted, Observed(*news))

    def note_judged(self, key: TrialKey, usd: float) -> None:
        if self._path:
            self._write(b"$" + _encoder.encode([key, usd]) + b"\n")

    def take(self, key: TrialKey) -> Trial | None:
        """The trace that an earlier attempt at this run left for this trial. Each is given out once."""
        place = self._places.pop(key, None)
        return _decoder.decode(os.pread(self._file.fileno(), place[1], place[0])) if place else None

    def add(self, trials: Iterable[Trial]) -> None:
        if self._path:
            self._write(_encoder.encode_lines(trials))

    def _write(self, data: bytes) -> None:
        """It outlives a kill as soon as it is written, and a power cut a second later."""
        try:
            while data:
                data = data[os.write(self._file.fileno(), data) :]
            if time.monotonic() - self._synced_at > _SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced_at = time.monotonic()
        except OSError as error:
            raise StoreError(f"Cannot write {self._path}: {error.strerror}. The same command resumes.") from error

    def discard(self) -> None:
        """The run is in the store."""
        if self._path:
            self._path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._path:
            self._file.close()
