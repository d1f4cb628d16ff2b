"""Everything received for one trace, in whatever order and however often it came."""

from copy import copy

import msgspec
from msgspec import Struct

from goldgate.production.traces.assembly import trace_from_spans
from goldgate.production.traces.span import Span
from goldgate.trace import Feedback, Trace


class Note(Struct):
    """Feedback that arrives apart from its trace, before or after it."""

    trace_id: str
    feedback: list[Feedback]


Piece = Span | Trace | Note


class Bundle(Struct, omit_defaults=True):
    trace_id: str
    spans: dict[str, Span] = {}
    whole: Trace | None = None
    feedback: list[Feedback] = []

    def add(self, piece: Piece) -> None:
        if isinstance(piece, Span):
            held = self.spans.setdefault(piece.span_id, piece)
            if held is not piece:
                self.spans[piece.span_id] = max(held, piece, key=_fullness)
            return
        for feedback in piece.feedback:
            if feedback not in self.feedback:
                self.feedback.append(feedback)
        if isinstance(piece, Trace):
            self.whole = msgspec.structs.replace(piece, feedback=[])

    def absorb(self, later: "Bundle") -> None:
        for piece in (*later.spans.values(), later.whole, Note(later.trace_id, later.feedback)):
            if piece is not None:
                self.add(piece)

    def encoded(self) -> bytes:
        """The same bytes for the same pieces, in whichever order they came."""
        feedback = sorted(self.feedback, key=lambda item: (item.kind, item.text))
        return msgspec.json.encode(Bundle(self.trace_id, dict(sorted(self.spans.items())), self.whole, feedback))

    @property
    def rooted(self) -> bool:
        """A root span ends last, so the rest has been sent once it is here."""
        return self.whole is not None or any(not span.parent_id for span in self.spans.values())

    def trace(self) -> Trace:
        """A copy, whose calls may be changed."""
        trace = self.whole or trace_from_spans(self.spans.values())
        return msgspec.structs.replace(
            trace,
            trace_id=self.trace_id,
            feedback=self.feedback,
            tool_calls=list(map(copy, trace.tool_calls)),
            model_calls=list(map(copy, trace.model_calls)),
        )


def _fullness(span: Span) -> tuple[float, int, bytes]:
    """Of two copies of a span, the one that ended later or says more is the update."""
    encoded = msgspec.json.encode(span)
    return span.end, len(encoded), encoded
