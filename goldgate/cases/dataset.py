"""A version of a golden set."""

from dataclasses import dataclass
from functools import cached_property

from goldgate.cases.case import Case


@dataclass(frozen=True)
class Dataset:
    version: str
    cases: tuple[Case, ...]
    """In order of `case_id`."""

    @cached_property
    def by_id(self) -> dict[str, Case]:
        return {case.case_id: case for case in self.cases}
