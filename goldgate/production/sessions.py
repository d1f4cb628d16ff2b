"""Sessions, which are the unit of every production figure: the turns of one conversation are not independent."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from goldgate.production.ledger import Ledger


class Session(NamedTuple):
    version: str
    started: float
    weight: float
    """How many sessions it stands for in an estimate of success; 0 outside the random sample."""
    failed: bool | None
    """None while any of its traces is ungraded and none has failed."""
    error: bool = False
    correction: bool = False
    handoff: bool = False
    cost_usd: float | None = None
    latency_seconds: float | None = None
    """The mean of its turns."""
    settled: bool = True
    complaint: bool = False
    blocker: bool = False
    task_type: str = ""
    tools: str = ""
    failed_tools: str = ""
    missing: str = ""
    """These three hold one name a line, with repeats."""


_SESSIONS = """
SELECT version, min(started), CASE WHEN :checked THEN weight ELSE 1 END,
    CASE WHEN max(error OR complaint OR correction OR blockers != '' OR (:checked AND passed IS 0)) THEN 1
         WHEN NOT :checked OR count(passed) = count(*) THEN 0 END,
    max(error), max(correction), max(handoff),
    CASE WHEN count(cost_usd) = count(*) THEN sum(cost_usd) END, avg(latency_seconds),
    max(ended) + :settle <= :now AND max(countable_from) <= :now,
    max(complaint), max(blockers != '' OR blocker IS NOT NULL), min(task_type),
    group_concat(tools, char(10)), group_concat(failed_tools, char(10)), group_concat(missing, char(10))
FROM traces JOIN sessions USING (session, version) LEFT JOIN grades USING (key, revision)
WHERE started >= :since AND countable_from IS NOT NULL
    AND (:versions IS NULL OR version IN (SELECT value FROM json_each(:versions)))
GROUP BY session, version ORDER BY 2, session
"""


def sessions(
    ledger: Ledger,
    since: float,
    now: float,
    settle_seconds: float,
    checked: bool,
    versions: Sequence[str] | None = None,
) -> Iterator[Session]:
    """Oldest first; one that two versions served comes once for each.

    `checked` says that success takes grading. Without that it is known of every session, so the sample is all of them.
    """
    listed = msgspec.json.encode(versions).decode() if versions else None
    found = ledger.query(_SESSIONS, since=since, now=now, settle=settle_seconds, checked=checked, versions=listed)
    return map(Session._make, found)
