"""Places in a text that hold personal data or a secret."""

from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    end: int
    kind: str


def disjoint(spans: Iterable[Span]) -> list[Span]:
    """In order, with overlapping spans joined so that no part of either is left out.

    The joined span has the kind of the longer one; of two equal spans, the one given first decides.
    """
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
        elif span.end > kept[-1].end:
            longer = max(kept[-1], span, key=lambda span: span.end - span.start)
            kept[-1] = Span(kept[-1].start, span.end, longer.kind)
    return kept
