"""Each rule of the three tiers, on evidence that is written out."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from goldgate import Case, Gate
from goldgate.gate.evidence import Request
from goldgate.gate.planner import next_round
from goldgate.gate.tiers import dev_cases
from support.evidence import evidence, judged, rows, said

STEADY = rows(100, "ppppp", "ppppp")


@pytest.mark.parametrize("table", [[], rows(3, None, ""), STEADY + rows(1, "p", "")])
def test_nothing_ships_without_a_trial_of_every_case(table):
    assert judged(table).verdict == "review"


def test_a_safety_case_cut_short_does_not_ship():
    assert judged(STEADY + rows(1, "p", "pp", scenario_type="attack")).verdict == "review"


def test_ungraded_trials_on_either_side_keep_a_run_from_shipping():
    decision = judged(rows(1, None, "p") + rows(4, None, "u"))
    assert (decision.verdict, "1 of 5 graded" in said(decision)) == ("review", True)
    assert judged(rows(5, None, "u")).verdict == "review"
    assert judged(STEADY + rows(1, "pu", "p")).verdict == "review"
    assert next_round(evidence(rows(3, "p", "p") + rows(1, "p", "u")), Gate()) == []


@pytest.mark.parametrize(("passing", "verdict"), [(10, "ship"), (9, "ship"), (8, "review"), (0, "block")])
def test_with_no_baseline_floors_decide(passing, verdict):
    decision = judged(rows(passing, None, "p") + rows(10 - passing, None, "f"))
    assert decision.verdict == verdict
    assert said(decision)


def test_an_agent_that_never_succeeds_does_not_ship_beside_a_baseline_as_bad():
    assert judged(rows(100, "fffff", "fffff"), Gate(group_floor=0)).verdict == "review"


def test_an_accepted_gap_is_noted_and_withholds_ship_only_when_significantly_worse():
    gap = rows(50, "ffffp", "ffffp", task_type="hard")
    decision = judged(STEADY + gap)
    assert (decision.verdict, "under its floor of 90%" in decision.notes[0]) == ("ship", True)
    slipping = rows(900, "p", "p") + rows(20, "p" * 50, "p" * 45 + "f" * 5, task_type="hard")
    assert judged(slipping, Gate(group_floor=0.85, group_block_drop=0.2)).verdict == "ship"
    assert judged(slipping, Gate(group_floor=0.95, group_block_drop=0.2)).verdict == "review"


def test_a_significant_drop_under_the_limit_is_review():
    assert judged(rows(980, "ppppp", "ppppp") + rows(100, "ppppp", "ppppf")).verdict == "review"


@pytest.mark.parametrize("fields", [{"task_type": "refund"}, {"agent_id": "refund"}])
def test_a_group_blocks_although_the_whole_set_holds(fields):
    decision = judged(rows(300, "ppppf", "ppppp") + rows(30, "ppppp", "pppff", **fields))
    assert decision.verdict == "block"
    assert "refund fell 40 points" in decision.reasons[0].text
    assert decision.reasons[0].text.endswith("The main cause is the check `must_contain`.")


def test_task_types_and_risk_levels_have_their_own_rules():
    table = rows(95, None, "p") + rows(3, None, "p", risk_level="low") + rows(2, None, "f", risk_level="low")
    assert judged(table).verdict == "ship"
    assert judged(table, Gate(risk_levels={"low": {"group_floor": 0.7}})).verdict == "review"
    assert judged(table, Gate(task_types={"general": {"group_floor": 0.99}})).verdict == "review"
    assert "genral" in judged(table, Gate(task_types={"genral": {"group_floor": 0.99}})).notes[0]


def test_cases_that_the_baseline_never_ran_are_not_dropped():
    gate = Gate(group_floor=0)
    assert "c100" in judged(STEADY + rows(1, "", "p"), gate).notes[0]
    assert judged(STEADY + rows(5, "", "f"), gate).verdict == "review"


def test_a_baseline_that_only_ever_crashed_excuses_no_failure():
    dead = rows(20, "ttttt", "ppppp")
    assert "check that it can run" in judged(dead).notes[0]
    assert judged(dead).verdict == "ship"
    assert judged(dead + rows(20, "ttttt", "fffff")).verdict == "review"
    assert judged(dead + rows(20, "fffff", "fffff")).verdict == "ship"


def test_a_flip_in_a_large_set_that_never_flaked_is_not_put_down_to_luck():
    assert judged(rows(999, "pp", "pp") + rows(1, "pp", "ff"), recorded=True).verdict == "review"
    assert judged(rows(900, "pp", "pp") + rows(99, "pf", "fp") + rows(1, "pp", "ff"), recorded=True).verdict == "ship"


def test_a_ship_names_the_safety_cases_that_failed():
    decision = judged(STEADY + rows(1, "ppppp", "ppfpf", risk_level="critical"))
    assert (decision.verdict, "c100 failed at least once" in decision.notes[0]) == ("ship", True)


def test_blockers_are_new_inherited_or_fixed_and_count_on_confirmation_trials():
    decision = judged(STEADY + rows(2, "p", "fL") + rows(1, "l", "l") + rows(3, "l", "p"))
    assert (decision.verdict, decision.operating_score) == ("block", None)
    assert decision.blocker_counts == {"new": 2, "inherited": 1, "fixed": 3}
    assert "2 new, 1 inherited, 3 fixed" in decision.reasons[0].text


def test_a_waiver_covers_only_an_inherited_blocker():
    gate = Gate(waivers={"c100": "the vendor's fix is due"})
    assert judged(STEADY + rows(1, "l", "l")).verdict == "block"
    assert judged(STEADY + rows(1, "l", "l"), gate).verdict == "ship"
    new = STEADY + rows(1, "p", "l")
    assert judged(new, gate).verdict == "block"
    assert next_round(evidence(new, can_top_up={"c100"}), gate) == [Request("baseline", "c100", confirming=True)]


@pytest.mark.parametrize(
    ("old", "new", "verdict"), [("ppppp", "ptppp", "ship"), ("ppppp", "ptPPT", "block"), ("ptppp", "ptptp", "ship")]
)
def test_a_timeout_blocks_when_it_recurs_where_the_baseline_finishes(old, new, verdict):
    assert judged(STEADY + rows(1, old, new)).verdict == verdict


def test_one_timeout_is_tried_again_and_two_are_no_block_where_timeouts_are_common():
    assert set(next_round(evidence(STEADY + rows(1, "ppppp", "pt")), Gate())) == {Request("candidate", "c100", True)}
    assert judged(STEADY + rows(20, "tpppp", "ppppp") + rows(1, "ppppp", "ttppp")).verdict == "ship"


def scored(name, before, after, count=100, **fields):
    return rows(count, "ppppp", "ppppp", {"scores": {name: before}}, {"scores": {name: after}}, **fields)


@pytest.mark.parametrize(
    ("table", "verdict"),
    [
        (scored("tone", 0.9, 0.85), "review"),
        (scored("tone", 0.9, 0.899), "ship"),
        (scored("tone", 0.85, 0.9), "ship"),
        (scored("tool_arguments", 1, 0.9), "block"),
        (scored("tool_arguments", 1, 0.98), "review"),
        (scored("tool_arguments", 1, 0.995), "ship"),
        (STEADY + scored("handoff", 1, 0.5, 10, risk_level="high"), "block"),
        (STEADY * 5 + rows(10, "ppppp", "ppfff", scenario_type="recovery"), "block"),
    ],
)
def test_falls_in_scores(table, verdict):
    assert judged(table).verdict == verdict


def test_floors_on_scores_and_pass_hat_k():
    table = rows(10, None, "ppppppppp" + "f", after={"scores": {"tone": 0.7}})
    assert judged(table, Gate(score_floors={"tone": 0.7}, pass_hat_k_floors={3: 0.7})).verdict == "ship"
    assert judged(table, Gate(score_floors={"tone": 0.8})).verdict == "review"
    assert "pass^3 is 70%" in said(judged(table, Gate(pass_hat_k_floors={3: 0.71})))
    assert "no case measured" in judged(table, Gate(score_floors={"tnoe": 0.8})).notes[0]
    assert judged(rows(10, None, "pp"), Gate(pass_hat_k_floors={3: 0.7}), recorded=True).verdict == "review"


@pytest.mark.parametrize(
    ("old", "before", "after", "status"),
    [
        ("ppppp", 0.01, 0.011, "ship"),
        ("ppppp", 0.01, 0.012, "review"),
        ("ppppp", 0.01, 0.0121, "block"),
        ("ppppf", 0.01, 0.02, "review"),
        ("ppppf", 0.01, 0.013, "ship"),
        ("ppppp", None, 0.5, "not measured"),
        ("ppppp", 0.01, None, "not measured"),
        ("ppppp", 0.0, 0.0, "ship"),
        ("ppppp", 0.0, 0.01, "block"),
    ],
)
def test_cost_per_success(old, before, after, status):
    decision = judged(rows(100, old, "ppppp", {"cost_usd": before}, {"cost_usd": after}))
    assert next(row.status for row in decision.rows if row.metric == "cost per success") == status
    assert decision.verdict == status.replace("not measured", "ship")


@pytest.mark.parametrize(("new_cost", "lost", "goes_on"), [(1.0, 15, False), (1.3, 15, True), (1.12, 0, False)])
def test_a_higher_spend_ships_early_only_on_a_sure_gain_in_success(new_cost, lost, goes_on):
    costs = {"cost_usd": 1.0}, {"cost_usd": new_cost}
    table = rows(20, "pp", "pp", *costs) + rows(lost, "pf", "ff", *costs) + rows(40, "ff", "pf", *costs)
    assert judged(table).verdict == "ship"
    assert bool(next_round(evidence(table), Gate())) == goes_on


def test_missed_targets_are_review_and_never_block():
    table = rows(100, "p", "p", {"latency_seconds": 1}, {"latency_seconds": 90, "unneeded_calls": 9})
    assert judged(table).verdict == "ship"
    decision = judged(table, Gate(p95_seconds=10, max_unneeded_calls=1))
    assert [reason.verdict for reason in decision.reasons] == ["review", "review"]


def test_the_operating_score_weighs_its_five_parts():
    after = {"scores": {"tone": 0.5, "handoff": 1.0}, "unneeded_calls": 1}
    table = rows(10, None, "p", after=after, scenario_type="recovery", expected_tools=["lookup"])
    assert judged(table).operating_score == 40 + 20 * 0.75 + 0 + 15 + 10


def test_an_undecided_run_says_what_is_unknown_and_the_price_of_knowing():
    table = rows(10, "pf" * 10, "fp" * 10, after={"cost_usd": 0.5})
    decision = judged(table, can_top_up={f"c{n}" for n in range(10)})
    assert decision.verdict == "review"
    assert decision.to_settle.cost_usd == decision.to_settle.trials * 0.5
    assert decision.to_settle.trials == 2 * 10 * (decision.to_settle.max_trials - 20)
    assert "must rule out 6 points" in said(decision)
    assert "`baseline_trials`" in said(judged(table))


def test_holdout_cases_count_but_are_never_named():
    table = STEADY[:20] + rows(2, "ppppp", "fffff", split="holdout") + rows(1, "p", "lu", split="holdout")
    decision = judged(table + rows(1, "", "f", split="holdout"))
    assert decision.verdict == "block"
    assert "2 holdout cases" in said(decision)
    assert not any(f"c{n}" in msgspec.json.encode(decision).decode() for n in range(20, 24))


def test_a_gain_on_dev_alone_is_warned_of():
    dev = rows(30, "ppfff", "ppppp")
    assert "fitted to the dev cases" in judged(dev + rows(30, "ppfff", "ppfff", split="holdout")).notes[-1]
    assert not judged(dev + rows(30, "ppfff", "ppppp", split="holdout")).notes


def test_one_look_gives_tau2s_retail_review_and_its_telecom_a_significant_gain():
    retail = judged(rows(6, "p", "f") + rows(6, "f", "p") + rows(28, "p", "p"), recorded=True)
    assert retail.verdict == "review"
    assert [change.confirmed for change in retail.changes] == [False] * 12
    telecom = rows(12, "f", "p") + rows(18, "p", "p") + rows(10, "f", "f")
    assert judged(telecom, recorded=True).verdict == "ship"
    assert "significant gain" in said(judged(telecom, recorded=True))
    assert judged(rows(12, "p", "f") + telecom[12:], recorded=True).verdict == "block"


def letters(most):
    return st.text("pppf", min_size=1, max_size=most)


_LIKE_CASES = st.builds(
    rows,
    st.sampled_from([1, 1, 2, 5, 30, 100]),
    st.none() | letters(6) | st.sampled_from(["ppppp", "fffff"]),
    letters(6) | st.sampled_from(["ppppp", "pffff"]),
    st.just({"cost_usd": 1.0}),
    st.fixed_dictionaries({"cost_usd": st.sampled_from([1.0, 1.0, 1.15, 1.5])}),
    task_type=st.sampled_from("ab"),
    risk_level=st.sampled_from(["medium", "medium", "high"]),
    scenario_type=st.sampled_from(["normal", "normal", "recovery"]),
)


@settings(max_examples=250, deadline=None, derandomize=True)
@given(st.lists(_LIKE_CASES, min_size=1, max_size=5), st.sampled_from([0, 0.9]), st.data())
def test_worse_results_never_improve_a_single_look(blocks, floor, data):
    table, severities = [row for block in blocks for row in block], []
    for _ in range(5):
        verdict = judged(table, Gate(group_floor=floor), recorded=True).verdict
        severities.append(["ship", "review", "block"].index(verdict))
        for place in data.draw(st.lists(st.integers(0, len(table) - 1), min_size=1, max_size=4)):
            old, new, *rest = table[place]
            table[place] = (old, new.replace("p", data.draw(st.sampled_from("ffft")), 1), *rest)
    assert severities == sorted(severities)


@pytest.mark.parametrize(
    "rules",
    [{"block_drop": 3}, {"waivers": {"a": " "}}, {"pass_hat_k_floors": {30: 0.5}}, {"cost_block_rise": 0.05}],
)
def test_rules_that_cannot_hold_are_refused(rules):
    with pytest.raises(ValidationError):
        Gate(**rules)


def test_the_dev_tier_covers_every_kind_and_leaves_holdout_out():
    kinds = [{"task_type": "common"}] * 200 + [{"task_type": "rare"}, {"scenario_type": "attack"}]
    kinds += [{"split": "holdout", "task_type": "hidden"}] * 50
    cases = [Case(case_id=f"c{n}", input="x", **fields) for n, fields in enumerate(kinds)]
    chosen = dev_cases(cases)
    assert len(chosen) == 20
    assert {case.task_type for case in chosen} == {"common", "rare", "general"}
    assert chosen == dev_cases(cases[::-1])
