"""What commands share: their options, and how they answer. A command ends early with `click.exceptions.Exit`."""

import functools
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from goldgate.experiment.run import Run
    from goldgate.project import Project

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that an agent's output cannot drive the terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def with_project(function: Callable[..., None]) -> Callable[..., None]:
    """Adds `--project`, `--store` and `--json`, and passes the loaded `Project` first and `as_json` by name.

    While the command runs, whatever users' code prints goes to stderr: stdout is for `answer` alone.
    """

    @click.option("--project", "project_path", metavar="PATH", help="goldgate.yaml or its folder.")
    @click.option("--store", "store_location", metavar="PLACE", help="A folder or s3://bucket/prefix.")
    @json_option
    @functools.wraps(function)
    def run(project_path: str | None, store_location: str | None, **options: Any) -> None:
        from goldgate.project import load_project

        click.get_current_context().meta["stdout"] = sys.stdout
        with redirect_stdout(sys.stderr):
            function(load_project(project_path, store=store_location), **options)

    return run


def say(text: str) -> None:
    """Writes a line to the real stdout, as it is."""
    click.echo(text, file=click.get_current_context().meta.get("stdout"))


def answer(as_json: bool, document: Any, text: str) -> None:
    """Prints a command's result: `document` (anything msgspec encodes) under `--json`, else `text`."""
    if as_json:
        import msgspec

        say(msgspec.json.format(msgspec.json.encode(document), indent=2).decode())
    else:
        say(printable(text))


def answer_run(project: "Project", run: "Run", as_json: bool, *, gating: bool = True) -> None:
    """Prints a run, and ends with its verdict's exit code when `gating`."""
    from goldgate.experiment.history import with_report
    from goldgate.gate.decision import EXIT_CODES

    run = with_report(project.store, run)
    if as_json:
        from goldgate.reports.document import run_document

        answer(True, run_document(project.store, run), "")
    else:
        from goldgate.reports.terminal import summary

        say(summary(project.store, run))
    if gating:
        raise click.exceptions.Exit(EXIT_CODES[run.verdict])
