"""The run report: one file that works offline."""

import base64
import hashlib
from functools import cache
from itertools import zip_longest
from pathlib import Path

from goldgate.errors import InputError
from goldgate.experiment.run import Run
from goldgate.store import Store
from goldgate.store.folder import FolderBackend

DASHBOARD_PORT = 8765
_CASE_VIEWS, _PASSING_VIEWS, _VIEW_BYTES = 250, 40, 6_000_000


def _inline(*texts: str) -> tuple[str, str]:
    """A script or a style, and the source expression that lets it and nothing else run."""
    text = "\n".join(texts)
    return text, f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


@cache
def warm_up() -> None:
    """Loads what a report needs, for a caller that has to wait anyway."""
    from goldgate.reports import caseview, overview, terminal  # noqa: F401
    from goldgate.reports.rendering import load_templates

    load_templates("report.html", "base.html", "overview.html", "parts.html", "case.html")


def report_html(store: Store, run: Run) -> str:
    """A large run's report holds some cases of every cause, and links to the dashboard for the rest."""
    from markupsafe import Markup

    from goldgate.reports.caseview import case_views
    from goldgate.reports.overview import Overview
    from goldgate.reports.rendering import STATIC, content_policy, render

    overview = Overview(store, run)
    groups = [lines for section in overview.sections for lines in section.causes.values()]
    wanted = [line for turn in zip_longest(*(lines[:_CASE_VIEWS] for lines in groups)) for line in turn if line]
    wanted += overview.search("", "passing")[: max(0, _PASSING_VIEWS - len(wanted))]
    views, room = {}, _VIEW_BYTES
    for view in case_views(overview, wanted[:_CASE_VIEWS]):
        page = render("case.html", view=view, run=run, offline=True)
        if (size := len(page.encode())) <= room:
            views[view.case.case_id], room = Markup(page), room - size
    names = ("chartjs/chart.umd.min.js", "charts.js", "page.js")
    script, script_source = _inline(*((STATIC / name).read_text(encoding="utf-8") for name in names))
    style, style_source = _inline((STATIC / "page.css").read_text(encoding="utf-8"))
    return render(
        "report.html",
        overview=overview,
        run=run,
        views=views,
        offline=True,
        dashboard=f"http://127.0.0.1:{DASHBOARD_PORT}",
        script=Markup(script),
        style=Markup(style),
        policy=content_policy(script_source, style_source),
    )


def publish_report(store: Store, run: Run) -> Path:
    """Writes the report to the store unless it is there, and returns a path to it on this machine."""
    if store.work_dir is None:
        raise InputError("A store in memory has no place for a report. Give a folder as `store`.")
    key = f"reports/{run.run_id}.html"
    local = store.backend if isinstance(store.backend, FolderBackend) else FolderBackend(store.work_dir)
    if not (local.root / key).exists():
        page = store.backend.get(key)
        if page is None:
            page = report_html(store, run).encode()
            store.backend.put(key, page)
        local.put(key, page)
    return local.root / key
