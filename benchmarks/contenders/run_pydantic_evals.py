"""pydantic-evals, with its built-in checks, no progress bar, and the report saved as JSON."""

from pathlib import Path

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains, EqualsExpected
from pydantic_evals.reporting import EvaluationReportAdapter
from work import CASES, CONCURRENCY, agent

dataset = Dataset(
    name="bench",
    cases=[Case(name=row["case_id"], inputs=row["input"], expected_output=row["expected_output"]) for row in CASES],
    evaluators=[EqualsExpected(), Contains("order"), Contains("Where")],
)
report = dataset.evaluate_sync(agent(), max_concurrency=CONCURRENCY, progress=False)
Path("results.json").write_bytes(EvaluationReportAdapter.dump_json(report))
print(sum(all(check.value for check in case.assertions.values()) for case in report.cases))
