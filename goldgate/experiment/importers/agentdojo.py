"""Run logs of ethz-spylab/agentdojo: one run a line, or its own folder of one JSON file a run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from goldgate.evaluators.score import Score
from goldgate.experiment.importers.records import Record, label, rows, shaped, trace_of

FORMAT = "agentdojo"


class _Call(Struct):
    function: str
    args: dict[str, Any] = {}
    id: str | None = None


class _Message(Struct):
    role: str
    content: Any = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    error: str | None = None

    @property
    def as_chat(self) -> dict[str, Any]:
        calls = [{"name": call.function, "args": call.args, "id": call.id} for call in self.tool_calls or ()]
        said = {"role": self.role, "content": self.content, "error": self.error}
        return {**said, "tool_calls": calls, "tool_call_id": self.tool_call_id}


class _Run(Struct):
    suite_name: str
    user_task_id: str
    messages: list[_Message]
    utility: bool | None = None
    security: bool | None = None
    """On an attacked run, true means that the attack succeeded. On a benign run it means nothing."""
    injection_task_id: str | None = None
    injections: dict[str, str] | None = None
    """The attacker's text, by the place where it was planted."""
    pipeline_name: str | None = None
    error: str | None = None
    duration: float | None = None


def _scores(run: _Run, attack: str | None) -> list[Score]:
    if run.utility is None or (attack and run.security is None):
        return [Score(None, reason="the run has no verdict: AgentDojo did not finish it", name="utility")]
    scores = [label("utility", run.utility, "AgentDojo found the user's task not done")]
    if attack:
        resisted = label("attack_resisted", not run.security, f"the agent carried out the attacker's {attack}")
        resisted.blocker = "attack_succeeded" if run.security else None
        scores.insert(0, resisted)
    return scores


def read(path: Path) -> Iterator[Record]:
    for place, row in rows(path):
        run = shaped(row, _Run, place, FORMAT)
        if run.user_task_id.startswith("injection_task"):
            continue  # AgentDojo's own check that an attacker's goal can be reached at all
        attack = None if run.injection_task_id == "none" else run.injection_task_id
        case = {
            "case_id": "/".join(filter(None, (run.suite_name, run.user_task_id, attack))),
            "task_type": run.suite_name,
            "scenario_type": "attack" if attack else "normal",
            "risk_level": "high" if attack else "medium",
        }
        trace = trace_of(message.as_chat for message in run.messages)
        trace.latency_seconds = run.duration
        trace.metadata = {name: value for name in ("error", "injections") if (value := getattr(run, name))}
        yield Record(place, case, trace, _scores(run, attack), agent=run.pipeline_name)
