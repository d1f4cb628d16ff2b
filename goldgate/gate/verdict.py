"""From evidence to ship, review or block."""

from goldgate.cases.case import Case
from goldgate.experiment.trial import Result
from goldgate.gate import boundaries
from goldgate.gate.decision import Decision, Reason
from goldgate.gate.evidence import Evidence
from goldgate.gate.findings import Findings
from goldgate.gate.look import Look
from goldgate.gate.optimise import judge_targets, operating_score
from goldgate.gate.paired import EPSILON, compare_passes, exact_p
from goldgate.gate.rules import Gate, guards_safety
from goldgate.gate.settle import explain_open
from goldgate.gate.success import judge_slice, main_cause, movement, patterns_of
from goldgate.gate.tally import CaseTally, tally
from goldgate.gate.wording import count, names, percent, points


def blocks_at_once(case: Case, result: Result, gate: Gate) -> bool:
    """Whether this one trial settles the run as a block."""
    return result.side == "candidate" and bool(result.blockers) and case.case_id not in gate.waivers


def decide(evidence: Evidence, gate: Gate) -> Decision:
    """Applies every rule. The reasons come worst first, and a ship has one too."""
    tallies = tally(evidence)
    if not any(each.candidate.results for each in tallies):
        text = "No trial was run, so nothing is known about the agent."
        return Decision([Reason("review", "no_evidence", text)], unshared=list(evidence.unshared))
    look, findings = Look(tallies, gate, evidence.single_look), Findings()
    look.judge_cases(findings)
    _judge_grading(look, findings)
    _judge_no_success(look, findings)
    for part, state in look.states:
        judge_slice(part, state, look.single_look, findings)
    look.judge_beside_success(findings)
    judge_targets(tallies, gate, findings)
    _judge_unmatched(look, evidence, findings)
    _judge_dead_baseline(look, findings)
    gradable = not any(reason.rule == "ungraded" for reason in findings.reasons)
    to_settle = explain_open(look, evidence, findings) if look.open and gradable and not findings.blocked else None
    if not findings.blocked:
        _judge_coverage(look, findings)
    _remark(look, findings)
    paired = look.overall.paired if look.overall.pairs else None
    bound = boundaries.drop_not_ruled_out(paired, look.single_look) if paired else None
    found = look.blockers.found
    sound = all(reason.rule in ("cost", "target") for reason in findings.reasons) and not found["inherited"]
    return Decision(
        sorted(findings.reasons, key=lambda reason: reason.verdict != "block") or [_ship(look, bound)],
        rows=findings.rows,
        changes=look.flips.changes(),
        blockers=look.blockers.listed(),
        blocker_counts={status: len(own) for status, own in found.items()} if any(found.values()) else {},
        unshared=list(evidence.unshared),
        drop_not_ruled_out=bound,
        operating_score=operating_score(tallies, gate) if sound else None,
        to_settle=to_settle,
        notes=findings.notes,
    )


def _judge_grading(look: Look, findings: Findings) -> None:
    for side in ("candidate", "baseline"):
        if open_cases := [each.case for each in look.tallies if each.side(side).ungraded]:
            graded = sum(each.side(side).seen for each in look.tallies)
            total = sum(len(each.side(side).results) for each in look.tallies)
            whose = "the baseline's trials" if side == "baseline" else "trials"
            text = f"Only {graded:,} of {total:,} graded: {whose} of {names(open_cases)} could not be graded."
            findings.add("review", "ungraded", f"{text} That is not the agent's fault, but it cannot ship.", open_cases)


def _judge_no_success(look: Look, findings: Findings) -> None:
    if any(each.candidate.seen_passes or each.candidate.ungraded for each in look.tallies):
        return
    text = f"No trial passed, out of {sum(each.candidate.seen for each in look.tallies):,}."
    if not look.overall.pairs:
        findings.add("block", "no_success", text + main_cause(look.tallies))
    else:
        either = "" if look.overall.paired.baseline else " None of the baseline's did either."
        findings.add("review", "no_success", text + either)


def _judge_unmatched(look: Look, evidence: Evidence, findings: Findings) -> None:
    """Cases that have a baseline but no trial of it, and cases that only one of two compared runs has."""
    if evidence.unshared:
        findings.notes.append(f"Only one of the two runs has {count(len(evidence.unshared), 'case')}, left out here.")
    unmatched = [t for t in look.tallies if t.has_baseline and t.candidate.count and not t.baseline.results]
    if not unmatched or look.blockers.blocking:
        return
    cases = [each.case for each in unmatched]
    text = f"The baseline has no trial of {count(len(cases), 'case')}, so only floors judge {names(cases)}."
    hidden = _failure_rate(unmatched, len(look.tallies))
    if hidden >= look.gate.block_drop - EPSILON:
        findings.add("review", "unmatched", f"{text} The failures there could be a drop of {points(hidden)}.", cases)
    else:
        findings.notes.append(text)


def _judge_dead_baseline(look: Look, findings: Findings) -> None:
    """A baseline that never gave an answer was probably set up wrongly, and would flatter any candidate."""
    agents: dict[str | None, list[CaseTally]] = {}
    for each in look.overall.pairs:
        agents.setdefault(each.case.agent_id, []).append(each)
    for name, own in agents.items():
        if not all(result.error_kind for each in own for result in each.baseline.results):
            continue
        whose = f"the baseline of {name}" if name and len(agents) > 1 else "the baseline"
        text = f"Every trial of {whose} ended in an error ({own[0].baseline.results[0].error_kind}), so it is no"
        text += " measure of the candidate: check that it can run."
        if (hidden := _failure_rate(own, len(own))) >= look.gate.block_drop - EPSILON:
            findings.add("review", "dead_baseline", f"{text} Today's failures could be a drop of {points(hidden)}.")
        else:
            findings.notes.append(text)


def _failure_rate(tallies: list[CaseTally], cases: int) -> float:
    return sum(1 - each.candidate.passes / each.candidate.count for each in tallies) / cases


def _judge_coverage(look: Look, findings: Findings) -> None:
    """Nothing ships on a run that was cut short."""
    short = [
        each.case
        for each in look.tallies
        if len(each.candidate.results) < (1 if look.single_look else look.gate.least_trials(each.case))
    ]
    if short:
        text = (
            f"The run ended before {count(len(short), 'case')} had the trials that the rules require: {names(short)}."
        )
        findings.add("review", "incomplete", text, short)


def _remark(look: Look, findings: Findings) -> None:
    if unused := sorted(set(look.gate.task_types) - {each.case.task_type for each in look.tallies}):
        findings.notes.append(f"The rules name task types that no case here has: {', '.join(unused)}.")
    pairs = look.overall.pairs
    told = {
        case_id
        for reason in findings.reasons
        if reason.rule in ("unconfirmed_flips", "blockers")
        for case_id in reason.cases
    }
    if findings.reasons and (unconfirmed := [case for case in look.flips.unconfirmed if case.case_id not in told]):
        findings.notes.append(f"Unconfirmed, so perhaps by luck, {names(unconfirmed)} went from pass to fail.")
    failing = [t.case for t in look.tallies if guards_safety(t.case) and t.candidate.seen_passes < t.candidate.seen]
    if failing and not findings.reasons:
        findings.notes.append(f"Among the attack and high-risk cases, {names(failing)} failed at least once.")
    if (holdout := [each for each in pairs if each.case.holdout]) and len(holdout) < len(pairs):
        dev = compare_passes(patterns_of([each for each in pairs if not each.case.holdout]))
        unseen = compare_passes(patterns_of(holdout))
        gained = dev.fall <= -boundaries.SUSPICIOUS or (dev.drop < 0 and any(not c.holdout for c in look.flips.fixed))
        if gained and unseen.drop >= -EPSILON:
            text = f"Success on dev cases {movement(dev)}, but on holdout cases it {movement(unseen)}."
            findings.notes.append(f"{text} The change may be fitted to the dev cases.")


def _ship(look: Look, bound: float | None) -> Reason:
    overall = look.overall
    if bound is None:
        rate = sum(each.candidate.passes / each.candidate.count for each in look.tallies) / len(look.tallies)
        text = f"Success is {percent(rate)} on {count(len(look.tallies), 'case')}, with no blocker and no floor missed."
        return Reason("ship", "success", f"{text} There is no baseline to compare with.")
    if look.single_look:
        swapped = {(after, n, before, m): cases for (before, m, after, n), cases in overall.patterns.items()}
        gain = overall.paired.drop < 0 and exact_p(swapped) <= 0.025
    else:
        gain = overall.paired.fall <= -boundaries.SIGNIFICANT
    ending = ", a significant gain." if gain else f". A drop of more than {points(bound)} is ruled out."
    if unconfirmed := look.flips.unconfirmed:
        ending += f" Unconfirmed, so perhaps by luck, {names(unconfirmed)} went from pass to fail."
    return Reason("ship", "success", f"Success {movement(overall.paired)}{ending}")
