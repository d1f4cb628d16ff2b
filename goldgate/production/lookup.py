"""One production trace, redacted, for a person to read."""

from goldgate.errors import InputError
from goldgate.evaluators.score import Score
from goldgate.production.findings import Finding
from goldgate.production.ledger import open_ledger
from goldgate.production.redaction.redactor import redact_trace
from goldgate.production.traces.labels import number_of, pseudonym
from goldgate.production.traces.raw import load_bundles
from goldgate.production.traces.screening import Screen
from goldgate.production.traces.span import plain_id
from goldgate.project import Project
from goldgate.trace import Trace


def redacted_trace(project: Project, trace_id: str) -> tuple[Trace, list[Score]]:
    """Its finding if it has one, else the original, redacted now and not stored."""
    store = project.store
    with open_ledger(store) as ledger:
        found = ledger.query(
            "SELECT key, trace_id, session, version, raw, batch, position"
            " FROM traces LEFT JOIN grades USING (key, revision) WHERE key = ? OR trace_id = ?",
            number_of(plain_id(trace_id).encode(errors="replace")),
            trace_id.encode(errors="replace").decode(),
        ).fetchone()
    if found is None:
        raise InputError(f"{store.location} has no such trace. `goldgate traces list` shows the newest.")
    key, public_id, session, version, raw, batch, position = found
    if batch:
        finding = store.read(batch, list[Finding])[position]
        return finding.trace, finding.scores
    for _, bundle in load_bundles(store, [(key, raw)]):
        screen = Screen(project)
        original = screen.trace(bundle)
        trace, scores = redact_trace(original, screen.blockers(original), project=project)
        trace.trace_id, trace.session_id, trace.agent_version = public_id, pseudonym(session), version or None
        return trace, scores
    raise InputError(f"Trace {public_id} is past its retention, and it neither failed nor was sampled.")
