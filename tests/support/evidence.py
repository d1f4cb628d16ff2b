"""Evidence for the gate, written as a letter a trial."""

from goldgate import Case, Gate
from goldgate.experiment.trial import Result
from goldgate.gate.evidence import Evidence
from goldgate.gate.verdict import decide

_LETTERS = {
    "p": {"outcome": "passed"},
    "f": {"outcome": "failed", "failed_checks": ("must_contain",), "reason": "must_contain: no"},
    "u": {"outcome": "ungraded"},
    "t": {"outcome": "agent_error", "error_kind": "timeout"},
    "l": {"outcome": "failed", "blockers": ("leak",), "reason": "leak: a key"},
}
"""Passed, failed, ungraded, timed out, leaked. A capital is a confirmation trial."""


def rows(count, baseline, candidate, before=None, after=None, **fields):
    """`count` like cases. `before` and `after` are further fields of each side's results, and `fields` of the case."""
    return [(baseline, candidate, before or {}, after or {}, fields)] * count


def results(case_id, side, letters, extra):
    return [
        Result(case_id, side, index, confirming=letter.isupper(), **_LETTERS[letter.lower()] | extra)
        for index, letter in enumerate(letters or "")
    ]


def evidence(table, **options):
    """Cases are c0, c1 and so on. A baseline of None means that the case's agent has none."""
    cases, candidate, baseline = [], {}, {}
    for number, (old, new, before, after, fields) in enumerate(table):
        name = f"c{number}"
        cases.append(Case(case_id=name, input="x", must_contain=["ok"], **fields))
        candidate[name] = results(name, "candidate", new, after)
        if old is not None:
            baseline[name] = results(name, "baseline", old, before)
    return Evidence(cases, candidate, baseline, has_baseline=set(baseline), **options)


def judged(table, gate=None, **options):
    return decide(evidence(table, **options), gate or Gate())


def said(decision):
    return " ".join(reason.text for reason in decision.reasons)
