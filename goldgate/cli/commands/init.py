from pathlib import Path

import click

from goldgate.cli.common import answer, json_option


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--example", type=click.Choice(["starter", "support-desk"]), default="starter", show_default=True)
@json_option
def command(folder: Path, example: str, as_json: bool) -> None:
    """Write a working project to edit. No existing file is replaced."""
    import shlex

    from goldgate.datasets.scaffold import write_example

    files = write_example(example, folder)
    enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    text = f"Wrote {', '.join(files)}.\nNext: {enter}goldgate run, then goldgate promote."
    answer(as_json, {"folder": str(folder.resolve()), "files": files}, text)
