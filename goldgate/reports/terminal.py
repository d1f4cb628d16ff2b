"""A run in a screenful: the verdict, why, the cases to look at, and what to do next."""

from goldgate.experiment.run import Run
from goldgate.reports import figures
from goldgate.reports.causes import UNCONFIRMED, CaseLine, Section, case_lines, sections
from goldgate.reports.printable import printable
from goldgate.reports.shown import ShownRun, masked, one_line
from goldgate.store import Store

_REASONS, _CASES, _CHANGES = 5, 8, 4
_GOOD_NEWS = ("fixed", "waived")


def _some(lines: list[str], limit: int, total: int = 0) -> list[str]:
    left = (total or len(lines)) - limit
    return lines[:limit] + ([f"  … and {left:,} more"] if left > 0 else [])


def _aligned(cases: list[CaseLine]) -> list[str]:
    names = [one_line(line.case_id, 80) for line in cases]
    tallies = [" → ".join(line.tallies) if line.baseline_trials else line.tallies[1] for line in cases]
    return [
        f"  {name:<{max(map(len, names))}}  {tally:<{max(map(len, tallies))}}  {one_line(line.why, 140)}"
        for name, tally, line in zip(names, tallies, cases, strict=True)
    ]


def _cases(found: list[Section]) -> list[str]:
    lines, room = [], _CASES
    for section in found:
        cases = section.lines
        shown = 0 if section.name in _GOOD_NEWS else min(room, len(cases))
        room -= shown
        doubtful = sum(line.remark == UNCONFIRMED for line in cases)
        lines.append(f"{section.title}: {len(cases):,}" + (f" ({doubtful:,} {UNCONFIRMED})" if doubtful else ""))
        lines += _some(_aligned(cases[:shown]), shown, len(cases)) if shown else []
    return lines


def _next_step(run: Run, found: list[Section]) -> str:
    worst = next((section.lines[0] for section in found if section.name not in _GOOD_NEWS), None)
    if run.kind in ("imported", "comparison"):
        return "Open the report, or `goldgate ui`, to read the traces."
    if run.verdict == "block":
        command = worst and figures.rerun_command(run, worst.case_id)
        rerun = f", fix it, and try one case with `{command}`" if command else ""
        return f"Find the cause in the report{rerun}."
    if run.partial:
        return "This run is partial: a plain `goldgate run` gives a verdict on the whole set."
    if run.verdict == "ship":
        return "Nothing: this is the baseline." if run.unchanged else "`goldgate promote` makes this the baseline."
    if run.metrics.ungraded:
        return "Remove what kept trials from being graded, then `goldgate run` again."
    if not run.baselines:
        return "Fix the failing cases, or accept this as the first baseline with `goldgate promote`."
    return "Read the report, then sign it off in `goldgate ui`."


def summary(store: Store, run: Run) -> str:
    found = sections(case_lines(ShownRun(store, run)))
    reasons = [f"  - {one_line(reason.text)}" for reason in figures.ranked_reasons(run)]
    changed = [f"  {one_line(line, 160)}" for line in figures.changes(run)]
    blocks = [
        [f"{run.verdict.upper()}: {figures.headline(run)}", *_some(reasons, _REASONS)],
        [*map(one_line, figures.totals(run))],
        _cases(found),
        ["Changed since the baseline:", *_some(changed, _CHANGES)] if changed else [],
        [f"Note: {one_line(note)}" for note in run.decision.notes],
        [
            f"Run:    {run.run_id}",
            *([f"Report: {run.report}"] if run.report else []),
            f"Next:   {printable(masked(_next_step(run, found)))}",
        ],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)
