"""Drafts from production: one for each cause of failure, and fresh random samples."""

import heapq
import random
from datetime import UTC, datetime, timedelta

from goldgate.cases.drafts import Draft, hold, list_drafts, revise
from goldgate.cases.versions import dataset_history, load_dataset
from goldgate.errors import InputError, StoreError
from goldgate.hashing import fingerprint
from goldgate.production.failures.causes import Group, group_failures
from goldgate.production.failures.proposal import failure_case, sample_case
from goldgate.production.failures.reproduction import try_drafts
from goldgate.production.findings import Finding, findings
from goldgate.project import Project
from goldgate.store import Store

_SAMPLE = "production_sample"


def days_ago(days: float) -> str:
    return (datetime.now(UTC) - timedelta(days=days)).isoformat(timespec="seconds")


def _proposed(group: Group, finding: Finding) -> Draft:
    return Draft(
        group.group_id,
        failure_case(group.group_id, finding, group.cause),
        group.title,
        group.count,
        list(dict.fromkeys([finding.trace_id, *group.sources])),
        agent_version=finding.agent_version,
        from_error=group.cause.kind == "error",
    )


def _recount(store: Store, draft: Draft, group: Group) -> None:
    if draft.status == "pending" and not draft.approving and draft.count != group.count:
        try:
            revise(store, draft, count=group.count, sources=list(dict.fromkeys([*draft.sources, *group.sources])))
        except StoreError:
            raise
        except InputError:
            pass  # a person got there first, and the next run counts again


def draft_failures(project: Project, *, limit: int = 20) -> list[Draft]:
    """Drafts the causes that have no draft yet, the most frequent first, and returns the new drafts.

    If a group's first example does not reproduce, its others are tried.
    """
    store = project.store
    drafted = {draft.draft_id: draft for draft in list_drafts(store, None)}
    groups = group_failures(findings(store), {d.draft_id: d.at for d in drafted.values() if d.status == "approved"})
    for group in groups:
        if group.group_id in drafted:
            _recount(store, drafted[group.group_id], group)
    waiting = [group for group in groups if group.group_id not in drafted and group.examples]
    waiting = sorted(waiting, key=lambda group: group.cause.kind != "blocker")[:limit]
    best: dict[str, Draft] = {}
    while waiting:
        tried = try_drafts(project, [_proposed(group, group.examples.pop(0)) for group in waiting])
        best |= {draft.draft_id: draft for draft in tried if draft.reproduced or draft.draft_id not in best}
        waiting = [group for group in waiting if group.examples and best[group.group_id].reproduced is False]
    return [held for draft in best.values() if (held := hold(store, draft))]


def draft_samples(project: Project, count: int = 5, *, days: float = 7) -> list[Draft]:
    """Tops the waiting samples up to `count`, from the recent random sample's traces in which nothing went wrong."""
    store, drafts = project.store, list_drafts(project.store, None)
    wanted = count - sum(draft.status == "pending" and draft.case.get("origin") == _SAMPLE for draft in drafts)
    cases = load_dataset(store).cases if dataset_history(store) else ()
    inputs = {case.input.casefold() for case in cases} | {draft.case.get("input", "").casefold() for draft in drafts}

    def proposed(finding: Finding) -> Draft | None:
        if finding.failed or not (finding.graded and finding.random_sample and finding.trace.input.strip()):
            return None
        draft_id = fingerprint([_SAMPLE, finding.trace_id])[:8]
        case = sample_case(draft_id, finding)
        if case["input"].casefold() in inputs:
            return None
        inputs.add(case["input"].casefold())
        return Draft(draft_id, case, "random sample", 1, [finding.trace_id], agent_version=finding.agent_version)

    fresh = filter(None, map(proposed, findings(store, days_ago(days))))
    chosen = heapq.nsmallest(max(wanted, 0), fresh, key=lambda _: random.random())
    return [held for draft in try_drafts(project, chosen) if (held := hold(store, draft))]
