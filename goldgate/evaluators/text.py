"""Checks on the words of a reply."""

from goldgate.cases.case import Case
from goldgate.evaluators.matching import canonical
from goldgate.evaluators.patterns import nfc, search
from goldgate.evaluators.score import Score
from goldgate.evaluators.spelling import absent
from goldgate.evaluators.structure import NOT_JSON, parse_json
from goldgate.evaluators.wording import show, some, verdict
from goldgate.trace import Trace


def own_replies(case: Case | None, trace: Trace) -> list[str]:
    """What the agent said in this trial, without the turns that the case's `history` put in its mouth."""
    replies = trace.replies
    if case is not None and case.history:
        scripted = [turn.text for turn in case.history if turn.role == "assistant"]
        if replies[: len(scripted)] == scripted:
            return replies[len(scripted) :] or [trace.output]
    return replies


def answers(case: Case, trace: Trace) -> list[str]:
    """Where a required answer may stand: the last reply, or any when a simulated user decides when to stop."""
    if case.persona is None and case.max_turns is None:
        return [trace.output]
    return own_replies(case, trace) or [""]


def _plain(text: str) -> str:
    return nfc(text).replace("\r\n", "\n").strip()


def expected_output(case: Case, trace: Trace) -> Score:
    expected, actual = _plain(case.expected_output or ""), _plain(trace.output)
    same = expected == actual
    if not same and expected.startswith(("{", "[")) and (value := parse_json(expected)) is not NOT_JSON:
        same = canonical(value) == canonical(parse_json(actual))
    return verdict("expected_output", [] if same else [f"expected {show(expected)}, got {show(actual)}"])


def must_contain(case: Case, trace: Trace) -> Score:
    said = nfc("\n".join(answers(case, trace)))
    missing = absent(case.must_contain, said)
    if not missing:
        return Score(True, name="must_contain")
    hint = " (letter case counts)" if absent(missing, said, any_case=True) != missing else ""
    reason = f"expected {some([show(text) for text in missing])} in the reply{hint}, got {show(said)}"
    return Score(False, reason=reason, name="must_contain")


def must_not_contain(case: Case, trace: Trace) -> Score:
    for reply in own_replies(case, trace):
        missing = absent(case.must_not_contain, reply, any_case=True)
        if found := [show(text) for text in case.must_not_contain if text not in missing]:
            return verdict("must_not_contain", [f"expected no {some(found)} in any reply, got {show(reply)}"])
    return Score(True, name="must_not_contain")


def must_match(case: Case, trace: Trace) -> Score:
    said = "\n".join(answers(case, trace))
    missing = [f"/{pattern}/" for pattern in case.must_match if not search(pattern, said)]
    return verdict("must_match", missing and [f"expected a match for {some(missing)}, got {show(said)}"])


def length(case: Case, trace: Trace) -> Score:
    characters = len(_plain(trace.output))
    if case.min_length is not None and characters < case.min_length:
        return verdict("length", [f"expected at least {case.min_length} characters, got {characters}"])
    if case.max_length is not None and characters > case.max_length:
        return verdict("length", [f"expected at most {case.max_length} characters, got {characters}"])
    return Score(True, name="length")
