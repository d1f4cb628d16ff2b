"""The dev tier: a few cases that cover the golden set's kinds, for a check in seconds."""

from collections import Counter
from collections.abc import Sequence

from goldgate.cases.case import Case
from goldgate.hashing import digest

DEV_CASES = 20


def dev_cases(cases: Sequence[Case]) -> list[Case]:
    """Up to 20 dev cases, spread over agents, task types and scenarios, the risky ones first.

    The choice goes by a hash of the id, so it mostly stays the same as the set grows.
    """
    strata: dict[tuple[str, str, str], list[Case]] = {}
    for case in sorted(cases, key=lambda case: (not case.high_risk, digest(case.case_id.encode()))):
        if not case.holdout:
            strata.setdefault((case.agent_id or "", case.task_type, case.scenario_type), []).append(case)
    chosen: list[Case] = []
    seen: Counter[object] = Counter()
    while strata and len(chosen) < DEV_CASES:
        stratum = min(strata, key=lambda key: (seen[key], *(seen[part] for part in enumerate(key))))
        chosen.append(strata[stratum].pop(0))
        seen.update([stratum, *enumerate(stratum)])
        if not strata[stratum]:
            del strata[stratum]
    return sorted(chosen, key=lambda case: case.case_id)
