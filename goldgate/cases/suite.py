"""The Great Expectations suite that a new version must pass: the built-in rules and the user's expectations."""

import re
import threading
from collections.abc import Sequence
from typing import Any

import msgspec

from goldgate.cases.archive import CheckResult
from goldgate.cases.case import Case, case_data
from goldgate.cases.findings import ADVICE, Findings
from goldgate.cases.source import Expectation
from goldgate.errors import InputError
from goldgate.tables import BadRows

_KEPT_EXAMPLES = 20
_ONE_AT_A_TIME = threading.Lock()  # Great Expectations keeps its context in a global.


def _case_columns(cases: Sequence[Case]) -> dict[str, list[Any]]:
    """Every field, and each key of the metadata. Lists and objects are JSON, which expectations can handle."""
    rows = [case_data(case) for case in cases]
    columns = {
        name: [row.get(name, None if field.default == () else field.default) for row in rows]
        for name, field in Case.model_fields.items()
    }
    for key in {key for case in cases for key in case.metadata or ()}:
        columns[f"metadata.{key}"] = [(case.metadata or {}).get(key) for case in cases]
        columns.setdefault(key, columns[f"metadata.{key}"])
    return {
        name: [msgspec.json.encode(value).decode() if isinstance(value, dict | list) else value for value in values]
        for name, values in columns.items()
    }


def _validate(columns: dict[str, list[Any]], expectations: Sequence[Expectation]) -> list[Any]:
    """Great Expectations' result for each, in their order."""
    import great_expectations as gx
    import pandas as pd
    from great_expectations.data_context.types import base
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    built = []
    for index, expectation in enumerate(expectations):
        try:
            name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", expectation.type).lower()
            built.append(ExpectationConfiguration(name, expectation.kwargs, meta={"index": index}).to_domain_obj())
        except Exception as error:  # It raises its own, pydantic 1's and plain ones.
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"dataset.expectations: Great Expectations refuses {expectation.type}: {cause}") from error
    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    with _ONE_AT_A_TIME:
        asset = gx.get_context(config, mode="ephemeral").data_sources.add_pandas("cases").add_dataframe_asset("cases")
        batch = asset.add_batch_definition_whole_dataframe("cases").get_batch({"dataframe": pd.DataFrame(columns)})
        result_format = {
            "result_format": "COMPLETE",
            "partial_unexpected_count": 0,
            "return_unexpected_index_query": False,
        }
        results = batch.validate(gx.ExpectationSuite("golden-set", built), result_format=result_format).results
    by_index = {result.expectation_config.meta["index"]: result for result in results if result.expectation_config}
    return [by_index[index] for index in range(len(built))]


def _title(expectation: Expectation) -> str:
    arguments = ", ".join(f"{name}={value}" for name, value in expectation.kwargs.items())
    return f"{expectation.type}({arguments})"


def _failure(outcome: Any) -> str | None:
    """Why an expectation fails where no row is to blame. Only numbers are quoted: a value may be a holdout's."""
    found = outcome.result
    if outcome.success:
        tests_values = "null" not in outcome.expectation_config.type
        empty = tests_values and found.get("element_count") and found.get("missing_count") == found["element_count"]
        return "the column is empty in every case, so nothing was checked" if empty else None
    if not found and outcome.exception_info.get("raised_exception", True):
        return "it could not be evaluated; check the name and the type of the column"
    observed = found.get("observed_value")
    return f"observed {observed:g}" if isinstance(observed, int | float) else "it does not hold"


def run_suite(
    cases: Sequence[Case], places: Sequence[str], errors: dict[str, Findings], own: Sequence[Expectation]
) -> list[CheckResult]:
    """The results to store, which name no holdout case. A failed error is raised, with its rows."""
    findings = errors | {name: rule(cases, places) for name, rule in ADVICE.items()}
    built_in = {
        name: Expectation(
            type="expect_column_values_to_be_null",
            kwargs={"column": name},
            severity="error" if name in errors else "advice",
        )
        for name in findings
    }
    built_in["duplicate ids"] = Expectation(type="expect_column_values_to_be_unique", kwargs={"column": "case_id"})
    suite = built_in | {_title(expectation): expectation for expectation in own}
    columns = (_case_columns(cases) if own else {"case_id": [case.case_id for case in cases]}) | findings
    results, problems = [], []
    for (name, expectation), outcome in zip(suite.items(), _validate(columns, list(suite.values())), strict=True):
        rows = [] if outcome.success else outcome.result.get("unexpected_index_list") or []
        failure = None if rows else _failure(outcome)
        shown = [row for row in rows if not cases[row].holdout]
        examples = [str(findings[name][row]) if name in findings else cases[row].case_id for row in shown]
        examples = [failure] if failure else list(dict.fromkeys(examples))[:_KEPT_EXAMPLES]
        passed = not rows and not failure
        counts = len(rows), len(rows) - len(shown)
        results.append(CheckResult(name, expectation.type, expectation.severity, passed, *counts, examples))
        if not passed and expectation.severity == "error":
            problems += [f"{places[row]}: fails {name}" for row in rows] or [f"The cases fail {name}: {failure}."]
    if problems:
        raise BadRows(problems)
    return results
