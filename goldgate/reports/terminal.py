"""A run in a screenful: the verdict, why, the cases to look at, and what to do next."""

from unicodedata import east_asian_width

from goldgate.experiment.baselines import current_baseline
from goldgate.experiment.run import Run
from goldgate.reports import figures
from goldgate.reports.causes import UNCONFIRMED, CaseLine, Section, case_lines, sections
from goldgate.reports.printable import printable
from goldgate.reports.shown import ShownRun, masked, one_line
from goldgate.store import Store

_REASONS, _CASES, _CASES_OF_A_SHIP, _CHANGES = 5, 8, 3, 4
_GOOD_NEWS = ("fixed", "waived")


def _some(lines: list[str], limit: int, total: int = 0) -> list[str]:
    left = (total or len(lines)) - limit
    return lines[:limit] + ([f"  … and {left:,} more"] if left > 0 else [])


def _padded(cells: list[str]) -> list[str]:
    """A Korean, Chinese or Japanese letter takes two columns."""
    widths = [sum(1 + (east_asian_width(letter) in "WF") for letter in cell) for cell in cells]
    return [cell + " " * (max(widths) - width) for cell, width in zip(cells, widths, strict=True)]


def _aligned(cases: list[CaseLine]) -> list[str]:
    names = _padded([one_line(line.case_id, 80) for line in cases])
    tallies = _padded([" → ".join(line.tallies) if line.baseline_trials else line.tallies[1] for line in cases])
    return [
        f"  {name}  {tally}  {one_line(line.why, 140)}" for name, tally, line in zip(names, tallies, cases, strict=True)
    ]


def _cases(found: list[Section], most_of_each: int) -> list[str]:
    lines, room = [], _CASES
    for section in found:
        cases = section.lines
        shown = 0 if section.name in _GOOD_NEWS else min(room, most_of_each, len(cases))
        room -= shown
        doubtful = sum(line.remark == UNCONFIRMED for line in cases)
        lines.append(f"{section.title}: {len(cases):,}" + (f" ({doubtful:,} {UNCONFIRMED})" if doubtful else ""))
        lines += _some(_aligned(cases[:shown]), shown, len(cases)) if shown else []
    return lines


def _next_step(shown: ShownRun, found: list[Section]) -> str:
    """A command names the run: in a shared store, or under `serve`, `latest` may be another by the time it is typed."""
    run, signed = shown.run, shown.signed
    verdict, name = signed.verdict if signed else run.verdict, run.run_id.rpartition("-")[2]
    if run.kind in ("imported", "comparison"):
        return "Open the report, or `goldgate ui`, to read the traces."
    promoted = {agent: now for agent in run.agents if (now := current_baseline(shown.store, agent))}
    if [now.run_id for now in promoted.values()] == [run.run_id] * len(run.agents):
        return "Nothing: this is the baseline."
    if verdict == "block":
        worst = next((section.lines[0] for section in found if section.name not in _GOOD_NEWS), None)
        command = worst and figures.rerun_command(run, worst.case_id)
        rerun = f", fix it, and try one case with `{command}`" if command else ""
        return f"Find the cause in the report{rerun}."
    if run.partial:
        return "This run is partial: a plain `goldgate run` gives a verdict on the whole set."
    faced = {agent: baseline.version for agent, baseline in run.baselines.items()}
    if any(now.version != faced.get(agent) and now.run_id != run.run_id for agent, now in promoted.items()):
        return "This run did not face today's baseline. `goldgate run` makes one that does."
    if verdict == "ship":
        return (
            "Nothing: this is the baseline." if run.unchanged else f"`goldgate promote {name}` makes this the baseline."
        )
    if run.metrics.ungraded:
        return "Remove what kept trials from being graded, then `goldgate run` again."
    if not run.baselines:
        return f"Fix the failing cases, or accept this as the first baseline with `goldgate promote {name}`."
    return f"Read the report, then decide in `goldgate ui` or with `goldgate review resolve {name} ship --reason WHY`."


def summary(store: Store, run: Run) -> str:
    shown = ShownRun(store, run)
    found = sections(case_lines(shown))
    reasons = [f"  - {one_line(reason.text)}" for reason in figures.ranked_reasons(run)]
    changed = [f"  {one_line(line, 160)}" for line in figures.changes(run)]
    blocks = [
        [f"{run.verdict.upper()}: {figures.headline(run)}", *_some(reasons, _REASONS)],
        [one_line(figures.sign_off(signed))] if (signed := shown.signed) else [],
        [*map(one_line, figures.totals(run))],
        _cases(found, _CASES_OF_A_SHIP if run.verdict == "ship" else _CASES),
        ["Changed since the baseline:", *_some(changed, _CHANGES)] if changed else [],
        [f"Note: {one_line(note)}" for note in run.decision.notes],
        [
            f"Run:    {run.run_id}",
            *([f"Report: {run.report}"] if run.report else []),
            f"Next:   {printable(masked(_next_step(shown, found)))}",
        ],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)
