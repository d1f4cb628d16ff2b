"""A rollout: starting it, deciding on it, and carrying decisions out."""

import os
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict, replace

from goldgate.errors import InputError
from goldgate.experiment.baselines import current_baseline
from goldgate.experiment.history import load_run
from goldgate.experiment.promotion import promote
from goldgate.experiment.run import Run
from goldgate.production.comparison import Comparison
from goldgate.production.grading import grade_if_possible
from goldgate.production.inspection import contract, success_means
from goldgate.production.ledger import Ledger, open_ledger
from goldgate.production.rollout import Action, CanaryDecision, current_rollout, publish, record, rollout_history
from goldgate.production.sessions import sessions
from goldgate.production.settings import CanarySettings, production_settings
from goldgate.production.traces.ingest import ingest_inbox
from goldgate.production.webhook import call_webhook
from goldgate.project import Project
from goldgate.review.signoff import resolution
from goldgate.store import Store, key_part, now

__all__ = ["CanaryDecision", "current_rollout", "decide_canary", "roll_back", "rollout_history", "start_canary"]

# A leak is certain only once the user's own words have arrived; the other blockers hold for part of a trace.
_BLOCKERS = """
SELECT trace_id, coalesce(nullif(blockers, ''), blocker) FROM traces LEFT JOIN grades USING (key, revision)
WHERE version IN (:version, 'canary') AND (started >= :start OR (version = :version AND countable_from >= :start))
    AND (blockers != '' OR blocker IS NOT NULL) AND (blockers != 'leak' OR countable_from <= :now)
ORDER BY started LIMIT 1
"""
_UNUSED = """
SELECT count(*) FILTER (WHERE started >= :start AND version NOT IN (:canary, :baseline, 'canary', 'baseline', 'human')),
    count(*) FILTER (WHERE started < :start AND version IN (:canary, 'canary'))
FROM traces WHERE countable_from >= :start
"""


def start_canary(
    project: Project, run_ref: str = "latest", *, agent: str | None = None, again: bool = False, by: str | None = None
) -> CanaryDecision:
    """Sends the first stage's share of sessions to the agent of a run that shipped."""
    store, rules = project.store, production_settings(project).canary
    run = load_run(store, run_ref)
    if last := current_rollout(store):
        _carry_out(project, last)
        if last.state == "running":
            raise InputError(f"The rollout of run {last.run_id} is still running. `goldgate canary rollback` ends it.")
    agent = _agent_to_roll_out(store, run, agent)
    canary, baseline = run.agents[agent].version, run.baselines[agent].version
    failed = (past for past in rollout_history(store) if past.canary_version == canary and past.action == "rollback")
    if not again and (before := next(failed, None)):
        raise InputError(f"Version {canary} was rolled back on {before.at}: {before.reason} --again tries it anew.")
    start = CanaryDecision(
        number=last.number + 1 if last else 1,
        action="start",
        reason=f"Run {run.run_id} shipped.",
        at=now(),
        by=by,
        rollout_id=os.urandom(6).hex(),
        run_id=run.run_id,
        agent=agent,
        canary_version=canary,
        baseline_version=baseline,
        state="running",
        percent=rules.stages[0],
        rules=rules.model_dump(),
        stage_starts=[time.time()],
        notes=[success_means(project)],
    )
    if not record(store, start):
        raise InputError("Another rollout was started at the same moment. `goldgate canary status` shows it.")
    return _carry_out(project, start)


def _agent_to_roll_out(store: Store, run: Run, agent: str | None) -> str:
    signed = resolution(store, run.run_id) if run.verdict == "review" else None
    verdict = signed.verdict if signed else run.verdict
    if run.partial or run.kind == "comparison":
        raise InputError(f"Run {run.run_id} is {'partial' if run.partial else 'a comparison'}. Make a full run.")
    if verdict != "ship":
        advice = " A person can sign it off with `goldgate review resolve`." if verdict == "review" else ""
        raise InputError(f"Run {run.run_id} did not ship: its verdict is {verdict}.{advice}")
    if agent is None:
        changed = [name for name, old in run.baselines.items() if run.agents[name].version != old.version]
        if len(changed) > 1:
            raise InputError(f"Run {run.run_id} changed {' and '.join(changed)}. Choose one with --agent.")
        agent = changed[0] if changed else next(iter(run.agents), "")
    if agent not in run.agents:
        raise InputError(f"Run {run.run_id} has no agent {agent!r}. It has: {', '.join(run.agents)}.")
    promoted = current_baseline(store, agent)
    if promoted is None:
        raise InputError("There is no baseline to compare a canary with. `goldgate promote` sets the first one.")
    if promoted.version == run.agents[agent].version:
        raise InputError(
            f"The version in run {run.run_id} is the baseline already. Start a canary in place of `goldgate promote`: "
            "it promotes when it completes."
        )
    if agent not in run.baselines or run.baselines[agent].version != promoted.version:
        raise InputError(f"Run {run.run_id} was not gated against today's baseline. Make a new run.")
    return agent


def decide_canary(project: Project, *, refresh: bool = True) -> CanaryDecision | None:
    """Takes in and grades new traffic (unless `refresh` is off), then decides. None when no rollout is running."""
    store, notes, urgent = project.store, [], None
    if last := current_rollout(store):
        _carry_out(project, last, announce=last.action != "hold")
    if last is None or last.state != "running":
        return None
    if refresh:
        notes = ingest_inbox(project).notes
        with open_ledger(store) as ledger:
            urgent = _blocked(ledger, last)
        notes += [] if urgent else grade_if_possible(project)
    while (last := current_rollout(store)) and last.state == "running":
        with open_ledger(store) as ledger:
            decision = _blocked(ledger, last) or _compared(project, ledger, last)
        decision.notes += notes
        if record(store, decision):
            decision = _carry_out(project, decision)
            if urgent:  # only now, with traffic turned away: it makes the finding that a case is drafted from
                decision.notes += grade_if_possible(project)
            return decision
    return None


def roll_back(project: Project, reason: str, by: str) -> CanaryDecision:
    """Sends every session to the baseline, by a person's decision."""
    while (last := current_rollout(project.store)) and last.state in ("running", "handed_off"):
        decision = _next(last, "rollback", reason, state="rolled_back", percent=0, by=by)
        if record(project.store, decision):
            return _carry_out(project, decision)
    raise InputError("No rollout is running. `goldgate canary status` shows the last one.")


def _next(last: CanaryDecision, action: Action, reason: str, **changes: Any) -> CanaryDecision:
    fresh = replace(last, number=last.number + 1, action=action, reason=reason, at=now(), by=None, notes=[])
    return replace(fresh, **changes)


def _blocked(ledger: Ledger, last: CanaryDecision) -> CanaryDecision | None:
    hit = ledger.query(_BLOCKERS, version=last.canary_version, start=last.stage_starts[0], now=time.time()).fetchone()
    if hit is None:
        return None
    reason = f"The canary hit a blocker ({', '.join(hit[1].split())}) in trace {hit[0]}."
    if last.rules["on_blocker"] == "handoff":
        return _next(last, "rollback", f"{reason} Its sessions go to people.", state="handed_off", measures=[])
    return _next(last, "rollback", reason, state="rolled_back", percent=0, measures=[])


def _compared(project: Project, ledger: Ledger, last: CanaryDecision) -> CanaryDecision:
    rules, moment, starts = CanarySettings.model_validate(last.rules), time.time(), last.stage_starts
    settle = production_settings(project).settle_seconds
    sides = {"canary": True, "baseline": False, last.canary_version: True, last.baseline_version: False}
    comparison, settled = Comparison(rules), Counter[bool]()
    for session in sessions(ledger, starts[0], moment, settle, contract(project) is not None, list(sides)):
        settled[session.settled] += 1
        if session.settled:
            _reach_stage(comparison, starts, session.started)
            comparison.add(session, sides[session.version])
    _reach_stage(comparison, starts, starts[-1])
    action, reason, measures = comparison.rule()
    notes = [*_unused(ledger, last), success_means(project)]
    if settled[False]:
        notes.insert(0, f"{settled[False]:,} sessions count once they have been quiet for {settle:g} s.")
    shown: dict[str, Any] = {"measures": measures, "notes": notes}
    if action == "rollback":
        return _next(last, action, reason, state="rolled_back", percent=0, **shown)
    if action == "hold":
        return _next(last, action, reason, **shown)
    if obstacle := _obstacle(project.store, last, rules.min_stage_minutes - (moment - starts[-1]) / 60):
        return _next(last, "hold", obstacle, **shown)
    percent = rules.stages[len(starts)]
    if percent == 100:
        return _next(last, "complete", reason, state="complete", percent=percent, **shown)
    return _next(last, action, reason, percent=percent, stage_starts=[*starts, moment], **shown)


def _reach_stage(comparison: Comparison, starts: Sequence[float], moment: float) -> None:
    while comparison.stage < bisect_right(starts, moment) - 1:
        comparison.next_stage()


def _obstacle(store: Store, last: CanaryDecision, minutes_left: float) -> str | None:
    promoted = current_baseline(store, last.agent)
    if promoted and promoted.version not in (last.baseline_version, last.canary_version):
        return f"Run {promoted.run_id} was promoted during this rollout. Roll it back, and gate against that baseline."
    if (signed := resolution(store, last.run_id)) and signed.verdict == "block":
        return f"The sign-off of run {last.run_id} was withdrawn. Roll it back, or sign it off again."
    return (
        f"The evidence is good, and the stage must run {minutes_left:.1f} more minutes." if minutes_left > 0 else None
    )


def _unused(ledger: Ledger, last: CanaryDecision) -> list[str]:
    versions = {"canary": last.canary_version, "baseline": last.baseline_version}
    foreign, early = ledger.query(_UNUSED, start=last.stage_starts[0], **versions).fetchone()
    notes = {
        f"{foreign:,} traces are left out, since their `agent_version` is neither {last.canary_version} (or canary) "
        f"nor {last.baseline_version} (or baseline).": foreign,
        f"{early:,} traces of the canary are left out, since they began before the rollout did.": early,
    }
    return [note for note, count in notes.items() if count]


def _carry_out(project: Project, decision: CanaryDecision, *, announce: bool = True) -> CanaryDecision:
    """Does what a recorded decision calls for. After a crash or a failure, the next call does what is left."""
    store = project.store
    publish(store)
    announced = f"rollouts/{key_part(decision.rollout_id)}/announced-{decision.number}.json"
    if announce and store.find(announced, str) is None:
        text = f"Canary {decision.action}, now at {decision.percent:g}%. {decision.reason}"
        problem = call_webhook(project, f"canary.{decision.action}", text, asdict(decision))
        if problem:
            decision = replace(decision, notes=[problem, *decision.notes])
        else:
            store.write(announced, now())
    promoted = f"rollouts/{key_part(decision.rollout_id)}/promoted.json"
    if decision.state == "complete" and store.find(promoted, str) is None:
        baseline = current_baseline(store, decision.agent)
        if baseline is None or baseline.version == decision.baseline_version:
            reason = f"Its canary reached 100%. {decision.reason}"
            promote(project, decision.run_id, agent=decision.agent, reason=reason, by="canary")
        store.write(promoted, now())
    return decision
