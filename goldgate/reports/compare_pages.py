"""The dashboard's comparison of any two runs. It calls neither the agent nor the judge."""

from fastapi import APIRouter, Response

from goldgate.cases.versions import load_dataset
from goldgate.evaluators.judge.rubrics import criteria_of
from goldgate.experiment.comparison import compare_runs
from goldgate.experiment.run import Run
from goldgate.project import Project
from goldgate.reports.rendering import link
from goldgate.reports.report import publish_report
from goldgate.reports.visit import Field, Visit, Visitor

router = APIRouter()


def _may_ask_judge(project: Project, old: Run, new: Run) -> bool:
    """To compare side by side, or to regrade a case that has criteria. In doubt it says yes."""
    judge = project.settings.judge
    if judge is None:
        return False
    before, after = (load_dataset(project.store, run.dataset_version).by_id for run in (old, new))
    shared = [case for name, case in after.items() if name in before]
    edited = not old.kind == new.kind == "imported" and any(before[case.case_id] != case for case in shared)
    if old.grader_version != new.grader_version or edited:
        return judge.pairwise or any(criteria_of(case, judge) for case in shared)
    return judge.pairwise and new.judge_version is not None


def _compare(project: Project, old: Run, new: Run) -> Run | None:
    if _may_ask_judge(project, old, new):
        return None
    run = compare_runs(project, old.run_id, new.run_id)
    publish_report(project.store, run)  # This also prepares a large run's page.
    return run


def _form(visit: Visitor, baseline: str, candidate: str, *, needs_judge: bool = False) -> Response:
    runs, _ = visit.archive.runs()
    return visit.show(
        "compare.html",
        runs=[run for run in runs if run.kind != "comparison"],
        earlier=[run for run in runs if run.kind == "comparison"][:20],
        baseline=baseline,
        candidate=candidate,
        needs_judge=needs_judge,
    )


@router.get("/compare")
def compare_page(visit: Visit, baseline: str = "", candidate: str = "") -> Response:
    """The form or, where these two are being compared, the result."""
    job = visit.archive.comparisons.collect((baseline, candidate))
    if job is None:
        return _form(visit, baseline, candidate)
    if not job.done():
        return visit.busy("Comparing the two runs")
    run = job.result()
    return visit.go(f"/runs/{run.run_id}") if run else _form(visit, baseline, candidate, needs_judge=True)


@router.post("/compare")
def compare(visit: Visit, baseline: Field, candidate: Field) -> Response:
    """A write: the comparison is stored as a run, which gives it an address."""
    project, old, new = visit.project, visit.archive.run(baseline), visit.archive.run(candidate)
    visit.archive.comparisons.start((old.run_id, new.run_id), lambda: _compare(project, old, new))
    return visit.go(link("/compare", baseline=old.run_id, candidate=new.run_id))
