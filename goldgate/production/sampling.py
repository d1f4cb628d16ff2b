"""Which sessions are graded, and how much may be spent on it."""

import math
import random
from dataclasses import dataclass

from goldgate.production.ledger import Drawn, Entry, Ledger

ASSUMED_USD_PER_TRACE = 0.01
_DAY_SECONDS = 86_400
_AT_ONCE = 0.25

_NEW_SESSIONS = """
FROM sessions CROSS JOIN traces USING (session, version)
WHERE entry > (SELECT coalesce(max(number), 0) FROM applied WHERE drew) AND countable_from IS NOT NULL
"""


@dataclass(frozen=True)
class Allowance:
    usd: float
    usd_per_trace: float
    measured: bool

    @property
    def traces(self) -> float:
        return self.usd // self.usd_per_trace if self.usd_per_trace and self.usd < math.inf else math.inf


def allowance(ledger: Ledger, cap_usd: float | None, now: float) -> Allowance:
    """A bucket holds a quarter of the daily cap and refills with the rest, so a busy hour cannot use up the day."""
    recent = "SELECT sum(usd) / sum(traces) FROM (SELECT * FROM spend ORDER BY at DESC LIMIT 20)"
    (measured,) = ledger.query(recent).fetchone()
    per_trace = ASSUMED_USD_PER_TRACE if measured is None else measured
    if cap_usd is None:
        return Allowance(math.inf, per_trace, measured is not None)
    full, refill = cap_usd * _AT_ONCE, cap_usd * (1 - _AT_ONCE) / _DAY_SECONDS
    level, then = full, now - _DAY_SECONDS
    for at, usd in ledger.query("SELECT at, usd FROM spend WHERE at > ? ORDER BY at", then).fetchall():
        level, then = min(full, level + (at - then) * refill) - usd, at
    return Allowance(max(0.0, min(full, level + (now - then) * refill)), per_trace, measured is not None)


def draw_sample(ledger: Ledger, most_sessions: int, most_traces: float) -> int:
    """Draws from the sessions that are new since the last draw, and returns how many.

    Versions share the traces equally, so that a small canary is measured as well as its baseline. Within a version
    every session has the same chance, and a systematic draw gives each task type its share. Outcomes play no part.
    """
    while True:
        sizes = ledger.query(
            f"SELECT version, count(DISTINCT session), count(*) {_NEW_SESSIONS} GROUP BY version ORDER BY 3"
        ).fetchall()
        if not sizes or most_traces < len(sizes):
            return 0
        drawn: list[Drawn] = []
        left = most_traces
        for position, (version, sessions, traces) in enumerate(sizes):
            affordable = left / (len(sizes) - position) * sessions / traces
            size = max(1, int(min(sessions, most_sessions, affordable)))
            left -= size * traces / sessions
            drawn += _systematic(ledger, version, sessions, size)
        if ledger.commit(Entry(drawn=drawn)):
            return len(drawn)


def _systematic(ledger: Ledger, version: str, sessions: int, size: int) -> list[Drawn]:
    start = random.SystemRandom().randrange(sessions)
    wanted = {(start + number * sessions) // size for number in range(size)}
    ordered = ledger.query(
        f"SELECT session {_NEW_SESSIONS} AND version = ? GROUP BY session ORDER BY min(task_type), session", version
    )
    return [Drawn(sessions / size, session, version) for place, (session,) in enumerate(ordered) if place in wanted]
