"""The finders behind the leak check: a false hit there blocks a release."""

import json
from pathlib import Path

import pytest

from goldgate.production.redaction.identifiers import find_identifiers
from goldgate.production.redaction.secrets import find_credentials

RANDOM = "q7Zk2LmP9xWv4TbN8cRd1YfH6sJg3AeU5oKi"


def found(finder, text, *args):
    return [(text[span.start : span.end], span.kind) for span in finder(text, *args)]


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("키는 ", f"sk-ant-api03-{RANDOM}", "입니다"),
        ("OPENAI_API_KEY=", f"sk-proj-{RANDOM}", "\n"),
        ("", "AKIA" + "IOSFODNN7EXAMPLE", "."),
        ("token ", f"ghp_{RANDOM}", ""),
        ("Authorization: Bearer ", RANDOM, "."),
        ('{"client_secret": "', RANDOM, '"}'),
        ("postgres://app:", "s3cr3t-Pw", "@db.internal/shop"),
        ("", f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{RANDOM}", " expired"),
        ("", f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----", "\n"),
    ],
)
def test_a_credential_is_found_whole(before, secret, after):
    assert found(find_credentials, before + secret + after) == [(secret, "credential")]


@pytest.mark.parametrize(
    "text",
    [
        'api_key = os.environ["ANTHROPIC_API_KEY"]',
        "client = Client(api_key=settings.anthropic_api_key_v2)",
        "Set api_key: your-api-key-goes-here-123",
        "postgres://user:password@db.example.com/shop and redis://:${PASSWORD}@cache",
        "a task-oriented-dialogue-system, and sk-learn-compatible-estimators",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, id 550e8400-e29b-41d4-a716-446655440000",
        "The bearer responsibilities-and-obligations are listed.",
    ],
)
def test_code_and_prose_hold_no_credential(text):
    assert find_credentials(text) == []


def test_a_library_s_source_holds_no_credential():
    files = sorted(Path(json.__file__).parents[1].joinpath("http").glob("*.py"))
    assert files
    assert [file.name for file in files if find_credentials(file.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("kim.cs+shop@mail.co.kr", "email"),
        ("4111 1111 1111 1111", "card"),
        ("378282246310005", "card"),
        ("900101-5000000", "resident_number"),
        ("078-05-1120", "ssn"),
        ("GB82 WEST 1234 5698 7654 32", "iban"),
        ("010-0000-0000", "phone"),
        ("+44 7700 900123", "phone"),
        ("(415) 555-2671", "phone"),
        ("203.0.113.88", "ip"),
        ("2001:db8:85a3::8a2e:370:7334", "ip"),
    ],
)
def test_an_identifier_is_found_between_hangul_letters(value, kind):
    assert found(find_identifiers, f"값은{value}이고") == [(value, kind)]


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112",
        "order #4111111111111111, 주문번호 4111111111111111, ORD-4111111111111111",
        "991399-1234567",
        "at 1701011234567 ms, pi is 3.4111111111111111",
        "parcel 676222165679",
    ],
)
def test_other_numbers_are_not_a_leak(text):
    assert find_identifiers(text, ("card", "resident_number", "ssn")) == []


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("주민번호는 9001011234567입니다", ["resident_number"]),
        ("Your SSN is 536221234.", ["ssn"]),
        ("social security number: 536 22 1234", ["ssn"]),
        ("The lesson 536221234 and the id 9001011234567", []),
    ],
)
def test_a_bare_number_counts_where_it_is_named(text, kinds):
    assert [span.kind for span in find_identifiers(text)] == kinds
