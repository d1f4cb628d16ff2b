from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command()
@click.argument("run", default="latest")
@click.option("--force", is_flag=True, help="Promote a run that did not ship. It needs --reason.")
@click.option("--reason", help="Why, for the record.")
@click.option("--agent", help="Promote only this one of `agents:`.")
@with_project
def command(project: "Project", as_json: bool, run: str, force: bool, reason: str | None, agent: str | None) -> None:
    """Make a run's agent the baseline that later runs are compared with.

    RUN is the store's latest unless you name one. The agent is run until each case has `gate.baseline_trials` trials.
    """
    from goldgate.experiment.progress import ProgressBar
    from goldgate.experiment.promotion import promote

    promotions = promote(project, run, force=force, reason=reason, agent=agent, observer=ProgressBar())
    lines = []
    for each in promotions:
        lines += [f"The baseline is now {each.label}, version {each.version}, from run {each.run_id}.", *each.notes]
    answer(as_json, {"run_id": promotions[0].run_id, "promotions": promotions}, "\n".join(lines))
