"""A question in one message is the cue for the answer in the next: "May I have your date of birth?"."""

import re
from collections.abc import Iterator
from typing import Any

from goldgate.production.redaction.english import looks_like_name
from goldgate.production.redaction.spans import Span
from goldgate.trace import Message

NAME = "고객명"
_TOPICS = {
    NAME: r"\b(?:your|the \w+['’]s|first|last|full) name|name (?:on|of) the (?:account|booking|card|order|reservation)"
    r"|who am i (?:speak|talk|chatt)ing|성함|성명|(?:^|[.!?,] |님의? |분의? )이름",
    "date of birth": r"birth|\bdob\b|\bborn\b|생년|생일",
    "phone": r"(?:phone|mobile|contact|callback|best) number|your (?:phone|mobile|number)|전화 ?번호|연락처|휴대",
    "address": r"(?<!mail )\baddress|(?<!메일 )주소|배송지",
    "account": r"(?:account|routing) number|계좌",
    "card": r"card number|카드 ?번호",
    "passport": r"passport|여권",
    "licence": r"licen[cs]e number|면허",
    "ssn": r"\bssn\b|social security",
    "resident number": r"주민(?:등록)? ?번호",
    "zip code": r"\bzip\b|post(?:al)? ?code|우편 ?번호",
}
"""By the label that the other rules take as a cue: the words that ask for it."""
_ASKS = {label: re.compile(words, re.I | re.M) for label, words in _TOPICS.items()}
_REQUEST = re.compile(r"[?？]|please|provide|confirm|need|주세요|주시|부탁|필요", re.I)
ASSENT = re.compile(r"(?:(?:[네넵예아저]|저는|sure|yes|yeah|ok|okay)[,.! ]{1,3}){0,3}", re.I)
"""What an answer may open with, between the question and the value."""
_CLAUSE = re.compile(
    r"(?:^|(?<=[,.;!\n])|(?<= and ))\s{0,4}(?P<lead>(?i:it['’]?s|it is|that['’]s|i['’]m|i am) )?"
    r"(?P<name>(?:(?! and )[^,.;!?\n\d]){2,60}?)(?=[,.;!\n]| and | \d|\s*$)"
)
_LAST_CHARACTERS = 400


def asked_for(message: Any) -> tuple[str, ...]:
    """The personal data that an assistant's message, ours or a provider's, asks for."""
    if isinstance(message, Message):
        role, said = message.role, message.text
    elif isinstance(message, dict):
        role, said = message.get("role", ""), message.get("content") or message.get("text") or message.get("parts", "")
    else:
        return ()
    if role not in ("assistant", "agent", "bot", "model") or not _REQUEST.search(said := str(said)[-_LAST_CHARACTERS:]):
        return ()
    return tuple(label for label, words in _ASKS.items() if words.search(said))


def find_names_in_answer(text: str) -> Iterator[Span]:
    """In the answer to a request for a name, each clause that is nothing but a name in Latin letters.

    One word must be introduced or be the whole answer, since "Actually," is a clause too.
    """
    for clause in _CLAUSE.finditer(text):
        start, end = clause.span("name")
        whole = ASSENT.fullmatch(text, 0, start) and not any(map(str.isalpha, text[end:]))
        if looks_like_name(clause["name"], alone=bool(clause["lead"] or whole)):
            yield Span(start, end, "name")
