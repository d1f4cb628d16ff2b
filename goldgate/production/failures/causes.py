"""Failures grouped by cause, so that 500 alike make one draft."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rapidfuzz import fuzz

from goldgate.evaluators.score import Score
from goldgate.hashing import fingerprint
from goldgate.production.findings import Finding
from goldgate.trace import Trace

_SOURCES = 20
_EXAMPLES = 3
_ALIKE = 60
"""The least similarity, out of 100, of two requests or two complaints that belong together."""
_MOST_SUBJECTS = 10
_PARTICULARS = re.compile(r"""(?<!\w)(?:'[^']{0,200}'|"[^"]{0,200}")|(?<![!-~])[!-~]*?[\d@][!-~]*|redacted-\w+""")


class Cause(NamedTuple):
    kind: Literal["blocker", "error", "check", "correction", "complaint"]
    text: str


@dataclass
class Group:
    group_id: str
    cause: Cause
    subject: tuple[str, str]
    """The request and the feedback of its first trace, with which later ones are compared."""
    count: int = 0
    sources: list[str] = field(default_factory=list)
    examples: list[Finding] = field(default_factory=list)
    """The shortest few, which make the plainest cases."""

    def add(self, finding: Finding) -> None:
        self.count += 1
        if len(self.sources) < _SOURCES:
            self.sources.append(finding.trace_id)
        if finding.trace.input.strip():
            self.examples = sorted([*self.examples, finding], key=lambda each: len(each.trace.timeline()))[:_EXAMPLES]


def _without_particulars(text: str) -> str:
    return " ".join(_PARTICULARS.sub("…", text[:1000]).split())


def failed_checks(finding: Finding) -> list[Score]:
    return [score for score in finding.scores if score.passed is False and score.required]


def _route(trace: Trace) -> str:
    """The writes and the failed calls; with neither, the reads. Their order and number vary among like failures."""
    telling = {f"{c.name} failed" if c.error else c.name for c in trace.tool_calls if c.error or c.writes}
    return ", ".join(sorted(telling or {call.name for call in trace.tool_calls}))


def cause_of(finding: Finding) -> Cause:
    """The gravest thing that went wrong, in words that hold nothing particular to the one trace."""
    trace = finding.trace
    if blocker := next((score for score in finding.scores if score.blocker), None):
        what = blocker.reason.split(";")[0] if blocker.blocker == "leak" else blocker.details.get("tool")
        return Cause("blocker", f"{blocker.name}: {what}" if what else blocker.name)
    if trace.error_kind or trace.error:
        heading = re.sub(r"(\w+(?:Error|Exception)):.*", r"\1", (trace.error or "").strip().split("\n")[-1][:200])
        failed = sorted({call.name for call in trace.tool_calls if call.error})
        parts = [_without_particulars(heading)[:80], failed and f"after {', '.join(failed)} failed"]
        return Cause("error", f"agent error ({trace.error_kind or 'raised'}): {' '.join(p for p in parts if p)}")
    route = _route(trace)
    where = f" in {finding.task_type}" * (finding.task_type != "general") + (f" ({route})" if route else "")
    if checks := failed_checks(finding):
        return Cause("check", f"failed {min(score.name for score in checks)}{where}")
    if any(feedback.kind == "correction" for feedback in trace.feedback):
        return Cause("correction", f"correction{where}")
    return Cause("complaint", f"complaint{where}")


def _subject(finding: Finding) -> tuple[str, str]:
    said = " ".join(feedback.text for feedback in finding.trace.feedback if feedback.kind != "positive")
    return _without_particulars(finding.trace.input).casefold(), _without_particulars(said).casefold()


def _likeness(one: tuple[str, str], other: tuple[str, str]) -> float:
    return max(100 if a and a == b else fuzz.token_set_ratio(a, b) for a, b in zip(one, other, strict=True))


def group_failures(findings: Iterable[Finding]) -> list[Group]:
    """The largest group first. Given the findings oldest first, a group keeps its id as more arrive.

    A blocker or an error is its own explanation. Other failures with one cause are split by what they are about.
    """
    by_cause: dict[Cause, list[Group]] = defaultdict(list)
    for finding in findings:
        if not finding.failed or (finding.trace.error_kind == "unavailable" and finding.why == "error"):
            continue
        cause, subject = cause_of(finding), _subject(finding)
        groups = by_cause[cause]
        closest = max(groups, key=lambda group: _likeness(group.subject, subject), default=None)
        splits = cause.kind not in ("blocker", "error") and len(groups) < _MOST_SUBJECTS and any(subject)
        if closest is None or (splits and _likeness(closest.subject, subject) < _ALIKE):
            closest = Group(fingerprint([cause.text, len(groups)])[:8], cause, subject)
            groups.append(closest)
        closest.add(finding)
    return sorted((group for groups in by_cause.values() for group in groups), key=lambda group: -group.count)
