"""How numbers and gate rows read, the same in the terminal, Markdown and pages."""

import re
import shlex
from typing import NamedTuple

from goldgate.experiment.run import Run
from goldgate.gate.decision import GateRow, Reason
from goldgate.review.signoff import Resolution

UNKNOWN = "–"
_URGENCY = ("block", "review", "ship", "not measured")
_HEADLINES = {"ship": "This change may ship", "review": "A person must decide", "block": "This change must not ship"}


def percent(rate: float | None) -> str:
    if rate is None:
        return UNKNOWN
    # One failure in 10,000 must not read as 100%.
    rounded = min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate
    return f"{rounded:.1%}".replace(".0%", "%")


def usd(amount: float | None) -> str:
    if amount is None:
        return UNKNOWN
    decimals = 2 if amount == 0 or abs(amount) >= 0.1 else 4 if abs(amount) >= 0.001 else 6
    return f"${amount:,.{decimals}f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 1:
        return f"{seconds * 1000:.{0 if seconds >= 0.01 else 2}f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def words(name: str) -> str:
    return name.replace("_", " ")


def around_code(sentence: str) -> list[str]:
    """One of goldgate's own, cut so that every second piece is a name or a command that it sets in backticks."""
    return re.split(r"`(\w[\w .:=-]*)`", sentence)


def moment(timestamp: str) -> str:
    """A stored time, which is in UTC."""
    return f"{timestamp[:16].replace('T', ' ')} UTC"


def rerun_command(run: Run, case_id: str) -> str:
    """Empty for a recorded run or a callable, whose agent is in no project file."""
    if not any(agent.snapshot for agent in run.agents.values()):
        return ""
    return f"goldgate run --only {shlex.quote(f'case_id={case_id}')}"


def headline(run: Run) -> str:
    if run.partial and run.verdict == "ship":
        return "The cases that ran raise no objection"
    return _HEADLINES[run.verdict]


def agents(run: Run) -> str:
    return ", ".join(agent.label for agent in run.agents.values())


def ranked_reasons(run: Run) -> list[Reason]:
    """The ones that decided the verdict first. Of those that block, blockers and a fall in overall success lead."""

    def rank(reason: Reason) -> tuple[int, bool, bool]:
        blocks = reason.verdict == "block"
        return _URGENCY.index(reason.verdict), reason.rule != "blockers", blocks and reason.rule != "success"

    return sorted(run.decision.reasons, key=rank)


def leading_reasons(run: Run) -> list[Reason]:
    """The first of each rule that decided the verdict, and at most three: what a reader takes in at a glance."""
    firsts: dict[str, Reason] = {}
    for reason in ranked_reasons(run):
        if reason.verdict == run.verdict:
            firsts.setdefault(reason.rule, reason)
    return list(firsts.values())[:3]


def changes(run: Run) -> list[str]:
    """What differs from the baseline, a line each."""
    before = ", ".join(agent.label for agent in run.baselines.values())
    renamed = run.kind == "comparison" and before != agents(run)
    return [f"Agent: {before} → {agents(run)}"] * renamed + run.changed


def ranked_rows(run: Run) -> list[GateRow]:
    return sorted(run.decision.rows, key=lambda row: _URGENCY.index(row.status))


def _outcomes(run: Run) -> str:
    metrics = run.metrics
    parts = [f"{metrics.passed:,} passed", f"{metrics.failed:,} failed"]
    if metrics.agent_errors:
        parts.append(counted(metrics.agent_errors, "agent error"))
    if metrics.ungraded:
        parts.append(
            f"{metrics.ungraded:,} ungraded ({metrics.trials - metrics.ungraded:,} of {metrics.trials:,} graded)"
        )
    return f"{counted(metrics.cases, 'case')}, {counted(metrics.trials, 'trial')}: {', '.join(parts)}"


def totals(run: Run) -> list[str]:
    metrics, baseline = run.metrics, run.baseline_metrics
    parts = [f"Success {percent(metrics.success_rate)}"]
    if baseline:
        parts[0] += f" (baseline {percent(baseline.success_rate)})"
    if holdout := metrics.by.get("split", {}).get("holdout"):
        parts.append(f"on holdout {percent(holdout.success_rate)}")
    if (k := max(metrics.pass_hat_k, default=1)) > 1:
        parts.append(f"pass^{k} {percent(metrics.pass_hat_k[k])}")
    if "p95" in metrics.latency_seconds:
        parts.append(f"P95 {duration(metrics.latency_seconds['p95'])}")
    if metrics.cost_usd:
        parts.append(f"cost {usd(metrics.cost_usd)}")
    return [_outcomes(run), ", ".join(parts), *uncertainty(run), *([f"Partial: {run.partial}"] if run.partial else [])]


def uncertainty(run: Run) -> list[str]:
    """The drop that the evidence leaves open, where it matters and no reason gives it."""
    drop = run.decision.drop_not_ruled_out
    told = any(reason.rule in ("success", "undecided") for reason in run.decision.reasons)
    if drop is None or told or run.verdict != "review":
        return []
    return [f"A drop of up to {drop * 100:.1f} points is not ruled out" if drop > 0 else "Any drop is ruled out"]


def sign_off(signed: Resolution) -> str:
    return f"Signed off as {signed.verdict} by {signed.by}, {moment(signed.at)}: {signed.reason}"


class GateLine(NamedTuple):
    status: str
    metric: str
    baseline: str
    candidate: str
    change: str
    interval: str
    limit: str


def _amount(value: float | None, unit: str) -> str:
    if value is None:
        return UNKNOWN
    if unit == "count":
        return f"{value:,.2f}".rstrip("0").rstrip(".")
    return {"rate": percent, "usd": usd, "seconds": duration}[unit](value)


def _signed(value: float, unit: str) -> str:
    size = f"{abs(value) * 100:.1f}" if unit == "rate" else _amount(abs(value), unit)
    return size if not any(digit in size for digit in "123456789") else ("−" if value < 0 else "+") + size


def _change(row: GateRow) -> str:
    if row.change is None:
        return UNKNOWN
    if row.unit == "usd" and row.baseline:  # in the unit of its limit
        return f"{_signed(row.change / row.baseline, 'rate')}%"
    return _signed(row.change, row.unit) + (" pts" if row.unit == "rate" else "")


def gate_line(row: GateRow) -> GateLine:
    return GateLine(
        row.status,
        words(row.metric) + (f" in {row.group.removeprefix('task_type=')}" if row.group else ""),
        _amount(row.baseline, row.unit),
        _amount(row.candidate, row.unit),
        _change(row),
        UNKNOWN
        if row.low is None or row.high is None
        else f"{_signed(row.low, row.unit)} to {_signed(row.high, row.unit)}",
        "none allowed" if row.limit == "none" else row.limit,
    )
