"""A round of grading: the random sample, and every blocker, error, complaint, correction and risky write."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain, zip_longest
from typing import NamedTuple

from msgspec import Struct

from goldgate.errors import InputError, RunStopped
from goldgate.production.inspection import Inspection, Inspector, success_means
from goldgate.production.ledger import Entry, Grade, Ledger, Row, Spend, open_ledger
from goldgate.production.redaction.redactor import Redactor
from goldgate.production.sampling import ASSUMED_USD_PER_TRACE, Allowance, allowance, draw_sample
from goldgate.production.settings import production_settings
from goldgate.production.traces.bundle import Bundle
from goldgate.production.traces.raw import load_bundles
from goldgate.project import Project
from goldgate.store import now

GRADING_FAILED = "Grading failed"
_ATTEMPTS = 10
_GROUP = 500
_FIRST_WAVE = 4
_SAMPLE_SIZE = 1000
_SAMPLE_SIZE_UNCHECKED = 50

_QUEUE = """
CREATE TEMP TABLE {name} AS
SELECT key, weight > 0 AS sampled, CASE WHEN grades.revision = traces.revision THEN attempts ELSE 0 END AS tried
FROM traces JOIN sessions USING (session, version) LEFT JOIN grades USING (key)
WHERE countable_from <= :now AND (grades.revision IS NOT traces.revision OR (NOT done AND attempts < :attempts))
AND {wanted}
ORDER BY tried, blockers = '', NOT (complaint OR correction), NOT error, raw
"""
_FLAGGED = (
    "weight = 0 AND (blockers != '' OR error OR complaint OR correction OR (risky_write AND :checked)"
    " OR grades.key IS NOT NULL)"
)


class GradingSummary(Struct):
    success_means: str
    sampled_sessions: int = 0
    graded: int = 0
    failed: int = 0
    ungraded: int = 0
    waiting: int = 0
    """Traces left for a later round."""
    spent_usd: float = 0.0
    notes: list[str] = []


class _Job(NamedTuple):
    row: Row
    sampled: bool
    tried: int


def grade_new(project: Project) -> GradingSummary:
    """Grades what has come in since the last round, within the spend cap, and stores redacted findings."""
    with open_ledger(project.store) as ledger, closing(Inspector(project)) as inspector:
        return _Round(project, ledger, inspector).play()


def grade_if_possible(project: Project) -> list[str]:
    """For checks that must go on without it, on the free signals. Returns notes that may be stored."""
    try:
        return grade_new(project).notes
    except InputError as error:
        return [_redacted(f"{GRADING_FAILED}: {error}")]


def _redacted(text: str) -> str:
    """A provider's message can quote the request."""
    return Redactor().text(text)


class _Round:
    def __init__(self, project: Project, ledger: Ledger, inspector: Inspector) -> None:
        self.project, self.ledger, self.inspector = project, ledger, inspector
        self.settings = production_settings(project)
        self.summary = GradingSummary(success_means(project))

    def play(self) -> GradingSummary:
        # The sample and the flagged traces each have a claim on half of the money.
        budget = self._allowance().traces
        sample_room = budget - min(self._queue("flagged", _FLAGGED), budget / 2) - self._queue("sample", "weight > 0")
        size = self.settings.sample_size or (_SAMPLE_SIZE if self.inspector.case else _SAMPLE_SIZE_UNCHECKED)
        self.summary.sampled_sessions = draw_sample(self.ledger, size, sample_room)
        self.summary.waiting = self._queue("flagged", _FLAGGED) + self._queue("sample", "weight > 0")
        if self.ledger.query("SELECT 1 FROM traces WHERE countable_from > ? LIMIT 1", time.time()).fetchone():
            self._note(f"Some traces have no root span, and wait {self.settings.settle_seconds:g} s for more spans.")
        if budget < 1:
            self._note_cap()
        start = 0
        try:
            while (jobs := self._jobs(start)) and self._grade(jobs):
                start += _GROUP
        except RunStopped as stop:
            self._note(_redacted(f"Grading stopped: {stop}"))
        return self.summary

    def _allowance(self) -> Allowance:
        return allowance(self.ledger, self.settings.max_spend_usd_per_day if self.inspector.paid else None, time.time())

    def _queue(self, name: str, wanted: str) -> int:
        self.ledger.query(f"DROP TABLE IF EXISTS {name}")
        checked = self.inspector.case is not None
        self.ledger.query(_QUEUE.format(name=name, wanted=wanted), now=time.time(), attempts=_ATTEMPTS, checked=checked)
        return int(self.ledger.query(f"SELECT count(*) FROM {name}").fetchone()[0])

    def _jobs(self, start: int) -> list[_Job]:
        """The next of both queues, turn about."""
        select = "SELECT sampled, tried, traces.* FROM {0} CROSS JOIN traces USING (key) WHERE {0}.rowid > ? LIMIT ?"
        queues = [self.ledger.query(select.format(name), start, _GROUP).fetchall() for name in ("flagged", "sample")]
        return [_Job(Row(*job[2:]), bool(job[0]), job[1]) for job in chain(*zip_longest(*queues)) if job]

    def _grade(self, jobs: list[_Job]) -> bool:
        """False when the round should end."""
        bundles = dict(load_bundles(self.ledger.store, ((job.row.key, job.row.raw) for job in jobs)))
        while jobs:
            size = len(jobs)
            if self.inspector.paid:
                money = self._allowance()
                # Half of what seems affordable, so that a wave of long traces does not overshoot the cap.
                affordable = money.traces if math.isinf(money.traces) else math.ceil(money.traces / 2)
                size = int(min(affordable, 4 * self.project.settings.concurrency if money.measured else _FIRST_WAVE))
                if not size:
                    self._note_cap()
                    return False
            wave, jobs = jobs[:size], jobs[size:]
            results = self._inspect(wave, bundles)
            self._record(wave, results)
            if self.inspector.paid and len(wave) >= _FIRST_WAVE and all(r and r.retry for r in results):
                self._note("The round ended early, since the model failed on a whole wave of traces.")
                return False
        return True

    def _inspect(self, wave: Sequence[_Job], bundles: dict[int, Bundle]) -> list[Inspection | None]:
        def inspect(job: _Job) -> Inspection | None:
            bundle = bundles.get(job.row.key)
            return self.inspector.inspect(job.row, bundle, job.sampled) if bundle else None

        if not self.inspector.paid:
            return list(map(inspect, wave))
        _ = self.inspector.judge  # built before the threads race for it
        with ThreadPoolExecutor(self.project.settings.concurrency) as threads:
            return list(threads.map(inspect, wave))

    def _record(self, wave: Sequence[_Job], results: Sequence[Inspection | None]) -> None:
        summary, entry = self.summary, Entry()
        found = [result.finding for result in results if result and result.finding]
        batch = self.ledger.store.add("findings", found) if found else None
        position = 0
        for (row, _, tried), result in zip(wave, results, strict=True):
            grade = Grade(row.key, row.revision, result.passed if result else None, tried + 1, now())
            grade.done = not (result and result.retry)
            entry.grades.append(grade)
            summary.waiting -= 1
            summary.graded += grade.passed is not None
            summary.ungraded += grade.passed is None
            if result is None:
                self._note("Some traces expired before they were graded.")
                continue
            grade.blocker = result.blocker
            if result.problem:
                self._note(
                    f"Some traces {'will be tried again' if result.retry else 'cannot be graded'}: {result.problem}."
                )
            if result.finding:
                grade.batch, grade.position, position = batch, position, position + 1
                summary.failed += result.finding.failed
        costs = [result.cost_usd for result in results if result and (result.cost_usd or result.passed is not None)]
        if self.inspector.paid and costs:
            usd = sum(ASSUMED_USD_PER_TRACE if cost is None else cost for cost in costs)
            entry.spend.append(Spend(time.time(), usd, len(costs)))
            summary.spent_usd += usd
        while not self.ledger.commit(entry):
            pass
        if None in costs and self.settings.max_spend_usd_per_day is not None:
            advice = "The judge's price is unknown. Add it under `costs: {models: ...}`"
            if "max_spend_usd_per_day" in self.settings.model_fields_set:
                raise InputError(f"{advice}, so that `production.max_spend_usd_per_day` can be kept.")
            self._note(f"{advice}; until then a trace counts as ${ASSUMED_USD_PER_TRACE}.")

    def _note_cap(self) -> None:
        cap = self.settings.max_spend_usd_per_day
        self._note(f"Grading is waiting for its allowance (`production.max_spend_usd_per_day` is ${cap:g}).")

    def _note(self, text: str) -> None:
        if text not in self.summary.notes:
            self.summary.notes.append(text)
