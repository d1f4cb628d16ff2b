"""Candidate against baseline, a round at a time, until the gate has what it needs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from goldgate.cases.case import Case
from goldgate.experiment.baselines import Reference, why_broken
from goldgate.experiment.casting import Job, Observed
from goldgate.experiment.history import by_case
from goldgate.experiment.rounds import Rounds
from goldgate.experiment.run import Run
from goldgate.experiment.trial import Result, Side
from goldgate.gate.decision import Decision, Reason
from goldgate.gate.evidence import Evidence, Request
from goldgate.gate.planner import next_round
from goldgate.gate.rules import Gate
from goldgate.gate.verdict import blocks_at_once
from goldgate.project import DEFAULT_AGENT


class Contest:
    def __init__(
        self,
        assigned: Mapping[str, Sequence[Case]],
        references: Mapping[str, Reference],
        trials: int | None = None,
        *,
        quick: bool = False,
    ) -> None:
        """`assigned` holds each agent's cases; `references` the baselines of those that have one."""
        self.references, self._fixed_trials, self._quick = references, trials, quick
        self._owners = {case.case_id: (name, case) for name, own in assigned.items() for case in own}
        self.cases = [case for own in assigned.values() for case in own]
        self.candidate: dict[str, list[Result]] = {}
        self.agent_calls: Counter[Side] = Counter()
        self._with_baseline = {name: {case.case_id for case in assigned[name]} for name in references}
        self._frozen = self._never_topped_up()
        self._stored: dict[str, dict[str, list[Result]]] = {}
        self._fresh: dict[str, list[Result]] = {name: [] for name in references}
        """Each baseline's trials from before this run, and from it."""

    def _never_topped_up(self) -> set[str]:
        """Topping up the promoted version against itself would absorb the provider's drift."""
        return {case_id for found in self.references.values() if found.unchanged for case_id in found.trials}

    def go_on_from(self, results: Sequence[Result]) -> None:
        """Starts from an undecided run's trials. Those that it could not grade are run again."""
        graded = [result for result in results if result.outcome != "ungraded" or result.blockers]
        self.candidate = by_case(graded, "candidate")
        for case_id, own in by_case(graded, "baseline").items():
            self.references[self._owners[case_id][0]].trials[case_id] = own
        self._frozen = self._never_topped_up()

    def evidence(self) -> Evidence:
        runnable = [ids for name, ids in self._with_baseline.items() if self.references[name].role]
        return Evidence(
            self.cases,
            self.candidate,
            {case_id: own for found in self.references.values() for case_id, own in found.trials.items()},
            has_baseline=set().union(*self._with_baseline.values()),
            can_top_up=set().union(*runnable) - self._frozen,
            fixed_trials=self._fixed_trials,
            quick=self._quick,
        )

    def run(self, gate: Gate, rounds: Rounds, observed: Observed) -> None:
        while not rounds.cut_short and (requests := next_round(self.evidence(), gate)):
            self.play(requests, rounds, observed, None if self._fixed_trials else gate)

    def play(self, requests: Iterable[Request], rounds: Rounds, observed: Observed, gate: Gate | None = None) -> None:
        """One round. With a gate, a blocker that it will not accept cuts the round short."""

        def ends_run(job: Job, result: Result) -> bool:
            return gate is not None and result.side == "candidate" and blocks_at_once(job.case, result, gate)

        fresh: dict[str, list[Result]] = {name: [] for name in self.references}
        for job, result in rounds.play(self._jobs(requests), ends_run):
            self.agent_calls[result.side] += 1
            if result.side == "candidate":
                self.candidate.setdefault(result.case_id, []).append(result)
            else:
                fresh[job.role[1]].append(result)
        for name, results in fresh.items():
            self._top_up(name, results, observed)

    def _top_up(self, name: str, results: list[Result], observed: Observed) -> None:
        """A baseline that proves not to be as promoted loses every trial of this run, those of earlier rounds too."""
        reference, cause = self.references[name], observed.cannot_run.get(("baseline", name))
        if reference.role is None or not (results or cause):
            return
        if name not in self._stored:
            self._stored[name] = {case_id: own[:] for case_id, own in reference.trials.items()}
        self._fresh[name] += results
        if cause := cause or why_broken(reference, self._stored[name], self._fresh[name]):
            reference.role, reference.cannot_run, reference.trials = None, cause, self._stored[name]
            return
        for result in results:
            reference.trials.setdefault(result.case_id, []).append(result)

    def _jobs(self, requests: Iterable[Request]) -> list[Job]:
        """First trials first, and both sides of a case together, so that they meet the same provider."""
        following: dict[Side, dict[str, int]] = {"candidate": {}, "baseline": {}}
        roles = {(side, name): (side, name) for side in following for name, _ in self._owners.values()}
        jobs: dict[int, dict[str, list[Job]]] = {}
        for side, case_id, confirming in requests:
            name, case = self._owners[case_id]
            earlier = (self.candidate if side == "candidate" else self.references[name].trials).get(case_id)
            place = following[side].get(case_id, 0)
            following[side][case_id] = place + 1
            number = place + (earlier[-1].index + 1 if earlier else 0)
            jobs.setdefault(place, {}).setdefault(case_id, []).append(Job(roles[side, name], case, number, confirming))
        return [job for place in sorted(jobs) for pair in jobs[place].values() for job in pair]

    def remarks(self, decision: Decision, observed: Observed) -> None:
        """Adds to a decision what went wrong around the trials."""
        for name, reference in self.references.items():
            if reference.cannot_run:
                whose = "The baseline" if name == DEFAULT_AGENT else f"The baseline of {name}"
                decision.notes.append(f"{whose} cannot be run, so only stored trials count: {reference.cannot_run}.")
        for death in dict.fromkeys(observed.unexplained_deaths):
            text = f"{death} while it ran several trials, and none of them did it again when run alone."
            withhold(decision, Reason("review", "process_died", text))


def withhold(decision: Decision, reason: Reason) -> None:
    """Adds a reason not to ship, keeping the worst first."""
    reasons = [other for other in decision.reasons if other.verdict != "ship"]
    decision.reasons = sorted([*reasons, reason], key=lambda each: each.verdict != "block")


def carry_over(run: Run, decision: Decision) -> None:
    """What went wrong around a run's trials is not mended by looking at them again."""
    for reason in run.decision.reasons:
        if reason.rule in ("process_died", "edited", "unshared_blockers") and reason not in decision.reasons:
            withhold(decision, reason)
