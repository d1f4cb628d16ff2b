"""Every release opens the stores of those before it. write_release.py makes the archives."""

import re
import tarfile
from pathlib import Path

import pytest

from goldgate.experiment.history import load_run, run_ids
from goldgate.production.canary import rollout_history
from goldgate.production.findings import findings
from goldgate.reports.report import report_html
from goldgate.review.labels import labels_by_run
from goldgate.review.signoff import resolution
from goldgate.store import open_store
from support.projects import cases, make_project, run
from support.stores import everything_in, totals


@pytest.fixture(params=sorted(Path(__file__).with_name("releases").iterdir()), ids=lambda archive: archive.name)
def folder(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / ".goldgate", filter="data")
    return tmp_path / ".goldgate"


def test_all_of_it_opens(folder):
    found, store = totals(folder), open_store(folder)
    assert [size for _, _, size, _ in found["datasets"]] == [6, 7, 8]
    assert [(kind, verdict) for kind, verdict, *_ in found["runs"]] == [
        ("live", "ship"),
        ("live", "block"),
        ("comparison", "block"),
        ("imported", "ship"),
        ("live", "review"),
    ]
    assert [len(trials) for _, trials in found["baselines"]] == [30]
    assert sorted(status for _, status, _ in found["drafts"]) == ["approved", "pending", "rejected"]
    assert (len(found["traces"]), sum(finding.failed for finding in findings(store))) == (3, 1)
    assert [decision.action for decision in rollout_history(store)] == ["start", "rollback"]
    assert [[label.label for label in given] for given in labels_by_run(store)] == [["fail"]]
    assert resolution(store, run_ids(store)[-1]).verdict == "ship"
    for run_id in run_ids(store):
        assert run_id in report_html(store, load_run(store, run_id))


def test_its_baseline_still_runs_and_guards(folder):
    blocked = run(make_project(folder.parent, rows=cases(10), files={"prompt.txt": "bad"}))
    assert (blocked.verdict, blocked.baseline_metrics.cases, blocked.baseline_metrics.success_rate) == ("block", 10, 1)


def test_it_names_no_place_on_the_machine_that_wrote_it(folder):
    absolute = re.compile(rb"""["' ]/\w+/""")
    assert [key for key, data in everything_in(folder).items() if absolute.search(data)] == []
