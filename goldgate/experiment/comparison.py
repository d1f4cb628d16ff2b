"""Verdicts on stored trials, with no agent call: two runs side by side, or one run under today's evaluators."""

from collections.abc import Sequence
from contextlib import closing

import msgspec

from goldgate.cases.case import Case
from goldgate.cases.versions import add_cases, load_dataset, version_source
from goldgate.errors import InputError
from goldgate.experiment.baselines import as_baseline
from goldgate.experiment.bench import Bench, by_agent
from goldgate.experiment.casting import stimulus_of
from goldgate.experiment.changes import agent_changes, rule_changes, setup_changes
from goldgate.experiment.conclusion import Start, conclude, judge_evidence, rules_of
from goldgate.experiment.contest import carry_over, withhold
from goldgate.experiment.history import by_case, load_results, load_run
from goldgate.experiment.run import Run
from goldgate.experiment.trial import Result
from goldgate.gate.decision import Decision, Reason
from goldgate.gate.evidence import Evidence
from goldgate.gate.wording import count, names
from goldgate.project import Project

_VERSIONS = ("dataset_version", "grader_version", "judge_version", "world_version")


def compare_runs(project: Project, baseline_ref: str, candidate_ref: str, *, save: bool = True) -> Run:
    """Gates one run against another on the cases that they share, under the same evaluators."""
    store, start = project.store, Start()
    old, new = load_run(store, baseline_ref), load_run(store, candidate_ref)
    old_cases, new_cases = (load_dataset(store, run.dataset_version).by_id for run in (old, new))
    baseline = by_case(as_baseline(load_results(store, old.run_id)), "baseline")
    candidate = by_case(load_results(store, new.run_id), "candidate")
    same_grader = old.grader_version == new.grader_version
    # A benchmark's own ids and labels say what is the same case, whatever words a simulated user opened with.
    by_source = bool(_source_of(new)) and _source_of(old) == _source_of(new)
    by_id = by_source and not _source_of(new).startswith("jsonl")
    labelled = _source_of(old).rpartition("-")[0] == _source_of(new).rpartition("-")[0] != ""
    shared = {
        case_id: case
        for case_id, case in new_cases.items()
        if case_id in baseline and case_id in candidate and (by_id or _same_stimulus(old_cases[case_id], case))
    }
    if not shared:
        raise InputError(
            f"Runs {old.run_id} and {new.run_id} share no case, by id and input, so there is nothing to compare."
        )
    unshared = sorted(
        case_id
        for case_id in {*baseline, *candidate} - set(shared)
        if not any(cases[case_id].holdout for cases in (old_cases, new_cases) if case_id in cases)
    )
    results = [result for case_id in shared for side in (candidate, baseline) for result in side[case_id]]
    versions, notes = {name: getattr(new, name) for name in _VERSIONS}, []
    changed = setup_changes(old, versions, new.gate)
    if not same_grader or (not by_source and any(old_cases[case_id] != case for case_id, case in shared.items())):
        with closing(Bench(project)) as bench:
            if not labelled:
                bench.grader.check_cases(list(shared.values()))
            before, results = results, bench.regrade(shared, results, keep_labels=labelled)
            bench.segments.seal()
            graded_by = _regraded_version(new, bench) if labelled else bench.grader.version
            versions |= {"grader_version": graded_by, "judge_version": bench.judge_version}
        notes.append("The two runs were graded differently, so both were regraded with today's evaluators.")
        notes += _dropped_checks(before, results)
    if old.world_version != new.world_version:
        notes.append("The two runs had different tools, so a difference need not be the agent's.")
    evidence = Evidence(
        list(shared.values()),
        by_case(results, "candidate"),
        by_case(results, "baseline"),
        has_baseline=set(shared),
        recorded=True,
        unshared=unshared,
    )
    decision = judge_evidence(project, evidence, versions["judge_version"])
    decision.notes += notes
    carry_over(new, decision)
    alone = (case_id for case_id in candidate if case_id not in shared)
    _block_on_unshared(decision, [new_cases[name] for name in alone if any(r.blockers for r in candidate[name])])
    baselines = {name: msgspec.structs.replace(agent, run_id=old.run_id) for name, agent in old.agents.items()}
    return conclude(
        project,
        start,
        "comparison",
        evidence,
        decision,
        save=save,
        agents=new.agents,
        baselines=baselines,
        partial=new.partial,
        changed=agent_changes(store, new.agents, baselines) + changed,
        source=new.run_id,
        **versions,
    )


def regrade_run(project: Project, reference: str) -> Run:
    """A new run with the same traces, under today's evaluators and, where the input is the same, today's contracts."""
    store, start, run = project.store, Start(), load_run(project.store, reference)
    dataset, results = load_dataset(store, run.dataset_version), load_results(store, run.run_id)
    imported, untried = bool(_source_of(run)), 0
    if project.settings.dataset and not imported:
        today = version_source(project)
        untried = sum(not _same_stimulus(case, dataset.by_id.get(case.case_id)) for case in today.cases)
        merged = [
            today.by_id[case.case_id] if _same_stimulus(case, today.by_id.get(case.case_id)) else case
            for case in dataset.cases
        ]
        if merged != list(dataset.cases):
            why = f"today's contracts for the cases of run {run.run_id}"
            same = merged == list(today.cases)
            dataset = today if same else add_cases(store, merged, reason=why, validate=False, move_head=False)
    ran = {result.case_id for result in results}
    cases = [case for case in dataset.cases if case.case_id in ran]
    with closing(Bench(project)) as bench:
        if not imported:
            bench.grader.check_cases(cases)
        before, results = results, bench.regrade(dataset.by_id, results, keep_labels=imported)
        bench.segments.seal()
    assigned = by_agent(run.agents, cases, strict=False)
    compared = ran if run.kind == "comparison" else {c.case_id for name in run.baselines for c in assigned[name]}
    evidence = Evidence(
        cases,
        by_case(results, "candidate"),
        by_case(results, "baseline"),
        has_baseline=compared,
        # Trials that a sequential test stopped on would meet a laxer bar in a single look.
        recorded=not run.sequential,
        unshared=run.decision.unshared,
    )
    decision = judge_evidence(project, evidence, bench.judge_version)
    carry_over(run, decision)
    decision.notes += _dropped_checks(before, results)
    if untried:
        decision.notes.append(f"It has no trial of {count(untried, 'case')} added or given another input since.")
    if edits := rule_changes(run, rules_of(project.settings.gate)):
        decision.notes.append(f"The gate's rules were changed after these trials ran: {', '.join(edits)}.")
    return conclude(
        project,
        start,
        "comparison" if run.kind == "comparison" else "regraded",
        evidence,
        decision,
        dataset_version=dataset.version,
        agents=run.agents,
        baselines=run.baselines,
        grader_version=_regraded_version(run, bench),
        judge_version=bench.judge_version,
        world_version=run.world_version,
        partial=run.partial,
        changed=run.changed,
        unchanged=run.unchanged,
        source=run.run_id,
    )


def _source_of(run: Run) -> str:
    """For trials that were imported, the format and version of their labels, as `jsonl-1a2b3c4d`."""
    return "" if run.world_version else run.grader_version.partition("+")[0]


def _regraded_version(run: Run, bench: Bench) -> str:
    return "+".join(filter(None, [_source_of(run), bench.grader.version]))


def _same_stimulus(case: Case, other: Case | None) -> bool:
    return other is not None and (case is other or stimulus_of(case) == stimulus_of(other))


def _block_on_unshared(decision: Decision, cases: list[Case]) -> None:
    """A blocker needs no baseline beside it."""
    if cases:
        text = f"The candidate hit a blocker on {count(len(cases), 'case')} that the baseline lacks: {names(cases)}."
        withhold(decision, Reason("block", "unshared_blockers", text))


def _dropped_checks(before: Sequence[Result], after: Sequence[Result]) -> list[str]:
    """A note of the checks that had failed, and that today's evaluators and contracts apply nowhere."""
    failed = {name for result in before if result.side == "candidate" for name in result.failed_checks}
    gone = sorted(failed - {name for result in after for name in result.scores})
    return [f"These checks had failed, and no longer apply to any trial: {', '.join(gone)}."] if gone else []
