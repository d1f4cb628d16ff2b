"""Runs in the store: saving, finding and reading them."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import msgspec

from goldgate.credentials import Mask
from goldgate.errors import InputError
from goldgate.experiment.run import Run
from goldgate.experiment.trial import Result, Side, Trial, decode_results, share_repeats
from goldgate.store import Store, key_part

_SEGMENT_TRIALS = 2000
_SEGMENT_BYTES = 4_000_000
_trial_decoder = msgspec.json.Decoder(Trial)
_last_index: list[tuple[str, str, list[Result]]] = []  # a run's summary and report both follow its saving


def new_run_id() -> str:
    moment = datetime.now(UTC)
    return f"{moment:%Y%m%d-%H%M%S}-{moment.microsecond // 16:04x}{os.urandom(2).hex()}"


class SegmentWriter:
    """Seals whole trials into immutable segments, and notes in each result where its trial went."""

    def __init__(self, store: Store) -> None:
        self._store, self._mask = store, Mask()
        self._trials: list[msgspec.Raw] = []
        self._results: list[Result] = []
        self._bytes = 0

    def add(self, trial: Trial, result: Result) -> None:
        encoded = self._mask(msgspec.json.encode(trial))
        result.position = len(self._trials)
        self._trials.append(msgspec.Raw(encoded))
        self._results.append(share_repeats(result))
        self._bytes += len(encoded)
        if len(self._trials) >= _SEGMENT_TRIALS or self._bytes >= _SEGMENT_BYTES:
            self.seal()

    def seal(self) -> None:
        if self._trials:
            key = self._store.add("segments", self._trials)
            for result in self._results:
                result.segment = key
            self._trials, self._results, self._bytes = [], [], 0


def save_run(store: Store, run: Run, results: list[Result]) -> None:
    """The record goes last: a run exists once all of it does."""
    index = f"indexes/{run.run_id}.json.gz"
    if not store.write(index, results):  # left by an attempt that was killed here, whose grades may differ
        store.backend.delete(index)
        store.write(index, results)
    store.write(f"runs/{run.run_id}.json", run)
    _last_index[:] = [(store.location, run.run_id, results)]


def run_ids(store: Store) -> list[str]:
    """Oldest first."""
    return [key.removeprefix("runs/").removesuffix(".json") for key in store.backend.keys("runs/")]


def load_run(store: Store, reference: str = "latest") -> Run:
    """By id, by a start or end of an id that only one run has, or `latest`."""
    run = store.find(f"runs/{key_part(reference)}.json", Run)
    if run is None:
        ids = run_ids(store)
        found = [name for name in ids if reference and (name.startswith(reference) or name.endswith(reference))]
        found = ids[-1:] if reference == "latest" else found
        if not ids:
            raise InputError(f"{store.location} holds no run yet. `goldgate run` makes one.")
        if len(found) != 1:
            count = len(found) or "No"
            raise InputError(f"{count} runs in {store.location} match {reference!r}. `goldgate runs` lists them.")
        run = store.read(f"runs/{found[0]}.json", Run)
    return msgspec.structs.replace(run, store_location=store.location)


def load_results(store: Store, run_id: str) -> list[Result]:
    """Both sides. The list may be shared: never change it."""
    for location, cached_id, results in _last_index[:]:
        if (location, cached_id) == (store.location, run_id):
            return results
    results = decode_results(store.read(f"indexes/{run_id}.json.gz", msgspec.Raw))
    _last_index[:] = [(store.location, run_id, results)]
    return results


def by_case(results: Iterable[Result], side: Side) -> dict[str, list[Result]]:
    grouped: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.side == side:
            grouped[result.case_id].append(result)
    return dict(grouped)


def load_trials(store: Store, results: Iterable[Result]) -> Iterator[tuple[Result, Trial]]:
    """The whole trial of each result, a segment at a time, so not in the order given."""
    by_segment: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_segment[result.segment].append(result)
    for key, wanted in by_segment.items():
        segment = store.read(key, list[msgspec.Raw])
        for result in wanted:
            trial = _trial_decoder.decode(segment[result.position])
            # A promoted candidate's trials serve later runs as the baseline's.
            trial.side, trial.index = result.side, result.index
            yield result, trial


def with_report(store: Store, run: Run) -> Run:
    """The run with the local path of its report, which is written if this machine lacks it."""
    if run.report or store.work_dir is None:
        return run
    from goldgate.reports.report import publish_report

    return msgspec.structs.replace(run, report=str(publish_report(store, run)))
