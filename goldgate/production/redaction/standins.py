"""Well-formed replacements. They are drawn with a secret key, so guessing at an original reveals nothing."""

import hashlib
import itertools
import re
import string
from collections.abc import Callable
from datetime import timedelta
from random import Random

from goldgate.production.redaction.dates import date_like, read_date
from goldgate.production.redaction.detection import HANGUL
from goldgate.production.redaction.english import UNIT
from goldgate.production.redaction.identifiers import digits_of, find_identifiers, passes_luhn
from goldgate.production.redaction.known import Known, street_of

_HEADS = ("Ash", "Bren", "Cal", "Dal", "El", "Fen", "Gar", "Hal", "Kel", "Lan", "Mar", "Nor", "Pres", "Sel", "Wes")
_TAILS = ("by", "den", "dell", "ford", "ley", "lin", "mont", "ton", "wick", "worth")
_SURNAMES = "김이박최정강조윤장임한오서신권"
_GIVEN_FIRST = "나도서소예유이주지하"
"""These are surnames too, since a name of two syllables may be a full one."""
_GIVEN_LAST = ("아우서호리수희나유재", "온율람준솔빈겸린결담")
"""Without and with a final consonant, which decides the particle that follows."""
_ATTEMPTS = 400
_CROWDED = 40
"""After this many draws the short stand-ins have run out, and longer ones are drawn."""

Draw = Callable[[Random, bool], str]


def _digits(random: Random, count: int) -> str:
    return "".join(random.choices(string.digits, k=count))


def _with_digits(text: str, digits: str) -> str:
    supply = iter(digits)
    return re.sub(r"[0-9]", lambda _: next(supply), text)


def _as_the_leak_check_sees(text: str) -> list[str]:
    return [span.kind for span in find_identifiers(text, ("card", "resident_number", "ssn"))]


def _alike_to_the_leak_check(text: str, new_digits: str) -> bool:
    """Redaction must neither make a case trip the leak check nor hide the leak that it is about."""
    spellings = ((text, _with_digits(text, new_digits)), (digits_of(text), new_digits))
    return all(_as_the_leak_check_sees(old) == _as_the_leak_check_sees(new) for old, new in spellings)


class StandIns:
    """One value has one stand-in however it is spelled, and no two values share one."""

    def __init__(self, key: bytes, known: Known) -> None:
        self._key, self._known = key, known
        self._chosen: dict[tuple[str, str], str] = {}
        self._used: set[tuple[str, str]] = set()

    def of(self, value: str, kind: str) -> str:
        by_kind = {"name": self._name, "address": self._address, "email": self._email, "phone": self._phone}
        by_kind |= {"birth_date": self._birth_date, "ip": self._ip, "iban": self._iban, "credential": self._credential}
        return by_kind[kind](value) if kind in by_kind else self._number(value, kind)

    def _choose(self, group: str, original: str, draw: Draw, fits: Callable[[str], bool] = bool) -> str:
        original = original.lower()
        if (group, original) not in self._chosen:
            seed = hashlib.blake2b(f"{group}:{original}".encode(errors="replace"), key=self._key).digest()
            random = Random(seed)
            for attempt in itertools.count():
                drawn = draw(random, attempt >= _CROWDED)
                fresh = (group, drawn) not in self._used and drawn not in self._known and fits(drawn)
                if (original not in drawn.lower() and (fresh or attempt >= _ATTEMPTS)) or attempt >= 2 * _ATTEMPTS:
                    break
            self._used.add((group, drawn))
            self._chosen[group, original] = drawn
        return self._chosen[group, original]

    def _name(self, name: str) -> str:
        return re.sub(r"[가-힣]+|[^\W\d_가-힣]+", lambda word: self._name_part(word[0]), name)

    def _name_part(self, part: str) -> str:
        if HANGUL.match(part):
            surname = self._choose("surname", part[:-2], lambda r, _: r.choice(_SURNAMES)) if len(part) > 2 else ""
            last = _GIVEN_LAST[(ord(part[-1]) - ord("가")) % 28 != 0]
            return surname + self._choose(
                "given", part[-2:], lambda r, more: "".join(r.choices(_GIVEN_FIRST, k=1 + 2 * more)) + r.choice(last)
            )
        if len(part) == 1 and part.isascii():
            return part
        word = self._choose("name", part, lambda r, more: r.choice(_HEADS) + "".join(r.choices(_TAILS, k=1 + 3 * more)))
        return word.upper() if part.isupper() else word.lower() if part.islower() else word

    def _address(self, address: str) -> str:
        if UNIT.fullmatch(address):
            return self._number(address, "unit")
        street = street_of(address) or address
        number = self._choose(
            "street", street.replace(" ", ""), lambda r, more: str(r.randrange(100, 10 ** (3 + 3 * more)))
        )
        if not HANGUL.search(address):
            return f"{number} Example Street"
        town, _, flat = address.partition(street)
        flat = flat and ", " + self._choose("flat", digits_of(flat) or flat, lambda r, _: f"{r.randrange(101, 2000)}호")
        return f"{'가온시 누리구 ' if town else ''}예시로 {number}{flat}"

    def _email(self, email: str) -> str:
        domain = "example.net" if "example.com" in email.lower() else "example.com"
        return self._choose("email", email, lambda random, _: f"user{_digits(random, 6)}@{domain}")

    def _phone(self, phone: str) -> str:
        """The country and area codes stay, so that every spelling of a number ends the same way."""
        number, *extension = re.split(r"(?= ?(?:x|ext))", phone, maxsplit=1)
        digits = digits_of(number)
        if not 7 <= len(digits) <= 13 or _as_the_leak_check_sees(number):
            return self._number(phone, "phone")
        if re.fullmatch(r"(?:82)?0?10\d{8}", digits):
            count, unassigned = 8, "0"
        elif re.fullmatch(r"1[568]\d{6}", digits):
            count, unassigned = 6, "00"
        else:
            count, unassigned = 7, "555"

        def draw(random: Random, crowded: bool) -> str:
            head = unassigned[: 1 if crowded else None]
            return head + _digits(random, count - len(head))

        def fits(tail: str) -> bool:
            return _alike_to_the_leak_check(number, digits[:-count] + tail)

        tail = self._choose("phone", digits[-count:], draw, fits)
        return _with_digits(number, digits[:-count] + tail) + "".join(self._number(part, "unit") for part in extension)

    def _birth_date(self, text: str) -> str:
        """Within a year of the real one, so that an age stays about right; never the same month or day."""
        born = read_date(text)
        if born is None:
            return self._number(text, "birth_date")

        def differs(days: str) -> bool:
            day = born + timedelta(int(days))
            # Past the 12th, a date cannot be misread as day-first or month-first.
            return day.month != born.month and day.day != born.day and day.day > 12

        days = self._choose("birth_date", born.isoformat(), lambda r, _: str(r.randrange(-330, -30)), differs)
        return date_like(text, born + timedelta(int(days)))

    def _ip(self, address: str) -> str:
        if ":" in address:
            return self._choose(
                "ip", address, lambda r, _: f"2001:db8::{r.randrange(1, 65536):x}:{r.randrange(65536):x}"
            )
        return self._choose(
            "ip", address, lambda r, _: f"198.{r.choice((18, 19))}.{r.randrange(256)}.{r.randrange(1, 255)}"
        )

    def _iban(self, text: str) -> str:
        from stdnum import iban

        account = self._number(text[4:], "iban")
        return f"{text[:2]}{iban.calc_check_digits(text[:4] + account)}{account}"

    def _credential(self, secret: str) -> str:
        """Not in a key's form, or the case would be refused for holding one."""
        if secret.isdigit():
            return self._number(secret, "credential")
        return self._choose(
            "credential", secret, lambda r, _: "redacted-" + "".join(r.choices(string.ascii_lowercase, k=8))
        )

    def _number(self, text: str, kind: str) -> str:
        """Other digits in the same layout."""
        digits = digits_of(text)
        if not digits:
            return self._credential(text)
        kind = next(iter(_as_the_leak_check_sees(text)), kind)

        def draw(random: Random, _: bool) -> str:
            if kind == "resident_number" and len(digits) == 13 and (text.isdigit() or _as_the_leak_check_sees(text)):
                year = random.randrange(0, 15) if digits[6] in "3478" else random.randrange(50, 100)
                year = max(year, 10) if digits[0] != "0" else year
                born = f"{year:02d}{random.randrange(1, 13):02d}{random.randrange(1, 29):02d}"
                return born + digits[6] + _digits(random, 6)
            issuer = digits[:2] if kind == "card" and len(digits) > 11 else str(random.randrange(1, 9))
            return issuer + _digits(random, len(digits) - len(issuer))

        def fits(drawn: str) -> bool:
            if kind == "card" and passes_luhn(drawn) != passes_luhn(digits):
                return False
            return _alike_to_the_leak_check(text, drawn)

        return _with_digits(text, self._choose("number", digits, draw, fits))
