"""The dashboard's draft cases: reading, editing, approving and rejecting them."""

from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Response

from goldgate.cases.drafts import Draft, approve_drafts, edit_draft, find_draft, list_drafts, reject_draft
from goldgate.errors import InputError
from goldgate.reports.overview import matches
from goldgate.reports.shown import masked_value
from goldgate.reports.visit import Field, Visit, Visitor
from goldgate.store import key_part
from goldgate.textfiles import resolved
from goldgate.yamltext import format_yaml, parse_yaml

router = APIRouter()


def _held_out(draft: Draft) -> bool:
    return draft.case.get("split") == "holdout"


def _draft(visit: Visitor, draft_id: str) -> Draft:
    draft = find_draft(visit.store, draft_id)
    if draft is None or _held_out(draft):
        raise HTTPException(404, "There is no such draft of a dev case. Holdout cases are shown only as totals.")
    return draft


def _case_in(source: str) -> dict[str, Any]:
    try:
        case = resolved(parse_yaml(source))
    except ValueError as error:
        raise InputError(f"The case, {error}.") from None
    if not isinstance(case, dict):
        raise InputError("The case must hold fields such as `case_id:` and `input:`.")
    return case


@router.get("/drafts")
def drafts_page(visit: Visit, q: str = "", status: Literal["pending", "approved", "rejected"] = "pending") -> Response:
    drafts = list_drafts(visit.store, None)
    chosen = [draft for draft in drafts if draft.status == status]
    found = [d for d in chosen if not _held_out(d) and matches(q, d.draft_id, d.cause, str(d.case))]
    hidden = sum(map(_held_out, chosen))
    return visit.show("drafts.html", page=visit.page(found), stored=len(drafts), hidden=hidden, query=q, status=status)


@router.get("/drafts/{draft_id}")
def draft_page(visit: Visit, draft_id: str) -> Response:
    draft = _draft(visit, draft_id)
    return visit.show("draft.html", draft=draft, source=format_yaml(masked_value(draft.case)), problem="")


@router.post("/drafts/{draft_id}")
def change_draft(
    visit: Visit, draft_id: str, action: Field, revision: Field, case: Field = "", by: Field = "", reason: Field = ""
) -> Response:
    """What is approved is what stands in the form, edits included. On a problem the form comes back as it was sent."""
    draft = _draft(visit, draft_id)
    if revision != str(draft.revision):
        raise HTTPException(409, "Someone changed this draft since you opened it. Reload it, and look again.")
    try:
        if action not in ("save", "approve", "reject") or (action != "save" and not by.strip()):
            raise InputError("Give your name, and choose Approve, Save or Reject.")
        if action == "reject":
            reject_draft(visit.store, draft_id, by.strip(), reason)
        elif (edited := _case_in(case)) != masked_value(draft.case):
            draft = edit_draft(visit.store, draft_id, edited)
        if action == "approve":
            approve_drafts(visit.project, [draft_id], by.strip())
    except InputError as error:
        latest = find_draft(visit.store, draft_id)
        return visit.show("draft.html", 400, draft=latest, source=case, problem=str(error))
    return visit.go("/drafts" if _held_out(draft) else f"/drafts/{key_part(draft_id)}", by)
