import itertools

import pytest

from goldgate.cases.drafts import add_draft, approve_drafts, edit_draft, list_drafts, load_draft, reject_draft, revise
from goldgate.cases.versions import dataset_history, version_source
from goldgate.errors import InputError
from goldgate.project import load_project
from support.processes import write_files

CASE = {"case_id": "new", "input": "refund", "must_contain": ["done"], "origin": "production_failure", "source": "t1"}


class Killed(BaseException):
    """Nothing in the product catches it, as nothing could catch kill -9."""


def new_project(folder):
    cases = "case_id,input,must_contain\nold,hi,Hello\n"
    return load_project(write_files(folder, {"goldgate.yaml": "dataset: cases.csv", "cases.csv": cases}))


@pytest.fixture
def project(tmp_path):
    return new_project(tmp_path)


def test_a_draft_is_stored_once_and_listed_by_its_status(any_store):
    draft = add_draft(any_store, CASE, cause="a", draft_id="a/b.c")
    assert add_draft(any_store, CASE | {"input": "other"}, cause="b", draft_id="a/b.c") == draft
    assert list_drafts(any_store) == [draft]
    reject_draft(any_store, "a/b.c", "ana", "noise")
    assert list_drafts(any_store) == [] and [each.by for each in list_drafts(any_store, "rejected")] == ["ana"]


def test_an_edit_keeps_the_link_to_the_trace_and_forgets_that_it_reproduced(store):
    draft = revise(store, add_draft(store, CASE, cause="a"), reproduced=True)
    edited = edit_draft(
        store, draft.draft_id, {"case_id": "new", "input": "x", "must_contain": ["y"], "origin": "user"}
    )
    assert (edited.case["origin"], edited.case["source"], edited.reproduced) == ("production_failure", "t1", None)
    with pytest.raises(InputError, match="must_contian"):
        edit_draft(store, draft.draft_id, CASE | {"must_contian": ["y"]})
    with pytest.raises(InputError, match="Someone changed"):
        revise(store, draft, count=2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"must_contain": []}, "checks nothing"),
        ({"required_conditions": ["It is polite."]}, "needs a judge"),
        ({"case_id": "old"}, "'old'"),
        ({"input": "use sk-ant-api03-" + "q7Zk2LmP9xWv4TbN8cRd"}, "credential"),
    ],
)
def test_one_unfit_draft_stops_the_approval_and_stays_open_to_edit(project, change, cause):
    drafts = [add_draft(project.store, case, cause="a") for case in (CASE | {"case_id": "fine"}, CASE | change)]
    with pytest.raises(InputError, match=cause):
        approve_drafts(project, [draft.draft_id for draft in drafts], "ana")
    assert len(list_drafts(project.store)) == 2 and not dataset_history(project.store)
    assert edit_draft(project.store, drafts[1].draft_id, CASE).case == CASE


def test_a_rejected_draft_cannot_be_approved(project):
    draft = reject_draft(project.store, add_draft(project.store, CASE, cause="a").draft_id, "ana")
    with pytest.raises(InputError, match="rejected by ana"):
        approve_drafts(project, [draft.draft_id], "bo")


def test_an_approval_cut_short_at_any_write_is_finished_by_repeating_it(tmp_path):
    for fatal in itertools.count(1):
        project = new_project(tmp_path / str(fatal))
        version_source(project)
        ids = [add_draft(project.store, CASE | {"case_id": name}, cause="a").draft_id for name in "ab"]
        put, writes = project.store.backend.put, itertools.count(1)

        def dying(*args, put=put, writes=writes, fatal=fatal, **options):
            if next(writes) == fatal:
                raise Killed
            return put(*args, **options)

        project.store.backend.put = dying
        try:
            approve_drafts(project, ids, "ana")
            break
        except Killed:
            project = load_project(project.root)
        if "a" in version_source(project).by_id:
            with pytest.raises(InputError, match=r"cut short|was approved"):
                reject_draft(project.store, ids[0], "bo")
        dataset = approve_drafts(project, ids, "ana")
        assert list(dataset.by_id) == ["a", "b", "old"] and approve_drafts(project, ids, "ana") == dataset
        assert len(dataset_history(project.store)) == 2
        assert {load_draft(project.store, name).dataset_version for name in ids} == {dataset.version}
    assert fatal > 5
