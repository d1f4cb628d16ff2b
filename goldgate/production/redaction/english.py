"""Names and street addresses in Latin letters, where a cue or their form shows them."""

import re
from collections.abc import Iterator

from goldgate.production.redaction.given_names import GIVEN_NAMES
from goldgate.production.redaction.spans import Span

_UPPER = "A-ZÀ-ÖØ-ÞĀ-žΑ-ΩА-Я"
LETTER = "A-Za-zÀ-ÖØ-öø-ɏΑ-ώА-џḀ-ỿ"
_WORD = rf"[{_UPPER}](?:[{LETTER}]|['’-](?=[{_UPPER}])|-(?=[a-z])){{1,24}}+(?![0-9_@])"
_JOINT = r" {1,2}(?:[A-Z]\.? |(?:van|von|de|der|den|da|di|del|la|bin|al) ){0,2}"
_NAME = rf"{_WORD}(?:{_JOINT}{_WORD}){{0,3}}"
_FULL_NAME = rf"{_WORD}(?:{_JOINT}{_WORD}){{1,3}}"
PERSON = (
    r"customer|client|user|passenger|travell?er|guest|patient|recipient|receiver|sender|buyer|member|owner|contact"
    r"|person|caller|employee|applicant|beneficiary|payee|payer|student|driver|(?:card|account|policy)?[ _]?holder"
)
_RELATIVE = r"wife|husband|spouse|partner|son|daughter|kid|child|mother|father|mom|dad|brother|sister|friend|colleague"
_ADDRESSED = r"(?:ship|bill|deliver|sold) to|(?:billing|shipping|delivery|mailing|home) address"
_CUED = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"(?i:\b(?:(?:my|his|her|their|your|first|last|full|maiden|given|family|the|under|{PERSON}|'s) name|surname)"
        rf"(?: on \w+ \w+)?(?: is| was|'s|[:?,]| -)?"
        rf"|^\W{{0,4}}name(?: ?\([^()\n]{{1,8}}\))?(?::| -)|[,.;] name:)[ \t*]{{1,8}}(?P<name>{_NAME})",
        rf"\b(?:Mr|Mrs|Ms|Mx|Miss|Dr|Prof|mr|mrs|ms(?=\.)|dr(?=\.))\.? (?P<name>{_NAME})",
        rf"(?i:\b(?:dear|hi|hello|hey|thanks|thank you|welcome back|sorry|good (?:morning|afternoon|evening)))"
        rf",? (?P<name>{_NAME})(?=[,.!:\n]|$)",
        rf"(?i:\b(?:regards|sincerely|best|cheers|thanks|yours truly)),[ \t]*\n\s{{0,4}}(?P<name>{_NAME})",
        rf"(?i:\b(?:calls? me|named|on behalf of|attn:?|c/o|signed by|my (?:{_RELATIVE})(?: is)?,?)) (?P<name>{_NAME})",
        rf"(?:성명|이름|성함|예금주|고객명|환자명?|(?:신청|임[대차]|수[령취])인|(?:계약|예약|주문)자)"
        rf"(?: ?\([^()\n]{{1,8}}\))?[은는]?[ :]{{1,4}}(?P<name>{_NAME})",
        rf"\b(?P<name>{_FULL_NAME})(?= ?(?:님|씨|고객)"
        rf"|[ \t/|(,]{{1,6}}(?:[가-힣]{{2,6}}[ \t/|,]{{1,6}})?\d{{6}}-[5-8])",
        r"(?i:\bmy name(?: is|['’]s)) (?P<name>[a-z]{2,20}(?: [a-z]{2,20})?)\b",
    )
]
_HINTED = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"(?i:\b(?:i am|i['’]m|this is|it['’]s|(?:{PERSON})(?: is|s?:)?|(?:spoke|speak|talked) (?:to|with)"
        rf"|(?:{_ADDRESSED}):|(?:booked|registered|account|reservation|is|['’]s) under))"
        rf"\s{{1,8}}(?P<name>{_FULL_NAME})",
        rf"\b(?P<name>{_FULL_NAME})(?= ?[<(,] ?[\w.+-]{{1,64}}@| \(\+?\d{{1,3}}[-. ]\d{{3}}"
        rf"| lives (?:at|on|in)\b| was born\b| here[,.]| speaking\b)",
    )
]
"""Cues that a place or a product can have too."""
_CAPITALISED = re.compile(rf"(?<![{LETTER}0-9_/.-])(?=(?P<first>[{_UPPER}][{LETTER}]++))(?=(?P<name>{_NAME}))")
_UNCAPITALISED = re.compile(
    r"(?i:\b(?:i am|i['’]?m|it['’]?s|this is|name:)) "
    r"(?P<name>(?P<first>[a-z]{2,20})(?:(?: (?:de|la|van|von|al)){0,2} [a-z]{2,20}(?=[,.!\n]| and | here\b|$))?)\b"
)
_CODE = re.compile(r"[A-Z]{2,3}\b(?! [A-Z]{4})")
"""Such as the airport MIA."""
_NEXT_IN_LIST = re.compile(rf"(?:,? (?:and|&)|,) (?P<name>{_FULL_NAME})(?=[,.;\n]| and |$)")
_PLACE_BEFORE = re.compile(r"\b(?:San|Santa|S[aã]o|St\.?|Saint|Fort|Port|Lake|Mount|Hotel|King|Queen|Prince|[Tt]he) $")
_THINGS = frozenset(
    """monday tuesday wednesday thursday friday saturday sunday airport airlines airways avenue bank bay beach bridge
    cafe center centre city college company corp county edition express group hospital hotel inc international island
    library llc los ltd mall museum new plan plus pro resort restaurant road room san school square station store
    street suite theater theatre tower university""".split()  # noqa: SIM905
)
_NOT_NAMES = frozenset(
    """a again agent all also an and api are assistant at bot but can claude could customer details different do email
    error everyone for friend from gold guest hello help here hi how i id if in incorrect info information is it just
    madam member misspelled my name no none nope not null number of ok okay on or order our phone please premium
    profile request service services silver sir so sorry spelled still support sure team thank thanks that the there
    this to unknown user valued was we what when which who why with world would wrong yeah yep yes you your""".split()  # noqa: SIM905
)

_KIND_OF_STREET = (
    r"Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Place|Pl|Way|Terrace|Parkway|Pkwy|Circle"
    r"|Highway|Hwy|Square|Sq|Trail|Crescent|Close|Plaza|Alley|Loop|Row|Gardens"
)
_STREET_ENDING = r"stra(?:ß|ss)e|str\.|weg|gasse|platz|straat|laan|gracht|gatan?|vägen|gade|vej|veien|katu"
STREET = re.compile(
    rf"(?<![\w$#.,:/-])\d{{1,6}}[A-Za-z]? (?:(?:{_WORD}|[NSEW]\.?|\d{{1,3}}(?:st|nd|rd|th)) ){{1,4}}"
    rf"(?i:{_KIND_OF_STREET})\b"
    r"|(?<![\w$#.,:/-])\d{1,6} (?:[a-z]{3,20} ){1,2}(?:street|st|avenue|ave|road|rd|boulevard|blvd)\b"
    rf"|\b(?:\d{{1,6}} )?[{_UPPER}][{LETTER}-]{{2,30}}?(?:{_STREET_ENDING}) \d{{1,4}}[a-z]?\b"
    rf"|\b\d{{1,4}},? (?i:rue|chemin|quai) (?:[a-z]{{2,3}} ){{0,2}}(?:[dl]')?{_NAME}"
    rf"|\b(?:Calle|Avenida|Rua|Viale|Piazza|Strada|[Uu]l\.) (?:[a-z]{{2,5}} ){{0,2}}{_NAME},? \d{{1,4}}\b"
    rf"|(?<![\w$#.,:/-])\d{{3,6}} (?:\d{{1,5}} )?{_WORD}(?: [{LETTER}.]{{1,20}}){{0,3}}(?: \d{{1,5}})?"
    r"(?=\.?,?\s{1,4}(?:Apt|Suite)\.? \d)"
    r"|\b(?i:P\.? ?O\.? Box|PSC \d{1,5},? Box|Unit \d{1,5},? Box) \d{1,6}"
)
"""The part of an address that says which building."""
UNIT = re.compile(r"(?i:\b(?:apt|apartment|suite|ste|unit|floor|flat|room)\.? ?#?|#)\d{1,5}[A-Za-z]?\b")
_UNIT_BEFORE = re.compile(rf"({UNIT.pattern}),?\s{{1,4}}$")
_UNIT_AFTER = re.compile(rf"\.?,?\s{{1,4}}({UNIT.pattern})")
_POSTCODE_AFTER = re.compile(
    rf"\.?(?:(?:,?\s{{1,4}}{_WORD}){{0,5}}|(?:,? [a-z]{{2,20}}){{1,3}},? (?!is|of|or|to|no|id)[a-z]{{2}}),?\s{{1,4}}"
    rf"(\d{{5}}(?:-\d{{4}})?|[A-Z]{{1,2}}\d[A-Z\d]? \d[A-Z]{{2}})\b"
)
_CUED_STREET = re.compile(
    r"(?i:(?<!mail )(?<!ip )(?<!web )\baddress(?: is| to| with|:)"
    r"|\b(?:live|lives|living|located|reside|resides) (?:at|on)"
    r"|\b(?:ship|shipped|deliver|delivered|send|sent|mail|moved)(?: it)? to):?\s{1,8}"
    rf"(?:(?:{_FULL_NAME}|{UNIT.pattern})[,\n]\s{{0,8}})?"
    rf"((?:\d{{1,6}} ){{1,2}}{_NAME}(?: \d{{1,5}}\b)?"
    rf"|{_WORD}(?: [{LETTER}.]{{1,20}}){{0,3}} \d{{1,5}}\b(?![-/:,.]\d))"
)


def looks_like_name(text: str, *, alone: bool = False) -> bool:
    """Capitalised words that could be a full name, or with `alone` a single name too."""
    return bool(re.fullmatch(_NAME if alone else _FULL_NAME, text)) and _NOT_NAMES.isdisjoint(text.lower().split())


def _is_no_thing(match: re.Match[str]) -> bool:
    start = match.start("name")
    return _THINGS.isdisjoint(match["name"].lower().split()) and not _PLACE_BEFORE.search(
        match.string, max(0, start - 8), start
    )


def _candidates(text: str) -> Iterator[re.Match[str]]:
    for match in (*_CAPITALISED.finditer(text), *_UNCAPITALISED.finditer(text)):
        if match["first"].lower() in GIVEN_NAMES and not _CODE.match(match["name"]) and _is_no_thing(match):
            yield match
    if " " in text:
        yield from (match for pattern in _CUED for match in pattern.finditer(text))
        yield from (match for pattern in _HINTED for match in pattern.finditer(text) if _is_no_thing(match))


def find_english_names(text: str) -> Iterator[Span]:
    ends: set[int] = set()
    for first in _candidates(text):
        match: re.Match[str] | None = first
        while match and (end := _end_of_name(match)):
            yield Span(match.start("name"), end, "name")
            listed = _NEXT_IN_LIST.match(text, end) if end not in ends else None
            ends.add(end)
            match = listed if listed and _is_no_thing(listed) else None


def _end_of_name(match: re.Match[str]) -> int | None:
    end = None
    for word in re.finditer(r"\S+", match["name"]):
        if word[0].lower() in _NOT_NAMES and len(word[0]) > 1:
            break
        end = match.start("name") + word.end()
    return end


def find_english_addresses(text: str) -> Iterator[Span]:
    """The street, the flat and the postcode, each by itself. The town and the state stay."""
    streets = [match.span() for match in STREET.finditer(text)]
    streets += [match.span(1) for match in _CUED_STREET.finditer(text) if not STREET.match(text, match.start(1))]
    for start, end in streets:
        yield Span(start, end, "address")
        if unit := _UNIT_BEFORE.search(text, max(0, start - 24), start):
            yield Span(*unit.span(1), "address")
        if unit := _UNIT_AFTER.match(text, end):
            yield Span(*unit.span(1), "address")
            end = unit.end()
        if postcode := _POSTCODE_AFTER.match(text, end):
            yield Span(*postcode.span(1), "postcode")
