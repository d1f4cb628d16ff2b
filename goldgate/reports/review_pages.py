"""The dashboard's review queue, and the judges' calibration that its labels feed."""

from fastapi import APIRouter, HTTPException, Response

from goldgate.evaluators.judge.calibration import calibrations
from goldgate.experiment.history import run_ids
from goldgate.reports.alignment import align
from goldgate.reports.rendering import link
from goldgate.reports.visit import Field, Visit
from goldgate.review.agreement import reviewer_agreement
from goldgate.review.labels import add_label, current, labels
from goldgate.review.queue import find_item, load_items, review_queue
from goldgate.review.rubric import case_rubric

router = APIRouter()


@router.get("/review")
def queue_page(visit: Visit, run: str = "latest") -> Response:
    if not run_ids(visit.store):
        return visit.show("queue.html", run=None)
    chosen = visit.archive.run(run)
    items = visit.archive.queues.outcome(chosen.run_id, lambda: review_queue(visit.store, chosen.run_id))
    if items is None:
        return visit.busy("Choosing the trials to review")
    given = labels(visit.store, chosen.run_id)
    counted = current(given)
    return visit.show(
        "queue.html",
        run=chosen,
        runs=[chosen, *(other for other in visit.archive.runs()[0][:100] if other.run_id != chosen.run_id)],
        page=visit.page(items),
        labels=counted,
        waiting=[item for item in items if visit.name not in counted.get(item.item_id, ())],
        agreement=reviewer_agreement(given),
    )


@router.get("/review/{item_id}")
def item_page(visit: Visit, item_id: str, after: str = "") -> Response:
    """The verdicts stay out of the page until this visitor has given a label, so that they cannot sway it."""
    queue = review_queue(visit.store, visit.archive.run(item_id.rpartition("-")[0]).run_id)
    place = next((at for at, item in enumerate(queue) if item.item_id == item_id), None)
    if place is None:
        raise HTTPException(404, "That run's review queue has no such item.")
    [(item, case, trial)] = load_items(visit.store, [queue[place]])
    given = current(labels(visit.store, item.run_id))
    return visit.show(
        "item.html",
        item=item,
        case=case,
        trial=trial,
        steps=align(None, trial.trace),
        rubric=case_rubric(case, visit.project.settings.judge),
        labels=given.get(item_id, {}),
        just_given=given.get(after, {}).get(visit.name),
        queue=queue,
        place=place,
    )


@router.post("/review/{item_id}")
def label_item(visit: Visit, item_id: str, label: Field = "", by: Field = "", note: Field = "") -> Response:
    reviewer = add_label(visit.store, item_id, label, by, note).reviewer
    item = find_item(visit.store, item_id)
    queue, given = review_queue(visit.store, item.run_id), current(labels(visit.store, item.run_id))
    place = queue.index(item)
    waiting = (other for other in queue[place:] + queue[:place] if reviewer not in given.get(other.item_id, ()))
    following = next(waiting, None)
    return visit.go(
        link(f"/review/{following.item_id}", after=item_id) if following else link("/review", run=item.run_id), by
    )


@router.get("/calibration")
def calibration_page(visit: Visit) -> Response:
    return visit.show("calibration.html", page=visit.page(calibrations(visit.store)[::-1]))
