"""`goldgate dataset vary`."""

from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command("vary")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(["typos", "paraphrase", "language", "missing", "injection"]),
    help="Repeat it for several. Default: all but language; only typos when no judge is set.",
)
@click.option("--language", "languages", multiple=True, metavar="NAME", help="A language to write variants in.")
@click.option("--count", type=click.IntRange(1, 10), default=1, show_default=True, help="Of each kind, for each case.")
@click.option("--only", multiple=True, metavar="FIELD=VALUE", help="Vary only the cases that match.")
@with_project
def command(
    project: "Project",
    kinds: tuple[str, ...],
    languages: tuple[str, ...],
    count: int,
    only: tuple[str, ...],
    as_json: bool,
) -> None:
    """Draft variants of cases, with the same contract, for approval."""
    from goldgate.cases.vary import vary_cases
    from goldgate.cases.versions import load_dataset, version_source
    from goldgate.errors import InputError
    from goldgate.experiment.selection import select

    dataset = version_source(project) if project.settings.dataset else load_dataset(project.store)
    varied = vary_cases(project, select(dataset.cases, only), kinds, languages, count)
    if varied.problems and not varied.drafts:
        raise InputError("\n  ".join(["No new variant was made.", *varied.problems[:20]]))
    lines = [
        f"{draft.draft_id}  {draft.case['case_id']}  {draft.case.get('input', '')[:80]!r}" for draft in varied.drafts
    ]
    lines += [f"Not made: {problem}" for problem in varied.problems]
    if varied.holdout_skipped:
        lines.append(f"Holdout cases left out: {varied.holdout_skipped}.")
    lines.append(f"New drafts: {len(varied.drafts)}. `goldgate failures list` shows all that wait for approval.")
    answer(as_json, varied, "\n".join(lines))
