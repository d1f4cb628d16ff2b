"""From evidence to ship, review or block."""

from goldgate.cases.case import Case
from goldgate.experiment.trial import Result
from goldgate.gate.decision import Decision, Reason
from goldgate.gate.evidence import Evidence
from goldgate.gate.rules import Gate


def blocks_at_once(case: Case, result: Result, gate: Gate) -> bool:
    """Whether this one trial settles the run as a block."""
    return result.side == "candidate" and bool(result.blockers) and case.case_id not in gate.waivers


def decide(evidence: Evidence, gate: Gate) -> Decision:
    results = [result for results in evidence.candidate.values() for result in results]
    passed = sum(result.passed for result in results)
    text = f"{passed} of {len(results)} trials passed."
    if not passed or any(result.blockers for result in results):
        return Decision([Reason("block", "success", text)])
    return Decision([Reason("ship" if passed == len(results) else "review", "success", text)])
