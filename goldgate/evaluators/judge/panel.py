"""From several models' answers to one ruling a criterion: votes, and escalation to a stronger judge."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from goldgate.evaluators.judge.cache import Hearing
from goldgate.evaluators.judge.juror import Ask, Juror, total_cost
from goldgate.evaluators.judge.prompt import CONFIDENCES, Confidence, Question

HearAll = Callable[[list[Ask]], list[Hearing]]


class Matter(NamedTuple):
    question: Question
    high_risk: bool = False
    blocking: frozenset[int] = frozenset()
    """The places of the criteria whose failure blocks a release."""


@dataclass(frozen=True)
class Ruling:
    verdict: str | None
    """None when no verdict has a majority of the whole panel; `evidence` then says why."""
    evidence: str
    confidence: Confidence = "low"
    model: str = ""
    votes: tuple[tuple[str, str | None], ...] = ()
    """Each model's verdict."""
    escalated: bool = False

    @property
    def split(self) -> bool:
        return len({verdict for _, verdict in self.votes}) > 1


class Decided(NamedTuple):
    rulings: list[Ruling]
    cost_usd: float | None


@dataclass(frozen=True)
class Panel:
    jurors: Sequence[Juror]
    stronger: Juror | None
    min_confidence: Confidence

    def unsure(self, ruling: Ruling) -> bool:
        doubtful = CONFIDENCES.index(ruling.confidence) < CONFIDENCES.index(self.min_confidence)
        return ruling.verdict is None or ruling.split or doubtful

    def decide(self, matters: Sequence[Matter], hear_all: HearAll) -> list[Decided]:
        """In at most two rounds of questions, each of which `hear_all` may send as one batch."""
        benches = [[self.stronger] if self.stronger and matter.high_risk else self.jurors for matter in matters]
        asks = [Ask(juror, matter.question) for matter, bench in zip(matters, benches, strict=True) for juror in bench]
        heard = iter(hear_all(asks))
        decided = [
            _count(bench, list(islice(heard, len(bench))), len(matter.question.criteria))
            for matter, bench in zip(matters, benches, strict=True)
        ]
        return self._escalate(self.stronger, matters, decided, hear_all) if self.stronger else decided

    def _escalate(
        self, stronger: Juror, matters: Sequence[Matter], decided: list[Decided], hear_all: HearAll
    ) -> list[Decided]:
        appeals = []
        for number, (matter, (rulings, _)) in enumerate(zip(matters, decided, strict=True)):
            places = [
                place
                for place, ruling in enumerate(rulings)
                if self.unsure(ruling) or (place in matter.blocking and ruling.verdict == "fail")
            ]
            if places and not matter.high_risk:
                question = replace(matter.question, criteria=tuple(matter.question.criteria[n] for n in places))
                appeals.append((number, places, Ask(stronger, question)))
        for (number, places, _), hearing in zip(appeals, hear_all([ask for *_, ask in appeals]), strict=True):
            rulings, cost_usd = decided[number]
            for place, ruling in zip(places, _count([stronger], [hearing], len(places)).rulings, strict=True):
                rulings[place] = replace(ruling, escalated=True)
            decided[number] = Decided(rulings, total_cost([cost_usd, hearing.cost_usd]))
        return decided


def _count(bench: Sequence[Juror], hearings: Sequence[Hearing], criteria: int) -> Decided:
    problem = next((hearing.problem for hearing in hearings if hearing.answers is None), "")
    rulings = []
    for place in range(criteria):
        said = [(juror.name, h.answers[place] if h.answers else None) for juror, h in zip(bench, hearings, strict=True)]
        votes = tuple((name, answer.verdict if answer else None) for name, answer in said)
        tally = Counter(verdict for _, verdict in votes)
        majority = [(name, answer) for name, answer in said if answer and 2 * tally[answer.verdict] > len(bench)]
        if majority:
            name, answer = max(majority, key=lambda vote: CONFIDENCES.index(vote[1].confidence))
            rulings.append(Ruling(answer.verdict, answer.evidence, answer.confidence, name, votes))
        else:
            rulings.append(Ruling(None, problem or "the panel has no majority", votes=votes))
    return Decided(rulings, total_cost(hearing.cost_usd for hearing in hearings))
