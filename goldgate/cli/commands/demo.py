from pathlib import Path
from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, json_option
from goldgate.reports.printable import printable

if TYPE_CHECKING:
    from goldgate.deployments.demo import Step

_COLOURS = {"ship": "green", "review": "yellow", "block": "red", "rollback": "red"}
_STAND_IN = "The model is a scripted stand-in on loopback, not Claude. `goldgate demo --live` uses Claude."


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--live", is_flag=True, help="Call Claude with your key, a few thousand times, in place of the stand-in.")
@json_option
def command(folder: Path | None, live: bool, as_json: bool) -> None:
    """Run the whole lifecycle on the bundled support desk, in a new folder."""
    import os
    import shutil
    import sys
    import textwrap

    from goldgate.deployments.demo import new_folder, run_demo

    place = folder or new_folder(Path())
    steps: list[Step] = []

    def tell(step: "Step") -> None:
        steps.append(step)
        outcome = click.style(step.outcome.upper(), fg=_COLOURS.get(step.outcome), bold=True)
        lines = [
            textwrap.fill(printable(text), 110, initial_indent="    ", subsequent_indent="    ")
            for text in step.details
        ]
        lines += [f"    {os.path.relpath(step.report)}"] if step.report and step.outcome != "ship" else []
        click.echo("\n".join([f"\n{len(steps):>2}. {step.title}: {outcome}", *lines]), err=as_json)

    model = "The model is Claude." if live else _STAND_IN
    click.echo(f"A support agent under the gate, in {place}, on a Prefect server of its own.\n{model}", err=as_json)
    run_demo(place, live, tell)
    program = "goldgate" if shutil.which("goldgate") else os.path.relpath(Path(sys.executable).with_name("goldgate"))
    ending = f"\nTo look around:  {program} serve --project {place}\nYour own agent:  {program} init DIR"
    answer(as_json, {"folder": str(place.resolve()), "stand_in": not live, "steps": steps}, ending)
