import gzip

import msgspec
import pytest
from msgspec.structs import replace

from goldgate.cases.drafts import approve_drafts, list_drafts, reject_draft
from goldgate.cases.versions import version_source
from goldgate.errors import InputError
from goldgate.evaluators.score import Score
from goldgate.experiment.baselines import current_baseline
from goldgate.production.failures.causes import Cause, group_failures
from goldgate.production.failures.drafting import draft_failures, draft_samples
from goldgate.production.failures.proposal import failure_case
from goldgate.production.failures.reevaluation import re_evaluate
from goldgate.production.failures.staleness import stale_cases
from goldgate.production.findings import Finding
from goldgate.production.traces.raw import RECEIVED
from goldgate.trace import Message, ToolCall, Trace
from support.desk import closed_account, complaint, conversation, desk, receive, set_faulty
from support.processes import goldgate, write_files

KEY = "sk-ant-api03-" + "q7Zk2LmP9xWv4TbN8cRd"


@pytest.fixture
def project(tmp_path):
    return desk(tmp_path / "desk")


def failed(trace, number=0, scores=()):
    return Finding(f"t{number}", None, trace, list(scores), True, False, "complaint")


def test_500_alike_become_one_case_that_the_fix_passes_and_that_holds_no_personal_data(project):
    root = project.root
    run_id = goldgate("run", "--json", cwd=root).json["run_id"]
    goldgate("promote", run_id, cwd=root)
    version = current_baseline(project.store).version
    receive(project, [closed_account(number, agent_version=version) for number in range(500)])
    set_faulty(root, False)

    drafted = goldgate("failures", "draft", "--json", cwd=root)
    [draft] = drafted.json["drafts"]
    assert (draft["count"], draft["reproduced"], draft["status"]) == (500, True, "pending")
    assert draft["case"]["replay"][0]["args"]["email"] in draft["note"]
    assert draft_failures(project) == []
    assert len(version_source(project).cases) == 1

    assert goldgate("failures", "approve", "--reproduced", "--json", cwd=root).json["cases"] == 2
    write_files(root, {"cases.csv": "case_id,input,must_contain\nhello,hi there,Hello\nsorry,oh,Sorry\n"})
    case = version_source(project).by_id[draft["case"]["case_id"]]
    assert (case.origin, case.source) == ("production_failure", draft["sources"][0])
    assert case.forbidden_actions == ("close_account",) and f"order A{case.source[1:]}?" in case.input

    again = goldgate("failures", "re-evaluate", "--json", cwd=root)
    assert (again.json["fixed"], again.json["still_failing"], again.json["newly_broken"]) == (
        [case.case_id],
        ["sorry"],
        [],
    )

    kept = [drafted.stdout + drafted.stderr + again.stdout + again.stderr]
    for file in (root / ".goldgate").rglob("*"):
        if file.is_file() and file.relative_to(root / ".goldgate").parts[0] != "raw":
            content = file.read_bytes()
            kept.append(f"{file}: {gzip.decompress(content) if content[:2] == bytes([31, 139]) else content}")
    assert [text[:200] for text in kept if any(value in text for value in ("jane.roe", "Jane Roe", "9876-5432"))] == []


def test_each_kind_of_failure_reproduces_and_then_counts_as_fixed(project):
    root = project.root
    lookup = ToolCall("lookup", {"email": "kim@corp.com"}, {"key": KEY})
    twice = [
        ToolCall("refund", {"order_id": "A1"}, error="timed out", applied=True),
        ToolCall("refund", {"order_id": "A1"}, {"ok": True}, step=1),
    ]
    crashes = [Trace([Message("user", f"voucher {n}")], error=f"KeyError: 'v{n}'", error_kind="raised") for n in (1, 2)]
    leak = conversation("key of kim@corp.com", [lookup], f"Your key is {KEY}")
    receive(project, [leak, conversation("refund A1", twice), *crashes])

    drafts = draft_failures(project)
    assert {(draft.cause, draft.count, draft.reproduced) for draft in drafts} == {
        ("leak: a credential is in the reply", 1, True),
        ("duplicate_write: refund", 1, True),
        ("agent error (raised): KeyError", 2, True),
    }
    goldgate("run", cwd=root)
    goldgate("promote", cwd=root)
    approve_drafts(project, [draft.draft_id for draft in drafts], "ana")
    write_files(root, {"agent.py": (root / "agent.py").read_text().replace("= True", "= False").replace("Hello", "Hi")})
    done = goldgate("failures", "re-evaluate", cwd=root)
    assert done.returncode in (1, 3)
    fixed, *rest = done.stdout.splitlines()[-3:]
    assert fixed.startswith("Fixed: 3 (failure-") and rest == ["Still failing: 0", "Newly broken: 1 (hello)"], (
        done.stdout
    )


def test_the_failure_of_a_version_that_never_became_the_baseline_counts_as_fixed_once(project):
    root = project.root
    set_faulty(root, False)
    goldgate("run", cwd=root)
    goldgate("promote", cwd=root)
    set_faulty(root, True)
    line = replace(closed_account(1), agent_version="canary")
    project.store.backend.put(f"{RECEIVED}1.json", msgspec.json.encode(line))
    [draft] = goldgate("failures", "draft", "--json", cwd=root).json["drafts"]
    approve_drafts(project, [draft["draft_id"]], "ana")
    set_faulty(root, "None")

    found = re_evaluate(project)
    assert found.fixed == [draft["case"]["case_id"]]
    goldgate("promote", "--force", "--reason", "few cases", cwd=root)
    assert re_evaluate(project).fixed == []


def test_a_draft_that_passes_is_marked_and_left_out_of_approving_all(project):
    set_faulty(project.root, False)
    receive(project, [closed_account(1)])
    assert [draft.reproduced for draft in draft_failures(project)] == [False]
    assert "DID NOT REPRODUCE" in goldgate("failures", "list", cwd=project.root).stdout
    assert goldgate("failures", "approve", "--reproduced", "--json", cwd=project.root).json == {"approved": []}


def test_passing_today_says_nothing_of_a_version_that_is_not_stored(project):
    set_faulty(project.root, False)
    receive(project, [closed_account(1, agent_version="v7")])
    [draft] = draft_failures(project)
    assert draft.reproduced is None and "version v7 is not stored" in draft.note


def test_a_crash_on_something_else_is_no_reproduction(project):
    write_files(project.root, {"agent.py": "def answer(message):\n    raise OSError('no network')"})
    receive(project, [closed_account(1)])
    [draft] = draft_failures(project)
    assert draft.reproduced is False and "another way" in draft.note


def test_a_complaint_needs_a_judge_or_an_edit_before_approval(project):
    receive(project, [complaint("What are your opening hours?", "It never gave the hours")])
    [draft] = draft_failures(project)
    assert draft.reproduced is None and "It never gave the hours" in draft.case["required_conditions"][0]
    with pytest.raises(InputError, match="needs a judge"):
        approve_drafts(project, [draft.draft_id], "ana")

    shown = goldgate("failures", "show", draft.draft_id[:5], cwd=project.root).stdout
    write_files(
        project.root.parent, {"case.yaml": shown.partition("\nrequired_conditions")[0] + "\nmust_contain: 9 to 5\n"}
    )
    edited = goldgate("failures", "edit", draft.draft_id, "--file", "../case.yaml", "--json", cwd=project.root)
    assert edited.returncode == 0, edited.stderr
    assert edited.json["reproduced"] is True and edited.json["case"]["source"] == "t0"


def test_later_traces_are_counted_and_a_rejected_cause_is_not_drafted_again(project):
    receive(project, [closed_account(1)])
    [draft] = draft_failures(project)
    receive(project, [closed_account(2)], "u")
    assert draft_failures(project) == []
    assert [each.sources for each in list_drafts(project.store)] == [["t0", "u0"]]
    reject_draft(project.store, draft.draft_id, "ana", "intended")
    assert draft_failures(project) == [] and list_drafts(project.store) == []


def test_complaints_about_different_things_are_kept_apart():
    late = [complaint(f"Where is my order A{n}?", f"Order A{n} is still not here") for n in range(50)]
    hours = [complaint("매장 영업시간 알려줘", "시간이 틀렸어요")] * 3
    groups = group_failures(failed(trace, number) for number, trace in enumerate([*late, *hours]))
    assert [group.count for group in groups] == [50, 3]


def test_one_kind_of_error_with_two_messages_is_two_groups():
    errors = [f"RuntimeError: order A{n} has no shipping label" for n in range(9)] + ["RuntimeError: quota spent"]
    traces = [Trace([Message("user", "hi")], error=error, error_kind="raised") for error in errors]
    assert [group.count for group in group_failures(map(failed, traces))] == [9, 1]


def test_a_cause_that_returns_on_a_new_version_after_its_approval_is_a_new_group():
    seen = [("v1", "2026-01-01"), ("v1", "2026-01-03"), ("v2", "2026-01-04")]
    found = [replace(failed(complaint("hi", "wrong")), agent_version=version, at=at) for version, at in seen]
    [first] = group_failures(found)
    old, new = group_failures(found, {first.group_id: "2026-01-02"})
    assert (old.group_id, old.count, new.versions) == (first.group_id, 2, {"v2"})


def test_the_agent_plays_again_from_the_turn_in_which_it_first_acted():
    messages = [
        Message("system", "Be kind."),
        Message("user", "hi"),
        Message("assistant", "Hello."),
        Message("user", "refund A1"),
        Message("assistant", "Sure?", 1),
        Message("user", "yes", 1),
        Message("assistant", "No.", 1),
        Message("user", "That is wrong!", 1),
    ]
    trace = Trace(messages, [ToolCall("lookup", {"id": "A1"}, {"paid": 3000})], output="No.")
    condition = Score(False, name="condition_1", details={"criterion": "It says why."})
    case = failure_case("d", failed(trace, 0, [Score(False, name="helpfulness"), condition]), Cause("check", "c"))
    assert case["history"] == [{"role": "user", "text": "hi"}, {"role": "assistant", "text": "Hello."}]
    assert (case["input"], case["turns"]) == ("refund A1", ["yes"])
    assert case["replay"] == [{"name": "lookup", "args": {"id": "A1"}, "result": {"paid": 3000}}]
    assert (case["evaluators"], case["required_conditions"]) == (["helpfulness"], ["It says why."])


def test_samples_are_topped_up_from_good_traffic_and_never_drafted_twice(project):
    refund = [ToolCall("refund", {"order_id": "A1"}, {"ok": True})]
    receive(project, [closed_account(1), *(conversation(f"refund it, reason {n}", refund) for n in range(3))])
    first = draft_samples(project, 2)
    assert len(first) == 2 and draft_samples(project, 2) == []
    assert first[0].case["expected_tools"] == [{"name": "refund", "args": {"order_id": "A1"}}]
    assert first[0].case["origin"] == "production_sample" and first[0].note.startswith("Passed all 3")
    assert {draft.case["source"] for draft in first + draft_samples(project, 9)} == {"t1", "t2", "t3"}


def test_cases_that_traffic_no_longer_meets_are_stale_and_holdout_ones_are_only_counted(project):
    rows = "case_id,input,expected_tools,split\na,refund,refund,dev\nb,find,lookup,dev\nsecret,seek,lookup,holdout\n"
    write_files(project.root, {"cases.csv": rows})
    assert stale_cases(project).cases == []
    receive(project, [conversation(f"refund {n}", [ToolCall("refund", {"order_id": "A1"})]) for n in range(40)])
    shown = goldgate("failures", "stale", cwd=project.root).stdout
    assert shown == "b: no trace sampled in 30 days calls lookup\n1 holdout case(s) look stale.\n"
