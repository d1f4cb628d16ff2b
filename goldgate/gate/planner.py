"""Which trials to run next."""

from goldgate.gate.evidence import Evidence, Request
from goldgate.gate.rules import Gate


def next_round(evidence: Evidence, gate: Gate) -> list[Request]:
    """The trials to run before the next look; none when the run is over."""
    requests: list[Request] = []
    for case in () if evidence.recorded else evidence.cases:
        wanted = evidence.fixed_trials or gate.least_trials(case)
        requests += [Request("candidate", case.case_id)] * (wanted - len(evidence.candidate.get(case.case_id, ())))
        if case.case_id in evidence.can_top_up:
            requests += [Request("baseline", case.case_id)] * (wanted - len(evidence.baseline.get(case.case_id, ())))
    return requests
