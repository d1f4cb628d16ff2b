"""The dashboard's history, runs and cases."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from goldgate.experiment.baselines import current_baseline
from goldgate.experiment.run import Run
from goldgate.reports.caseview import case_views
from goldgate.reports.charts import trend_charts
from goldgate.reports.figures import agents
from goldgate.reports.overview import matches
from goldgate.reports.report import publish_report
from goldgate.reports.visit import Field, Visit
from goldgate.review.signoff import resolution, resolve

router = APIRouter()
_TREND_RUNS = 60


def _found_by(query: str, run: Run) -> bool:
    return matches(
        query,
        run.run_id,
        run.started_at,
        run.dataset_version,
        run.trigger,
        run.source,
        agents(run),
        *run.reasons,
        *run.changed,
    )


@router.get("/")
@router.get("/runs")
def history(visit: Visit, q: str = "", verdict: str = "", kind: str = "") -> Response:
    runs, damaged = visit.archive.runs()
    chosen = [run for run in runs if verdict in ("", run.verdict) and kind in ("", run.kind) and _found_by(q, run)]
    page = visit.page(chosen)
    promotions = (current_baseline(visit.store, name) for name in {name for run in page.items for name in run.agents})
    comparable = [run for run in chosen if run.kind == (kind or "live") and not run.partial]
    return visit.show(
        "history.html",
        page=page,
        stored=len(runs),
        damaged=damaged,
        filters={"q": q, "verdict": verdict, "kind": kind},
        charts=trend_charts(comparable[:_TREND_RUNS][::-1]),
        baselines={promotion.run_id for promotion in promotions if promotion},
        signed={run.run_id: resolution(visit.store, run.run_id) for run in page.items if run.verdict == "review"},
    )


@router.get("/runs/{run_id}")
def run_page(visit: Visit, run_id: str, q: str = "", show: str = "") -> Response:
    overview = visit.archive.overview(run_id)
    run, page = overview.run, visit.page(overview.search(q, show), "#cases")
    return visit.show("run.html", overview=overview, run=run, page=page, query=q, show=show, signed=overview.signed)


@router.get("/runs/{run_id}/case")
def case_page(
    visit: Visit, run_id: str, id: str, trial: int | None = None, baseline_trial: int | None = None
) -> Response:
    overview = visit.archive.overview(run_id)
    if id not in overview.lines:
        raise HTTPException(404, "This run has no dev case with that id. Holdout cases are shown only as totals.")
    [view] = case_views(overview, [overview.lines[id]], trial, baseline_trial)
    return visit.show("run_case.html", view=view, run=overview.run)


@router.get("/runs/{run_id}/report")
def report(visit: Visit, run_id: str) -> Response:
    path = publish_report(visit.store, visit.archive.run(run_id))
    return FileResponse(path, filename=f"goldgate-{path.name}")


@router.post("/runs/{run_id}/signoff")
def sign_off(visit: Visit, run_id: str, verdict: Field = "", reason: Field = "", by: Field = "") -> Response:
    return visit.go(f"/runs/{resolve(visit.store, run_id, verdict, reason, by).run_id}", by)
