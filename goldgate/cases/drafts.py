"""Proposed cases that wait for a person. Each draft is a pointer, so its history is its audit log."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from msgspec.structs import replace
from pydantic import ValidationError

from goldgate.cases.case import Case
from goldgate.cases.dataset import Dataset
from goldgate.errors import InputError, StoreError, field_problems
from goldgate.hashing import fingerprint
from goldgate.store import Store, key_part, now

if TYPE_CHECKING:
    from goldgate.project import Project

Status = Literal["pending", "approved", "rejected"]
_PREFIX = "pointers/drafts/"


class Draft(Struct):
    draft_id: str
    case: dict[str, Any]
    cause: str
    count: int = 1
    """How many traces it stands for."""
    sources: list[str] = []
    """The first few traces, or the case, that it was made from."""
    status: Status = "pending"
    reproduced: bool | None = None
    """Whether the case failed on the version that produced it. None is unknown. `note` says what was run."""
    note: str = ""
    agent_version: str | None = None
    from_error: bool = False
    """The failure was the agent's own error, so an error reproduces it."""
    at: str = ""
    by: str | None = None
    reason: str = ""
    approving: bool = False
    """An approval began and has not ended. Approving again finishes it; nothing else may change the draft."""
    dataset_version: str | None = None
    revision: int = 1


def _pointer(draft_id: str) -> str:
    return f"drafts/{key_part(draft_id)}"


def as_case(data: Mapping[str, Any], draft_id: str) -> Case:
    try:
        return Case.model_validate(data)
    except ValidationError as error:
        raise InputError("\n  ".join([f"Draft {draft_id} is not a valid case:", *field_problems(error)])) from error


def add_draft(
    store: Store,
    case: Mapping[str, Any],
    *,
    cause: str,
    draft_id: str | None = None,
    sources: Iterable[str] = (),
    note: str = "",
) -> Draft:
    """Holds a case for approval. If the id (by default a hash of the case) is taken, that draft is returned."""
    draft = Draft(draft_id or fingerprint(case)[:10], dict(case), cause, sources=list(sources), note=note)
    return hold(store, draft) or load_draft(store, draft.draft_id)


def hold(store: Store, draft: Draft) -> Draft | None:
    """Stores a new draft. None if its id is taken."""
    as_case(draft.case, draft.draft_id)
    draft = replace(draft, at=now())
    return draft if store.append(_pointer(draft.draft_id), draft, after=0) else None


def find_draft(store: Store, draft_id: str) -> Draft | None:
    return store.latest(_pointer(draft_id), Draft)


def load_draft(store: Store, reference: str) -> Draft:
    """By id, or by a start of an id that only one draft has."""
    if draft := find_draft(store, reference):
        return draft
    found = [draft for draft in list_drafts(store, None) if reference and draft.draft_id.startswith(reference)]
    if len(found) != 1:
        raise InputError(f"{len(found) or 'No'} drafts match {reference!r}. `goldgate failures list` shows them.")
    return found[0]


def list_drafts(store: Store, status: Status | None = "pending") -> list[Draft]:
    """Those that stand for the most traces come first. None lists every status."""
    places = (key.removeprefix("pointers/").removesuffix(".json").split("/@/") for key in store.backend.keys(_PREFIX))
    last = {pointer: int(number) for pointer, number in places}
    drafts = (store.entry(pointer, number, Draft) for pointer, number in last.items())
    return sorted((d for d in drafts if status in (None, d.status)), key=lambda d: (-d.count, d.at, d.draft_id))


def revise(store: Store, draft: Draft, **changes: Any) -> Draft:
    """Records a change, unless someone else changed the draft since it was read."""
    revised = replace(draft, revision=draft.revision + 1, **changes)
    if store.append(_pointer(draft.draft_id), revised, after=draft.revision) is None:
        raise InputError(f"Someone changed draft {draft.draft_id} just now. Look at it again, then repeat the command.")
    return revised


def undecided(draft: Draft) -> Draft:
    if draft.approving:
        raise InputError(
            f"The approval of draft {draft.draft_id} was cut short. "
            f"`goldgate failures approve {draft.draft_id}` finishes it."
        )
    if draft.status != "pending":
        raise InputError(f"Draft {draft.draft_id} was {draft.status} by {draft.by} at {draft.at}, and cannot change.")
    return draft


def edit_draft(store: Store, draft_id: str, case: Mapping[str, Any]) -> Draft:
    """Replaces the case, but for its `origin` and `source`. Whether it reproduces is then unknown again."""
    draft = undecided(load_draft(store, draft_id))
    edited = dict(case) | {field: value for field, value in draft.case.items() if field in ("origin", "source")}
    as_case(edited, draft.draft_id)
    if edited == draft.case:
        return draft
    return revise(store, draft, case=edited, reproduced=None, note="Edited, and not run since.")


def reject_draft(store: Store, draft_id: str, by: str, reason: str = "") -> Draft:
    """A rejected cause is not drafted again."""
    draft = load_draft(store, draft_id)
    if draft.status == "rejected":
        return draft
    return revise(store, undecided(draft), status="rejected", by=by, reason=reason, at=now())


def obstacles(project: "Project", drafts: Sequence[Draft]) -> dict[str, str]:
    """By draft id, why it cannot be approved as it is: its case would stop every run of this project."""
    from goldgate.agents.toolbox import load_toolbox
    from goldgate.evaluators.grader import Grader
    from goldgate.experiment.bench import by_agent

    found = {}
    grader = Grader(project, load_toolbox(project.root, project.settings.tools))
    for draft in drafts:
        try:
            case = as_case(draft.case, draft.draft_id)
            grader.check_cases([case])
            by_agent(project.agents, [case], strict=bool(project.agents))
        except InputError as error:
            heading, *lines = str(error).splitlines()
            causes = [line.strip().removeprefix(f"case {draft.case.get('case_id')}: ") for line in lines]
            found[draft.draft_id] = "; ".join(causes) or heading.removesuffix(".")
    return found


def _check_approvable(project: "Project", drafts: Sequence[Draft]) -> None:
    from goldgate.cases.versions import dataset_history, load_dataset

    problems = obstacles(project, drafts)
    taken = dict(load_dataset(project.store).by_id) if dataset_history(project.store) else {}
    for draft in drafts:
        case = as_case(draft.case, draft.draft_id)
        if taken.setdefault(case.case_id, case) != case and not draft.approving:
            problems.setdefault(draft.draft_id, f"another case has the id {case.case_id!r}")
    if problems:
        lines = [f"Draft {name}: {why}. `goldgate failures edit {name}` changes it." for name, why in problems.items()]
        raise InputError("\n  ".join(["Nothing was approved.", *lines]))


def approve_drafts(project: "Project", ids: Iterable[str], by: str) -> Dataset:
    """Adds the drafts' cases to the golden set, as one new version. Safe to repeat, also after a crash."""
    from goldgate.cases.versions import add_approved, load_dataset

    store = project.store
    named = {draft.draft_id: draft for draft in (load_draft(store, reference) for reference in ids)}
    if not named:
        raise InputError("No draft was named. `goldgate failures list` shows those that wait.")
    drafts = [draft if draft.approving else undecided(draft) for draft in named.values() if draft.status != "approved"]
    if not drafts:
        return load_dataset(store)
    _check_approvable(project, drafts)
    # The mark goes first: no rejection or edit can then slip in between the new version and its record.
    drafts = [draft if draft.approving else revise(store, draft, approving=True, by=by) for draft in drafts]
    links = ", ".join(f"{draft.draft_id} (from {draft.case.get('source') or draft.cause})" for draft in drafts)
    try:
        dataset = add_approved(project, [as_case(d.case, d.draft_id) for d in drafts], reason=f"{by} approved {links}")
    except InputError as error:
        if not isinstance(error, StoreError):  # refused by the dataset's checks, so nothing was written
            for draft in drafts:
                revise(store, draft, approving=False, by=None)
        raise
    for draft in drafts:
        revise(store, draft, status="approved", approving=False, by=by, at=now(), dataset_version=dataset.version)
    return dataset
