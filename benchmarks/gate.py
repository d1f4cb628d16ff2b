"""How often the gate is wrong, and what it spends, on simulated agents with default settings.

    python benchmarks/gate.py                      100 cases, 1,000 decisions a cell, through `evaluate`
    python benchmarks/gate.py --cases 20 --direct  the planner and the verdict alone, which is faster

A decision depends only on its cell and its number, so both ways give the same verdicts and calls, which equal digests
show. The exit code is 1 when a requirement is missed.
"""

import argparse
import hashlib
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
VERDICTS = ("ship", "review", "block")
STORED_TRIALS = Gate().baseline_trials
MOST_CALLS = {"fresh": 0.5, "stored": 0.35}


class SimulatedAgent:
    """Each case has its own stream of outcomes, so the order of calls changes nothing."""

    def __init__(self, rng, rates, draws):
        self._outcomes = (rng.random((len(rates), draws)) < rates[:, None]).tolist()
        self._draws = draws

    @property
    def calls(self):
        return sum(self._draws - len(left) for left in self._outcomes)

    def answer(self, message):
        return "right" if self._outcomes[int(message)].pop() else "wrong"


def through_api(cases, promoted, baseline, budgets):
    """Returns a function that gates a new agent against the old one."""
    store = open_store("memory://")
    stored = None if baseline == "fresh" else evaluate(cases, promoted.answer, trials=STORED_TRIALS, store=store)

    def gated(new, old):
        rerun = None if baseline == "frozen" else old.answer
        return evaluate(cases, new.answer, baseline=rerun, baseline_run=stored, store=store).verdict

    return gated


def directly(cases, promoted, baseline, budgets):
    """As the runner does. Each further budget goes on from an undecided run, as `run --continue` does."""
    ids = {case.case_id for case in cases}

    def trial(agent, side, case_id, confirming=False):
        passed = agent.answer(case_id) == "right"
        return Result(case_id, side, 0, "passed" if passed else "failed", confirming, (), {"must_contain": passed})

    kept = range(0 if baseline == "fresh" else STORED_TRIALS)
    stored = {case_id: [trial(promoted, "baseline", case_id) for _ in kept] for case_id in ids}

    def gated(new, old):
        results = {"candidate": {key: [] for key in ids}, "baseline": {key: [*own] for key, own in stored.items()}}
        evidence = Evidence(cases, *results.values(), ids, set() if baseline == "frozen" else ids)
        for gate in (Gate(max_trials=budget) for budget in budgets):
            while requests := next_round(evidence, gate):
                for side, case_id, confirming in requests:
                    results[side][case_id].append(trial(new if side == "candidate" else old, side, case_id, confirming))
            decision = decide(evidence, gate)
            if decision.to_settle is None:
                break
        return decision.verdict

    return gated


def simulate(suite, baseline, changes=CHANGES, *, cases=100, decisions=1000, engine=through_api, budgets=(20,), seed=0):
    """By change, the share of each verdict and the mean agent calls; then a digest of every verdict and its calls.

    Each suite that is drawn meets every change.
    """
    golden = [
        Case(case_id=f"{i:04}", input=f"{i:04}", task_type=f"group{i % GROUPS}", must_contain=["right"])
        for i in range(cases)
    ]
    verdicts, calls, digest = Counter(), Counter(), hashlib.sha256()
    for number in range(decisions):
        key = [seed, SUITES.index(suite), BASELINES.index(baseline), number]
        rng = np.random.default_rng(key)
        rates = draw_rates(rng, suite, cases)
        gated = engine(golden, SimulatedAgent(rng, rates, STORED_TRIALS), baseline, budgets)
        for change in changes:
            rng = np.random.default_rng([*key, 1 + CHANGES.index(change)])
            new, old = (SimulatedAgent(rng, own, max(budgets)) for own in (apply_change(rng, rates, change), rates))
            verdict = gated(new, old)
            digest.update(f"{verdict} {old.calls} {new.calls};".encode())
            verdicts[change, verdict] += 1
            calls[change] += old.calls + new.calls
    shares = {change: {name: verdicts[change, name] / decisions for name in VERDICTS} for change in changes}
    return shares, {change: calls[change] / decisions for change in changes}, digest.hexdigest()[:12]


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
        in_full = options.cases == 100 and baseline in MOST_CALLS
        settings = {name: getattr(options, name) for name in ("cases", "decisions", "budgets", "seed")}
        engine = directly if options.direct else through_api
        by_change, calls, digest = simulate(suite, baseline, options.changes, engine=engine, **settings)
        for change, shares in by_change.items():
            misses += (miss := missed(change, shares, in_full))
            cells = [baseline, change, *(f"{share:.1%}" for share in shares.values()), f"{calls[change]:.0f}"]
            cells += [f"{fixed[change]:.1%}", f"{usual[change]:.1%}", "MISSED" if miss else ""]
            print(f"| {' | '.join(cells)} |", flush=True)
        if set(COSTED) <= set(calls):
            mean = np.mean([calls[change] for change in COSTED])
            misses += (miss := in_full and mean / fixed_calls > MOST_CALLS[baseline])
            note = "MISSED" if miss else ""
            print(f"| {baseline} | mean calls | | | | {mean:.0f} = {mean / fixed_calls:.2f} of fixed | | | {note} |")
        print(f"| {baseline} | digest | | | | {digest} | | | |", flush=True)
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
    if options.budgets != [20] and not options.direct:
        parser.error("--budgets needs --direct")
    sys.exit(1 if sum([report(suite, options) for suite in options.suites]) else 0)


if __name__ == "__main__":
    main()
