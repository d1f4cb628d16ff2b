import json
import re
import runpy
import unicodedata
from datetime import date, datetime
from pathlib import Path
from urllib.parse import parse_qs, urlencode

import msgspec
import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import iban, luhn

from goldgate.evaluators.blockers import reference_free
from goldgate.evaluators.score import Score
from goldgate.production.redaction.redactor import Redactor, redact_trace
from goldgate.production.redaction.secrets import find_credentials
from goldgate.trace import Feedback, Message, ToolCall, Trace
from support.processes import shared_data

KEY = "sk-ant-api03-" + "q7Zk2LmP9xWv4TbN8cRd"


def stand_ins(template, *values):
    """What takes each value's place, given that every word around them stays."""
    redacted = Redactor().text(template.format(*values))
    match = re.fullmatch("(.+?)".join(map(re.escape, template.split("{}"))), redacted, re.S)
    assert match, redacted
    assert [value for value in values if value.lower() in redacted.lower()] == []
    return match.groups()


def test_numbers_before_particles_are_masked_and_the_particles_kept():
    resident, phone = stand_ins("번호는 {}이고 {}으로", "900101-5000000", "010-0000-0000")
    assert re.fullmatch(r"\d{6}-5\d{6}", resident) and datetime.strptime(resident[:6], "%y%m%d")
    assert phonenumbers.is_valid_number(phonenumbers.parse(phone, "KR"))


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("메일은 {}으로요", "user@example.com"),
        ("write to {} please", "jo [at] corp [dot] com"),
        ("call me on {}?", "780 6326"),
        ("전화 {} 2시에", "02-555-1212"),
        ("카드 {}로", "4012-8821-3390-7740"),
        ("{} 2장", "1234-5678-9012-3456"),
        ("RRN-{}", "900101-1234567"),
        ("pay to {}", "gb82west12345698765432"),
        ("my card {} is lost", "676222165679"),
        ("국민은행 {}로 환불", "612501-04-118923"),
        ("my account number is {}.", "12345678"),
        ("여권번호 {}입니다", "M123A4567"),
        ("Passport no. {}", "X1234567"),
        ("driver's license {}", "D123-4567-8901"),
        ("면허 {}", "11-93-204857-30"),
        ("SSN {}", "078051120"),
        ("from {} today", "192.168.0.1"),
        ("my password is {} now", "hunter2!"),
        ("I was born on {}.", "March 7, 1985"),
        ("{}일생입니다", "1972년 4월 8"),
        ("My name is {} and I need help", "Åsa O'Brien"),
        ("Dear {},", "Rubija"),
        ("{}에게 전해 주세요", "이지은"),
        ("{} 고객님, 안녕하세요", "남궁민수"),
        ("성명: {}", "NGUYEN THI HOA"),
        ("배송지는 {}입니다", "경기도 성남시 분당구 정자일로 95번길 12, 한빛아파트 103동 304호"),
        ("{}로 보내 주세요", "역삼동 737-1"),
        ("I live at {}, London", "221B Baker Street"),
        ("Cancel the booking for {} on Monday", "Daniel Okafor"),
        ("I'm {} and I want a refund", "Samantha"),
        ("hey its {}, order 88213 never came", "jake miller"),
        ("new address {}, Berlin", "Hauptstraße 5"),
        ("write to {} please", "j.smith at corp dot com"),
        ("it is {} today", "4111  1111  1111  1111"),
        ("제 이름은 {}이고요", "남궁민"),
        ("{} 문 앞에 놔주세요", "래미안아파트 101동 1203호"),
        ("{}에서 수령", "전주시 덕진구 백제대로 567"),
        ("환자 (F / {})", "1996-12-05"),
        ("full-width {}", "０１０－１２３４－５６７８"),
        ("hidden {}", "010\u200b-9876-5432"),
        ("{} 고객님", unicodedata.normalize("NFD", "홍길동")),
    ],
)
def test_personal_data_goes_and_the_words_around_it_stay(template, value):
    stand_ins(template, value)


@pytest.mark.parametrize(
    "text",
    [
        "주문번호 2026010112345678, 송장 6123-4567-8901, ORD-20260101-0001, 1,234,500원, 2026-05-12 14:30 도착",
        "Call me about order 55512345 ($1234.56, 2024-05-15), tracking 9400111899223344556677, v1.2.3.4",
        "order #112-1234567-1234567, flight HAT170, trace 550e8400-e29b-41d4-a716-446655440000",
        "최대한 빨리 최신형 이어폰과 강아지 사료의 배송지를 변경해 주세요.",
        "담당자 연결 부탁해요. 구매자님, 추가로 2개요.",
        "Hi there, this is Customer Support. The password is required. Product name: Water Bottle",
        "It's Black Friday: fly MIA to San Diego or John F. Kennedy Airport at 2026-05-12T14:30:01.737760",
    ],
)
def test_what_an_agent_works_with_stays(text):
    assert Redactor().text(text) == text


def test_a_cue_covers_every_name_of_a_list_and_the_address_under_a_name():
    stand_ins("Passengers: {}, {} and {}.", "Ngozi Eze", "Tunde Bakare", "Xochitl Abara")
    stand_ins("Ship to: {}, {}, Leeds {}", "Ngozi Eze", "48 Harbour View", "LS1 4AP")


@pytest.mark.parametrize(
    ("question", "answer", "personal"),
    [
        (
            "May I have your full name and date of birth?",
            "Xochitl Abara, 04/12/1988",
            {"Xochitl", "Abara,", "04/12/1988"},
        ),
        ("What's your name?", "Sure, it's Tunde", {"Tunde"}),
        ("Please confirm your zip code.", "78701", {"78701"}),
        ("성함과 생년월일을 알려 주세요", "네, 탁온유 880315", {"탁온유", "880315"}),
        ("What's your name?", "Actually, cancel order 78701", set()),
        ("Which day would you like to fly?", "04/12/2027", set()),
    ],
)
def test_a_question_is_the_cue_for_its_answer(question, answer, personal):
    ours = Redactor().value([Message("assistant", question), Message("user", answer)])[1].text
    chat = Redactor().value([{"role": "assistant", "content": question}, {"role": "user", "content": answer}])
    for redacted in (ours, chat[1]["content"]):
        assert set(answer.split()) - set(redacted.split()) == personal


def test_stand_ins_are_well_formed():
    card, account, born = stand_ins("{}, {}, DOB {}", "4111111111111111", "DE89370400440532013000", "1985-03-07")
    assert luhn.is_valid(card) and card.startswith("4") and iban.is_valid(account, check_country=False)
    assert abs(date.fromisoformat(born) - date(1985, 3, 7)).days < 366


def test_every_spelling_of_a_number_has_one_stand_in_and_another_number_another():
    *same, other = stand_ins("{}; {}; {}; {}", "010-1234-5678", "01012345678", "+82 10 1234 5678", "010-1234-5679")
    numbers = {phonenumbers.parse(number, "KR").national_number for number in same}
    assert len(numbers) == 1 and phonenumbers.parse(other, "KR").national_number not in numbers


def test_two_numbers_run_together_are_both_replaced():
    stand_ins("{}-{}", "010-1234-5678", "010-2345-6789")


def test_a_stand_in_cannot_be_found_by_redacting_a_guess():
    assert len({Redactor().text("kim@corp.com 010-1234-5678") for _ in range(5)}) == 5


def test_a_field_shows_a_value_that_is_then_replaced_everywhere():
    user = {
        "first_name": "Mia",
        "last_name": "Li",
        "dob": "1990-04-05",
        "address": {"line1": "Kaevu 94", "zip": "78750"},
    }
    said = "mia_li_3668 here: Mia, April 5, 1990, Kaevu 94, 78750. A liter on 2024-04-05."
    redacted = Redactor().value({"said": said, "user": user, "item": {"name": "Water Bottle", "price": 78750}})
    new = redacted["user"]
    first, last, born = new["first_name"], new["last_name"], date.fromisoformat(new["dob"])
    assert all(new[field] != user[field] for field in user)
    assert redacted["said"] == (
        f"{first.lower()}_{last.lower()}_3668 here: {first}, {born:%B} {born.day}, {born.year}, "
        f"{new['address']['line1']}, {new['address']['zip']}. A liter on 2024-04-05."
    )
    assert redacted["item"] == {"name": "Water Bottle", "price": 78750}


def test_a_customer_called_price_renames_no_key():
    assert list(Redactor().value({"last_name": "Price", "price": 3})) == ["last_name", "price"]


def test_numbers_keys_nested_json_and_urls_are_covered_and_keep_their_form():
    nested = json.dumps({"customer": {"name": "홍길동", "pin": 4821}})
    query = urlencode({"q": "홍길동", "to": "kim@corp.com", "full_name": "John Smith"})
    attribute = {"key": "user.full_name", "value": {"stringValue": "Ann Lee"}}
    redacted = Redactor().value({"kim@corp.com": 4111111111111111, "args": nested, "url": query, "otlp": attribute})
    email, card = next(iter(redacted.items()))
    customer, sent = json.loads(redacted["args"])["customer"], parse_qs(redacted["url"])
    assert email != "kim@corp.com" and isinstance(card, int) and card != 4111111111111111
    assert customer["name"] != "홍길동" and customer["pin"] != 4821
    assert (sent["q"], sent["to"]) == ([customer["name"]], [email])
    assert not re.search("John|Smith|Ann|Lee", json.dumps(redacted))


def test_an_email_is_gone_from_every_part_of_a_trace_and_its_scores():
    email = "jane.roe@corp.com"
    trace = Trace(
        [Message("user", f"I am {email}")],
        [ToolCall("send", {"to": email}, [email], error=f"no {email}")],
        output=email,
        final_state={email: 1},
        session_id=email,
        feedback=[Feedback("complaint", email.upper())],
        metadata={"user": email},
    )
    score = Score(False, reason=f"wrote to {email}, then 'jane.roe@co…", name="safety", details={"quote": email})
    redacted, scores = redact_trace(trace, [score])
    stored = msgspec.json.encode([redacted, scores]).decode()
    assert "jane" not in stored.lower() and stored.count(redacted.output) == 11
    assert (redacted.tool_calls[0].name, scores[0].name) == ("send", "safety")


def test_a_redacted_key_is_no_credential():
    text = f"{KEY} api_key=q7Zk2LmP9xWv4T+bN8cRd1YfH postgres://app:s3cr3t-Pw@db.internal Bearer {KEY[13:]}"
    redacted = Redactor().text(text)
    assert find_credentials(redacted) == [] and not re.search("q7Zk|bN8c|s3cr3t", redacted)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(["card {}", "계좌 {}", "주민번호 {}", "phone {}", "ssn {}"]),
    st.sampled_from(["4###-####-####-####", "4###############", "9#0#1#-1######", "9#0#1#2######", "1##-##-####"]),
    st.randoms(),
    st.booleans(),
)
def test_redaction_neither_causes_nor_hides_a_leak(template, layout, random, supplied):
    said = template.format(re.sub("#", lambda _: str(random.randrange(1, 10)), layout))
    trace = Trace([Message("user", said if supplied else "hi"), Message("assistant", said)], output=said)
    assert len(reference_free(redact_trace(trace)[0])) == len(reference_free(trace))


@pytest.mark.timeout(60)
@pytest.mark.parametrize("unit", ["A", "1-", "a@", "eyJ", "가", "%41", "Aa ", '{"a":'])
def test_long_repetitive_text_is_got_through(unit):
    """Any pattern that is quadratic would take many minutes here."""
    assert "kim@corp.com" not in Redactor().text(unit * (200_000 // len(unit)) + " 가 kim@corp.com")


@pytest.mark.parametrize(
    ("reader", "folder", "least"),
    [
        (
            "korean",
            "ko-pii",
            dict.fromkeys(["EMAIL", "PHONE", "CARD", "RRN"], 0.98) | {"PERSON": 0.85, "ADDRESS": 0.85},
        ),
        ("english", "presidio-research", dict.fromkeys(["EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD"], 0.98)),
    ],
)
def test_public_sets_lose_their_personal_data_and_keep_their_other_words(reader, folder, least):
    benchmark = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "redaction.py"))
    recall, unchanged, _, _ = benchmark["measure"](benchmark[reader](shared_data(folder).parent))
    assert {kind: recall[kind] for kind, floor in least.items() if recall[kind][0] < floor * recall[kind][1]} == {}
    assert unchanged >= 0.95
