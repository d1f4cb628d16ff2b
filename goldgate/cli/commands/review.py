"""`goldgate review`: the trials that need a person, their labels, and sign-off."""

import getpass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.project import Project

_run = click.argument("run", default="latest")
_reviewer = click.option("--reviewer", default=getpass.getuser, metavar="NAME", help="Default: your login name.")


@click.group()
def command() -> None:
    """Label the trials that need a person, and resolve a review verdict."""


@command.command("list")
@_run
@click.option("--why", is_flag=True, help="Say why each item is queued, which can give the judge's verdict away.")
@with_project
def list_(project: "Project", run: str, why: bool, as_json: bool) -> None:
    """List a run's queue, most urgent first."""
    from goldgate.review.labels import current, labels
    from goldgate.review.queue import review_queue

    queue, given = review_queue(project.store, run), current(labels(project.store, run))
    wide = max((len(item.item_id) for item in queue), default=0)
    items, lines = [], []
    for item in queue:
        reviewers, shown = list(given.get(item.item_id, ())), {"why": item.why} if why else {}
        items.append({"item_id": item.item_id, "case_id": item.case_id, "reviewers": reviewers, **shown})
        remarks = [*shown.values(), *(f"labelled by {name}" for name in reviewers)]
        lines.append(f"{item.item_id:<{wide}}  {item.case_id}" + (f"  ({'; '.join(remarks)})" if remarks else ""))
    lines.append("`goldgate review show ITEM` opens one." if queue else "Nothing in this run needs a person.")
    answer(as_json, {"items": items}, "\n".join(lines))


@command.command()
@click.argument("item_id", metavar="ITEM")
@_reviewer
@with_project
def show(project: "Project", item_id: str, reviewer: str, as_json: bool) -> None:
    """Show an item's rubric and conversation. Its scores follow once you have labelled it."""
    from goldgate.review.labels import current, labels
    from goldgate.review.queue import find_item, load_items
    from goldgate.review.rubric import case_rubric, transcript

    [(item, case, trial)] = load_items(project.store, [find_item(project.store, item_id)])
    rubric, conversation = case_rubric(case, project.settings.judge), transcript(case, trial.trace)
    document: dict[str, object] = {"item_id": item_id, "case_id": case.case_id}
    document |= {"rubric": rubric, "conversation": conversation}
    lines = [
        f"Case {case.case_id}. It passes if all of this holds:",
        *(f"- {line}" for line in rubric),
        "",
        conversation,
    ]
    given = current(labels(project.store, item.run_id)).get(item_id, {})
    if reviewer.strip() in given:
        document |= {"outcome": trial.outcome, "scores": trial.scores, "labels": list(given.values())}
        words = {True: "pass", False: "fail", None: "ungraded"}
        lines += ["", *(f"{s.name}: {words[s.passed]}  {s.reason}".rstrip() for s in trial.scores)]
        lines += [f"{each.reviewer}: {each.label}  {each.note}".rstrip() for each in given.values()]
    else:
        lines += ["", f"goldgate review label {item_id} pass|fail"]
    answer(as_json, document, "\n".join(lines))


@command.command()
@click.argument("item_id", metavar="ITEM")
@click.argument("verdict", type=click.Choice(["pass", "fail"], case_sensitive=False))
@_reviewer
@click.option("--note", default="", help="Why.")
@with_project
def label(project: "Project", item_id: str, verdict: str, reviewer: str, note: str, as_json: bool) -> None:
    """Label an item. A later label replaces your earlier one, which stays on record."""
    from goldgate.review.labels import add_label

    added = add_label(project.store, item_id, verdict, reviewer, note)
    answer(as_json, added, f"{added.reviewer} labelled {item_id} {added.label}.")


@command.command()
@click.argument("run")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--reviewer", default="", metavar="NAME", help="Fills the sheet's `reviewer` column.")
@with_project
def export(project: "Project", run: str, file: Path, reviewer: str, as_json: bool) -> None:
    """Write a run's queue as a sheet to label (.xlsx, .csv, .jsonl)."""
    from goldgate.review.sheet import export_sheet

    count = export_sheet(project.store, run, file, project.settings.judge, reviewer)
    text = f"Wrote {count} items to {file}. Write pass or fail under `label`, then `goldgate review import` it."
    answer(as_json, {"file": str(file), "items": count}, text)


@command.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--reviewer", metavar="NAME", help="For rows that name none.")
@with_project
def import_(project: "Project", file: Path, reviewer: str | None, as_json: bool) -> None:
    """Add the labels of a sheet."""
    from goldgate.review.sheet import import_sheet

    added = import_sheet(project.store, file, reviewer)
    answer(as_json, {"added": len(added), "labels": added}, f"New labels from {file}: {len(added)}.")


@command.command()
@_run
@with_project
def status(project: "Project", run: str, as_json: bool) -> None:
    """Show progress, agreement between reviewers and the corrected success rate."""
    from goldgate.review.progress import review_progress

    found = review_progress(project, run)
    lines = [f"Run {found.run_id} ({found.verdict}): {found.labelled} of {found.items} items labelled."]
    if found.overturned:
        lines.append(f"Reviewers disagree with the outcome of: {', '.join(found.overturned)}")
    for pair in found.agreement:
        kappa = "" if pair.kappa is None else f", kappa {pair.kappa:.2f}"
        lines.append(f"{' and '.join(pair.reviewers)} agree on {pair.agreed} of {pair.items}{kappa}.")
    if found.corrected_success:
        lines.append(found.corrected_success.text)
    if decided := found.resolution:
        lines.append(f"Resolved as {decided.verdict} by {decided.by} at {decided.at}: {decided.reason}")
    answer(as_json, found, "\n".join(lines))


@command.command()
@click.argument("run")
@click.argument("verdict", type=click.Choice(["ship", "block"], case_sensitive=False))
@click.option("--reason", required=True, help="Kept with the decision.")
@click.option("--by", default=getpass.getuser, metavar="NAME", help="Default: your login name.")
@with_project
def resolve(project: "Project", run: str, verdict: str, reason: str, by: str, as_json: bool) -> None:
    """Decide a run whose verdict is review."""
    from goldgate.review.signoff import resolve

    decided = resolve(project.store, run, verdict, reason, by)
    text = f"{decided.by} resolved run {decided.run_id} as {decided.verdict}."
    then = f"\n`goldgate promote {decided.run_id}` makes it the baseline." if decided.verdict == "ship" else ""
    answer(as_json, decided, text + then)
