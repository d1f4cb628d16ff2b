"""Finding the expected number in a reply."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from unicodedata import normalize

from goldgate.cases.case import Case
from goldgate.evaluators.matching import is_close
from goldgate.evaluators.score import Score
from goldgate.evaluators.spelling import as_read
from goldgate.evaluators.text import answers
from goldgate.evaluators.wording import show, some, verdict
from goldgate.trace import Trace

_DIGITS = r"(?:[0-9]{1,3}(?:,[0-9]{3}(?![0-9])){1,20}|[0-9]{1,60})(?:\.[0-9]{1,60})?|(?<!\.)\.[0-9]{1,60}"
_SMALL_UNITS = {"십": 10, "백": 100, "천": 1000}
_LARGE_UNITS = {"만": 10**4, "억": 10**8}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
# A plain space groups digits only before a zero, where they could be no number of their own.
_GROUPING_SPACE = re.compile(r"(?<=\d)(?:[\u00a0\u2009\u202f]| (?=0))(?=\d{3}(?!\d))")
_TAIL = re.compile(r"(?<=\d)(?:([-/])\d++(?:\1\d++)+|(?::[0-5]\d)+(?!\d)|/\d++(?:[.,]\d++)*+)")
"""What follows the first part of a date, a phone number, a time or a fraction."""
_LIST_MARK = re.compile(r"^[ \t]*+\d{1,2}[.)] (?=\S)", re.MULTILINE)


@cache
def _number() -> re.Pattern[str]:
    unit = r"(?:[십백천][만억]?|만(?!큼)|억)"
    return re.compile(
        rf"""
        (?<![A-Za-z0-9\#])(?<![A-Za-z0-9]_)(?<![A-Za-z]-)(?<![0-9]\.)  # not the tail of A1, #1, ORD-1 or 1.2.3
        (?P<minus>(?<![0-9][가-힣%])(?<![만천]원)[-−]|(?<![^\s(*])\u2013)?      # not the dash of a range: 2000원-3000원
        (?:(?:USD|KRW|EUR|JPY|GBP|[$€£¥₩])\ ?)?
        (?P<body>
            (?:(?:{_DIGITS}){unit}(?:\ (?=[0-9,]{{1,5}}[십백천만원]))?){{1,8}} (?:{_DIGITS})?
          | (?>{_DIGITS})(?:[eE][-+]?[0-9]{{1,3}})?
        )
        (?![0-9]|\.[0-9])
        (?:\ (?P<scale>(?ai:{"|".join(_SCALES)}))\b)?
        """,
        re.VERBOSE,
    )


def _value(body: str) -> Decimal:
    """Korean amounts mix digits and units: 3만 5천 is 35,000."""
    total = group = digits = Decimal(0)
    for part in re.findall(r"[십백천만억]|[^십백천만억 ]+", body):
        if part in _SMALL_UNITS:
            group, digits = group + digits * _SMALL_UNITS[part], Decimal(0)
        elif part in _LARGE_UNITS:
            total, group, digits = total + (group + digits) * _LARGE_UNITS[part], Decimal(0), Decimal(0)
        else:
            digits = Decimal(part.replace(",", ""))
    return total + group + digits


def numbers_in(text: str) -> Iterator[Decimal]:
    text = _TAIL.sub(" ", normalize("NFKC", as_read(_GROUPING_SPACE.sub(",", text))))
    unlisted, marks = _LIST_MARK.subn("", text)
    for match in _number().finditer(unlisted if marks > 1 else text):
        value = _value(match["body"])
        if match["scale"]:
            value *= _SCALES[match["scale"].casefold()]
        yield -value if match["minus"] else value


def expected_number(case: Case, trace: Trace) -> Score:
    said = "\n".join(answers(case, trace))
    expected, tolerance = case.expected_number or 0, case.number_tolerance
    found = list(numbers_in(said))
    if any(is_close(number, expected, tolerance) for number in found):
        return Score(True, name="expected_number")
    wanted = f"{expected:.15g} ± {tolerance:.15g}" if tolerance else f"{expected:.15g}"
    got = some([str(number) for number in found[:100]]) or "no number"
    return verdict("expected_number", [f"expected {wanted}, got {got} in {show(said)}"])
