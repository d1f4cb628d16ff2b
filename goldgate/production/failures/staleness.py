"""Cases that may no longer stand for what the agent meets. They are listed, never removed."""

from collections.abc import Iterator, Set

from msgspec import Struct

from goldgate.agents.toolbox import load_toolbox
from goldgate.cases.case import Case
from goldgate.cases.drafts import list_drafts
from goldgate.cases.versions import load_dataset, version_source
from goldgate.production.failures.drafting import days_ago
from goldgate.production.findings import findings
from goldgate.project import Project

_LEAST_TRACES = 30
"""With fewer sampled traces, that something was not seen says nothing."""


class StaleCase(Struct):
    case_id: str
    reasons: list[str]


class Staleness(Struct):
    cases: list[StaleCase]
    holdout_cases: int
    sampled_traces: int
    compared_with_traffic: bool


def _unseen(case: Case, task_types: Set[str], tools: Set[str], days: float) -> Iterator[str]:
    """Attacks and past failures guard against what is rare, so they are never stale for being unseen."""
    if case.scenario_type == "attack" or case.origin == "production_failure":
        return
    if task_types - {"general"} and case.task_type not in {*task_types, "general"}:
        yield f"no trace sampled in {days:g} days has the task type {case.task_type}"
    if tools and (unused := sorted({call.name for call in case.expected_tools or ()} - tools)):
        yield f"no trace sampled in {days:g} days calls {', '.join(unused)}"


def stale_cases(project: Project, *, days: float = 30, max_age_days: float = 180) -> Staleness:
    store = project.store
    dataset = version_source(project) if project.settings.dataset else load_dataset(store)
    known = load_toolbox(project.root, project.settings.tools).names
    approved_at = {draft.case["case_id"]: draft.at for draft in list_drafts(store, "approved")}
    traces, task_types, tools = 0, set[str](), set[str]()
    for finding in findings(store, days_ago(days)):
        traces += finding.random_sample
        task_types.add(finding.task_type)
        tools.update(call.name for call in finding.trace.tool_calls)
    oldest, compared = days_ago(max_age_days), traces >= _LEAST_TRACES

    def reasons(case: Case) -> Iterator[str]:
        if known and (gone := sorted({call["name"] for call in case.replay} - known)):
            yield f"it replays {', '.join(gone)}, which the project's tools do not have"
        if case.replay and approved_at.get(case.case_id, oldest) < oldest:
            yield f"its recorded tool results are from {approved_at[case.case_id][:10]} or earlier"
        if compared:
            yield from _unseen(case, task_types, tools, days)

    stale = [(case, found) for case in dataset.cases if (found := list(reasons(case)))]
    shown = [StaleCase(case.case_id, found) for case, found in stale if not case.holdout]
    return Staleness(shown, len(stale) - len(shown), traces, compared)
