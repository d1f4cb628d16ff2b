"""What the rules have found so far. Each rule adds to it, and the planner and the verdict read it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from goldgate.cases.case import Case
from goldgate.gate.decision import GateRow, Reason, Verdict
from goldgate.gate.paired import Paired
from goldgate.gate.tally import CaseTally
from goldgate.gate.wording import shown_ids


class Question(NamedTuple):
    """A comparison that more trials of these cases could settle."""

    tallies: Sequence[CaseTally]
    paired: Paired


@dataclass
class Findings:
    reasons: list[Reason] = field(default_factory=list)
    rows: list[GateRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def add(self, verdict: Verdict, rule: str, text: str, cases: Iterable[Case] = ()) -> None:
        self.reasons.append(Reason(verdict, rule, text, shown_ids(cases)))

    @property
    def blocked(self) -> bool:
        return any(reason.verdict == "block" for reason in self.reasons)
