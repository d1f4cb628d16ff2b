from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command()
@with_project
def command(project: "Project", as_json: bool) -> None:
    """Say what drop this golden set can resolve, and at what cost. It calls no agent."""
    from goldgate.gate.outlook import describe_plan, plan_project

    plan = plan_project(project)
    answer(as_json, plan, describe_plan(plan))
