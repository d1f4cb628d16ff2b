"""The health of production traffic: the last hours against the days before, and against the golden set."""

import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec import Struct

from goldgate.cases.archive import dataset_history, load_dataset
from goldgate.gate.intervals import wilson
from goldgate.production.coverage import Coverage
from goldgate.production.drift import Alert, drift_alerts
from goldgate.production.findings import findings
from goldgate.production.grading import GRADING_FAILED, grade_if_possible
from goldgate.production.inspection import contract, success_means
from goldgate.production.ledger import Ledger, open_ledger
from goldgate.production.sessions import sessions
from goldgate.production.settings import production_settings
from goldgate.production.traces.ingest import ingest_inbox
from goldgate.production.webhook import call_webhook
from goldgate.production.window import Figures, Window
from goldgate.project import Project
from goldgate.store import Store, now

_POINTER = "monitor"
_EXAMPLES = 5
_MOST_COMPARED = 1000
# The first trace of each sampled session: later turns ("yes, please") are like no case.
_OPENINGS = """
SELECT trace_id, weight, min(started) FROM traces JOIN sessions USING (session, version)
WHERE weight > 0 GROUP BY session, version HAVING min(started) >= ? ORDER BY session LIMIT ?
"""


class MonitorReport(Struct):
    at: str
    window_hours: float
    alerts: list[Alert]
    recent: Figures
    reference: Figures
    by_version: dict[str, Figures]
    """Of the recent window; the key is empty for traces that name no version."""
    success_means: str
    uncovered: float | None = None
    """The share of sessions that open unlike every case."""
    uncovered_examples: list[str] = []
    notes: list[str] = []
    delivered: bool = True
    """False when the webhook has yet to hear of the new alerts."""


def last_report(store: Store) -> MonitorReport | None:
    return store.latest(_POINTER, MonitorReport)


def monitor(project: Project, *, refresh: bool = True) -> MonitorReport:
    """Takes in and grades new traffic (unless `refresh` is off), stores a report, and announces new alerts."""
    store, settings, notes = project.store, production_settings(project), []
    if refresh:
        notes = ingest_inbox(project).notes + grade_if_possible(project)
    moment, hours = time.time(), settings.monitor.window_hours
    start = moment - hours * 3600
    recent, reference, versions = Window(), Window(), defaultdict[str, Window](Window)
    with open_ledger(store) as ledger:
        since = start - settings.monitor.reference_days * 86_400
        for session in sessions(ledger, since, moment, 0, contract(project) is not None):
            for window in (recent, versions[session.version]) if session.started >= start else (reference,):
                window.add(session)
        alerts = [*_standing_alerts(ledger, recent, start, hours), *drift_alerts(recent, reference)]
        alerts += [Alert("grading", "", note) for note in notes if note.startswith(GRADING_FAILED)]
        notes = [note for note in notes if not note.startswith(GRADING_FAILED)]
        by_version = {version: window.figures() for version, window in sorted(versions.items())}
        report = MonitorReport(
            now(), hours, alerts, recent.figures(), reference.figures(), by_version, success_means(project), notes=notes
        )
        _add_coverage(report, ledger, start, settings.monitor.max_uncovered)
    if recent.sessions and not reference.sessions:
        notes.append("Drift is not measured, since there is no earlier traffic to compare with.")
    _announce(project, report)
    store.append(_POINTER, report)
    return report


def _standing_alerts(ledger: Ledger, recent: Window, start: float, hours: float) -> Iterator[Alert]:
    """Those that need nothing to compare with."""
    if not recent.sessions:
        (last,) = ledger.query("SELECT max(started) FROM traces WHERE countable_from IS NOT NULL").fetchone()
        if last is not None:
            began = f"{datetime.fromtimestamp(last, UTC):%Y-%m-%d %H:%M} UTC"
            yield Alert(
                "no_traffic", "", f"No session began in the last {hours:g} hours. The last trace is of {began}."
            )
    blockers = """
        SELECT coalesce(nullif(blockers, ''), blocker) AS kinds, count(*), trace_id, max(started)
        FROM traces LEFT JOIN grades USING (key, revision)
        WHERE started >= ? AND kinds IS NOT NULL AND countable_from <= ? GROUP BY kinds
    """
    for kinds, count, trace_id, _ in ledger.query(blockers, start, time.time()):
        named = ", ".join(kinds.split())
        yield Alert("blocker", named, f"Traces that hit a blocker ({named}): {count:,}. The latest is {trace_id}.")
    if recent.ungraded > recent.graded:
        total = recent.graded + recent.ungraded
        yield Alert("ungraded", "", f"Only {recent.graded:,} of the {total:,} sampled sessions are graded.")


def _add_coverage(report: MonitorReport, ledger: Ledger, start: float, most: float) -> None:
    if not dataset_history(ledger.store):
        report.notes.append("Coverage is not measured, since the store holds no dataset.")
        return
    weights = {trace_id: weight for trace_id, weight, _ in ledger.query(_OPENINGS, start, _MOST_COMPARED)}
    coverage = Coverage(load_dataset(ledger.store).cases)
    since = datetime.fromtimestamp(start, UTC).isoformat(timespec="seconds")
    covered = {
        finding.trace_id: coverage.covers(finding.trace.input, finding.task_type)
        for finding in findings(ledger.store, since)
        if finding.trace_id in weights and finding.trace.input
    }
    if not covered:
        return
    unlike = [trace_id for trace_id, found in covered.items() if not found]
    report.uncovered = sum(weights[trace_id] for trace_id in unlike) / sum(weights[trace_id] for trace_id in covered)
    report.uncovered_examples = unlike[:_EXAMPLES]
    if wilson(report.uncovered * len(covered), len(covered))[0] > most:
        text = f"{report.uncovered:.0%} of sessions are unlike every case, such as {', '.join(unlike[:_EXAMPLES])}."
        report.alerts.append(Alert("uncovered", "", text))


def _announce(project: Project, report: MonitorReport) -> None:
    last = last_report(project.store)
    known = {(old.kind, old.subject) for old in last.alerts if last.delivered or not old.new} if last else set()
    for alert in report.alerts:
        alert.new = (alert.kind, alert.subject) not in known
    if new := [alert for alert in report.alerts if alert.new]:
        text = " ".join(alert.text for alert in new)
        if problem := call_webhook(project, "monitor.alert", text, {"alerts": new, "at": report.at}):
            report.notes.append(problem)
            report.delivered = False
