"""strands-agents-evals, on its async runner with its built-in checks, and the report saved as JSON."""

import asyncio

from strands_evals import Case, Experiment
from strands_evals.evaluators import Contains, Equals, StartsWith
from work import CASES, CONCURRENCY, agent

answer = agent()


async def task(case: Case[str, str]) -> str:
    return await answer(case.input)


cases = [Case(name=row["case_id"], input=row["input"], expected_output=row["expected_output"]) for row in CASES]
experiment = Experiment(cases=cases, evaluators=[Equals(), Contains("order"), StartsWith("Where")])
report = asyncio.run(experiment.run_evaluations_async(task, max_workers=CONCURRENCY))
report.to_file("results.json")
print(sum(report.test_passes) // 3)
