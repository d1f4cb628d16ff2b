"""The dashboard's dataset versions: their history, coverage, check results, cases and differences."""

from collections import Counter
from typing import get_args

from fastapi import APIRouter, HTTPException, Response

from goldgate.cases.case import ScenarioType, case_data
from goldgate.cases.dataset import Dataset
from goldgate.cases.diff import DatasetDiff
from goldgate.cases.versions import check_results, dataset_history, load_dataset
from goldgate.reports.overview import matches
from goldgate.reports.visit import Visit, Visitor, or_not_found

router = APIRouter()


def _dataset(visit: Visitor, version: str) -> Dataset:
    with or_not_found():
        return load_dataset(visit.store, version)


@router.get("/datasets")
def versions_page(visit: Visit, q: str = "") -> Response:
    records = dataset_history(visit.store)[::-1]
    found = [record for record in records if matches(q, record.version, record.reason, record.source, record.at)]
    imported = {run.dataset_version: run for run in visit.archive.runs()[0] if run.kind == "imported"}
    return visit.show("datasets.html", page=visit.page(found), records=records, imported=imported, query=q)


@router.get("/datasets/{version}")
def version_page(visit: Visit, version: str, q: str = "") -> Response:
    dataset, records = _dataset(visit, version), dataset_history(visit.store)
    dev = [case for case in dataset.cases if not case.holdout]
    found = [c for c in dev if matches(q, c.case_id, c.test_name, c.task_type, c.scenario_type, c.input)] if q else dev
    return visit.show(
        "dataset.html",
        dataset=dataset,
        record=next((record for record in reversed(records) if record.version == dataset.version), None),
        holdout=len(dataset.cases) - len(dev),
        tasks=Counter(case.task_type for case in dataset.cases).most_common(),
        scenarios=get_args(ScenarioType),
        coverage=Counter((case.task_type, case.scenario_type) for case in dataset.cases),
        checks=sorted(check_results(visit.store, dataset.version), key=lambda check: check.passed),
        page=visit.page(found, "#cases"),
        query=q,
    )


@router.get("/datasets/{version}/case")
def case_page(visit: Visit, version: str, id: str) -> Response:
    dataset = _dataset(visit, version)
    case = dataset.by_id.get(id)
    if case is None or case.holdout:
        raise HTTPException(404, "This version has no dev case with that id. Holdout cases are shown only as totals.")
    return visit.show("dataset_case.html", dataset=dataset, case=case_data(case))


@router.get("/datasets/{version}/diff")
def diff_page(visit: Visit, version: str, since: str) -> Response:
    def differences() -> DatasetDiff:
        return visit.archive.diff(_dataset(visit, since).version, _dataset(visit, version).version)

    diff = visit.archive.diffs.outcome((since, version), differences)
    if diff is None:
        return visit.busy("Comparing the two versions")
    before, after = _dataset(visit, diff.before), _dataset(visit, diff.after)
    rows = [
        *(("changed", change.case_id, change.field, change.before, change.after) for change in diff.changed),
        *(("added", name, "input", None, after.by_id[name].input) for name in diff.added),
        *(("removed", name, "input", before.by_id[name].input, None) for name in diff.removed),
    ]
    versions = dict.fromkeys([diff.before, *(record.version for record in dataset_history(visit.store)[::-1])])
    return visit.show("dataset_diff.html", diff=diff, page=visit.page(rows), versions=versions)
