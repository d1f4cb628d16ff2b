"""Where the review of a run stands."""

from msgspec import Struct

from goldgate.cases.versions import load_dataset
from goldgate.evaluators.judge.correction import CorrectedSuccess, corrected_success
from goldgate.evaluators.judge.standing import current_calibrations
from goldgate.experiment.history import by_case, load_results, load_run
from goldgate.project import Project
from goldgate.review.agreement import ReviewerAgreement, reviewer_agreement
from goldgate.review.labels import consensus, current, labels
from goldgate.review.queue import review_queue
from goldgate.review.signoff import Resolution, resolution


class Progress(Struct):
    run_id: str
    verdict: str
    items: int
    labelled: int
    overturned: list[str]
    """The items on which most reviewers disagree with the trial's outcome."""
    agreement: list[ReviewerAgreement]
    corrected_success: CorrectedSuccess | None
    resolution: Resolution | None


def review_progress(project: Project, reference: str) -> Progress:
    store = project.store
    run = load_run(store, reference)
    rows = {item.item_id: item.row for item in review_queue(store, run.run_id)}
    given, results = labels(store, run.run_id), load_results(store, run.run_id)
    outcomes = [(label, results[rows[label.item_id]]) for label in consensus(given)]
    corrected = None
    if run.judge_version:
        measured, cases = current_calibrations(store, run.judge_version), load_dataset(store, run.dataset_version).cases
        corrected = corrected_success(measured, cases, by_case(results, "candidate"), project.settings.judge)
    return Progress(
        run.run_id,
        run.verdict,
        len(rows),
        len(current(given)),
        [label.item_id for label, r in outcomes if r.outcome != "ungraded" and r.passed != (label.label == "pass")],
        reviewer_agreement(given),
        corrected,
        resolution(store, run.run_id),
    )
