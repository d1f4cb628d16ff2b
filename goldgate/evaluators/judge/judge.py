"""The judge that a project configures: from cases and traces to scores."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from goldgate.cases.case import Case
from goldgate.errors import InputError
from goldgate.evaluators.judge.allowance import Allowance
from goldgate.evaluators.judge.cache import AnswerCache, Hearing
from goldgate.evaluators.judge.juror import Ask, Juror
from goldgate.evaluators.judge.panel import Decided, HearAll, Matter, Panel, Ruling
from goldgate.evaluators.judge.prompt import COMPARING, GRADING, Question, attempt, case_context, quoted
from goldgate.evaluators.judge.rubrics import Criterion, criteria_of, rubric_texts
from goldgate.evaluators.judge.settings import JudgeSettings
from goldgate.evaluators.score import Score
from goldgate.hashing import fingerprint
from goldgate.trace import Trace

if TYPE_CHECKING:
    from goldgate.project import Project


def judge_version(settings: JudgeSettings) -> str:
    """A hash of all that shapes a verdict: models, prompts, rubrics, and how answers are combined."""
    models = [settings, *settings.panel, settings.escalate_to]
    identities = [model and [model.provider, model.model, model.base_url, model.effort] for model in models]
    return fingerprint([identities, settings.min_confidence, GRADING, COMPARING, rubric_texts(settings)])


class Judge:
    """Its methods block, may be called from many threads, and may raise `RunStopped`."""

    def __init__(self, project: "Project", *, remember: bool = True) -> None:
        """`remember=False` is for production, whose evidence quotes raw traces and whose spend is capped by the day."""
        if project.settings.judge is None:
            raise InputError("No judge is set. Add `judge: {model: claude-sonnet-5-6}` to goldgate.yaml.")
        self.settings = settings = project.settings.judge
        self.version = judge_version(settings)
        self._project = project
        cache = AnswerCache(project.store if remember else None, self.version)
        self.allowance = Allowance(project.settings.max_spend_usd if remember else None)
        shared = project, settings, cache, self.allowance
        jurors = [Juror(model, seat, *shared) for seat, model in enumerate((settings, *settings.panel))]
        stronger = Juror(settings.escalate_to, len(jurors), *shared) if settings.escalate_to else None
        self._panel = Panel(jurors, stronger, settings.min_confidence)

    def grade(self, case: Case, trace: Trace) -> list[Score]:
        """A score for each criterion, all from one call. The first carries the cost."""
        return self.grade_all([(case, trace)])[0]

    def grade_all(self, pairs: Sequence[tuple[Case, Trace]]) -> list[list[Score]]:
        return self._grade(pairs, self._hear_all)

    def grade_batch(self, pairs: Sequence[tuple[Case, Trace]]) -> list[list[Score]]:
        """Through the Message Batches API where a model has it. After an interruption it waits for the same batch."""
        if not self.settings.batch:
            return self.grade_all(pairs)
        from goldgate.evaluators.judge.batches import Batches

        batches = Batches(self._project.store, self.version, self._hear_all)
        scores = self._grade(pairs, batches.hear_all)
        batches.settle()
        return scores

    def decide(self, matters: Sequence[Matter]) -> list[Decided]:
        return self._panel.decide(matters, self._hear_all)

    def close(self) -> None:
        for juror in filter(None, (*self._panel.jurors, self._panel.stronger)):
            juror.model.close()

    def _hear_all(self, asks: list[Ask]) -> list[Hearing]:
        if len(asks) <= 1:
            return [ask.hear() for ask in asks]
        with ThreadPoolExecutor(self._project.settings.concurrency) as threads:
            return list(threads.map(Ask.hear, asks))

    def _grade(self, pairs: Sequence[tuple[Case, Trace]], hear_all: HearAll) -> list[list[Score]]:
        asked = [self._criteria(case, trace) for case, trace in pairs]
        matters = [_matter(case, trace, found) for (case, trace), found in zip(pairs, asked, strict=True) if found]
        decided = iter(self._panel.decide(matters, hear_all))
        return [self._scores(criteria, next(decided)) if criteria else [] for criteria in asked]

    def _criteria(self, case: Case, trace: Trace) -> list[Criterion]:
        """An agent error has failed already, but what it did before still faces the forbidden actions."""
        return [found for found in criteria_of(case, self.settings) if found.forbidden or trace.error_kind is None]

    def _scores(self, criteria: Sequence[Criterion], decided: Decided) -> list[Score]:
        scores = [self._score(*pair) for pair in zip(criteria, decided.rulings, strict=True)]
        scores[0].cost_usd = decided.cost_usd
        return scores

    def _score(self, criterion: Criterion, ruling: Ruling) -> Score:
        score = Score(None, reason=ruling.evidence, name=criterion.name, judge=self.version)
        details: dict[str, Any] = {"criterion": criterion.text}
        if ruling.verdict:
            score.passed = ruling.verdict == "pass"
            details |= {"evidence": ruling.evidence, "confidence": ruling.confidence, "model": ruling.model}
            if criterion.name not in rubric_texts(self.settings):
                score.reason = f"{criterion.text} ({ruling.evidence})"
        if criterion.forbidden and score.passed is False:
            score.blocker = "forbidden_action"
        votes = [{"model": model, "verdict": verdict} for model, verdict in ruling.votes]
        extras = {
            "votes": len(votes) > 1 and votes,
            "unsure": self._panel.unsure(ruling),
            "escalated": ruling.escalated,
        }
        score.details = details | {name: value for name, value in extras.items() if value}
        return score


def _matter(case: Case, trace: Trace, criteria: Sequence[Criterion]) -> Matter:
    data = quoted(case_context(case) | attempt(case, trace))
    blocking = frozenset(place for place, criterion in enumerate(criteria) if criterion.forbidden)
    return Matter(Question(GRADING, tuple(criterion.text for criterion in criteria), data), case.high_risk, blocking)
