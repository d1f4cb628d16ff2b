"""A run as Markdown, for a pull request or a Prefect artifact."""

import re
from collections.abc import Iterable, Sequence

from goldgate.experiment.run import Run
from goldgate.reports import figures
from goldgate.reports.causes import Section, case_lines, sections
from goldgate.reports.shown import ShownRun, one_line
from goldgate.store import Store

_MARKS = {"ship": "✅", "review": "⚠️", "block": "❌"}
_ITEMS, _GATE_ROWS, _CASES = 10, 40, 10
"""Together they keep the text under the 65,536 characters of a GitHub comment."""
_SYNTAX = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+#=]|(?<=\d)[.)](?= )")
_AUTOLINK = re.compile(r"(?<=@)(?=\w)|(?<=#)(?=\d)|(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)


def literal(text: str, limit: int = 300) -> str:
    """Text that stays text in Markdown, also in a table: no markup, link, image or mention."""
    return _escaped(one_line(text, limit))


def _escaped(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # GitHub finds links and mentions after it has undone escapes. A word joiner, which has no width, parts them.
    return _AUTOLINK.sub("\u2060", _SYNTAX.sub(r"\\\g<0>", text))


def table(header: Sequence[str], rows: Iterable[Sequence[str]], limit: int = 160) -> str:
    lines = [header, ["---"] * len(header), *([literal(cell, limit) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _more(total: int, shown: int) -> str:
    return f"\n\n… and {total - shown:,} more in the report." if total > shown else ""


def _sentence(text: str) -> str:
    pieces = figures.around_code(one_line(text, 500))
    return "".join(f"`{piece}`" if at % 2 else _escaped(piece) for at, piece in enumerate(pieces))


def _bullets(texts: list[str]) -> str:
    return "\n".join(f"- {_sentence(text)}" for text in texts[:_ITEMS]) + _more(len(texts), _ITEMS)


def _gate(run: Run) -> str:
    rows = figures.ranked_rows(run)
    lines = [figures.gate_line(row) for row in rows[:_GATE_ROWS]]
    cells = [(f"{_MARKS.get(line.status, '')} {line.status}", *line[1:]) for line in lines]
    header = ("Status", "Metric", "Baseline", "Candidate", "Change", "Interval", "Limit")
    return table(header, cells) + _more(len(rows), _GATE_ROWS)


def _section(section: Section) -> str:
    lines = section.lines
    rows = [
        (line.case_id, *line.tallies, f"{line.why} ({line.remark})" if line.remark else line.why)
        for line in lines[:_CASES]
    ]
    cases = table(("Case", "Baseline", "Candidate", "Why"), rows, 240)
    return f"### {section.title} ({len(lines):,})\n\n{cases}{_more(len(lines), _CASES)}"


def markdown_summary(store: Store, run: Run) -> str:
    shown = ShownRun(store, run)
    blocks = [
        f"## {_MARKS[run.verdict]} {run.verdict.upper()}: {figures.headline(run)}",
        literal(figures.sign_off(signed)) if (signed := shown.signed) else "",
        _bullets([reason.text for reason in figures.ranked_reasons(run)]),
        " ".join(f"{literal(line)}." for line in figures.totals(run)),
        f"### What changed\n\n{_bullets(changed)}" if (changed := figures.changes(run)) else "",
        *map(_section, sections(case_lines(shown))),
        f"### Gate\n\n{_gate(run)}" if run.decision.rows else "",
        f"### Notes\n\n{_bullets(run.decision.notes)}" if run.decision.notes else "",
        f"goldgate run `{run.run_id}`, dataset `{run.dataset_version}`",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
