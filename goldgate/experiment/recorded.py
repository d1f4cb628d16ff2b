"""Trials that ran elsewhere, stored as a run."""

from collections.abc import Iterable

from goldgate.cases.dataset import Dataset
from goldgate.errors import InputError
from goldgate.experiment.conclusion import Start, conclude, judge_evidence
from goldgate.experiment.history import SegmentWriter, by_case
from goldgate.experiment.run import AgentVersion, Run
from goldgate.experiment.trial import Trial, summarise
from goldgate.gate.evidence import Evidence
from goldgate.hashing import fingerprint
from goldgate.project import DEFAULT_AGENT, Project


def record_run(
    project: Project, dataset: Dataset, trials: Iterable[Trial], *, source: str, agent_label: str, grader_version: str
) -> Run:
    """The trials keep the scores that they come with."""
    start, segments, results = Start(), SegmentWriter(project.store), []
    for trial in trials:
        results.append(summarise(trial))
        segments.add(trial, results[-1])
    if not results:
        raise InputError(f"{source} holds no trial.")
    segments.seal()
    evidence = Evidence(dataset.cases, by_case(sorted(results, key=lambda r: r.index), "candidate"), recorded=True)
    return conclude(
        project,
        start,
        "imported",
        evidence,
        judge_evidence(project, evidence, None),
        dataset_version=dataset.version,
        agents={DEFAULT_AGENT: AgentVersion(fingerprint(agent_label), label=agent_label)},
        grader_version=grader_version,
        source=source,
    )
