from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from goldgate.cli.common import answer, answer_run, ci_files, run_options, with_project, write_ci_files
from goldgate.errors import InputError
from goldgate.flows.names import FLOWS

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command()
@click.argument("name", type=click.Choice(FLOWS), metavar="NAME")
@click.option("-p", "--param", "pairs", multiple=True, metavar="KEY=VALUE", help="Any other parameter of the flow.")
@run_options
@ci_files
@with_project
def command(
    project: "Project",
    as_json: bool,
    name: str,
    pairs: tuple[str, ...],
    junit: Path | None,
    markdown: Path | None,
    **options: Any,
) -> None:
    """Run one Prefect flow once.

    NAME is version-dataset, regression, sign-off, canary, monitor, failures-to-cases, answer-drafts or re-evaluate.
    It joins the server at PREFECT_API_URL, or the project's own, which it starts if need be.
    """
    from goldgate.deployments.server import prefect_server

    project.require()
    source = click.get_current_context().get_parameter_source
    parameters = {key: value for key, value in options.items() if source(key) != click.core.ParameterSource.DEFAULT}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--param takes KEY=VALUE, not {pair!r}.")
        parameters[key.replace("-", "_")] = value
    with prefect_server(project) as server:
        from goldgate.deployments.once import run_flow

        ending = run_flow(server, name, parameters)
    where = "`goldgate serve` opens the Prefect UI" if server.process else f"It is in the Prefect UI, {server.ui_url}"
    click.echo(f"The flow run is recorded. {where}.", err=True)
    if ending.run_id:
        from goldgate.experiment.history import load_run

        run = load_run(project.store, ending.run_id)
        write_ci_files(project, run, junit, markdown)
        answer_run(project, run, as_json, more=ending.result)
    answer(as_json, ending.result, ending.message)
    raise click.exceptions.Exit(ending.exit_code)
