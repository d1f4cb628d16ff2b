import click

from goldgate.cli.common import answer, place_options


@click.command()
@place_options
def command(project_path: str | None, store_location: str | None, as_json: bool) -> None:
    """Check the project file, agent, keys, models, store and server."""
    import sys
    from contextlib import redirect_stdout

    from goldgate.deployments.doctor import examine

    with redirect_stdout(sys.stderr):
        checks = list(examine(project_path, store_location))
    healthy = all(check.ok for check in checks)
    lines = [f"{'ok  ' if check.ok else 'FAIL'} {check.name}: {check.detail}" for check in checks]
    answer(as_json, {"ok": healthy, "checks": checks}, "\n".join(lines))
    raise click.exceptions.Exit(0 if healthy else 2)
