"""What the name of a field says of its value, in objects and in text such as `name=…` or `'name': '…'`."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from goldgate.production.redaction.english import PERSON, looks_like_name
from goldgate.production.redaction.spans import Span

_KINDS = {
    "credential": r"(?:.* )?(?:password|passwd|pwd|passcode|passphrase|secret(?: (?:access )?key)?|api ?key|private key"
    r"|(?:access|auth|api|refresh|session|bearer|id) token|authorization|cookie|cvv|cvc|pin|otp|비밀번호|비번)",
    "name": r"(?:.* )?(?:(?:first|last|given|family|middle|full|sur|maiden|legal|real|nick) ?name"
    rf"|(?!user)(?:{PERSON}|billing|shipping) ?name|card ?holder|account holder)|[fl]name|name (?:first|last|on card)"
    r"|(?:.* ?)?(?:성명|성함|예금주|(?:고객|회원|환자|[가-힣]{2}[자인]) ?(?:명|이름))",
    "address": r"(?!.*\b(?:e ?mail|ip|mac|web|server|host|wallet|remote|peer|bind)\b)(?:.* )?"
    r"(?:address(?:es)?|addr|street)(?: (?:line|detail|name|street))?(?: ?\d)?"
    r"|(?!.*(?:메일|ip))(?:.* ?)?(?:주소|배송지|거주지)",
    "postcode": r"(?:.* )?(?:zip|zip ?code|post(?:al)? ?code|우편 ?번호)",
    "passport": r"(?:.* )?(?:passport(?: (?:number|no|id))?|여권 ?번호)",
    "ssn": r"(?:.* )?(?:ssn|(?:national|tax|government) id"
    r"|(?:social security|national insurance|identity) (?:number|no))",
    "licence": r"(?:.* )?(?:driv\w+ (?:s )?licen[cs]e(?: (?:number|no|id))?|licen[cs]e (?:number|no)"
    r"|(?:운전)?면허 ?번호)",
    "account": r"(?:.* )?(?:(?:account|acct) (?:number|no|num)|bank account|iban|계좌(?: ?번호)?)",
    "phone": r"(?:.* )?(?:(?:tele|cell)?phone|mobile|tel|fax|msisdn)(?: (?:number|no))?s?|.*(?:전화(?: ?번호)?|연락처)",
}
_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _KINDS.items()}
_SOMEONE = re.compile(
    rf"(?:.* )?(?:{PERSON}|user ?name|display name|author|assignee|attendee|profile|ship to|bill to"
    rf"|고객|[가-힣]{{2}}[자인]|받는 ?(?:분|사람))s?"
)
_SIGN_OF_PERSON = re.compile(
    r"\b(?:e ?mail|phone|mobile|dob|birth\w*|age|gender|ssn|passport)\b|메일|전화|연락처|생년|나이"
)
_SIGN_OF_THING = re.compile(
    r"\b(?:products?|items?|sku|price|quantity|variants?|options|description|args|arguments|parameters|tools?|functions?"
    r"|spans?|observations?|scope|events?|models?|agents?|hotels?|restaurants?|stores?|company|brand|category|plans?"
    r"|city|airports?|files?|version|start time)\b|상품|가격|수량"
)
_EMPTY = re.compile(r"(?i)\W*|none|null|n/?a|unknown|true|false|string|required|optional|없음|미상")
_PAIR = re.compile(
    r"""(?<![\w.-])(?P<key>[\w.-]{2,48}+)(?:["']?[ ]?[:=][ ]?(?:"(?P<a>[^"\n]{1,200}+)"|'(?P<b>[^'\n]{1,200}+)')"""
    r"""|["']: ?(?P<c>\d{3,20}+)(?!\.)|=(?P<d>[^&\n"',;)]{1,200}+(?=&)"""
    r"""|[A-Z][a-z]{1,20}(?: [A-Z][a-z]{1,20}){1,3}\b|[^&\s"',;)]{1,200}+))"""
)
_SPOKEN_SECRET = re.compile(
    r"(?:\b(?:password|passcode|pin|cvv|cvc|security code|otp|api key|token)(?: is|:)"
    r"|\b(?:cvv|cvc)2?(?= ?\d{3,4}\b)|(?:비밀번호|비번|인증번호)[은는:]?) ?"
    r"[\"'`]?((?=[!-~]{0,40}[\d!@#$%^&*]\w|[A-Za-z]{3,40}\d)"
    r"[!#-&(-+\--_a-~]{2,80}[\w!@#$%^&*])(?<![가-힣])(?!자리|회|번)",
    re.I | re.A,
)


class Field(NamedTuple):
    """Where a value stands. The first three parts are in lower-case words."""

    name: str = ""
    parent: str = ""
    siblings: str = ""
    asked: tuple[str, ...] = ()
    """The labels of what the message before this one asked for."""


@lru_cache(maxsize=4096)
def as_words(key: str) -> str:
    """`billingAddress.line_1` is `billing address line 1`. A long key is content, and names nothing."""
    return "" if len(key) > 80 else re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", key).strip().lower()


def all_words(keys: Iterable[object]) -> str:
    return " ".join(as_words(key) for key in keys if isinstance(key, str))


@lru_cache(maxsize=4096)
def _declared(name: str, parent: str) -> str | None:
    if re.fullmatch(r"first|last|given|family|middle|full|line ?\d|detail|number", name):
        name = f"{parent} {name}"
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(name)), None)


def _is_name(value: str, *, sure: bool) -> bool:
    if not re.fullmatch(r"[가-힣]{2,4}", value):
        return looks_like_name(value, alone=sure)
    from goldgate.production.redaction.korean import likeness

    return likeness(value) >= (1 if sure else 2)


def kind_of_field(field: Field, value: str) -> str | None:
    """The kind of personal data that the whole value is, going by where it stands."""
    if not field.name or len(value) > 200 or _EMPTY.fullmatch(value):
        return None
    kind = _declared(field.name, field.parent)
    if kind == "name":
        return None if re.search(r"[\d@/_]", value) or len(value.split()) > 6 else kind
    if kind == "address":
        return kind if "@" not in value and re.search(r"[\w,.] \w|[가-힣]", value) else None
    if kind == "credential":
        return kind
    if kind:
        least = {"postcode": 2, "phone": 7}.get(kind, 4)
        return (
            kind if re.fullmatch(r"[A-Za-z0-9 ()+./-]{4,34}", value) and sum(map(str.isdigit, value)) >= least else None
        )
    if _SOMEONE.fullmatch(field.name):
        named = field.name.endswith("name")
        spelled = value.title() if named and " " in value else value
        return "name" if _is_name(spelled, sure=named or not value.isascii()) else None
    if field.name in ("name", "names", "이름"):
        person = bool(_SOMEONE.fullmatch(field.parent) or _SIGN_OF_PERSON.search(field.siblings))
        thing = _SIGN_OF_THING.search(f"{field.parent} {field.siblings}")
        if person and re.fullmatch(r"[^\W\d_]+(?:[ .'-]+[^\W\d_]+){0,4}", value) and not thing:
            return "name"
        return "name" if (person or not thing) and _is_name(value, sure=person) else None
    return None


def find_fields(text: str, *, parsed: bool = False) -> Iterator[Span]:
    """Values written after their field's name. `parsed`: the text is JSON, so a bare `name` is judged in its object."""
    for match in _PAIR.finditer(text) if "=" in text or '"' in text or "'" in text else ():
        name, group = as_words(match["key"]), match.lastgroup or 0
        if parsed and name == "name":
            continue
        nearby = text[max(0, match.start() - 80) : match.end() + 80] if name == "name" else ""
        if kind := kind_of_field(Field(name, "", all_words(re.findall(r"(\w+)[\"']?[:=]", nearby))), match[group]):
            yield Span(*match.span(group), kind)
    yield from (Span(*match.span(1), "credential") for match in _SPOKEN_SECRET.finditer(text))
