"""The success rate, overall and in each group."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from goldgate.gate import boundaries
from goldgate.gate.decision import GateRow, Verdict
from goldgate.gate.findings import Findings
from goldgate.gate.flips import Flips
from goldgate.gate.paired import EPSILON, Paired, Pattern, compare_passes, exact_p
from goldgate.gate.rules import Gate, GroupRules
from goldgate.gate.tally import CaseTally
from goldgate.gate.wording import count, percent, points

State = Literal["held", "open", "explained", "lower", "dropped"]
"""`open`: more trials are needed. `explained`: open, but the confirmed broken cases account for the drop.
`lower`: a significant fall that does not block. `dropped`: one that does."""

_OVERALL_P, _GROUPS_P = 0.035, 0.02
_VERDICTS: dict[State, Verdict] = {
    "held": "ship",
    "open": "review",
    "explained": "review",
    "lower": "review",
    "dropped": "block",
}


def patterns_of(paired: Sequence[CaseTally]) -> Counter[Pattern]:
    return Counter([(t.baseline.passes, t.baseline.count, t.candidate.passes, t.candidate.count) for t in paired])


@dataclass
class Slice:
    """The cases that one success rule covers."""

    group: str | None
    tallies: Sequence[CaseTally]
    block_drop: float | None
    """None for a group that is the whole set, where the overall rule speaks."""
    floor: float = 0
    tests: int = 1
    """How many groups are judged beside each other."""

    @cached_property
    def pairs(self) -> list[CaseTally]:
        return [each for each in self.tallies if each.baseline.count and each.candidate.count]

    @cached_property
    def patterns(self) -> Counter[Pattern]:
        return patterns_of(self.pairs)

    @cached_property
    def paired(self) -> Paired:
        return compare_passes(self.patterns)

    @property
    def margin(self) -> float:
        """The drop that a ship must rule out."""
        return (self.block_drop or 0) * (4 if self.group else 2)

    @property
    def subject(self) -> str:
        return f"Success in {self.group.replace('=', ' ', 1)}" if self.group and self.block_drop else "Success"

    def under_floor(self, rate: float) -> bool:
        return rate < self.floor - EPSILON

    def settled_by(self, paired: Paired, single_look: bool) -> State:
        """The state that these figures give. `paired` is this slice's own, or a forecast of it."""
        if self.block_drop is None:
            return "held"
        if paired.drop <= EPSILON:
            significant = False
        elif single_look and paired is self.paired:
            significant = exact_p(self.patterns) <= (_GROUPS_P / self.tests if self.group else _OVERALL_P)
        elif self.group:
            significant = paired.fall >= boundaries.corrected(boundaries.CLEAR, self.tests)
        else:
            significant = boundaries.shows_drop(paired, self.margin)
        # What one case does is for the rule on flips to judge, however small its group.
        one_case = self.group is not None and paired.drop * paired.cases <= 1 + EPSILON
        large = paired.drop >= self.block_drop - EPSILON
        if significant and large:
            return "lower" if one_case else "dropped"
        ruled_out = boundaries.rules_out(paired, self.margin, single_look)
        if self.group is None and (significant if single_look else paired.fall >= boundaries.SIGNIFICANT):
            return "lower" if single_look or (ruled_out and not large) else "open"
        return "held" if ruled_out else "open"

    def state(self, gate: Gate, flips: Flips, single_look: bool) -> State:
        if self.block_drop is None or not self.pairs:
            return "held"
        state, paired = self.settled_by(self.paired, single_look), self.paired
        if flips.broken:
            own = {each.case.case_id for each in self.pairs}
            broken, fixed = (sum(case.case_id in own for case in cases) for cases in (flips.broken, flips.fixed))
            if self.group and broken - fixed >= max(2, self.block_drop * paired.cases - EPSILON):
                return "dropped" if paired.drop >= self.block_drop - EPSILON else state
            if state == "open" and broken and paired.drop * paired.cases <= broken + EPSILON:
                return "explained"
        # A baseline that never passed, and whose trials are all there will ever be, has nothing to lose.
        final = paired.baseline_trials >= gate.baseline_trials and not any(each.can_top_up for each in self.pairs)
        return "held" if state == "open" and final and not paired.baseline else state


def slices(tallies: Sequence[CaseTally], gate: Gate) -> list[Slice]:
    """The whole set, then each task type, each agent if there are several, and each risk level with its own rules."""
    members: dict[tuple[str, str], list[CaseTally]] = {}
    several_agents = len({each.case.agent_id for each in tallies}) > 1
    for each in tallies:
        case = each.case
        members.setdefault(("task_type", case.task_type), []).append(each)
        if several_agents:
            members.setdefault(("agent_id", case.agent_id or "default"), []).append(each)
        if case.risk_level in gate.risk_levels:
            members.setdefault(("risk_level", case.risk_level), []).append(each)
    overrides = {("task_type", name): rules for name, rules in gate.task_types.items()}
    overrides |= {("risk_level", name): rules for name, rules in gate.risk_levels.items()}
    found, plain = [Slice(None, tallies, gate.block_drop)], GroupRules()
    for key in sorted(members):
        rules = overrides.get(key, plain)
        drop = rules.group_block_drop or (gate.group_block_drop if len(members[key]) < len(tallies) else None)
        floor = gate.group_floor if rules.group_floor is None else rules.group_floor
        found.append(Slice("=".join(key), members[key], drop, floor, len(members)))
    return found


def movement(paired: Paired) -> str:
    """Such as `fell 4 points, from 90% to 86% on 100 cases`."""
    cases = count(paired.cases, "case")
    if abs(paired.drop) < 0.0005:
        return f"stayed at {percent(paired.candidate)} on {cases}"
    change = f"{'fell' if paired.drop > 0 else 'rose'} {points(abs(paired.drop))}"
    return f"{change}, from {percent(paired.baseline)} to {percent(paired.candidate)} on {cases}"


def main_cause(tallies: Sequence[CaseTally]) -> str:
    """A sentence on the check or error whose failures grew most among dev cases, with a space before it."""
    growth: dict[str, float] = {}
    for each in tallies:
        for trials, sign in () if each.case.holdout else ((each.candidate, 1), (each.baseline, -1)):
            for result in trials.estimating:
                checks = [f"the check `{name}`" for name in result.failed_checks]
                for cause in [f"agent errors ({result.error_kind})"] if result.error_kind else checks:
                    growth[cause] = growth.get(cause, 0) + sign / trials.count
    cause = max(growth, key=growth.__getitem__, default="")
    return f" The main cause is {cause}." if growth.get(cause, 0) > EPSILON else ""


def judge_slice(part: Slice, state: State, single_look: bool, findings: Findings) -> None:
    """Adds the slice's rows, and its reasons but for an open one's."""
    limits = [f"floor {percent(part.floor)}"] if part.floor else []
    if part.pairs:
        paired, status = part.paired, _VERDICTS[state]
        moved = f"{part.subject} {movement(paired)}"
        rule = "group_success" if part.group else "success"
        why = main_cause(part.pairs) if state in ("dropped", "lower") else ""
        if state == "dropped":
            limit = points(part.block_drop or 0)
            findings.add("block", rule, f"{moved}. That is more than noise explains, and the limit is {limit}.{why}")
        elif state == "lower":
            findings.add("review", rule, f"{moved}. That is more than noise explains, though not enough to block.{why}")
        elif part.under_floor(paired.candidate):
            if paired.fall >= boundaries.corrected(boundaries.SIGNIFICANT, part.tests):
                status = "review"
                if part.block_drop or not findings.blocked:
                    findings.add("review", "group_floor", f"{moved}, and is under its floor of {percent(part.floor)}.")
            elif part.under_floor(paired.baseline) or not findings.blocked:
                findings.notes.append(accepted_gap(part.subject, paired, part.floor))
        low, high = paired.interval()
        if not part.group or part.block_drop:
            low = min(low, -bound) if (bound := boundaries.drop_not_ruled_out(paired, single_look)) else low
        drop = [f"blocks at a drop of {points(part.block_drop)}"] if part.block_drop else []
        figures = paired.baseline, paired.candidate, 0 - paired.drop, low, high
        findings.rows.append(
            GateRow("floor", "success", status, "rate", part.group, *figures, "; ".join(limits + drop))
        )
    rates = [t.candidate.passes / t.candidate.count for t in part.tallies if t.candidate.count and not t.baseline.count]
    if rates and (part.group or not part.pairs):
        rate = sum(rates) / len(rates)
        status = "review" if part.under_floor(rate) else "ship" if rate or part.group else "block"
        if status == "review":
            where = count(len(rates), "case") + (" with no baseline" if part.pairs else "")
            text = f"{part.subject} is {percent(rate)} on {where}, under its floor of {percent(part.floor)}."
            findings.add("review", "group_floor", text + main_cause(part.tallies))
        metric = "success with no baseline" if part.pairs else "success"
        findings.rows.append(GateRow("floor", metric, status, "rate", part.group, None, rate, limit="".join(limits)))


def accepted_gap(subject: str, paired: Paired, floor: float) -> str:
    worse = "not significantly worse" if paired.drop > EPSILON else "no worse"
    return (
        f"{subject} is {percent(paired.candidate)}, under its floor of {percent(floor)}, "
        f"but {worse} than the baseline's {percent(paired.baseline)}."
    )
