"""The run report: one file that works offline."""

import html
from pathlib import Path

from goldgate.experiment.run import Run
from goldgate.reports.terminal import summary
from goldgate.store import Store


def publish_report(store: Store, run: Run) -> Path:
    key = f"reports/{run.run_id}.html"
    page = f"<!doctype html><meta charset=utf-8><pre>{html.escape(summary(store, run))}</pre>".encode()
    store.backend.put(key, page)
    return Path(store.location, key)
