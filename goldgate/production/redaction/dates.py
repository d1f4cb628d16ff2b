"""Birth dates. Every other date stays, because an agent's work turns on it."""

import re
from collections.abc import Iterator
from datetime import date

from goldgate.production.redaction.spans import Span

# Not `calendar.month_name`, which follows the locale.
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MONTH = rf"(?P<month>(?i:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS)}|sept))\.?"
_DAY = r"(?P<day>\d\d?)(?P<ordinal>st|nd|rd|th)?"
_FORMS = [
    re.compile(rf"(?<![A-Za-z0-9])(?<![0-9][-./]){form}(?![0-9]|[-/][0-9])")
    for form in (
        r"(?P<year>(?:19|20)\d\d)(?:[-/]|\. ?|년 ?)(?P<month>\d\d?)(?:[-/]|\. ?|월 ?)(?P<day>\d\d?)",
        r"(?P<month>\d\d?)[-/.](?P<day>\d\d?)[-/.](?P<year>(?:19|20)\d\d)",
        r"(?P<month>\d\d?)/(?P<day>\d\d?)/(?P<year>\d\d)",
        r"(?P<year>\d\d)(?:[-.]|년 ?)(?P<month>\d\d?)(?:[-.]|월 ?)(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)?\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?![A-Za-z원])",
        rf"{_MONTH} {_DAY},? (?P<year>(?:19|20)\d\d)",
        rf"{_DAY}(?: of)?[ -]{_MONTH},?[ -](?P<year>(?:19|20)\d\d)",
    )
]
_BIRTH = re.compile(r"birth|\bborn\b|\bd\.?o\.?b\b|\bb-?day|생년|생일|출생|태어|일?\.? ?생(?![가-힣])|[0-9일]생", re.I)
_BEFORE = re.compile(
    r"(?:birth ?(?:day|date)?|\bborn|\bd\.?o\.?b|\bb-?day|생년(?:월일)?|생일|출생(?:일자?)?)"
    r"(?:(?![.!?] |\bfor\b)[^\d\n]|\d자리){0,24}\n?\s{0,4}$",
    re.I,
)
_BESIDE_SEX = re.compile(r"\((?:[MF남여]|남성|여성) ?[/,] ?(?=\d)")
_AFTER = re.compile(r"[일.]? ?(?:생(?![산활성략각명존])|출생|에 태어)")
_COLUMN = re.compile(r"(?:생년월일|birth|dob)[ \t]*(?:[/|,\t]| {2}|$)", re.I | re.M)
_ADULT_YEARS = 14


def _day_of(match: re.Match[str]) -> date | None:
    year, day = int(match["year"]), int(match["day"])
    name = match["month"][:3].title()
    month = int(name) if name.isdigit() else [month[:3] for month in _MONTHS].index(name) + 1
    if year < 100:
        year += 2000 if year <= date.today().year % 100 else 1900
    if _day_comes_first(match):
        month, day = day, month
    try:
        return date(year, month, day)
    except ValueError:
        return None


def _day_comes_first(match: re.Match[str]) -> bool:
    if not match["month"].isdigit() or match.start("year") < match.start("month"):
        return False
    return int(match["month"]) > 12 or ("." in match[0] and int(match["day"]) <= 12)


def find_dates(text: str) -> Iterator[tuple[Span, date]]:
    """Every date, as if it were a birth date."""
    for form in _FORMS:
        for match in form.finditer(text):
            if day := _day_of(match):
                yield Span(*match.span(), "birth_date"), day


def read_date(text: str) -> date | None:
    return next((day for _, day in find_dates(text)), None)


def find_birth_dates(text: str) -> Iterator[Span]:
    """Dates that a cue calls a birth date, and long-past dates under such a column heading."""
    after_sex = {match.end() for match in _BESIDE_SEX.finditer(text)}
    if not after_sex and not _BIRTH.search(text):
        return
    column = _COLUMN.search(text)
    for span, day in find_dates(text):
        in_column = column and column.start() < span.start and day.year <= date.today().year - _ADULT_YEARS
        cued = span.start in after_sex or _BEFORE.search(text, max(0, span.start - 44), span.start)
        if in_column or cued or _AFTER.match(text, span.end):
            yield span


def date_like(text: str, day: date) -> str:
    """`text`, which holds a date, with that date changed to `day` and spelled the same way."""
    match = next(match for form in _FORMS for match in form.finditer(text) if _day_of(match))
    numbers = {"month": day.day, "day": day.month} if _day_comes_first(match) else {"month": day.month, "day": day.day}
    padded = match["month"].isdigit() and len(match["month"]) == len(match["day"]) == 2
    parts = {name: f"{number:02d}" if padded else str(number) for name, number in numbers.items()}
    parts["year"] = str(day.year)[-len(match["year"]) :]
    if not match["month"].isdigit():
        parts["month"] = _MONTHS[day.month - 1][: 3 if len(match["month"]) == 3 else None]
        if match["ordinal"]:
            parts["ordinal"] = {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10 if day.day // 10 != 1 else 0, "th")
    for name in sorted(parts, key=match.start, reverse=True):
        text = text[: match.start(name)] + parts[name] + text[match.end(name) :]
    return text
