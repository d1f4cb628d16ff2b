"""One look at the evidence. The planner and the verdict share it, so that a run stops for the reason it then gives."""

from functools import cached_property

from goldgate.gate import boundaries
from goldgate.gate.blockers import Blockers, Stalls
from goldgate.gate.findings import Findings
from goldgate.gate.flips import Flips
from goldgate.gate.measures import judge_measures
from goldgate.gate.optimise import judge_cost
from goldgate.gate.rules import Gate
from goldgate.gate.success import Slice, State, slices
from goldgate.gate.tally import CaseTally


class Look:
    def __init__(self, tallies: list[CaseTally], gate: Gate, single_look: bool) -> None:
        self.tallies, self.gate, self.single_look = tallies, gate, single_look
        self.slices = slices(tallies, gate)
        self.overall = self.slices[0]
        self.blockers = Blockers(tallies, gate)
        self.stalls = Stalls(self.overall.pairs)
        self.flips = Flips(self.overall.pairs, single_look)

    @cached_property
    def states(self) -> list[tuple[Slice, State]]:
        return [(part, part.state(self.gate, self.flips, self.single_look)) for part in self.slices]

    @property
    def open(self) -> list[Slice]:
        return [part for part, state in self.states if state == "open"]

    def judge_cases(self, findings: Findings) -> None:
        """The rules on single cases."""
        self.blockers.judge(findings)
        self.stalls.judge(findings)
        self.flips.judge(self.gate, findings)

    def judge_beside_success(self, findings: Findings) -> None:
        """The rules on scores and cost."""
        judge_measures(self.tallies, self.gate, findings)
        rose = bool(self.overall.pairs) and self.overall.paired.fall <= -boundaries.SUSPICIOUS
        judge_cost(self.tallies, self.gate, rose or len(self.flips.fixed) > len(self.flips.broken), findings)
