"""How often the gate is wrong, and what it spends, on simulated agents with default settings.

    python benchmarks/gate.py                      100 cases, 1,000 decisions a cell, through `evaluate`
    python benchmarks/gate.py --cases 20 --direct  the planner and the verdict alone, which is faster

A decision depends only on its cell and its number, so both ways give the same verdicts and calls. The exit code is 1
when a requirement is missed.
"""

import argparse
import sys
from collections import Counter

import numpy as np
from gate_suites import CHANGES, COSTED, GROUPS, SUITES, apply_change, draw_rates, fixed_design, usual_rule

from goldgate import Case, Gate, evaluate, open_store
from goldgate.experiment.trial import Result
from goldgate.gate.evidence import Evidence
from goldgate.gate.planner import next_round
from goldgate.gate.verdict import decide

BASELINES = ("fresh", "stored", "frozen")
"""Run beside the candidate; 5 stored trials a case and topped up; 5 stored trials and never topped up."""
MOST_CALLS = {"fresh": 0.5, "stored": 0.35}
_DRAWS = 100


class SimulatedAgent:
    """Each case has its own stream of outcomes, so the order of calls changes nothing."""

    def __init__(self, rng, rates):
        self._outcomes = [iter(row) for row in (rng.random((len(rates), _DRAWS)) < rates[:, None]).tolist()]
        self.calls = 0

    def passes(self, case_id):
        self.calls += 1
        return next(self._outcomes[int(case_id)])

    async def answer(self, message):
        return "right" if self.passes(message) else "wrong"


def through_api(cases, new, old, baseline, budgets):
    store, stored = open_store("memory://"), None
    if baseline != "fresh":
        stored = evaluate(cases, old.answer, trials=Gate().baseline_trials, store=store)
        old.calls = 0
    rerun = None if baseline == "frozen" else old.answer
    return evaluate(cases, new.answer, baseline=rerun, baseline_run=stored, store=store).verdict


def directly(cases, new, old, baseline, budgets):
    """As the runner does. Each further budget goes on from an undecided run, as `run --continue` does."""
    ids, agents = {case.case_id for case in cases}, {"candidate": new, "baseline": old}
    results = {side: {case_id: [] for case_id in ids} for side in agents}

    def run(side, case_id, confirming=False):
        own, passed = results[side][case_id], agents[side].passes(case_id)
        scores = {"must_contain": float(passed)}
        own.append(Result(case_id, side, len(own), "passed" if passed else "failed", confirming, (), scores))

    for case_id in [*ids] * (0 if baseline == "fresh" else Gate().baseline_trials):
        run("baseline", case_id)
    old.calls = 0
    evidence = Evidence(cases, results["candidate"], results["baseline"], ids, set() if baseline == "frozen" else ids)
    for gate in (Gate(max_trials=budget) for budget in budgets):
        while requests := next_round(evidence, gate):
            for request in requests:
                run(*request)
        decision = decide(evidence, gate)
        if decision.to_settle is None:
            break
    return decision.verdict


def simulate(suite, change, baseline, *, cases=100, decisions=1000, engine=through_api, budgets=(20,), seed=0):
    """The share of each verdict, and the mean agent calls on both sides."""
    golden = [
        Case(case_id=f"{i:04}", input=f"{i:04}", task_type=f"group{i % GROUPS}", must_contain=["right"])
        for i in range(cases)
    ]
    verdicts, calls = Counter(), 0
    for number in range(decisions):
        cell = SUITES.index(suite), CHANGES.index(change), BASELINES.index(baseline)
        rng = np.random.default_rng([*cell, number, seed])
        rates = draw_rates(rng, suite, cases)
        old, new = SimulatedAgent(rng, rates), SimulatedAgent(rng, apply_change(rng, rates, change))
        verdicts[engine(golden, new, old, baseline, budgets)] += 1
        calls += old.calls + new.calls
    return {verdict: verdicts[verdict] / decisions for verdict in ("ship", "review", "block")}, calls / decisions


def missed(change, shares, in_full):
    """The error limits hold everywhere; the rest is asked of 100 cases with a baseline that can be run."""
    if change == "none":
        return shares["block"] > 0.05 or (in_full and shares["ship"] < 0.85)
    if change == "5 better":
        return in_full and shares["ship"] < 0.95
    return shares["ship"] > 0.05 or (in_full and change == "15 worse" and shares["block"] < 0.99)


def report(suite, options):
    """Prints a suite's tables, and returns how many requirements were missed."""
    trials, fixed = fixed_design(suite, options.cases)
    usual, fixed_calls, misses = usual_rule(suite, options.cases), 2 * trials * options.cases, 0
    print(f"\n## {suite}, {options.cases} cases. Fixed design: {trials} trials a case, {fixed_calls} calls\n")
    print("| baseline | change | ship | review | block | calls | fixed design blocks | usual rule blocks | |")
    print("|---" * 9 + "|")
    for baseline in options.baselines:
        in_full, calls = options.cases == 100 and baseline in MOST_CALLS, {}
        for change in options.changes:
            shares, calls[change] = simulate(
                suite,
                change,
                baseline,
                cases=options.cases,
                decisions=options.decisions,
                engine=directly if options.direct else through_api,
                budgets=options.budgets,
                seed=options.seed,
            )
            misses += (miss := missed(change, shares, in_full))
            cells = [baseline, change, *(f"{share:.1%}" for share in shares.values()), f"{calls[change]:.0f}"]
            cells += [f"{fixed[change]:.1%}", f"{usual[change]:.1%}", "MISSED" if miss else ""]
            print(f"| {' | '.join(cells)} |", flush=True)
        if set(COSTED) <= set(calls):
            mean = np.mean([calls[change] for change in COSTED])
            misses += (miss := in_full and mean / fixed_calls > MOST_CALLS[baseline])
            note = "MISSED" if miss else ""
            print(f"| {baseline} | mean calls | | | | {mean:.0f} = {mean / fixed_calls:.2f} of fixed | | | {note} |")
    return misses


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--decisions", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--changes", nargs="+", choices=CHANGES, default=CHANGES)
    parser.add_argument("--baselines", nargs="+", choices=BASELINES, default=BASELINES[:2])
    parser.add_argument("--direct", action="store_true", help="leave out the runner, the grader and the store")
    parser.add_argument("--budgets", nargs="+", type=int, default=[20], help="max_trials in turn; needs --direct")
    options = parser.parse_args()
    if options.budgets != [20] and (not options.direct or max(options.budgets) > _DRAWS):
        parser.error(f"--budgets needs --direct, and stops at {_DRAWS}")
    sys.exit(1 if sum([report(suite, options) for suite in options.suites]) else 0)


if __name__ == "__main__":
    main()
