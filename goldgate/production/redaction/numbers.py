"""Numbers that the words around them, or a looser form, show to be personal.

These rules may take too much, so they serve redaction alone and never the leak check.
"""

import re
from collections.abc import Iterable, Iterator

from goldgate.production.redaction.identifiers import END, REFERENCE, START, digits_of, named_as_reference, passes_luhn
from goldgate.production.redaction.spans import Span

NUMBER = re.compile(
    rf"{START}(?:[A-Z]{{1,5}}|\+|\((?=\d{{1,4}}\)))?\d(?:(?:[-. ]|\)[-. ]?| ?\((?=\d{{1,4}}\))| - )?\d){{4,24}}"
    r"(?<! \d)(?:x\d{1,6})?(?![A-Za-z0-9]|:\d\d)"
)
_NOT_PERSONAL = re.compile(
    r"(?:19|20)\d\d([-.] ?)[01]?\d\1[0-3]?\d(?!\d)(?![-.]\d).*|[0-3]?\d([-.])[0-3]?\d\2(?:19|20)\d\d(?: \d\d?)?"
    r"|(?:0|[1-9]\d*)\.\d+|(?:19|20)\d\d ?- ?(?:19|20)\d\d|[1-9]\d{0,2}(?:[ .]000)+"
    r"|(?:\d\d? ){4,}\d|(?:\d{1,3}\.){3}\d{1,3}"
)
"""Dates, decimals, spans of years, round amounts, short lists and version numbers."""
_SECONDS = re.compile(r"\d\d:[0-5]\d\.\d+(?![-.\d])")
"""The end of a time stamp."""
_UNIT = re.compile(
    r" ?(?:[원개명건회%]|만 ?원|달러|포인트|(?:won|krw|usd|eur|dollars|points|miles|tokens|bytes|ms)\b)", re.I
)

_SIGNS = frozenset("$€£₩¥_")
_MAY_HAVE_LETTERS = ("passport", "licence", "account")

_BANKS = "은행|뱅크|농협|수협|신협|새마을금고|우체국|증권(?! ?번호)|(?:국민|신한|우리|하나|기업|토스|씨티)(?= ?\\d| $)"
_CUES = {
    "resident_number": (r"resident (?:registration|number|id)|rrn|national id|주민(?:등록)?|외국인 ?등록", 6, 13),
    "ssn": (r"ssn|social security|(?:tax|taxpayer) id|itin|national insurance", 8, 11),
    "passport": (r"passport|여권", 6, 10),
    "licence": (r"licen[cs]e|dl|면허", 5, 16),
    "card": (r"(?<!gift )card|cc|visa|mastercard|amex|maestro|카드", 12, 19),
    "account": (rf"account|acct|a/c|iban|routing|bank|insurance|계좌|입금|송금|이체|보험증|건강보험|{_BANKS}", 8, 20),
    "postcode": (r"zip|zip ?code|post(?:al)? ?code|우편 ?번호|(?<![가-힣])우(?=[ )])", 5, 9),
    "phone": (
        r"(?:tele|cell|smart)?phone|tel|mobile|cell|fax|desk|office|landline|whatsapp|sms|msisdn|hotline|contact"
        r"|(?:call|text|dial|ring|reach|answer|messag)(?:s|es?|ed|ing)?|(?:my|his|her|their|new|home|work) number"
        r"|전화|연락|휴대|핸드폰|폰|팩스|문자|센터|문의|상담|직통|대표 ?번호|제 번호|[☎☏📞]",
        6,
        15,
    ),
}
"""By kind: the words that announce it, and its least and greatest count of digits."""
_CUE = re.compile(
    "|".join(rf"(?P<{kind}>(?<![a-z])(?:{words})(?![a-z]))" for kind, (words, _, _) in _CUES.items())
    + rf"|(?P<reference>{REFERENCE}|(?<![a-z])(?:id|time|count|limit|(?<=ed )at(?=:))(?![a-z]))"
)
_PHONE_AFTER = re.compile(
    r"[ (-]{0,3}(?:office|fax|mobile|cell|home|work|phone)\b| ?(?:번|으?로) ?(?:전화|연락|문자|문의)"
    r"|.{0,12} is my (?:phone|number)",
    re.I,
)
_FORMS = {
    "licence": re.compile(r"(?:[12]\d-)?\d\d-\d{6}-\d\d"),
    "passport": re.compile(r"[MSRGD]\d{8}"),
    "phone": re.compile(
        r"1[568]\d\d-\d{4}|0(?:2|[3-6][1-5]|70)\d{8}"
        r"|(?=(?:\D*\d){8,13}\D*$)(?:\(\d{2,4}\) ?|0\d{1,4}[-. ])\d{2,8}(?:[-. ]\d{2,4}){0,3}"
    ),
}
_RARE_CARD = re.compile(r"4\d{12}|(?:1800|2131)\d{11}|(?:5[06-9]|6\d|06)\d{10,17}|[2-6]\d{13,18}")
_ANYWHERE = {
    "resident_number": re.compile(
        r"(?<![0-9])(?:\d{6} ?- ?\d{7}|\d\d[01]\d[0-3]\d(?:[ ./]|-\s{1,2})[1-8]\d{6})(?![0-9])"
        rf"|{START}\d\d[01]\d[0-3]\d(?= ?- ?[1-8]?[*xX●○]{{5,7}})"
        # Run together, 15 to 19 begins a time in milliseconds, and 880 a Korean bar code.
        rf"|{START}(?!1[5-9]|880)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])[1-8]\d{{6}}{END}"
    ),
    "card": re.compile(
        r"(?<![0-9])(?!20\d\d.[012])\d{4}([-. ]|  | - )(?:\d{4}\1\d{4}\1\d{4}(?:\1\d{3})?|\d{6}\1\d{4,5})(?![0-9])"
    ),
    "passport": re.compile(rf"{START}[MSRGD]\d{{3}}[A-Z]\d{{4}}{END}"),
    "plate": re.compile(
        r"(?<![0-9,.])\d{2,3}[가나다라마거너더러머버서어저고노도로모보소오조구누두루무부수우주바사아자배하허호]"
        r" ?\d{4}(?![0-9,원년-])"
    ),
}
"""Forms that count even where they run on into another number."""
_LETTERED = re.compile(
    r"(?i:(?P<passport>passport|여권)|(?P<licence>licen[cs]e|면허))[^\d\n.]{0,24}?"
    r"(?<![A-Za-z0-9])(?P<value>(?=[A-Za-z-]{0,8}\d[A-Za-z-]{0,8}\d)[A-Za-z][A-Za-z0-9-]{5,19})(?![A-Za-z0-9-])"
)


def _announced(text: str, start: int) -> str | None:
    """The kind that the nearest cue names, looking back to the start of the sentence or the number before."""
    before = text[max(0, start - 48) : start].lower()
    before = re.split(r"\d{3}|\0|[a-z가-힣]{4}[.!] |\n(?=[^\n]*\w)", before)[-1]
    cues = [match.lastgroup for match in _CUE.finditer(before)]
    return cues[-1] if cues else None


def _is_valid_phone(value: str) -> bool:
    import phonenumbers

    try:
        return any(phonenumbers.is_valid_number(phonenumbers.parse(value, region)) for region in ("US", "KR", "GB"))
    except phonenumbers.NumberParseException:
        return False


def _kind(text: str, match: re.Match[str]) -> str | None:
    value, digits = match[0], digits_of(match[0].partition("x")[0])
    if (
        _NOT_PERSONAL.fullmatch(value)
        or _UNIT.match(text, match.end())
        or text[match.start() - 1 : match.start()] in _SIGNS
    ):
        return None
    if named_as_reference(text, match.start()) or _SECONDS.match(text, max(0, match.start() - 3)):
        return None
    lettered = value[0].isalpha()
    cue = _announced(text, match.start())
    if len(digits) < 7 and value.isdigit() and cue == "phone":
        return None  # an amount or a code, far more often than one of the few six-digit phone numbers
    if cue in _CUES and _CUES[cue][1] <= len(digits) <= _CUES[cue][2] and (not lettered or cue in _MAY_HAVE_LETTERS):
        return cue
    if not lettered and 6 + value.isdigit() <= len(digits) <= 15 and _PHONE_AFTER.match(text, match.end()):
        return "phone"
    if form := next((kind for kind, pattern in _FORMS.items() if pattern.fullmatch(value)), None):
        return form
    if lettered or len(digits) < 9:
        return None
    if _RARE_CARD.fullmatch(digits) and passes_luhn(digits):
        return "card"
    if cue == "reference":
        return None
    if len(digits) <= 14 and value.count(" ") >= 2 and "-" not in value:
        return "phone"
    return "phone" if (value[0] == "0" or not value.isdigit()) and _is_valid_phone(value) else None


def find_numbers(text: str, taken: Iterable[Span]) -> Iterator[Span]:
    """`taken` are the places that stricter rules have found, which must not run together with their neighbours."""
    characters = list(text)
    for start, end, _ in taken:
        characters[start:end] = "\0" * (end - start)
    text = "".join(characters)
    previous: Span | None = None
    for match in NUMBER.finditer(text):
        kind = _kind(text, match)
        if not kind and previous and previous.kind in ("phone", "account") and len(digits_of(match[0])) >= 8:
            listed = re.fullmatch(r" ?(?:[,/;]|or|and|또는) ?", text[previous.end : match.start()])
            kind = previous.kind if listed and not _NOT_PERSONAL.fullmatch(match[0]) else None
        previous = Span(*match.span(), kind) if kind else None
        if previous:
            yield previous
    for kind, pattern in _ANYWHERE.items():
        yield from (Span(*m.span(), kind) for m in pattern.finditer(text) if not named_as_reference(text, m.start()))
    for match in _LETTERED.finditer(text):
        yield Span(*match.span("value"), "passport" if match["passport"] else "licence")
