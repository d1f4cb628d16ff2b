"""Writes a small store with this release, for every later one to open.

    PYTHONPATH=tests python tests/store/write_release.py

A release that changes a record adds an archive of its own, and never replaces an earlier one.
"""

import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from goldgate.cases.drafts import add_draft, approve_drafts, reject_draft
from goldgate.experiment.comparison import compare_runs
from goldgate.experiment.importers.importing import import_run
from goldgate.production.canary import decide_canary, start_canary
from goldgate.production.failures.drafting import draft_failures
from goldgate.project import load_project
from goldgate.review.labels import add_label
from goldgate.review.queue import review_queue
from goldgate.review.signoff import resolve
from support.processes import write_files
from support.projects import as_jsonl, cases, make_project, promote, run
from support.traffic import record, send

PERSON = "tester"


def fill(root):
    production = {"settle_seconds": 0, "forbidden_tools": ["close_account"]}
    project = load_project(make_project(root, rows=cases(6, risk_level="high"), production=production))
    store, first = project.store, run(root)
    promote(root, by=PERSON)

    write_files(root, {"prompt.txt": "bad", "cases.jsonl": as_jsonl(cases(7, risk_level="high"))})
    blocked = run(root)
    add_label(store, review_queue(store, blocked.run_id)[0].item_id, "fail", PERSON)
    compare_runs(project, first.run_id, blocked.run_id)
    write_files(root, {"../recorded.jsonl": as_jsonl([{"case_id": "007", "input": "환불", "passed": True}])})
    import_run(project, "jsonl", [root.parent / "recorded.jsonl"])

    write_files(root, {"prompt.txt": "good!"})
    unsure = run(root, trials=1)
    resolve(store, unsure.run_id, "ship", "a change of wording", PERSON)
    start_canary(project, unsure.run_id, by=PERSON)
    send(project, [record("baseline"), record("canary"), record("canary", tool_calls=["close_account"])])
    decide_canary(project)

    draft_failures(project)
    for name, case in zip(("taken", "turned-down"), cases(9)[7:], strict=True):
        add_draft(store, case, cause="a complaint", draft_id=name)
    approve_drafts(project, ["taken"], PERSON)
    reject_draft(store, "turned-down", PERSON)
    return store


if __name__ == "__main__":
    archive = Path(__file__).with_name("releases") / f"{version('goldgate')}.tar.gz"
    archive.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(archive, "w:gz") as packed:
        store = fill(Path(scratch, "shop"))
        for key in store.backend.keys(""):
            if not key.startswith(("work/", "reports/")):
                packed.add(
                    Path(store.location, key), key, filter=lambda entry: entry.replace(uname="", gname="", deep=False)
                )
