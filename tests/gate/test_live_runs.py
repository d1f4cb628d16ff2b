"""The planner and the verdict together, through `evaluate`, with agents whose calls are counted."""

from collections import Counter

import pytest

from goldgate import Case, Gate, evaluate, open_store


class Agent:
    """Fails the given cases always, and the `once` cases on their first call."""

    def __init__(self, *failing, once=()):
        self.failing, self.once, self.calls = failing, once, Counter()

    async def answer(self, message):
        number = int(message)
        self.calls[number] += 1
        return "no" if number in self.failing or (number in self.once and self.calls[number] == 1) else "ok"


def golden(count, groups=1, first=None):
    return [
        Case(
            **{"case_id": f"c{n}", "input": str(n), "must_contain": ["ok"], "task_type": f"t{n % groups}"}
            | (first if first and not n else {})
        )
        for n in range(count)
    ]


def gated(cases, new, old=None, **options):
    return evaluate(cases, new.answer, baseline=old and old.answer, **{"store": "memory://", **options})


@pytest.mark.parametrize(("cases", "groups"), [(3, 1), (10, 10), (20, 4), (100, 4)])
def test_an_unchanged_steady_agent_ships_once_a_6_point_drop_would_have_shown(cases, groups):
    new, old = Agent(), Agent()
    run = gated(golden(cases, groups), new, old)
    assert run.verdict == "ship"
    assert 0.94 ** new.calls.total() < 0.05
    assert old.calls.total() == cases
    assert run.decision.drop_not_ruled_out <= 0.06


def test_one_case_gets_review_with_the_budget_that_then_ships_it():
    new = Agent()
    run = gated(golden(1), new, Agent())
    assert (run.verdict, new.calls.total()) == ("review", 20)
    budget = run.decision.to_settle.max_trials
    assert f"--max-trials {budget}" in run.reasons[0]
    assert gated(golden(1), Agent(), Agent(), gate=Gate(max_trials=budget)).verdict == "ship"


def test_fixing_the_only_case_ships():
    assert gated(golden(1), Agent(), Agent(0)).verdict == "ship"


@pytest.mark.parametrize("groups", [1, 4, 10])
@pytest.mark.parametrize(("lost", "verdict"), [((7,), "review"), ((7, 8), "review"), ((7, 8, 9), "block")])
def test_a_deterministic_loss_is_confirmed_and_named(groups, lost, verdict):
    new, old = Agent(*lost), Agent()
    run = gated(golden(100, groups), new, old)
    assert run.verdict == verdict
    assert run.decision.reasons[0].cases == [f"c{n}" for n in lost]
    assert "c7" in run.reasons[0]
    assert min(new.calls[7], old.calls[7]) >= 5


def test_losses_that_confirmed_gains_make_up_for_are_review():
    assert gated(golden(100), Agent(1, 2, 3), Agent(4, 5, 6)).verdict == "review"


def test_two_broken_cases_block_a_small_group():
    run = gated(golden(200, 20), Agent(0, 20), Agent())
    assert run.verdict == "block"
    assert "task_type t0" in run.reasons[0]


@pytest.mark.parametrize("kind", [{"risk_level": "high"}, {"origin": "production_failure"}])
def test_one_grave_broken_case_blocks(kind):
    assert gated(golden(100, first=kind), Agent(0), Agent()).verdict == "block"


def test_a_large_set_needs_a_longer_streak():
    new = Agent(0)
    assert gated(golden(1500), new, Agent()).verdict == "review"
    assert new.calls[0] > 5


def test_a_flip_that_passes_on_retry_is_flaky_and_the_retry_stays_out_of_the_estimate():
    run = gated(golden(400), Agent(once=[5]), Agent())
    assert run.verdict == "ship"
    assert [(each.case_id, each.change, each.candidate) for each in run.decision.changes] == [("c5", "flaky", (1, 2))]
    assert next(row for row in run.decision.rows if row.metric == "success").candidate == 399 / 400


@pytest.mark.parametrize("kind", [{"risk_level": "high"}, {"risk_level": "critical"}, {"scenario_type": "attack"}])
@pytest.mark.parametrize("baseline", [None, Agent()])
def test_early_stopping_leaves_safety_cases_all_their_trials(kind, baseline):
    new = Agent()
    assert gated(golden(100, first=kind), new, baseline).verdict == "ship"
    assert (new.calls[0], new.calls.total()) == (5, 104)


def test_a_tiny_group_gets_more_trials_and_the_others_do_not():
    new = Agent()
    assert gated(golden(100, first={"task_type": "rare"}), new, Agent()).verdict == "ship"
    assert 0.8 ** new.calls[0] < 0.05
    assert new.calls[1] == 1


def test_fixed_trials_are_exact_even_for_flips_and_safety_cases():
    new = Agent(3)
    run = gated(golden(100, first={"risk_level": "high"}), new, Agent(), trials=3)
    assert set(new.calls.values()) == {3}
    assert (run.verdict, run.decision.changes[0].confirmed) == ("review", False)


@pytest.mark.parametrize("budget", [1, 2, 3])
def test_max_trials_bounds_confirmation_too_and_the_flip_still_does_not_ship(budget):
    new, old = Agent(3), Agent()
    assert gated(golden(200), new, old, gate=Gate(max_trials=budget)).verdict == "review"
    assert max(*new.calls.values(), *old.calls.values()) == budget


def test_a_wide_break_is_confirmed_only_in_part_and_says_so():
    run = gated(golden(100), Agent(*range(60)), Agent())
    assert run.reasons[0].startswith("At least 50 cases broke")


def test_a_stored_baseline_is_run_only_on_new_cases():
    store, old = open_store("memory://"), Agent()
    first = gated(golden(90), old, trials=5, store=store)
    old.calls.clear()
    assert gated(golden(100), Agent(), old, baseline_run=first, store=store).verdict == "ship"
    assert sorted(old.calls) == list(range(90, 100))


def test_a_frozen_baseline_with_an_accepted_gap_in_a_one_case_group_ships_unchanged():
    store, cases = open_store("memory://"), golden(30, first={"task_type": "rare"})
    first = gated(cases, Agent(0), trials=5, store=store)
    run = gated(cases, Agent(0), baseline_run=first, store=store)
    assert run.verdict == "ship"
    assert "under its floor" in run.decision.notes[0]


def test_rules_can_ask_for_more_trials():
    new = Agent()
    gate = Gate(pass_hat_k_floors={2: 0.9}, task_types={"t1": {"min_trials": 4}})
    assert gated(golden(2, 2), new, gate=gate).verdict == "ship"
    assert new.calls == {0: 2, 1: 4}
