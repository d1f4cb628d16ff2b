"""Who plays a trial: the roles of a run, its jobs, and the interface of whatever runs them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from goldgate.agents.setup import StageSetup
from goldgate.agents.stimulus import Stimulus
from goldgate.cases.case import Case
from goldgate.experiment.snapshots import Snapshot
from goldgate.experiment.trial import Side
from goldgate.project import Project
from goldgate.settings import Settings
from goldgate.trace import Trace

RoleKey = tuple[Side, str]
"""A side, and an agent's name."""
_STIMULUS_FIELDS = frozenset(Stimulus.__struct_fields__)


@dataclass(frozen=True)
class Role:
    agent: dict[str, Any]
    """Its settings, as plain data."""
    snapshot: Snapshot | None = None
    """Set when it runs as it was stored, and not from today's files."""
    function: Callable[..., Any] | None = None
    tools: Sequence[Any] | None = None
    """These two come from `evaluate`, and run in this process."""


class Job(NamedTuple):
    role: RoleKey
    case: Case
    number: int
    """The trial's index."""
    confirming: bool = False


@dataclass
class Observed:
    """What was learnt of the agents while they ran, beside their traces."""

    read: set[tuple[str, str]] = field(default_factory=set)
    """Each with its hash at the time."""
    wrote: set[str] = field(default_factory=set)
    """Absolute paths."""
    unexplained_deaths: list[str] = field(default_factory=list)
    """A candidate's process died among several trials, and none of them killed it when run alone."""
    cannot_run: dict[RoleKey, str] = field(default_factory=dict)
    """Baselines that turned out not to run as promoted, with the cause. Their jobs are dropped."""


class Executor(Protocol):
    observed: Observed

    def play(self, jobs: Iterator[Job]) -> Iterator[list[tuple[Job, Trace]]]:
        """Yields finished trials as they come, and an empty list now and then.

        It draws a job only when it is about to run it, since the caller stops the supply to end a round early.
        """

    def close(self) -> None: ...


ExecutorFactory = Callable[[Project, Mapping[RoleKey, Role]], Executor]


def plain(settings: Settings | None) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_defaults=True) if settings else {}


def stage_setup(project: Project, role: Role, agent_root: str, limit_share: float = 1.0) -> StageSetup:
    settings, work_dir = project.settings, project.store.work_dir
    return StageSetup(
        agent=role.agent,
        agent_root=agent_root,
        world_root=str(project.root),
        tools=list(settings.tools),
        tool_schemas=role.snapshot.tool_schemas if role.snapshot else None,
        simulated_user=plain(settings.simulated_user),
        costs=plain(settings.costs),
        limits=plain(settings.limits),
        work_dir=str(work_dir) if work_dir else None,
        limit_share=limit_share,
    )


def stimulus_of(case: Case) -> Stimulus:
    given = _STIMULUS_FIELDS & case.model_fields_set
    if given <= {"case_id", "input"}:
        return Stimulus(case.case_id, case.input)
    return Stimulus(**case.model_dump(mode="json", include=set(given), exclude_defaults=True))
