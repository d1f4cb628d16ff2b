"""`goldgate judge`: measuring a judge against people."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.evaluators.judge.calibration import Calibration
    from goldgate.project import Project


@click.group()
def command() -> None:
    """Measure a model judge against people."""


@command.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--criterion", metavar="TEXT", help="A rubric's name or a sentence, for rows with no `criterion`.")
@click.option("--random", is_flag=True, help="The rows are a random sample of the agent's output.")
@click.option("--own-verdicts", is_flag=True, help="The `judge` column came from the project's judge as it is set now.")
@with_project
def calibrate(
    project: "Project", file: Path, criterion: str | None, random: bool, own_verdicts: bool, as_json: bool
) -> None:
    """Compare a judge's verdicts with people's labels in FILE.

    Rows hold input, output and label (pass or fail), or input, output_a, output_b and label (a, b or tie). With a
    `judge` column (and `judge_swapped`) those verdicts are scored; without, the project's judge is asked.
    """
    from goldgate.evaluators.judge.calibrate import RECORDED, calibrate

    found = calibrate(project, file, criterion=criterion, random=random, own_verdicts=own_verdicts)
    lines = _lines(found)
    if project.settings.judge and found.judge_version == RECORDED:
        lines.append("These verdicts do not count for the project's judge. If it gave them, add --own-verdicts.")
    answer(as_json, found, "\n".join(lines))


@command.command()
@with_project
def status(project: "Project", as_json: bool) -> None:
    """Show the judge's version and how it has measured."""
    from goldgate.evaluators.judge.calibration import calibrations
    from goldgate.evaluators.judge.judge import judge_version
    from goldgate.evaluators.judge.standing import current_calibrations, standing

    settings = project.settings.judge
    version = judge_version(settings) if settings else None
    trusted, text = None, "No judge is set."
    if version:
        trusted, text = standing(version, current_calibrations(project.store, version), settings)
    found = [each for each in calibrations(project.store) if version in (None, each.judge_version)]
    document = {"judge_version": version, "trusted": trusted, "standing": text, "calibrations": found}
    answer(as_json, document, "\n\n".join([text, *("\n".join(_lines(each)) for each in found)]))


@command.command()
@with_project
def rubrics(project: "Project", as_json: bool) -> None:
    """List the rubrics that a case may name in `evaluators`."""
    from goldgate.evaluators.judge.rubrics import rubric_texts

    texts = rubric_texts(project.settings.judge)
    lines = (f"{name}\n{click.wrap_text(text, 100, '    ', '    ')}" for name, text in texts.items())
    answer(as_json, {"rubrics": texts}, "\n".join(lines))


@command.command()
@click.argument("run", default="latest")
@with_project
def pairwise(project: "Project", run: str, as_json: bool) -> None:
    """Judge a run's candidate against its baseline, side by side and in both orders."""
    from goldgate.evaluators.judge.pairwise import compare_run

    found = compare_run(project, run)
    lost = [f"Lost: {', '.join(found.lost_cases)}"] if found.lost_cases else []
    answer(as_json, found, "\n".join([found.text, *lost]))


def _lines(found: "Calibration") -> list[str]:
    figures = (
        ("accuracy", "accuracy", ".1%", f"{found.agreed} of {found.rows - found.unusable} usable verdicts"),
        ("accuracy_all_rows" if found.unusable else "", "of all rows", ".1%", "an unusable verdict counts as wrong"),
        ("kappa", "kappa", ".3f", ""),
        ("false_pass_rate", "false passes", ".1%", f"{found.false_passes} of {found.labelled_fail} that people failed"),
        ("false_fail_rate", "false fails", ".1%", f"{found.false_fails} of {found.labelled_pass} that people passed"),
        ("accuracy_swapped", "when swapped", ".1%", f"{found.unusable_swapped} unusable"),
        ("order_consistency", "order consistency", ".1%", f"{found.flips} flipped"),
        ("accuracy_both_orders", "both orders", ".1%", "a flip counts as a tie"),
        ("length_bias", "length bias", "+.1%", "above 0 favours long outputs"),
    )
    skipped = f"; {found.unlabelled} more have no label" if found.unlabelled else ""
    lines = [f"Judge {found.judge_version} on {found.source}: {found.rows} rows, {found.unusable} unusable{skipped}."]
    for field, name, form, remark in figures:
        if (value := getattr(found, field, None)) is not None:
            low, high = getattr(found, f"{field}_interval")
            interval = f"({low:{form}} to {high:{form}})"
            lines.append(f"  {name:<18}{format(value, form):>7}  {interval:<22}{remark}".rstrip())
    return [*lines, "  Brackets hold 95% intervals."]
