"""What a judge is asked of a case: rubrics by name, and the case's own sentences."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from goldgate.cases.case import Case
from goldgate.cases.contract import prose
from goldgate.evaluators.judge.settings import JudgeSettings


class Criterion(NamedTuple):
    name: str
    """The name of its score. A sentence is numbered, since score names reach reports and a holdout's words must not."""
    text: str
    forbidden: bool = False


@cache
def _built_in() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("rubrics.toml").read_text("utf-8"))


def rubric_texts(settings: JudgeSettings | None) -> dict[str, str]:
    """The built-in rubrics and the project's own, which replace any of the same name."""
    return _built_in() | (settings.rubrics if settings else {})


def rubric_names(settings: JudgeSettings | None) -> set[str]:
    return set(rubric_texts(settings))


def criteria_of(case: Case, settings: JudgeSettings | None) -> list[Criterion]:
    rubrics = rubric_texts(settings)
    conditions, forbidden = prose(case)
    return [
        *(Criterion(name, rubrics[name]) for name in dict.fromkeys(case.evaluators) if name in rubrics),
        *(Criterion(f"condition_{number}", text) for number, text in enumerate(conditions, 1)),
        *(Criterion(f"forbidden_action_{n}", f"Forbidden: {text}", True) for n, text in enumerate(forbidden, 1)),
    ]
