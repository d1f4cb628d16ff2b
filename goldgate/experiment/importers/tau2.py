"""Result files of sierra-research/tau2-bench: `tasks` and their `simulations`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from goldgate.evaluators.score import Score
from goldgate.evaluators.wording import show, show_call, some
from goldgate.experiment.importers.records import Record, label, shaped, trace_of
from goldgate.experiment.importers.tau_domains import SOLVED, Reward, contract, with_tool_traits
from goldgate.textfiles import read_json
from goldgate.trace import ModelCall, Trace

FORMAT = "tau2"


class _Action(Struct):
    name: str
    arguments: dict[str, Any] = {}
    requestor: str = "assistant"
    compare_args: list[str] | None = None

    @property
    def compared(self) -> dict[str, Any]:
        keys = self.arguments if self.compare_args is None else self.compare_args
        return {key: value for key, value in self.arguments.items() if key in keys}


class _Criteria(Struct):
    actions: list[_Action] | None = None


class _Scenario(Struct):
    instructions: str | dict[str, str | None] = ""


class _Task(Struct):
    id: str | int
    user_scenario: _Scenario = field(default_factory=_Scenario)
    evaluation_criteria: _Criteria | None = None


class _ActionCheck(Struct):
    action: _Action
    action_match: bool


class _Reward(Struct):
    reward: Reward
    db_check: dict[str, Any] | None = None
    action_checks: list[_ActionCheck] | None = None
    env_assertions: list[dict[str, Any]] | None = None
    communicate_checks: list[dict[str, Any]] | None = None
    nl_assertions: list[dict[str, Any]] | None = None


class _Usage(Struct):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Simulation(Struct):
    task_id: str | int
    messages: list[dict[str, Any]]
    reward_info: _Reward | None = None
    trial: int | None = None
    termination_reason: str | None = None
    duration: float | None = None
    agent_cost: float | None = None
    user_cost: float | None = None


class _Setup(Struct):
    agent_info: dict[str, Any] = {}
    environment_info: dict[str, Any] = {}


class _Results(Struct):
    tasks: list[_Task]
    simulations: list[_Simulation]
    info: _Setup = field(default_factory=_Setup)


def _case(task: _Task) -> dict[str, Any]:
    told = task.user_scenario.instructions
    goal = told if isinstance(told, str) else "\n".join(text for key, text in told.items() if text and key != "domain")
    actions = (task.evaluation_criteria and task.evaluation_criteria.actions) or []
    own = [(action.name, action.compared) for action in actions if action.requestor == "assistant"]
    return {"user_goal": goal, **contract(own)}


def _trace(run: _Simulation, model: str, place: str) -> Trace:
    """In telecom the user calls tools on their own phone. Those calls are not the agent's, and go to `metadata`."""
    trace = with_tool_traits(trace_of(message for message in run.messages if message.get("requestor") != "user"))
    for message in run.messages:
        if message.get("role") == "user" and message.get("tool_calls"):
            trace.metadata.setdefault("user_tool_calls", []).append(message["tool_calls"])
        elif message.get("role") == "assistant" and message.get("usage"):
            usage = shaped(message["usage"], _Usage, place, FORMAT)
            trace.model_calls.append(
                ModelCall(model, input_tokens=usage.prompt_tokens, output_tokens=usage.completion_tokens)
            )
    # tau2 writes a cost of 0 for a model that it has no price for.
    trace.cost_usd, trace.harness_cost_usd = run.agent_cost or None, run.user_cost or 0.0
    trace.latency_seconds = run.duration
    return trace


def _parts(reward: _Reward) -> Iterator[Score]:
    if reward.db_check and "db_match" in reward.db_check:
        yield label("db_check", bool(reward.db_check["db_match"]), "the database does not end as expected")
    if checks := reward.action_checks:
        missed = [show_call(check.action.name, check.action.compared) for check in checks if not check.action_match]
        yield label("action_checks", not missed, f"no call matches {some(missed)}", value=1 - len(missed) / len(checks))
    for name, key in (
        ("env_assertions", "env_assertion"),
        ("communicate_checks", "info"),
        ("nl_assertions", "nl_assertion"),
    ):
        if asserted := getattr(reward, name):
            unmet = [show(item.get(key)) for item in asserted if not item.get("met")]
            yield label(name, not unmet, f"not met: {some(unmet)}", value=1 - len(unmet) / len(asserted))


def _scores(run: _Simulation) -> list[Score]:
    ending = f"the conversation ended with {run.termination_reason}"
    if run.reward_info is None or run.termination_reason == "infrastructure_error":
        return [Score(None, reason=f"tau2 gave no reward: {ending}", name="reward")]
    reward, parts = run.reward_info.reward, list(_parts(run.reward_info))
    for part in parts:
        part.required = False
    cause = "; ".join(part.reason for part in parts if not part.passed) or ending
    return [label("reward", reward >= SOLVED, f"tau2 gave a reward of {reward:g}: {cause}"), *parts]


def read(path: Path) -> Iterator[Record]:
    results = shaped(read_json(path), _Results, str(path), FORMAT)
    domain = str(results.info.environment_info.get("domain_name") or "")
    model = str(results.info.agent_info.get("llm") or "")
    cases = {str(task.id): _case(task) for task in results.tasks}
    for number, run in enumerate(results.simulations, 1):
        place, case_id = f"{path}, simulation {number}", str(run.task_id)
        case = {"case_id": case_id, "task_type": domain or "general", **cases.get(case_id, {})}
        yield Record(place, case, _trace(run, model, place), _scores(run), run.trial, model or None, domain)
