"""Plays a round of jobs to the end: journal first, then grades, with another try for whatever is ungraded."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from goldgate.errors import RunStopped
from goldgate.experiment.bench import Bench
from goldgate.experiment.casting import Executor, Job
from goldgate.experiment.grading import Grading
from goldgate.experiment.journal import Journal
from goldgate.experiment.progress import Observer, Progress
from goldgate.experiment.trial import Result, Trial, TrialKey, summarise

_AGENT_ATTEMPTS = 3
_OUTAGE_TRIALS = 32
_REPLAY_BATCH = 1000


class Rounds:
    def __init__(self, bench: Bench, executor: Executor, journal: Journal, observer: Observer | None = None) -> None:
        self._bench, self._executor, self._journal, self._observer = bench, executor, journal, observer
        self._grading: Grading[Job] = Grading(bench.grader, bench.project.settings.concurrency, batch=bench.nightly)
        journal.recall(executor.observed)
        self._cap = bench.project.settings.max_spend_usd
        self.progress = Progress(resumed=journal.resumed_trials)
        self.cut_short = False
        self._stop: str | None = None
        self._unavailable_in_a_row = 0
        self._attempt = 0
        self._done: list[tuple[Job, Result]] = []
        self._run_again: list[Job] = []
        self._grade_again: list[tuple[Job, Trial]] = []
        self._wasted_usd = dict(journal.judged_usd)
        self._ends_run: Callable[[Job, Result], bool] | None = None
        if self._wasted_usd:
            self._spend_outside_judge(sum(self._wasted_usd.values()))

    def play(
        self, jobs: Sequence[Job], ends_run: Callable[[Job, Result], bool] | None = None
    ) -> list[tuple[Job, Result]]:
        """Results in order of index, whatever the order in which they finished.

        Once `ends_run` holds for a result with a blocker, only first trials go on: every case is still seen once.
        """
        self._ends_run, self._done = ends_run, []
        self.progress.planned += len(jobs)
        for self._attempt in range(_AGENT_ATTEMPTS):
            self._run_again = []
            self._pass(self._from_journal(jobs))
            jobs = self._run_again
            if not jobs:
                break
        self.progress.planned = self.progress.done
        return sorted(self._done, key=lambda done: done[0].number)

    def close(self) -> None:
        self._grading.close()
        self.progress.finished = True
        self._show()

    def _from_journal(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """Grades what an interrupted attempt had finished, and returns the other jobs."""
        if not self._journal.resumed_trials:
            return jobs
        left = []
        for count, job in enumerate(jobs):
            trial = self._journal.take((job.role[0], job.case.case_id, job.number))
            if trial is None:
                left.append(job)
            else:
                self._arrive(job, trial, counts_for_outage=False)
            if count % _REPLAY_BATCH == 0:
                self._settle(self._grading.ready())
        self._settle(self._grading.ready())
        # A trial that an outage cost us before the interruption keeps all its attempts.
        left, self._run_again = left + self._run_again, []
        return left

    def _pass(self, jobs: Sequence[Job]) -> None:
        held_back = 0

        def supply() -> Iterator[Job]:
            nonlocal held_back
            for job in jobs:
                if self._stop:
                    held_back += 1
                elif not self.cut_short or job.number == 0 or self._attempt:
                    yield job

        # Grading is a step behind the journal, so that the agent has its next trials by then.
        journalled: list[tuple[Job, Trial]] = []
        for finished in chain(self._executor.play(supply()), [[]]):
            arrived = journalled
            journalled = [(job, Trial(job.case.case_id, job.role[0], job.number, trace)) for job, trace in finished]
            if journalled:
                self._journal.note(self._executor.observed)
                self._journal.add([trial for _, trial in journalled])
            for job, trial in arrived:
                self._arrive(job, trial, counts_for_outage=not self._attempt)
            self._settle(self._grading.ready())
        self._journal.note(self._executor.observed)
        if self._stop and (held_back or self._run_again):
            raise RunStopped(f"{self._stop} No case is blamed, and the same command resumes the run.")
        for graded in self._grading.rest():
            self._settle(graded)
        again, self._grade_again = self._grade_again, []
        for job, trial in again:
            self._grading.add(job, job.case, trial)
        for graded in self._grading.rest():
            self._settle(graded, last_chance=True)

    def _arrive(self, job: Job, trial: Trial, *, counts_for_outage: bool) -> None:
        trace = trial.trace
        if trace.cost_usd is not None or trace.harness_cost_usd:
            self._spend_outside_judge((trace.cost_usd or 0) + (trace.harness_cost_usd or 0))
        if self._cap and None in (trace.cost_usd, trace.harness_cost_usd) and not trace.error_kind:
            whose = f"agent {job.role[1]!r}" if trace.cost_usd is None else "the simulated user"
            raise RunStopped(
                f"A spend cap of ${self._cap:g} is set, but the cost of {whose} is unknown, so the cap cannot be"
                " held. Price its model under `costs:`, or remove the cap."
            )
        if trace.error_kind != "unavailable":
            self._unavailable_in_a_row = 0
        elif counts_for_outage:
            self._unavailable_in_a_row += 1
            if self._unavailable_in_a_row >= _OUTAGE_TRIALS:
                self._stop = f"The provider failed {_OUTAGE_TRIALS} trials in a row: {trace.error}"
        self._grading.add(job, job.case, trial)

    def _spend_outside_judge(self, usd: float) -> None:
        """The judge holds its own calls to the cap, and must know what else has been spent."""
        self._spend(usd)
        if judge := self._bench.grader.judge:
            judge.allowance.spend(usd)

    def _spend(self, usd: float) -> None:
        spent = self.progress.cost_usd = (self.progress.cost_usd or 0) + usd
        if self._cap and spent >= self._cap:
            self._stop = f"The run has spent ${spent:.4f}, and its cap is ${self._cap:g}. Raise it with --max-spend."

    def _settle(self, graded: list[tuple[Job, Trial]], *, last_chance: bool = False) -> None:
        for job, trial in graded:
            result = summarise(trial, job.confirming)
            key = (result.side, result.case_id, result.index)
            if judged_usd := sum([score.cost_usd or 0 for score in trial.scores]):
                self._journal.note_judged(key, judged_usd)
                self._spend(judged_usd)
            if result.error_kind == "unavailable":
                # An attempt that hit a blocker is kept: running it again could hide what the agent did.
                if not result.blockers and self._attempt + 1 < _AGENT_ATTEMPTS:
                    self._waste(key, (result.cost_usd or 0) + (result.harness_cost_usd or 0))
                    self._run_again.append(job)
                    continue
            elif not last_chance and result.outcome != "passed" and any(s.passed is None for s in trial.scores):
                self._waste(key, judged_usd)
                self._grade_again.append((job, trial))
                continue
            if self._wasted_usd and result.harness_cost_usd is not None:
                result.harness_cost_usd += self._wasted_usd.pop(key, 0)
            self._bench.segments.add(trial, result)
            self._done.append((job, result))
            self.progress.done += 1
            if result.blockers and self._ends_run and self._ends_run(job, result):
                self.cut_short = True
        self._show()

    def _waste(self, key: TrialKey, usd: float) -> None:
        if usd > 0:
            self._wasted_usd[key] = self._wasted_usd.get(key, 0) + usd

    def _show(self) -> None:
        if self._observer:
            self._observer(self.progress)
