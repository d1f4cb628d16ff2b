"""What the gate is given, and what it may ask for."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from goldgate.cases.case import Case
from goldgate.experiment.trial import Result, Side


@dataclass(frozen=True)
class Evidence:
    cases: Sequence[Case]
    candidate: Mapping[str, Sequence[Result]]
    """By case id, in order of index. A case with no trial yet may be absent."""
    baseline: Mapping[str, Sequence[Result]] = field(default_factory=dict)
    """Stored trials first, then this run's top-ups."""
    has_baseline: Set[str] = frozenset()
    """The cases whose agent has a baseline. The others are judged by floors alone."""
    can_top_up: Set[str] = frozenset()
    """The cases on which the baseline may be run now."""
    fixed_trials: int | None = None
    """`--trials N`: the candidate runs every case exactly this often, and there is one look."""
    recorded: bool = False
    """Nothing more can be run (`compare`, `import`, `regrade`): one look."""
    unshared: Sequence[str] = ()
    """Ids of dev cases that only one of two compared runs has."""
    quick: bool = False
    """A check while editing, which spends little on a noisy agent and leaves it to a full run."""

    @property
    def single_look(self) -> bool:
        return self.recorded or self.fixed_trials is not None


class Request(NamedTuple):
    """One more trial of a case."""

    side: Side
    case_id: str
    confirming: bool = False
