"""What commands share: their options, and how they answer. A command ends early with `click.exceptions.Exit`."""

import functools
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from goldgate.reports.printable import printable

if TYPE_CHECKING:
    from goldgate.experiment.run import Run
    from goldgate.project import Project

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def _all_of(*options: Callable[[Any], Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return lambda function: functools.reduce(lambda wrapped, option: option(wrapped), reversed(options), function)


_COUNT, _FILE = click.IntRange(min=1), click.Path(dir_okay=False, path_type=Path)

place_options = _all_of(
    click.option(
        "--project", "project_path", metavar="PATH", envvar="GOLDGATE_PROJECT", help="goldgate.yaml or its folder."
    ),
    click.option(
        "--store", "store_location", metavar="PLACE", envvar="GOLDGATE_STORE", help="A folder or s3://bucket/prefix."
    ),
    json_option,
)

run_options = _all_of(
    click.option("--trials", type=_COUNT, metavar="N", help="Run every case exactly N times. Else the gate chooses."),
    click.option("--concurrency", type=click.IntRange(1, 4096), metavar="N", help="Trials at once."),
    click.option("--only", multiple=True, metavar="FIELD=VALUE", help="Only matching cases. The run is partial."),
    click.option(
        "--tier", type=click.Choice(["dev", "release"]), default="release", help="dev: a few cases, no judge."
    ),
    click.option("--agent", metavar="NAME", help="Only this one of `agents:`."),
    click.option("--dataset-version", metavar="VERSION", help="A stored version, in place of today's files."),
    click.option("--no-baseline", is_flag=True, help="Under CI, go ahead although nothing has been promoted yet."),
    click.option("--continue", "continue_run", metavar="RUN", help="Add trials to a run that ended undecided."),
    click.option("--max-trials", type=_COUNT, metavar="N", help="The gate's budget of trials a case."),
    click.option("--max-spend", "max_spend_usd", type=float, metavar="USD", help="Stop, resumably, at this spend."),
)
"""The fields of `RunOptions`."""

ci_files = _all_of(
    click.option("--junit", type=_FILE, help="Also write JUnit XML to this file."),
    click.option("--markdown", type=_FILE, help="Also write a summary for a pull request to this file."),
)


def with_project(function: Callable[..., None]) -> Callable[..., None]:
    """Adds `--project`, `--store` and `--json`, and passes the loaded `Project` first and `as_json` by name.

    While the command runs, whatever users' code prints goes to stderr: stdout is for `answer` alone.
    """

    @place_options
    @functools.wraps(function)
    def run(project_path: str | None, store_location: str | None, **options: Any) -> None:
        from goldgate.project import load_project

        click.get_current_context().meta["stdout"] = sys.stdout
        with redirect_stdout(sys.stderr):
            function(load_project(project_path, store=store_location), **options)

    return run


def say(text: str | bytes) -> None:
    """Writes a line to the real stdout, as it is."""
    click.echo(text, file=click.get_current_context().meta.get("stdout"))


def answer(as_json: bool, document: Any, text: str) -> None:
    """Prints a command's result: `document` (anything msgspec encodes) under `--json`, else `text`."""
    if as_json:
        import msgspec

        say(msgspec.json.format(msgspec.json.encode(document), indent=2))  # UTF-8, whatever the locale
    else:
        say(printable(text))


def write_ci_files(project: "Project", run: "Run", junit: Path | None, markdown: Path | None) -> None:
    if not junit and not markdown:
        return
    from goldgate.experiment.snapshots import remember_outputs
    from goldgate.reports.junit import junit_xml
    from goldgate.reports.markdown import markdown_summary

    for path, render in ((junit, junit_xml), (markdown, markdown_summary)):
        if path:
            remember_outputs(project, [str(path.resolve())])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(render(project.store, run), encoding="utf-8")


def answer_run(
    project: "Project", run: "Run", as_json: bool, *, gating: bool = True, more: dict[str, Any] | None = None
) -> None:
    """Prints a run, with `more` keys in its JSON, and ends with its verdict's exit code when `gating`."""
    from goldgate.experiment.history import with_report
    from goldgate.gate.decision import EXIT_CODES

    run = with_report(project.store, run)
    if as_json:
        from goldgate.reports.document import run_document

        answer(True, run_document(project.store, run) | (more or {}), "")
    else:
        from goldgate.reports.terminal import summary

        say(summary(project.store, run))
    if gating:
        raise click.exceptions.Exit(EXIT_CODES[run.verdict])
