"""`goldgate plan`: a project's forecast, from the trials that its store already holds."""

from goldgate.cases.versions import version_source
from goldgate.experiment.baselines import current_baseline, load_trial_set
from goldgate.experiment.history import by_case, load_results, run_ids
from goldgate.experiment.trial import Result
from goldgate.gate.forecast import Plan, Step, plan
from goldgate.gate.wording import count, dollars, percent, points
from goldgate.project import Project


def plan_project(project: Project) -> Plan:
    """Flakiness and prices come from the baseline's trials, else from the latest run's."""
    project.require("dataset")
    cases, store = version_source(project).cases, project.store
    earlier: dict[str, list[Result]] = {}
    for name in project.agents:
        if promotion := current_baseline(store, name):
            earlier |= by_case(load_trial_set(store, promotion.trials).results, "baseline")
    stored = bool(earlier)
    if not stored and (runs := run_ids(store)):
        earlier = by_case(load_results(store, runs[-1]), "candidate")
    return plan(cases, earlier, project.settings.gate, stored=stored)


def _cost(step: Step) -> str:
    return "unknown" if step.cost_usd is None else dollars(step.cost_usd)


def describe_plan(plan: Plan) -> str:
    lines = [f"{count(plan.cases, 'case')}. Against a baseline, a ship must rule out a drop of {points(plan.margin)}."]
    if step := plan.to_ship:
        price = f", {dollars(step.cost_usd)}" if step.cost_usd else ""
        spend = f"{count(step.trials, 'trial')} a case ({count(step.agent_calls, 'agent call')}{price})"
        agent = (
            "An unchanged agent" if plan.measured_cases else "If it is as flaky as assumed below, an unchanged agent"
        )
        lines.append(f"{agent} needs about {spend}.")
    if step is None or step.trials > plan.max_trials:
        lines.append(f"`max_trials` is {plan.max_trials}, so such a run would end in review: add cases, or raise it.")
    for group in plan.groups:
        if group.trials_to_ship is None or group.trials_to_ship > plan.max_trials:
            need = f"about {group.trials_to_ship}" if group.trials_to_ship else "too many"
            lines.append(
                f"{group.group} has {count(group.cases, 'case')}, and needs {need} trials of each to rule out "
                f"{points(group.margin)}: add cases to it."
            )
    lines += ["", f"{'trials a case':>13}{'agent calls':>13}{'cost':>11}{'rules out':>14}{'if all pass':>14}"]
    for row in plan.steps:
        bounds = f"{points(row.drop):>14}{points(row.drop_if_steady):>14}"
        lines.append(f"{row.trials:>13}{row.agent_calls:>13,}{_cost(row):>11}{bounds}")
    if plan.measured_cases:
        source = f"as measured on {count(plan.measured_cases, 'case')}"
    else:
        source = "assumed from gpt-4o on tau-bench until `goldgate promote` or `run --trials 3` measures your agent"
    return "\n".join([*lines, "", f"Two trials of a case disagree {percent(plan.flakiness)} of the time, {source}."])
