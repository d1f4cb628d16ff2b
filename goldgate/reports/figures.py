"""How numbers and gate rows read, the same in the terminal, Markdown and pages."""

import shlex
from typing import NamedTuple

from goldgate.experiment.run import Run
from goldgate.gate.decision import GateRow, Reason

UNKNOWN = "–"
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


def moment(timestamp: str) -> str:
    """A stored time, which is in UTC."""
    return f"{timestamp[:16].replace('T', ' ')} UTC"


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def rerun_command(case_id: str) -> str:
    return f"goldgate run --only {shlex.quote(f'case_id={case_id}')}"


def headline(run: Run) -> str:
    if run.partial and run.verdict == "ship":
        return "The cases that ran raise no objection"
    return _HEADLINES[run.verdict]


def ranked_reasons(run: Run) -> list[Reason]:
    """The ones that decided the verdict first."""
    return sorted(run.decision.reasons, key=lambda reason: ("block", "review", "ship").index(reason.verdict))


def outcome_counts(run: Run) -> str:
    metrics = run.metrics
    parts = [f"{metrics.passed:,} passed", f"{metrics.failed:,} failed"]
    if metrics.agent_errors:
        parts.append(counted(metrics.agent_errors, "agent error"))
    if metrics.ungraded:
        parts.append(
            f"{metrics.ungraded:,} ungraded ({metrics.trials - metrics.ungraded:,} of {metrics.trials:,} graded)"
        )
    return f"{counted(metrics.cases, 'case')}, {counted(metrics.trials, 'trial')}: {', '.join(parts)}"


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


def gate_line(row: GateRow) -> GateLine:
    points = " pts" if row.unit == "rate" else ""
    return GateLine(
        row.status,
        words(row.metric) + (f" ({row.group})" if row.group else ""),
        _amount(row.baseline, row.unit),
        _amount(row.candidate, row.unit),
        UNKNOWN if row.change is None else _signed(row.change, row.unit) + points,
        UNKNOWN
        if row.low is None or row.high is None
        else f"{_signed(row.low, row.unit)} to {_signed(row.high, row.unit)}",
        row.limit,
    )
