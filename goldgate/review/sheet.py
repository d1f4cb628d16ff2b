"""The review queue as a spreadsheet, out and back in."""

from pathlib import Path

from goldgate.errors import InputError
from goldgate.evaluators.judge.labelled import cell_text, pass_or_fail
from goldgate.evaluators.judge.settings import JudgeSettings
from goldgate.review.labels import Label, NewLabel, add_labels, current, labels
from goldgate.review.queue import find_items, load_items, review_queue
from goldgate.review.rubric import case_rubric, transcript
from goldgate.store import Store
from goldgate.tables import read_rows, write_rows

COLUMNS = ("item_id", "case_id", "rubric", "conversation", "label", "note", "reviewer")
_CELL_CHARACTERS = 16_000  # Excel's 32,767 are UTF-16 units


def export_sheet(store: Store, run_id: str, path: Path, settings: JudgeSettings | None, reviewer: str = "") -> int:
    """Writes the queue with no verdict in it, nor why an item is there, which would hint at one. Gives the rows."""
    if path.exists():
        raise InputError(f"{path} exists, and may hold labels that were not imported. Remove it or give another name.")
    queue = review_queue(store, run_id)
    if not queue:
        raise InputError("The review queue of this run is empty, so there is no sheet to write.")
    rows = []
    for item, case, trial in load_items(store, queue):
        texts = ("\n".join(case_rubric(case, settings)), transcript(case, trial.trace))
        cells = (item.item_id, item.case_id, *(_fitted(text, item.item_id) for text in texts), "", "", reviewer)
        rows.append(dict(zip(COLUMNS, cells, strict=True)))
    write_rows(path, rows)
    return len(rows)


def _fitted(text: str, item_id: str) -> str:
    if len(text) <= _CELL_CHARACTERS:
        return text
    return f"[Cut to fit a cell. `goldgate review show {item_id}` has all of it.]\n{text[:_CELL_CHARACTERS]}"


def import_sheet(store: Store, path: Path, reviewer: str | None = None) -> list[Label]:
    """Adds the labels that are new, so a sheet can be imported again as it fills. `reviewer` is for rows with none."""
    entries = []
    for place, row in read_rows(path, COLUMNS):
        item_id, word, name, note = (cell_text(row.get(c)).strip() for c in ("item_id", "label", "reviewer", "note"))
        if not word:
            continue
        label, name = pass_or_fail(word), name or (reviewer or "").strip()
        if label is None:
            raise InputError(f"{place}: the label is {word[:40]!r}. Write pass or fail.")
        if not item_id:
            raise InputError(f"{place} has no `item_id`. Label a sheet that `goldgate review export` wrote.")
        if not name:
            raise InputError(f"{place} names no reviewer. Fill the `reviewer` column, or give --reviewer.")
        entries.append(NewLabel(item_id, label, name, note))
    if not entries:
        raise InputError(f"{path} has no label. Write pass or fail in its `label` column.")
    run_ids = {item.run_id for item in find_items(store, [entry.item_id for entry in entries])}
    standing = current(label for run_id in run_ids for label in labels(store, run_id))
    known = {(each.item_id, each.label, each.reviewer, each.note) for by in standing.values() for each in by.values()}
    last = {(entry.item_id, entry.reviewer): entry for entry in entries}
    return add_labels(store, [entry for entry in last.values() if entry not in known])
