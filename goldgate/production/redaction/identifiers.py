"""Identifiers that show what they are by their form alone. The leak check uses them, so they are strict.

The edges are spelled out because `\\b` does not fire between a digit and a Hangul particle.
"""

import re
from collections.abc import Callable, Collection
from datetime import date
from typing import NamedTuple

from goldgate.production.redaction.spans import Span, disjoint

START = r"(?<![A-Za-z0-9])(?<![0-9][-.])(?<![A-Z]{2}-)"
END = r"(?![A-Za-z0-9]|[-.][0-9])"
"""A number's edges: it is no part of a longer number, a decimal or a code such as `ORD-…`."""

REFERENCE = (
    r"(?<![a-z])(?:order|tracking|invoice|booking|reservation|confirmation|ticket|transaction|receipt|reference|ref"
    r"|serial|shipment|parcel|item|product|variant|sku|isbn|ean|barcode|imei|version|build|case|request|trace|span"
    r"|amount|price|total|balance|timestamp)s?(?![a-z])"
    r"|송장|금액|잔액|바코드|버전"
    r"|(?:주문|배송|접수|예약|거래|승인|상품|문서|사건|관리|일련|증권|계약|등기|쿠폰) ?(?:번호|코드|id)"
)
"""Words for numbers that name a thing and not a person."""
_NAMED_AS_REFERENCE = re.compile(
    rf"(?:{REFERENCE})[ _-]?(?:id|no|number|code|번호|코드)?s?(?: is| was|[은는이가])?[\s\"'\\:=#.(*\[]{{0,6}}$", re.I
)
_NAMING = r"(?i)(?<![a-z])(?:%s)(?:[ _](?:registration|number|no|is|was|on file))*[은는가]?[\s\"'\\:=#.*]{0,6}$"
_SEVEN_DIGITS = re.compile(r"[0-9](?:[-. ()]{0,3}[0-9]){6}")
_CARD_ISSUERS = re.compile(
    r"4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7]|35|6[0245]|94)\d{14}|3[47]\d{13}|3[0689]\d{12}|62\d{15,17}"
)


def digits_of(text: str) -> str:
    return re.sub(r"[^0-9]", "", text)


def passes_luhn(digits: str) -> bool:
    from stdnum import luhn

    return bool(luhn.is_valid(digits))


def named_as_reference(text: str, start: int) -> bool:
    """Whether the words just before a number call it an order, a parcel, an amount or the like."""
    return bool(_NAMED_AS_REFERENCE.search(text, max(0, start - 40), start))


def _is_card(value: str) -> bool:
    return bool(_CARD_ISSUERS.fullmatch(digits := digits_of(value))) and passes_luhn(digits)


def _is_resident_number(value: str) -> bool:
    """Numbers issued since October 2020 have no check digit, so it is asked only of 13 digits run together."""
    digits = digits_of(value)
    try:
        born = date(int(digits[:2]) + (2000 if digits[6] in "3478" else 1900), int(digits[2:4]), int(digits[4:6]))
    except ValueError:
        return False
    if not value.isdigit():
        return True
    from stdnum.kr import rrn

    epoch_milliseconds = "15" <= digits[:2] <= "19"
    return born <= date.today() and not epoch_milliseconds and rrn.calc_check_digit(digits) == digits[-1]


def _is_iban(value: str) -> bool:
    from stdnum import iban

    return bool(iban.is_valid(value, check_country=False))


def _is_ip(value: str) -> bool:
    import ipaddress

    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_unspecified) and len(value) > 6 and bool(digits_of(value))


def _is_phone(value: str) -> bool:
    return 8 <= len(digits_of(value)) <= 20


class _Form(NamedTuple):
    kind: str
    pattern: str
    holds: Callable[[str], bool] = bool
    may_be_reference: bool = False
    """An order or parcel number can look like this by chance."""
    needs: str = ""
    """Text that it must hold. Without one, it has a run of seven digits."""
    named: str = ""
    """For a form that alone says too little: the words that must stand just before it."""


_FORMS = (
    _Form(
        "email",
        r"(?:(?<![A-Za-z0-9À-ɏ])[A-Za-z0-9À-ɏ](?:[A-Za-z0-9À-ɏ._%+-]|'(?=[A-Za-z])){0,63}+|(?<![가-힣])[가-힣]{1,20}+)"
        r"@(?:[^\W_][\w-]{0,62}+\.){1,8}(?!(?:png|jpe?g|gif|svg|webp)\b)(?:[A-Za-z]{2,24}|한국)",
        needs="@",
    ),
    _Form(
        "email",
        r"(?<![\w.+-])[\w.+-]{1,64}+ ?[\[(]at[\])] ?[\w-]{1,63}+(?:(?: ?[\[(]dot[\])] ?|\.)[A-Za-z]{2,24}){1,4}",
        needs="at",
    ),
    _Form(
        "email",
        r"(?<![\w.+-])(?:[A-Za-z]{1,30}+[\d._][\w.]{0,32}+ at [\w-]{1,63}+"
        r"|\w{1,64}+ at (?:gmail|hotmail|outlook|yahoo|icloud|naver))(?: dot [A-Za-z]{2,24}){1,4}",
        needs=" dot ",
    ),
    _Form("resident_number", rf"{START}\d{{6}}(?: ?- ?| )?[1-8]\d{{6}}{END}", _is_resident_number, True),
    _Form(
        "card",
        rf"{START}(?:\d{{14,19}}|\d{{4}}([-. ])(?:\d{{4}}\1\d{{4}}\1\d{{4}}|\d{{6}}\1\d{{4,5}})){END}",
        _is_card,
        True,
    ),
    _Form("ssn", rf"{START}(?!000|666|9)\d{{3}}-(?!00)\d\d-(?!0000)\d{{4}}{END}", may_be_reference=True),
    _Form(
        "resident_number", rf"{START}\d\d[01]\d[0-3]\d[1-8]\d{{6}}{END}", named=r"주민 ?(?:등록 ?)?번호|rrn|resident"
    ),
    _Form("ssn", rf"{START}(?!000|666|9)\d{{3}}([ .]?)\d\d\1\d{{4}}{END}", named=r"ssn|social security"),
    _Form(
        "iban",
        r"(?i)(?<![A-Za-z0-9])[A-Z]{2}\d\d"
        r"(?:[A-Z0-9]{11,30}|(?: [A-Z0-9]{4}){2,7}(?: [A-Z]{0,2}\d[A-Z0-9]{0,2})?)(?![A-Za-z0-9])",
        _is_iban,
    ),
    _Form("phone", r"(?<![0-9])01[016789](?: ?[-.)] ?| )\d{3,4}(?: ?[-.] ?| )\d{4}(?![0-9])"),
    _Form("phone", rf"{START}(?:82[- ]?|0)1[016789][- ]?\d{{3,4}}[- ]?\d{{4}}{END}", may_be_reference=True),
    _Form(
        "phone",
        rf"{START}(?:\(0\d{{1,3}}\) ?|0(?:2|[3-6][1-5]|50\d?|[678]0)(?:[-. ]|\) ?))\d{{3,4}}[-. ]\d{{4}}{END}",
        may_be_reference=True,
    ),
    _Form(
        "phone",
        rf"{START}(?:(?:\+1|001|1)[-. ]?)?(?:\(\d{{3}}\)[- ]?|\d{{3}}[-. /])\d{{3}}[-. ]\d{{4}}"
        rf"(?: ?(?:x|ext\.? ?)\d{{1,6}})?{END}",
        may_be_reference=True,
    ),
    _Form(
        "phone",
        r"(?<![A-Za-z0-9+])\+(?!\d+\.\d+(?![.\d]))[1-9](?:(?:[-. ]|[-. ]?\(|\)[-. ]?)?\d){7,14}"
        r"(?<! \d)(?:x\d{1,6})?(?![0-9])",
        _is_phone,
    ),
    _Form(
        "ip", r"(?<![A-Za-z0-9./])(?:\d{1,3}\.){3}\d{1,3}(?!\.?[0-9])|(?<=//)(?:\d{1,3}\.){3}\d{1,3}", _is_ip, True, "."
    ),
    _Form(
        "ip",
        r"(?<![A-Za-z0-9:])[0-9A-Fa-f]{3,4}(?::[0-9A-Fa-f]{0,4}){2,7}(?![A-Za-z0-9:])",
        _is_ip,
        needs=":",
    ),
)


def find_identifiers(text: str, kinds: Collection[str] | None = None) -> list[Span]:
    """Kinds: `email`, `phone`, `card`, `resident_number`, `ssn`, `iban` and `ip`. None is all of them."""
    numeric = _SEVEN_DIGITS.search(text) is not None
    if not numeric and kinds is not None and "email" not in kinds and "ip" not in kinds:
        return []
    return disjoint(
        Span(*match.span(), form.kind)
        for form in _FORMS
        if (form.needs in text if form.needs else numeric) and (kinds is None or form.kind in kinds)
        for match in re.finditer(form.pattern, text)  # compiled on first use, so that importing this costs nothing
        if form.holds(match[0]) and not (form.may_be_reference and named_as_reference(text, match.start()))
        if not form.named or re.search(_NAMING % form.named, text[max(0, match.start() - 60) : match.start()])
    )
