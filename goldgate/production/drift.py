"""What has changed between two stretches of traffic. A change must be both large and beyond chance."""

from collections.abc import Iterator

from msgspec import Struct

from goldgate.gate.intervals import wilson
from goldgate.production.window import Amount, Window

# Dozens of shares are compared at every check, so each pair of intervals must be well apart.
_CONFIDENCE = 0.995
_MIX_SHIFT, _RATE_RISE, _SUCCESS_DROP, _AMOUNT_RISE = 0.1, 0.02, 0.03, 1.25
_EVENTS = {"error": "an error", "complaint": "a complaint", "correction": "a correction", "handoff": "a handoff"}
_AMOUNTS: dict[Amount, tuple[str, str, str]] = {
    "cost_usd": ("cost", "Cost per session", "${:.4f}"),
    "latency_seconds": ("latency", "Latency", "{:.2f} s"),
}

Share = tuple[float, float]


class Alert(Struct):
    kind: str
    subject: str
    """With `kind`, what makes it the same alert from one check to the next."""
    text: str
    new: bool = True
    """False when the last check raised it too."""


def _above(high: Share, low: Share, by: float) -> bool:
    if not high[1] or not low[1] or high[0] / high[1] - low[0] / low[1] < by:
        return False
    return wilson(*high, _CONFIDENCE)[0] > wilson(*low, _CONFIDENCE)[1]


def _moved(now: Share, before: Share) -> str:
    return f"from {before[0] / before[1]:.1%} to {now[0] / now[1]:.1%}"


def drift_alerts(recent: Window, reference: Window) -> Iterator[Alert]:
    def shares(counts: str, name: str) -> tuple[Share, Share]:
        return (getattr(recent, counts)[name], recent.sessions), (getattr(reference, counts)[name], reference.sessions)

    if _above(reference.success, recent.success, _SUCCESS_DROP):
        yield Alert("success", "", f"Success fell {_moved(recent.success, reference.success)}.")
    for event, words in _EVENTS.items():
        if _above(*(pair := shares("events", event)), _RATE_RISE):
            yield Alert("rate", event, f"Sessions with {words} rose {_moved(*pair)}.")
    for counts, words in (("task_types", "of the task type"), ("tools", "that call")):
        for name in sorted(getattr(recent, counts).keys() | getattr(reference, counts).keys()):
            now, before = shares(counts, name)
            if _above(now, before, _MIX_SHIFT) or _above(before, now, _MIX_SHIFT):
                yield Alert("mix", f"{counts} {name}", f"Sessions {words} {name} went {_moved(now, before)}.")
    for name in sorted(recent.missing):
        if _above(*(pair := shares("missing", name)), _RATE_RISE):
            yield Alert("null_field", name, f"Sessions with a trace that has no {name} rose {_moved(*pair)}.")
    for name in sorted(recent.failed_tools):
        now, before = ((window.failed_tools[name], window.tools[name]) for window in (recent, reference))
        if _above(now, before, _RATE_RISE):
            yield Alert(
                "tool_error", name, f"Failures of {name} rose {_moved(now, before)} of the sessions that call it."
            )
    for amount in _AMOUNTS:
        yield from _amount_alert(amount, recent, reference)


def _amount_alert(name: Amount, recent: Window, reference: Window) -> Iterator[Alert]:
    """By the share of sessions above an old quantile, which a few extreme values cannot sway."""
    kind, words, form = _AMOUNTS[name]
    now, before = recent.spread(name), reference.spread(name)
    for key, quantile in (("p50", "median"), ("p95", "95th percentile")) if now and before else ():
        values = getattr(recent, name), getattr(reference, name)
        high, low = ((sum(value > before[key] for value in side), len(side)) for side in values)
        if now[key] > _AMOUNT_RISE * before[key] and _above(high, low, 0):
            yield Alert(
                kind, "", f"{words} rose from {form.format(before[key])} to {form.format(now[key])} ({quantile})."
            )
            return
