"""From evidence to a stored run."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from goldgate.experiment.contest import withhold
from goldgate.experiment.history import new_run_id, save_run
from goldgate.experiment.metrics import measure
from goldgate.experiment.run import Run
from goldgate.gate.decision import Decision
from goldgate.gate.evidence import Evidence
from goldgate.gate.rules import Gate
from goldgate.gate.verdict import decide
from goldgate.hashing import fingerprint
from goldgate.project import Project
from goldgate.store import Store, now


@dataclass(frozen=True)
class Start:
    run_id: str = field(default_factory=new_run_id)
    at: str = field(default_factory=now)
    clock: float = field(default_factory=time.monotonic)


def rules_of(gate: Gate) -> dict[str, Any]:
    """With their defaults, which a later release may change."""
    return gate.model_dump(mode="json")


def fix_rules(store: Store, start: Start, gate: Gate) -> None:
    """Stores the rules before the first trial, so that nobody can say they were fitted to the result."""
    rules = rules_of(gate)
    store.write(f"rules/{start.run_id}.json", {"version": fingerprint(rules), "gate": rules, "at": start.at})


def judge_evidence(project: Project, evidence: Evidence, judge_version: str | None) -> Decision:
    """The gate's decision, and what is known of the judge that it leans on. Segments must be sealed."""
    decision = decide(evidence, project.settings.gate)
    if judge_version:
        from goldgate.evaluators.judge.standing import judge_findings

        reasons, notes = judge_findings(project, judge_version, evidence.cases, evidence.candidate, evidence.baseline)
        decision.notes += notes
        for reason in reasons:
            withhold(decision, reason)
    return decision


def conclude(
    project: Project,
    start: Start,
    kind: Literal["live", "imported", "comparison", "regraded"],
    evidence: Evidence,
    decision: Decision,
    *,
    save: bool = True,
    **facts: Any,
) -> Run:
    """`facts` are further fields of `Run`."""
    rules = rules_of(project.settings.gate)
    run = Run(
        run_id=start.run_id,
        kind=kind,
        started_at=start.at,
        seconds=round(time.monotonic() - start.clock, 3),
        decision=decision,
        metrics=measure(evidence.cases, evidence.candidate),
        baseline_metrics=measure(evidence.cases, evidence.baseline) if evidence.baseline else None,
        gate=rules,
        gate_version=fingerprint(rules),
        sequential=not evidence.single_look,
        **facts,
    )
    if save:
        sides = (evidence.candidate, evidence.baseline)
        save_run(project.store, run, [result for side in sides for own in side.values() for result in own])
    return msgspec.structs.replace(run, store_location=project.store.location)
