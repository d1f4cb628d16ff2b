"""`goldgate traces`: production traces in, and what is known of them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.production.ledger import Row
    from goldgate.production.traces.ingest import IngestSummary
    from goldgate.project import Project

_SHOWN = 20


@click.group()
def command() -> None:
    """Take in production traces, and grade them."""


@command.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@with_project
def import_(project: "Project", files: tuple[Path, ...], as_json: bool) -> None:
    """Import OTLP (JSON or protobuf), span dumps, Langfuse exports or JSONL, plain or .gz."""
    import msgspec

    from goldgate.production.traces.ingest import import_file

    listed: list[Any] = []

    def keep(row: "Row") -> None:
        if as_json or len(listed) < _SHOWN:
            listed.append(msgspec.Raw(msgspec.json.encode(_document(row))) if as_json else row)

    summary = import_file(project, *files, each=keep)
    more = summary.new + summary.updated + summary.duplicates - len(listed)
    text = "" if as_json else "\n".join([*_table(listed), *[f"... and {more:,} more"] * bool(more), "", _said(summary)])
    answer(as_json, {**msgspec.structs.asdict(summary), "traces": listed}, text)


@command.command()
@with_project
def ingest(project: "Project", as_json: bool) -> None:
    """Take in what waits in the store's inbox, raw/inbox/, and delete expired raw traces."""
    from goldgate.production.traces.ingest import ingest_inbox

    summary = ingest_inbox(project)
    answer(as_json, summary, _said(summary))


@command.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs GOLDGATE_TRACES_TOKEN.")
@click.option("--port", type=click.IntRange(0, 65535), default=4318, show_default=True, help="0 takes any free port.")
@with_project
def receive(project: "Project", host: str, port: int, as_json: bool) -> None:
    """Receive OTLP/HTTP traces and feedback into the inbox."""
    from goldgate.loopback import serve_app
    from goldgate.production.traces.receiver import create_receiver

    def announce(url: str) -> None:
        text = f"Receiving at {url}/v1/traces. `goldgate traces ingest` takes in what came. Ctrl-C stops it."
        answer(as_json, {"url": url}, text)

    serve_app(create_receiver(project.store, host), host, port, "receiver", announce)


@command.command()
@with_project
def grade(project: "Project", as_json: bool) -> None:
    """Grade a random sample and every flagged trace, within the spend cap."""
    from goldgate.production.grading import grade_new

    done = grade_new(project)
    counts = (
        f"{done.graded:,} traces graded ({done.failed:,} failed), {done.ungraded:,} ungraded, {done.waiting:,} waiting"
    )
    lines = [f"{done.sampled_sessions:,} sessions sampled; {counts}; ${done.spent_usd:.2f} spent.", *done.notes]
    answer(as_json, done, "\n".join([*lines, done.success_means]))


@command.command("list")
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, show_default=True, help="How many, newest first.")
@with_project
def list_(project: "Project", limit: int, as_json: bool) -> None:
    """List the traces that have been taken in."""
    from goldgate.production.ledger import open_ledger
    from goldgate.production.traces.raw import INBOX

    with open_ledger(project.store) as ledger:
        rows, total = ledger.newest(limit)
    inbox = len(project.store.backend.keys(INBOX))
    lines = [*(_table(rows) if rows else []), f"Traces in {project.store.location}: {total:,}."]
    lines += [f"Files in the inbox: {inbox:,}. `goldgate traces ingest` takes them in."] * bool(inbox)
    answer(as_json, {"traces": list(map(_document, rows)), "total": total, "inbox": inbox}, "\n".join(lines))


@command.command()
@click.argument("trace_id", metavar="TRACE")
@with_project
def show(project: "Project", trace_id: str, as_json: bool) -> None:
    """Show one trace, redacted, with its scores."""
    from goldgate.production.lookup import redacted_trace
    from goldgate.production.traces.chat import as_text
    from goldgate.trace import Message

    trace, scores = redacted_trace(project, trace_id)
    lines = [f"Trace {trace.trace_id}, version {trace.agent_version or 'unknown'}. Personal data is replaced.", ""]
    for event in trace.timeline():
        if isinstance(event, Message):
            lines.append(f"{event.role}: {event.text}")
        else:
            outcome = f"failed: {event.error}" if event.error else as_text(event.result)
            lines.append(f"  {event.name} {as_text(event.args)} -> {outcome[:500]}")
    lines += [f"assistant: {trace.output}"] * bool(trace.output and all(m.text != trace.output for m in trace.messages))
    lines += [f"error: {trace.error}"] * bool(trace.error) + [f"{item.kind}: {item.text}" for item in trace.feedback]
    words = {True: "pass", False: "fail", None: "ungraded"}
    lines += [f"[{words[score.passed]}] {score.name} {score.reason}".rstrip() for score in scores]
    answer(as_json, {"trace": trace, "scores": scores}, "\n".join(lines))


def _flags(row: "Row") -> list[str]:
    return [name for name in ("error", "complaint", "correction", "handoff") if getattr(row, name)]


def _document(row: "Row") -> dict[str, Any]:
    return {
        "trace_id": row.trace_id,
        "agent_version": row.version or None,
        "tool_calls": row.tools.splitlines(),
        **{name: getattr(row, name) for name in ("input_tokens", "output_tokens", "cost_usd", "latency_seconds")},
        "blockers": row.blockers.split(),
        "flags": _flags(row),
    }


def _table(rows: list["Row"]) -> list[str]:
    from goldgate.reports.figures import usd

    wide = max(len("trace"), *(len(row.trace_id) for row in rows))
    lines = [f"{'trace':<{wide}}  {'tokens in':>9}  {'out':>7}  {'cost':>9}  tool calls"]
    for row in rows:
        cost = "-" if row.cost_usd is None else usd(row.cost_usd)
        tools = row.tools.splitlines()
        calls = ", ".join(tools[:6]) + (f" and {len(tools) - 6} more" if len(tools) > 6 else "")
        marks = "".join(f"  [{mark}]" for mark in (*row.blockers.split(), *_flags(row)))
        lines.append(
            f"{row.trace_id:<{wide}}  {row.input_tokens:>9,}  {row.output_tokens:>7,}  {cost:>9}  {calls or '-'}{marks}"
        )
    return lines


def _said(summary: "IngestSummary") -> str:
    lines = [f"Traces: {summary.new:,} new, {summary.updated:,} updated, {summary.duplicates:,} already known."]
    if summary.blockers:
        lines.append(f"With a blocker: {summary.blockers:,}.")
    if summary.incomplete:
        lines.append(f"Not counted, since only feedback or spans of no agent have come: {summary.incomplete:,}.")
    if summary.set_aside:
        lines += [
            f"Set aside, under raw/rejected/: {summary.set_aside:,}.",
            *(f"  {text}" for text in summary.problems),
        ]
    if summary.expired:
        lines.append(f"Raw objects deleted at the end of their retention: {summary.expired:,}.")
    return "\n".join(lines)
