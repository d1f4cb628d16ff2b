"""Measuring a judge on a labelled file: its recorded verdicts, or the project's judge asked now."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from goldgate.cases.case import Case
from goldgate.errors import InputError
from goldgate.evaluators.judge.calibration import Calibration, measure, save_calibration
from goldgate.evaluators.judge.judge import Judge, judge_version
from goldgate.evaluators.judge.juror import total_cost
from goldgate.evaluators.judge.labelled import Example, read_labelled
from goldgate.evaluators.judge.pairwise import prefer
from goldgate.evaluators.judge.rubrics import rubric_names
from goldgate.project import Project
from goldgate.trace import Trace

RECORDED = "recorded"
"""The judge version of verdicts that came in a file, from a judge unknown to us."""


def calibrate(
    project: Project, path: Path, *, criterion: str | None = None, random: bool = False, own_verdicts: bool = False
) -> Calibration:
    """Measures and stores. Recorded verdicts count for the project's judge only with `own_verdicts`."""
    file, settings = read_labelled(path), project.settings.judge
    version, problem = RECORDED, "its `judge` column holds none of the words that a label may be"
    cost_usd: float | None = 0.0
    if own_verdicts or not file.recorded:
        if settings is None:
            why = "--own-verdicts needs a judge" if file.recorded else f"{path} has no `judge` column to score"
            raise InputError(f"{why}, and none is set. Add `judge: {{model: claude-sonnet-5-6}}` to goldgate.yaml.")
        version = judge_version(settings)
    if not file.recorded:
        with closing(Judge(project)) as judge:
            cost_usd, problem = (_ask_pairs if file.pairwise else _ask_singles)(judge, file.examples, criterion)
    found = measure(file.examples, version, path.name, pairwise=file.pairwise, both_orders=file.both_orders)
    if found.unusable == found.rows:
        raise InputError(f"No row of {path} has a usable verdict: {problem}.")
    found.random, found.unlabelled, found.cost_usd = random, file.unlabelled, cost_usd
    save_calibration(project.store, found)
    return found


def _case(judge: Judge, texts: Mapping[str, str], default: str | None) -> Case:
    criterion = texts["criterion"].strip() or default
    named = criterion in rubric_names(judge.settings)
    if criterion and not named and criterion.isascii() and criterion.isidentifier():
        known = ", ".join(sorted(rubric_names(judge.settings)))
        raise InputError(f"The criterion {criterion!r} is neither a sentence nor a rubric. The rubrics are: {known}.")
    # Not validated: a row is no case of the golden set, and its input may be empty.
    return Case.model_construct(
        case_id="calibration",
        input=texts["input"],
        expected_output=texts["expected_output"] or None,
        evaluators=(criterion,) if criterion and named else (),
        required_conditions=(criterion,) if criterion and not named else (),
    )


def _ask_singles(judge: Judge, examples: Sequence[Example], criterion: str | None) -> tuple[float | None, str]:
    pairs = [(_case(judge, e.texts, criterion or "correctness"), Trace(output=e.texts["output"])) for e in examples]
    scores = [score for [score] in judge.grade_all(pairs)]
    for example, score in zip(examples, scores, strict=True):
        example.judge = None if score.passed is None else "pass" if score.passed else "fail"
    return total_cost(score.cost_usd for score in scores), scores[0].reason


def _ask_pairs(judge: Judge, examples: Sequence[Example], criterion: str | None) -> tuple[float | None, str]:
    pairs = [
        (_case(judge, e.texts, criterion), Trace(output=e.texts["output_a"]), Trace(output=e.texts["output_b"]))
        for e in examples
    ]
    preferences = prefer(judge, pairs)
    for example, preference in zip(examples, preferences, strict=True):
        example.judge, example.judge_swapped = preference.first, preference.swapped
    return total_cost(preference.cost_usd for preference in preferences), preferences[0].problem
