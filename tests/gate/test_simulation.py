"""A small seeded version of benchmarks/gate.py. Its limits allow for the sampling error of so few decisions."""

import importlib
from pathlib import Path

import pytest


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("gate")


@pytest.mark.parametrize("baseline", ["fresh", "stored", "frozen"])
def test_the_public_api_gives_the_planners_verdicts_and_calls(bench, baseline):
    api = bench.simulate("terminal-bench", baseline, decisions=2)
    assert api == bench.simulate("terminal-bench", baseline, decisions=2, engine=bench.directly)


@pytest.mark.parametrize(("baseline", "share_of_fixed"), [("fresh", 0.5), ("stored", 0.35)])
def test_a_mature_suite_is_judged_right_on_a_share_of_the_fixed_designs_calls(bench, baseline, share_of_fixed):
    shares, calls, _ = bench.simulate("mature", baseline, decisions=60, engine=bench.directly)
    assert shares["none"]["block"] <= 0.1
    assert shares["none"]["ship"] >= 0.85
    assert max(shares[change]["ship"] for change in ("6 thin", "6 few", "group 20")) <= 0.1
    assert shares["15 worse"]["block"] >= 0.98
    assert shares["5 better"]["ship"] >= 0.95
    assert sum(calls[change] for change in bench.COSTED) / 5 <= share_of_fixed * 800


@pytest.mark.parametrize(("change", "wrong"), [("none", "block"), ("6 thin", "ship")])
def test_going_on_with_a_larger_budget_keeps_the_error_rates_of_a_small_set(bench, change, wrong):
    options = {"cases": 20, "decisions": 80, "engine": bench.directly, "budgets": (10, 20, 40)}
    assert bench.simulate("mature", "stored", [change], **options)[0][change][wrong] <= 0.1
