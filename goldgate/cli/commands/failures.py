"""`goldgate failures`: production failures become cases, once a person has approved them."""

import getpass
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.cases.drafts import Draft
    from goldgate.project import Project

_draft_id = click.argument("draft_id", metavar="DRAFT")
_by = click.option("--by", default=getpass.getuser, metavar="NAME", help="Default: your login name.")
_DAYS = click.FloatRange(0, 36_500, min_open=True)
_REPRODUCED = {True: "reproduced", False: "DID NOT REPRODUCE", None: "not shown to fail"}


@click.group()
def command() -> None:
    """Turn production failures into cases, and approve drafts."""


def _line(draft: "Draft") -> str:
    is_failure = draft.case.get("origin") == "production_failure"
    facts = [f"{draft.count:,} trace{'s' * (draft.count != 1)}", _REPRODUCED[draft.reproduced]] if is_failure else []
    facts += ["approval cut short"] if draft.approving else [draft.status]
    return f"{draft.draft_id}  {draft.cause}  [{', '.join(facts)}]" + (f"\n    {draft.note}" if draft.note else "")


def _visible(draft: "Draft") -> "Draft":
    from msgspec.structs import replace

    return replace(draft, case={"split": "holdout"}, note="") if draft.case.get("split") == "holdout" else draft


def _answer_drafts(as_json: bool, drafts: Sequence["Draft"], if_none: str) -> None:
    shown = [_visible(draft) for draft in drafts]
    advice = ["", "`goldgate failures show DRAFT` opens one; then `edit`, `approve` or `reject` it."]
    answer(as_json, {"drafts": shown}, "\n".join([*map(_line, shown), *advice]) if shown else if_none)


def _catch_up(project: "Project") -> None:
    """Its notes say why a failure that was sent may have no draft yet."""
    from goldgate.production.grading import grade_new
    from goldgate.production.traces.ingest import ingest_inbox

    for note in ingest_inbox(project).notes + grade_new(project).notes:
        click.echo(note, err=True)


@command.command("draft")
@click.option("--limit", default=20, type=click.IntRange(min=1), metavar="N", help="The most new drafts. Default: 20.")
@with_project
def draft_(project: "Project", limit: int, as_json: bool) -> None:
    """Draft a case for each new cause of failure. New traces are taken in and graded first."""
    from goldgate.production.failures.drafting import draft_failures

    _catch_up(project)
    _answer_drafts(as_json, draft_failures(project, limit=limit), "No new cause of failure.")


@command.command()
@click.option(
    "--count", default=5, type=click.IntRange(min=1), metavar="N", help="Samples to have waiting. Default: 5."
)
@click.option("--days", default=7.0, type=_DAYS, metavar="N", help="How far back to look. Default: 7.")
@with_project
def sample(project: "Project", count: int, days: float, as_json: bool) -> None:
    """Draft cases from random recent traffic. Only traces that went well are taken."""
    from goldgate.production.failures.drafting import draft_samples

    _catch_up(project)
    nothing = f"No new sample: {count} already wait, or no fresh trace was sampled in {days:g} days."
    _answer_drafts(as_json, draft_samples(project, count, days=days), nothing)


@command.command("list")
@click.option("--status", type=click.Choice(["pending", "approved", "rejected", "all"]), default="pending")
@with_project
def list_(project: "Project", status: Any, as_json: bool) -> None:
    """List drafts, the most frequent cause first."""
    from goldgate.cases.drafts import list_drafts

    drafts = list_drafts(project.store, None if status == "all" else status)
    _answer_drafts(as_json, drafts, f"There is no {'' if status == 'all' else f'{status} '}draft.")


@command.command()
@_draft_id
@with_project
def show(project: "Project", draft_id: str, as_json: bool) -> None:
    """Print a draft's case as YAML, which `edit --file` takes back."""
    from goldgate.cases.drafts import load_draft
    from goldgate.yamltext import format_yaml

    draft = _visible(load_draft(project.store, draft_id))
    heading = "".join(f"# {line.strip()}\n" for line in _line(draft).splitlines())
    answer(as_json, draft, heading + format_yaml(draft.case).rstrip())


@command.command()
@_draft_id
@click.option("--file", type=click.Path(path_type=Path), help="The whole case, as YAML or JSON. Default: open $EDITOR.")
@with_project
def edit(project: "Project", draft_id: str, file: Path | None, as_json: bool) -> None:
    """Change a draft's case, and run it again."""
    from goldgate.cases.drafts import edit_draft, load_draft, undecided
    from goldgate.production.failures.reproduction import check_draft

    draft = undecided(load_draft(project.store, draft_id))
    edit_draft(project.store, draft.draft_id, _edited(draft, file))
    draft = _visible(check_draft(project, draft.draft_id))
    answer(as_json, draft, _line(draft))


def _edited(draft: "Draft", file: Path | None) -> dict[str, Any]:
    import sys

    from goldgate.errors import InputError
    from goldgate.textfiles import read_yaml, resolved
    from goldgate.yamltext import format_yaml, parse_yaml

    if file is None and not sys.stdin.isatty():
        raise InputError(f"There is no terminal for an editor. Save `failures show {draft.draft_id}`, and pass --file.")
    text = None if file else click.edit(format_yaml(draft.case), extension=".yaml", require_save=False)
    try:
        case = read_yaml(file) if file else resolved(parse_yaml(text or ""))
    except ValueError as error:
        raise InputError(f"The edited case, {error}. The draft is as it was.") from None
    if not isinstance(case, dict):
        raise InputError(f"{file or 'The edited text'} must hold one case, with keys such as `input:`.")
    return case


@command.command()
@_draft_id
@with_project
def check(project: "Project", draft_id: str, as_json: bool) -> None:
    """Run a draft on the version that produced it."""
    from goldgate.production.failures.reproduction import check_draft

    draft = _visible(check_draft(project, draft_id))
    answer(as_json, draft, _line(draft))


@command.command()
@click.argument("ids", metavar="[DRAFT]...", nargs=-1)
@click.option("--reproduced", is_flag=True, help="Every waiting draft that reproduced its failure.")
@_by
@with_project
def approve(project: "Project", ids: tuple[str, ...], reproduced: bool, by: str, as_json: bool) -> None:
    """Add drafts to the golden set, as one new version."""
    from goldgate.cases.drafts import approve_drafts, list_drafts, load_draft

    chosen = [*ids, *(draft.draft_id for draft in list_drafts(project.store) if reproduced and draft.reproduced)]
    if reproduced and not chosen:
        answer(as_json, {"approved": []}, "No waiting draft has reproduced its failure, so none was approved.")
        return
    dataset = approve_drafts(project, chosen, by)
    drafts = list({draft.draft_id: draft for draft in (load_draft(project.store, name) for name in chosen)}.values())
    lines = [_line(_visible(draft)) for draft in drafts]
    lines.append(f"Dataset {dataset.version} has {len(dataset.cases)} cases. Next: `goldgate failures re-evaluate`.")
    document = {
        "approved": [d.draft_id for d in drafts],
        "dataset_version": dataset.version,
        "cases": len(dataset.cases),
    }
    answer(as_json, document, "\n".join(lines))


@command.command()
@_draft_id
@click.option("--reason", default="", help="Kept with the draft.")
@_by
@with_project
def reject(project: "Project", draft_id: str, reason: str, by: str, as_json: bool) -> None:
    """Turn a draft down. Its cause is not drafted again."""
    from goldgate.cases.drafts import reject_draft

    draft = _visible(reject_draft(project.store, draft_id, by, reason))
    answer(as_json, draft, f"Rejected {draft.draft_id}: {draft.cause}")


@command.command()
@click.option("--days", default=30.0, type=_DAYS, metavar="N", help="The traffic to compare with. Default: 30.")
@click.option("--max-age-days", default=180.0, type=_DAYS, metavar="N", help="For recorded results. Default: 180.")
@with_project
def stale(project: "Project", days: float, max_age_days: float, as_json: bool) -> None:
    """List cases that no longer match the tools or the traffic."""
    from goldgate.production.failures.staleness import stale_cases

    found = stale_cases(project, days=days, max_age_days=max_age_days)
    lines = [f"{case.case_id}: {'; '.join(case.reasons)}" for case in found.cases]
    lines += [f"{found.holdout_cases} holdout case(s) look stale."] * (found.holdout_cases > 0)
    lines = lines or ["No case looks stale."]
    if not found.compared_with_traffic:
        lines.append(f"Traffic was not compared: only {found.sampled_traces} traces were sampled in {days:g} days.")
    answer(as_json, found, "\n".join(lines))


@command.command("re-evaluate")
@with_project
def re_evaluate_(project: "Project", as_json: bool) -> None:
    """Run both versions on the golden set. Lists what is fixed, still failing and newly broken; exits as `run` does."""
    from msgspec.structs import asdict

    from goldgate.cli.common import answer_run
    from goldgate.experiment.history import with_report
    from goldgate.gate.decision import EXIT_CODES
    from goldgate.production.failures.reevaluation import re_evaluate
    from goldgate.reports.document import run_document

    found = re_evaluate(project)
    if as_json:
        lists = {name: value for name, value in asdict(found).items() if name != "run"}
        # `ungraded` is a count of trials in a run's document.
        lists["ungraded_cases"] = lists.pop("ungraded")
        answer(True, lists | run_document(project.store, with_report(project.store, found.run)), "")
    else:
        answer_run(project, found.run, False, gating=False)
        answer(False, None, f"\n{found.summary}")
    raise click.exceptions.Exit(EXIT_CODES[found.run.verdict])
