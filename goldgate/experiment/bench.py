"""What today's project brings to both sides of a comparison: its world and its evaluators."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from difflib import get_close_matches
from typing import Any

import msgspec

from goldgate.agents.toolbox import load_toolbox
from goldgate.cases.case import Case
from goldgate.errors import InputError
from goldgate.evaluators.grader import Grader
from goldgate.experiment.casting import plain
from goldgate.experiment.grading import Grading
from goldgate.experiment.history import SegmentWriter, load_trials
from goldgate.experiment.trial import Result, Trial, summarise
from goldgate.hashing import fingerprint
from goldgate.project import DEFAULT_AGENT, Project


class Bench:
    def __init__(
        self,
        project: Project,
        *,
        tools: Sequence[Any] = (),
        evaluators: Sequence[Callable[..., Any]] = (),
        code_only: bool = False,
        nightly: bool = False,
    ) -> None:
        self.project, self.store, self.nightly = project, project.store, nightly
        self.toolbox = load_toolbox(project.root, project.settings.tools, tools)
        self.grader = Grader(project, self.toolbox, functions=evaluators, code_only=code_only, nightly=nightly)
        self.world_version = fingerprint([self.toolbox.version, plain(project.settings.simulated_user)])
        self.segments = SegmentWriter(self.store)

    @property
    def judge_version(self) -> str | None:
        return self.grader.judge.version if self.grader.judge else None

    @property
    def versions(self) -> dict[str, Any]:
        """As the fields of a `Run`."""
        return {
            "grader_version": self.grader.version,
            "judge_version": self.judge_version,
            "world_version": self.world_version,
        }

    def check(self, cases: Sequence[Case]) -> None:
        """Refuses, before anything is spent, cases that could not be played or graded. Versions hold only after it."""
        self.grader.check_cases(cases)
        if self.project.settings.simulated_user is None:
            for case in cases:
                if case.persona or case.max_turns:
                    name = "A holdout case" if case.holdout else f"Case {case.case_id}"
                    raise InputError(f"{name} needs a simulated user. Set `simulated_user: {{model: ...}}`.")

    def check_rules(self, golden_set: Sequence[Case]) -> None:
        """A rule under a misspelt name would never apply."""
        gate = self.project.settings.gate
        if unknown := [name for name in gate.score_floors if not self.grader.knows_score(name)]:
            raise InputError(f"gate.score_floors: there is no check, evaluator or rubric named {unknown[0]!r}.")
        unruled = {case.task_type for case in golden_set} - gate.task_types.keys() if gate.task_types else set()
        for name in gate.task_types:
            meant = get_close_matches(name.lower(), unruled, 1, cutoff=0.8)
            if meant and all(case.task_type != name for case in golden_set):
                raise InputError(f"gate.task_types: no case has the task type {name!r}. Did you mean {meant[0]!r}?")

    def regrade(
        self, cases: Mapping[str, Case], results: Iterable[Result], *, keep_labels: bool = False
    ) -> list[Result]:
        """Stored traces under today's evaluators. `keep_labels` keeps the scores that an imported run came with."""
        regraded = []
        grading: Grading[tuple[Result, Trial]] = Grading(self.grader, self.project.settings.concurrency)

        def collect(graded: list[tuple[tuple[Result, Trial], Trial]]) -> None:
            for (before, stored), trial in graded:
                names = {score.name for score in trial.scores}
                trial.scores += [score for score in stored.scores if keep_labels and score.name not in names]
                regraded.append(summarise(trial, before.confirming))
                self.segments.add(trial, regraded[-1])

        with closing(grading):
            for result, stored in load_trials(self.store, results):
                grading.add((result, stored), cases[result.case_id], msgspec.structs.replace(stored))
                collect(grading.ready())
            for graded in grading.rest():
                collect(graded)
        return sorted(regraded, key=lambda result: result.index)

    def close(self) -> None:
        if self.grader.judge:
            self.grader.judge.close()


def by_agent(names: Iterable[str], cases: Sequence[Case], *, strict: bool = True) -> dict[str, list[Case]]:
    """Each agent's cases. With the one `agent:` of most projects, `agent_id` is only a label."""
    assigned: dict[str, list[Case]] = {name: [] for name in names}
    if list(assigned) == [DEFAULT_AGENT]:
        return {DEFAULT_AGENT: list(cases)}
    fallback = next(iter(assigned)) if len(assigned) == 1 else DEFAULT_AGENT
    strays = []
    for case in cases:
        if (case.agent_id or fallback) in assigned:
            assigned[case.agent_id or fallback].append(case)
        else:
            strays.append(f"{'a holdout case' if case.holdout else case.case_id} has {case.agent_id or 'none'}")
    if strays and strict:
        raise InputError(
            f"Each case's `agent_id` must be one of `agents:` ({', '.join(assigned)}), but {'; '.join(strays[:10])}."
        )
    return {name: own for name, own in assigned.items() if own}
