"""Grading one production trace with no reference answer, and redacting what is kept of it."""

from functools import cached_property
from math import fsum
from typing import TYPE_CHECKING, NamedTuple

from goldgate.cases.case import Case
from goldgate.errors import InputError, Unavailable
from goldgate.evaluators.grader import Grader
from goldgate.evaluators.score import Score
from goldgate.production.findings import Finding, Why
from goldgate.production.ledger import Row
from goldgate.production.redaction.redactor import redact_trace
from goldgate.production.settings import production_settings
from goldgate.production.traces.bundle import Bundle
from goldgate.production.traces.labels import pseudonym
from goldgate.production.traces.screening import Screen
from goldgate.project import Project
from goldgate.store import now
from goldgate.trace import Trace

if TYPE_CHECKING:
    from goldgate.evaluators.judge.judge import Judge

_DEFAULT_RUBRICS = ("helpfulness", "faithfulness")
_NO_TEXT = "they hold no text, so turn on the capture of message content"


class Inspection(NamedTuple):
    passed: bool | None
    blocker: str | None = None
    finding: Finding | None = None
    cost_usd: float | None = 0.0
    problem: str | None = None
    """What kept it from a verdict or a finding. It quotes nothing."""

    @property
    def retry(self) -> bool:
        return self.problem not in (None, _NO_TEXT)


def contract(project: Project) -> Case | None:
    """What every production trace is held to, beyond the free checks. None when there is nothing."""
    settings = production_settings(project)
    named = settings.evaluators or settings.required_conditions
    if not named and project.settings.judge is None:
        return None
    evaluators = settings.evaluators if named else _DEFAULT_RUBRICS
    return Case(
        case_id="production", input="-", evaluators=evaluators, required_conditions=settings.required_conditions
    )


def success_means(project: Project) -> str:
    free = "no error, blocker, complaint or correction"
    if case := contract(project):
        checks = [*case.evaluators, *(["the required conditions"] if case.required_conditions else [])]
        return f"Success means {free}, and a pass on {', '.join(checks)}, in a random sample of sessions."
    return (
        f"Success means only that a session had {free}. Nothing checks the answers, since there is no judge and no "
        "`production.evaluators`: a wrong answer that nobody reports counts as a success."
    )


class Inspector:
    """`inspect` may be called from many threads, and may raise `RunStopped`."""

    def __init__(self, project: Project) -> None:
        self._project, self._screen, self.case = project, Screen(project), contract(project)
        self.paid = project.settings.judge is not None
        if self.case:
            self._grader = Grader(project, self._screen.toolbox)
            try:
                self._grader.check_cases([self.case])
            except InputError as error:
                problems = str(error).partition("\n")[2].replace("case production: ", "")
                raise InputError(f"`production:` in {project.file} has problems:\n{problems}") from error

    @cached_property
    def judge(self) -> "Judge":
        from goldgate.evaluators.judge.judge import Judge

        return Judge(self._project, remember=False)

    def close(self) -> None:
        if "judge" in self.__dict__:
            self.judge.close()

    def inspect(self, row: Row, bundle: Bundle, sampled: bool) -> Inspection:
        trace = self._screen.trace(bundle)
        scores = self._scores(trace)
        verdicts = {score.passed for score in scores if score.required}
        passed = False if False in verdicts or row.error else None if None in verdicts else True
        if self.case and passed and not verdicts:
            passed = None
        blocker = next((score.blocker for score in scores if score.blocker), None)
        costs = [score.cost_usd for score in scores if score.passed is not None or score.cost_usd]
        cost: float | None = None if None in costs else fsum(filter(None, costs))
        problem = _why_ungraded(trace, scores) if passed is None else None
        failed = passed is False or bool(row.blockers or row.complaint or row.correction)
        if not failed and not sampled:
            return Inspection(passed, blocker, None, cost, problem)
        free = self._screen.blockers(trace)
        scores = free + [score for score in scores if score.name not in {given.name for given in free}]
        trace.harness_cost_usd, trace.trace_id, trace.session_id = 0.0, None, None
        try:
            trace, scores = redact_trace(trace, scores, project=self._project)
        except Unavailable:
            return Inspection(passed, blocker, None, cost, "the model that redacts free text did not answer")
        trace.trace_id, trace.session_id, trace.agent_version = (
            row.trace_id,
            pseudonym(row.session),
            row.version or None,
        )
        why = _why(row, blocker)
        finding = Finding(
            row.trace_id, trace.agent_version, trace, scores, failed, sampled, why, not problem, row.task_type, now()
        )
        spent = None if cost is None or trace.harness_cost_usd is None else cost + trace.harness_cost_usd
        return Inspection(passed, blocker, finding, spent, problem)

    def _scores(self, trace: Trace) -> list[Score]:
        # With no text, both sides would fail alike, which would look like no change.
        if self.case is None or trace.error_kind or not (trace.messages or trace.output):
            return []
        case = self.case.model_copy(update={"input": trace.input})
        # An evaluator for all cases was written for cases, and may need their reference answers.
        scores = [score for score in self._grader.grade(case, trace) if score.name in case.evaluators]
        return scores + (self.judge.grade(case, trace) if self._grader.needs_judge(case, trace, scores) else [])


def _why_ungraded(trace: Trace, scores: list[Score]) -> str:
    names = ", ".join(score.name for score in scores if score.passed is None)
    return f"{names or 'the checks'} gave no verdict" if trace.messages or trace.output else _NO_TEXT


def _why(row: Row, blocker: str | None) -> Why:
    reasons: dict[Why, object] = {
        "blocker": row.blockers or blocker,
        "error": row.error,
        "correction": row.correction,
        "complaint": row.complaint,
        "risky_write": row.risky_write,
    }
    return next((why for why, holds in reasons.items() if holds), "sample")
