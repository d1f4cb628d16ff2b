"""A file of outputs that people labelled, to measure a judge against."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from unicodedata import normalize

from goldgate.errors import InputError
from goldgate.tables import read_rows

COLUMNS = ("input", "output", "output_a", "output_b", "label", "judge", "judge_swapped", "criterion", "expected_output")
_PASS = {"pass", "passed", "true", "yes", "y", "1", "통과", "합격"}
_FAIL = {"fail", "failed", "false", "no", "n", "0", "실패", "불합격"}
_SIDES = {"a": "a", "output_a": "a", "1": "a", "b": "b", "output_b": "b", "2": "b", "tie": "tie", "draw": "tie"}


@dataclass
class Example:
    """A verdict is `pass` or `fail`, or for two outputs `a`, `b` or `tie`. The judge's is None when it is unusable."""

    label: str
    lengths: tuple[int, ...]
    """The characters in each output."""
    judge: str | None = None
    judge_swapped: str | None = None
    """With `output_b` shown first. It still names the outputs as the file does."""
    texts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class LabelledFile:
    examples: list[Example]
    pairwise: bool
    recorded: bool
    """The file has the judge's verdicts."""
    both_orders: bool
    unlabelled: int


def cell_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _word(value: Any) -> str:
    return normalize("NFKC", cell_text(value)).strip().lower().removesuffix(".0").removesuffix(".")


def pass_or_fail(value: Any) -> Literal["pass", "fail"] | None:
    word = _word(value)
    return "pass" if word in _PASS else "fail" if word in _FAIL else None


def read_labelled(path: Path) -> LabelledFile:
    rows = list(read_rows(path, COLUMNS))
    present = {column for _, row in rows for column in row}
    labelled = [(place, row) for place, row in rows if _word(row.get("label"))]
    pairwise, recorded = bool(present & {"output_a", "output_b"}), "judge" in present
    outputs = ("output_a", "output_b") if pairwise else ("output",)
    if not labelled:
        raise InputError(
            f"{path} has no row with a `label`. Give rows of input, output and label (pass or fail), "
            "or of input, output_a, output_b and label (a, b or tie)."
        )
    if "judge_swapped" in present and not (pairwise and recorded):
        raise InputError(f"{path} has `judge_swapped`, which goes with the columns `output_a`, `output_b` and `judge`.")
    if not recorded and (missing := [column for column in ("input", *outputs) if column not in present]):
        raise InputError(f"{path} has no column `{missing[0]}`, which the judge needs to see. Add it.")
    # 0 is a tie beside 1 and 2. Beside 1 alone it may as well be the first output.
    numbered = any(_word(row.get(column)) == "2" for _, row in labelled for column in ("label", "judge"))
    sides = _SIDES | {"0": "tie"} if numbered else _SIDES

    def verdict(value: Any) -> str | None:
        return sides.get(_word(value)) if pairwise else pass_or_fail(value)

    examples = []
    for place, row in labelled:
        label = verdict(row["label"])
        if label is None:
            allowed = "a, b or tie" if pairwise else "pass or fail (a, b and tie need `output_a` and `output_b`)"
            raise InputError(f"{place}: the label is {cell_text(row['label'])[:40]!r}. Write {allowed}.")
        texts = {column: cell_text(row.get(column)) for column in ("input", *outputs, "criterion", "expected_output")}
        lengths = tuple(len(normalize("NFC", texts[column])) for column in outputs)
        examples.append(Example(label, lengths, verdict(row.get("judge")), verdict(row.get("judge_swapped")), texts))
    both_orders = "judge_swapped" in present if recorded else pairwise
    return LabelledFile(examples, pairwise, recorded, both_orders, len(rows) - len(labelled))
