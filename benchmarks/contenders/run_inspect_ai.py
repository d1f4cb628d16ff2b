"""inspect-ai, with no display and no real-time log, as its guide to large runs advises."""

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import includes, match
from inspect_ai.solver import Generate, Solver, TaskState, solver
from work import CASES, CONCURRENCY, agent


@solver
def call_agent() -> Solver:
    answer = agent()

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.output = ModelOutput.from_content("agent", await answer(state.input_text))
        return state

    return solve


samples = [Sample(id=row["case_id"], input=row["input"], target=row["expected_output"]) for row in CASES]
task = Task(dataset=samples, solver=call_agent(), scorer=[match("exact"), includes(), match("begin")])
(log,) = eval(task, model=None, display="none", log_dir="logs", log_realtime=False, max_samples=CONCURRENCY)
print(round(min(score.metrics["accuracy"].value for score in log.results.scores) * log.results.completed_samples))
