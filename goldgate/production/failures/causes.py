"""Failures grouped by cause, so that 500 alike make one draft."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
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
    """The request and the feedback (or the error) of its first trace, with which later ones are compared."""
    count: int = 0
    sources: list[str] = field(default_factory=list)
    examples: list[Finding] = field(default_factory=list)
    """The shortest few, which make the plainest cases."""

    versions: set[str | None] = field(default_factory=set)

    @property
    def title(self) -> str:
        about = self.subject[1] or self.subject[0]
        return f"{self.cause.text}: {about[:60]}" if any(map(str.isalpha, about)) else self.cause.text

    def add(self, finding: Finding) -> None:
        self.count += 1
        self.versions.add(finding.agent_version)
        if len(self.sources) < _SOURCES:
            self.sources.append(finding.trace_id)
        if finding.trace.input.strip():
            self.examples = sorted([*self.examples, finding], key=lambda each: len(each.trace.timeline()))[:_EXAMPLES]


def _without_particulars(text: str) -> str:
    return " ".join(_PARTICULARS.sub("…", text[:1000]).split())


def _last_line(trace: Trace) -> str:
    return (trace.error or "").strip().rpartition("\n")[2][:1000]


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
        named = re.search(r"\w+(?:Error|Exception)\b", _last_line(trace))
        failed = ", ".join(sorted({call.name for call in trace.tool_calls if call.error}))
        text = f"agent error ({trace.error_kind or 'raised'})" + (f": {named[0]}" if named else "")
        return Cause("error", f"{text} after {failed} failed" if failed else text)
    route = _route(trace)
    where = f" in {finding.task_type}" * (finding.task_type != "general") + (f" ({route})" if route else "")
    if checks := failed_checks(finding):
        return Cause("check", f"failed {min(score.name for score in checks)}{where}")
    if any(feedback.kind == "correction" for feedback in trace.feedback):
        return Cause("correction", f"correction{where}")
    return Cause("complaint", f"complaint{where}")


def _subject(finding: Finding, cause: Cause) -> tuple[str, str]:
    """What a failure is about, beyond its cause. A blocker is its own explanation."""
    trace = finding.trace
    if cause.kind in ("blocker", "error"):
        return "", _without_particulars(_last_line(trace).split(": ", 1)[-1]) if cause.kind == "error" else ""
    said = " ".join(feedback.text for feedback in trace.feedback if feedback.kind != "positive")
    return _without_particulars(trace.input), _without_particulars(said)


def _likeness(one: tuple[str, str], other: tuple[str, str]) -> float:
    pairs = zip(one, other, strict=True)
    return 100 if one == other else max(fuzz.token_set_ratio(a.casefold(), b.casefold()) for a, b in pairs)


def group_failures(findings: Iterable[Finding], approved_at: Mapping[str, str] | None = None) -> list[Group]:
    """The largest group first. Given the findings oldest first, a group keeps its id as more arrive.

    A cause that comes back on a new version, after its case was approved, got past that case: it starts a new group.
    """
    by_cause: dict[Cause, list[Group]] = defaultdict(list)
    everyone: dict[str, Group] = {}
    for finding in findings:
        if not finding.failed or (finding.trace.error_kind == "unavailable" and finding.why == "error"):
            continue
        cause = cause_of(finding)
        subject, groups = _subject(finding, cause), by_cause[cause]
        group = max(groups, key=lambda each: _likeness(each.subject, subject), default=None)
        if group is None or (len(groups) < _MOST_SUBJECTS and _likeness(group.subject, subject) < _ALIKE):
            group = Group(fingerprint([cause.text, len(groups)])[:8], cause, subject)
            groups.append(everyone.setdefault(group.group_id, group))
        while group.count and finding.agent_version not in group.versions:
            if approved_at is None or group.group_id not in approved_at or finding.at <= approved_at[group.group_id]:
                break
            again = fingerprint([group.group_id, "again"])[:8]
            group = everyone.setdefault(again, Group(again, cause, subject))
        group.add(finding)
    return sorted(everyone.values(), key=lambda group: -group.count)
