"""A run as the JSON document that `--json` prints."""

from typing import Any

import msgspec

from goldgate.experiment.run import Metrics, Run
from goldgate.reports.causes import case_lines
from goldgate.reports.figures import ranked_reasons
from goldgate.reports.shown import ShownRun, masked_value
from goldgate.store import Store

_BREAKDOWNS = {
    "by_scenario": "scenario_type",
    "by_task_type": "task_type",
    "by_risk": "risk_level",
    "by_layer": "layer",
    "by_split": "split",
    "by_agent": "agent_id",
}


def _whole(record: msgspec.Struct) -> dict[str, Any]:
    """Defaults included, so that a reader finds every key in every document."""
    return msgspec.structs.asdict(record)


def _measures(metrics: Metrics) -> dict[str, Any]:
    measures = _whole(metrics)
    by = measures.pop("by")
    for key in ("pass_hat_k", "pass_at_k"):
        measures[key] = {str(k): rate for k, rate in measures[key].items()}
    for key, field in _BREAKDOWNS.items():
        tallies = by.get(field, {})
        measures[key] = {name: {"trials": tally.trials, "passed": tally.passed} for name, tally in tallies.items()}
    measures["success_rate_by"] = {
        field: {name: tally.success_rate for name, tally in tallies.items()} for field, tallies in by.items()
    }
    return measures


def run_document(store: Store, run: Run) -> dict[str, Any]:
    """Plain JSON values. Holdout cases count in every total and are named nowhere."""
    decision, shown = run.decision, ShownRun(store, run)
    document = {
        "run_id": run.run_id,
        "kind": run.kind,
        "verdict": run.verdict,
        "reasons": [reason.text for reason in ranked_reasons(run)],
        "notes": decision.notes,
        "resolution": (signed := shown.signed) and _whole(signed),
        "report": run.report,
        "dataset_version": run.dataset_version,
        "started_at": run.started_at,
        "seconds": run.seconds,
        "partial": run.partial,
        "trigger": run.trigger,
        "source": run.source,
        **_measures(run.metrics),
        "agent_calls": run.agent_calls,
        "agents": {name: _whole(agent) for name, agent in run.agents.items()},
        "baselines": {name: _whole(agent) for name, agent in run.baselines.items()},
        "baseline": run.baseline_metrics and _measures(run.baseline_metrics),
        "changed": run.changed,
        "gate": [_whole(row) for row in decision.rows],
        "gate_rules": shown.rules,
        "drop_not_ruled_out": decision.drop_not_ruled_out,
        "operating_score": decision.operating_score,
        "to_settle": decision.to_settle and _whole(decision.to_settle),
        "blocker_counts": {"new": 0, "inherited": 0, "fixed": 0, **decision.blocker_counts},
        "blocker_cases": [_whole(blocker) for blocker in decision.blockers],
        "changes": [_whole(change) for change in decision.changes],
        "unshared": decision.unshared,
    }
    by_case = {name: {"trials": line.trials, "passed": line.passed} for name, line in case_lines(shown).items()}
    return {**masked_value(document), "by_case": by_case}
