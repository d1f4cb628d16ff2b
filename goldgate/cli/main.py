"""The `goldgate` command: finds the subcommands, and turns what goes wrong into exit codes."""

import atexit
import gc
import importlib
import io
import json
import os
import sys
import traceback
from pathlib import Path
from typing import NoReturn

import click

from goldgate.errors import InputError, describe
from goldgate.reports.printable import printable

BAD_INPUT, CRASH, INTERRUPTED = 2, 4, 130


class _Commands(click.Group):
    """A module in `commands/` is a command; a trailing `_` lets one be named like a keyword."""

    def _modules(self) -> dict[str, str]:
        stems = (file.stem for file in Path(__file__).with_name("commands").glob("[a-z]*.py"))
        return {stem.rstrip("_"): stem for stem in stems}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = self._modules().get(cmd_name)
        if module is None:
            return None
        command: click.Command = importlib.import_module(f"goldgate.cli.commands.{module}").command
        command.short_help = (command.help or "").partition("\n")[0]  # else the list cuts it off in mid-sentence
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        known = self._modules()
        if args[0] not in known and not ctx.resilient_parsing:
            from difflib import get_close_matches

            close = get_close_matches(args[0], known, 1)
            hint = f"Did you mean `goldgate {close[0]}`?" if close else "`goldgate --help` lists them."
            ctx.fail(f"No such command {args[0]!r}. {hint}")
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="goldgate")
def cli() -> None:
    """Decide whether a change to an AI agent may ship.

    Start with `goldgate init`. Exit codes: 0 ship, 1 block, 2 bad input or set-up, 3 review, 4 internal error.
    """


def _fail(message: str, code: int) -> NoReturn:
    click.echo(printable(message), err=True)
    if "--json" in sys.argv:
        click.echo(json.dumps({"error": message, "exit_code": code}))
    sys.exit(code)


def main() -> NoReturn:
    gc.set_threshold(50_000)  # imports and large runs make many objects and few cycles
    atexit.register(gc.freeze)  # nor need the exit look for any
    if isinstance(sys.stdout, io.TextIOWrapper):  # a verdict must get out whatever the locale
        sys.stdout.reconfigure(encoding="utf-8" if "--json" in sys.argv else None, errors="replace")
    try:
        # Not `cli.main`, which ends a closed pipe with exit 1: that code means "block".
        with cli.make_context("goldgate", sys.argv[1:]) as context:
            cli.invoke(context)
    except click.exceptions.Exit as stop:
        sys.exit(stop.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), BAD_INPUT)
    except InputError as error:
        _fail(str(error), BAD_INPUT)
    except (KeyboardInterrupt, click.Abort):
        _fail("Interrupted. The same command goes on from here.", INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(BAD_INPUT)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), BAD_INPUT)
    except BaseException as error:  # Python would end with 1
        traceback.print_exc()
        _fail(f"goldgate crashed, which is a bug in goldgate: {describe(error)}", CRASH)
    sys.exit(0)
