"""Result files of sierra-research/tau-bench: a JSON list of runs, each with its reward."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from goldgate.experiment.importers.records import Record, label, rows, shaped, trace_of
from goldgate.experiment.importers.tau_domains import SOLVED, WRITES, Reward, contract, with_tool_traits

FORMAT = "tau-bench"
_PARTS = {"r_actions": "the database does not end as expected", "r_outputs": "an expected answer was not given"}


class _Action(Struct):
    name: str
    kwargs: dict[str, Any] = {}


class _Task(Struct):
    instruction: str = ""
    actions: list[_Action] = []


class _RewardInfo(Struct):
    info: dict[str, Any] = {}


class _Info(Struct):
    task: _Task | None = None
    reward_info: _RewardInfo | None = None
    user_cost: float | None = None
    error: str | None = None


class _Run(Struct):
    task_id: int | str
    reward: Reward
    traj: list[dict[str, Any]]
    trial: int | None = None
    info: _Info = field(default_factory=_Info)


def _domain(runs: list[_Run]) -> str:
    """The file does not say, but the policy in the system message does, in its title."""
    policy = next((str(run.traj[0].get("content")) for run in runs if run.traj), "")
    return next((domain for domain in WRITES if domain in policy[:80].lower()), "")


def read(path: Path) -> Iterator[Record]:
    runs = {place: shaped(row, _Run, place, FORMAT) for place, row in rows(path)}
    domain = _domain(list(runs.values()))
    for place, run in runs.items():
        case: dict[str, Any] = {"case_id": str(run.task_id), "task_type": domain or "general"}
        if task := run.info.task:
            case |= {"user_goal": task.instruction, **contract((a.name, a.kwargs) for a in task.actions)}
        trace = with_tool_traits(trace_of(run.traj))
        trace.harness_cost_usd = run.info.user_cost or 0.0
        if run.info.error:
            trace.error, trace.error_kind = run.info.error, "raised"
        given = run.info.reward_info.info if run.info.reward_info else {}
        parts = [label(name, bool(given[name]), why, required=False) for name, why in _PARTS.items() if name in given]
        cause = "; ".join(part.reason for part in parts if not part.passed)
        cause = cause or ("no cause is recorded" if run.info.reward_info else "the conversation did not finish")
        reward = label("reward", run.reward >= SOLVED, f"tau-bench gave a reward of {run.reward:g}: {cause}")
        yield Record(place, case, trace, [reward, *parts], run.trial, domain=domain)
