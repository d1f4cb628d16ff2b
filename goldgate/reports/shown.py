"""What of a run may be shown: dev cases one by one, holdout cases only as totals, credentials never."""

from collections.abc import Container
from functools import cached_property
from typing import Any

from goldgate.cases.case import Case
from goldgate.experiment.history import load_results
from goldgate.experiment.run import Run
from goldgate.experiment.trial import Result
from goldgate.reports.printable import printable
from goldgate.review.signoff import Resolution, resolution
from goldgate.store import Store

MASK = "[credential]"
_LONGEST_CREDENTIAL = 4000


def masked(text: str) -> str:
    from goldgate.production.redaction.secrets import find_credentials

    pieces, position = [], 0
    for span in sorted(find_credentials(text), key=lambda span: span.start):
        if span.start >= position:
            pieces += [text[position : span.start], MASK]
        position = max(position, span.end)
    return "".join(pieces) + text[position:] if pieces else text


def masked_value(value: Any) -> Any:
    """Any JSON value, with each text in it masked."""
    if isinstance(value, str):
        return masked(value)
    if isinstance(value, dict):
        return {masked_value(key): masked_value(item) for key, item in value.items()}
    return [masked_value(item) for item in value] if isinstance(value, list | tuple) else value


def excerpt(text: str, limit: int) -> str:
    """The masked start of a text of any size."""
    if len(text) > limit + 2 * _LONGEST_CREDENTIAL:
        # The end of this window may hold half a credential, so it is searched but never shown.
        return masked(text[: limit + 2 * _LONGEST_CREDENTIAL])[:-_LONGEST_CREDENTIAL][: limit - 1] + "…"
    text = masked(text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 600) -> str:
    """Line breaks and control characters go, so that an agent's text cannot pose as a line of ours."""
    return printable(" ".join(excerpt(text, limit).split()))


class ShownRun:
    """A run with its dev cases and their results, each read when first needed. Every output starts from here."""

    def __init__(self, store: Store, run: Run) -> None:
        self.store = store
        self.run = run

    @cached_property
    def all_results(self) -> list[Result]:
        """Holdout trials too: for totals only."""
        return load_results(self.store, self.run.run_id)

    @cached_property
    def cases(self) -> dict[str, Case]:
        from goldgate.cases.versions import load_dataset

        dataset = load_dataset(self.store, self.run.dataset_version)
        return {case.case_id: case for case in dataset.cases if not case.holdout}

    @property
    def signed(self) -> Resolution | None:
        """Read each time: it may come, or change, long after the run."""
        return resolution(self.store, self.run.run_id) if self.run.verdict == "review" else None

    @property
    def rules(self) -> dict[str, Any]:
        """The gate's, without the waivers that name holdout cases."""
        waivers = self.run.gate.get("waivers") or {}
        return self.run.gate | {"waivers": {name: why for name, why in waivers.items() if name in self.cases}}

    def results(self, case_ids: Container[str] | None = None) -> list[Result]:
        """Of these dev cases, or of all."""
        wanted = self.cases if case_ids is None else case_ids
        return [result for result in self.all_results if result.case_id in wanted and result.case_id in self.cases]
