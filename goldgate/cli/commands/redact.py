"""`goldgate redact`: a JSONL file without its personal data."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--no-model", is_flag=True, help="Use the rules alone, although the project has a judge.")
@with_project
def command(project: "Project", file: Path, no_model: bool, as_json: bool) -> None:
    """Write a JSONL file to stdout with its personal data replaced.

    One line comes out for each that goes in. FILE may be gzipped, or `-` for standard input.
    """
    import json
    from collections import Counter

    from goldgate.production.redaction.jsonl import redact_lines

    stdout = click.get_current_context().meta["stdout"].buffer
    records, replaced = [], Counter[str]()
    for line, counts in redact_lines(Path("/dev/stdin") if str(file) == "-" else file, None if no_model else project):
        replaced += counts
        if not as_json:
            stdout.write(f"{line}\n".encode())  # JSONL is UTF-8, whatever the locale
        elif line:
            records.append(json.loads(line))
    if as_json:
        answer(True, {"records": records, "replaced": dict(replaced.most_common())}, "")
    else:
        stdout.flush()
        kinds = ", ".join(f"{kind} {count}" for kind, count in replaced.most_common())
        click.echo(f"Replaced: {kinds}." if kinds else "No personal data was found.", err=True)
