"""`goldgate canary`: rolling a version out by stages."""

import getpass
from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.production.rollout import CanaryDecision
    from goldgate.project import Project

_by = click.option("--by", default=getpass.getuser, metavar="NAME", help="Default: your login name.")
_NONE = "No rollout is running. `goldgate canary start RUN` begins one."
_STATES = {
    "running": "{percent:g}% of sessions go to {canary}, and the rest to {baseline}.",
    "rolled_back": "Every session goes to the baseline, {baseline}.",
    "handed_off": "{percent:g}% of sessions go to people, until `goldgate canary rollback`.",
    "complete": "Every session goes to {canary}, which is the new baseline.",
}


@click.group()
def command() -> None:
    """Roll out a version that shipped, by stages, against its baseline."""


@command.command()
@click.argument("run", default="latest")
@click.option("--agent", metavar="NAME", help="Which agent, where the run changed several.")
@click.option("--again", is_flag=True, help="Try a version that was rolled back before.")
@_by
@with_project
def start(project: "Project", run: str, agent: str | None, again: bool, by: str, as_json: bool) -> None:
    """Start the rollout of a run that shipped or was signed off."""
    from goldgate.production.canary import start_canary

    _show(as_json, start_canary(project, run, agent=agent, again=again, by=by))


@command.command()
@with_project
def decide(project: "Project", as_json: bool) -> None:
    """Take in and grade new traffic, then advance, hold or roll back."""
    from goldgate.production.canary import decide_canary

    _show(as_json, decide_canary(project))


@command.command()
@with_project
def status(project: "Project", as_json: bool) -> None:
    """Show the last decision."""
    from goldgate.production.rollout import current_rollout

    _show(as_json, current_rollout(project.store))


@command.command()
@click.option("--reason", required=True, help="Kept with the decision.")
@_by
@with_project
def rollback(project: "Project", reason: str, by: str, as_json: bool) -> None:
    """Send every session to the baseline now."""
    from goldgate.production.canary import roll_back

    _show(as_json, roll_back(project, reason, by))


@command.command()
@click.option("--holds", is_flag=True, help="Also list the decisions to hold.")
@with_project
def history(project: "Project", holds: bool, as_json: bool) -> None:
    """List the decisions of every rollout."""
    from goldgate.production.rollout import rollout_history

    decisions = [made for made in rollout_history(project.store) if holds or made.action != "hold"]
    lines = [f"{d.at}  {d.canary_version}  {d.action:<8} {d.percent:>4g}%  {d.reason}" for d in decisions]
    answer(as_json, {"decisions": decisions}, "\n".join(lines) or _NONE)


def _show(as_json: bool, decision: "CanaryDecision | None") -> None:
    if decision is None:
        answer(as_json, {"action": None, "reason": _NONE}, _NONE)
        return
    versions = {"canary": decision.canary_version, "baseline": decision.baseline_version}
    lines = [
        f"{decision.action.upper()}  {decision.reason}",
        _STATES[decision.state].format(percent=decision.percent, **versions),
    ]
    if any(measure.sessions for measure in decision.measures):
        lines += ["", f"{'':<20} {'baseline':>10} {'canary':>10} {'sessions':>9}"]
        for m in decision.measures:
            sides = f"{m.show(m.baseline):>10} {m.show(m.canary):>10}"
            lines.append(f"{m.metric.removeprefix('the '):<20} {sides} {m.sessions:>9,}  {m.status}")
    answer(as_json, decision, "\n".join([*lines, "", *decision.notes]).rstrip())
