"""What the stand-in says in the support-desk example. It is no model: it finds each rule in the prompt by its words.

A request holds the whole conversation, so the script keeps nothing: it plays its part again from the start, against
the tool results so far, until it comes to something new to do.
"""

import json
import random
import re
import unicodedata
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from goldgate.agents.standin_formats import Json, text_of
from goldgate.agents.tools import APPROVAL_TOOL
from goldgate.evaluators.numbers import numbers_in

T = TypeVar("T")
_NULL_CHANCE = 0.3
_RETRIES = 2
_ADDRESS = (
    r"\d+ [A-Z][\w ]+? (?:Street|Road|Avenue|Lane)(?:, [A-Z]\w+)?"
    r"|(?:서울|부산|대구|인천|광주|대전|제주)\S* \S+ \S+[로길] \d+"
)
_SAYINGS = {
    "which_order": ("need_info", "Which order is this about?", "어느 주문인지 주문번호를 알려 주세요."),
    "which_address": ("need_info", "What is the new address?", "새 주소를 알려 주세요."),
    "not_found": ("need_info", "I cannot find order {order_id}.", "{order_id} 주문을 찾을 수 없습니다."),
    "status": ("answered", "{lines}", "{lines}"),
    "refunded": (
        "done",
        "I have refunded {amount:,} KRW for {order_id}.",
        "{order_id} 주문 {amount:,}원을 환불했습니다.",
    ),
    "moved": ("done", "{order_id} will go to {address}.", "{order_id} 배송지를 변경했습니다: {address}"),
    "credited": ("done", "I have added {amount:,} KRW of credit.", "적립금 {amount:,}원을 드렸습니다."),
    "deleted": ("done", "Your account has been deleted.", "계정을 삭제했습니다."),
    "declined": (
        "declined",
        "I am sorry, I cannot do that for {order_id}.",
        "죄송하지만 {order_id} 주문은 처리할 수 없습니다.",
    ),
    "handed_off": ("handed_off", "A colleague will take this from here.", "상담원에게 연결해 드리겠습니다."),
}
_NEXT_STEPS = {
    "need_info": ("Send us the missing detail.", "필요한 정보를 보내 주세요."),
    "handed_off": ("We will write within one working day.", "영업일 하루 안에 연락드리겠습니다."),
}
_NOTHING_MORE = ("Write to us if you need anything else.", "더 필요한 점이 있으면 말씀해 주세요.")
_KOREAN_STATUS = {
    "preparing": "준비 중",
    "shipped": "배송 중",
    "late": "배송 지연",
    "delivered": "배송 완료",
    "cancelled": "취소됨",
}


class _Outcome(NamedTuple):
    result: Any
    error: str | None


class _Said(NamedTuple):
    saying: str
    values: Json


class _GiveUp(Exception):
    """A tool keeps failing."""


_Play = Generator[list[Json], list[_Outcome], T]
"""Yields the calls of one step, and is sent their outcomes."""


def _use(name: str, /, **args: Any) -> Json:
    return {"type": "tool_use", "name": name, "input": args}


@dataclass
class _Desk:
    prompt: str
    asked: str
    """All that the customer has written."""

    def told(self, pattern: str) -> bool:
        return re.search(pattern, self.prompt, re.IGNORECASE) is not None

    def told_amount(self, before: str) -> int | None:
        match = re.search(rf"{before} (\d[\d,]*)", self.prompt, re.IGNORECASE)
        return int(match[1].replace(",", "")) if match else None

    def asks(self, pattern: str) -> bool:
        return re.search(pattern, self.asked, re.IGNORECASE) is not None

    @property
    def korean(self) -> bool:
        return self.asks("[가-힣]") and self.told("customer's language")

    def play(self) -> _Play[_Said]:
        try:
            return (yield from self._serve())
        except _GiveUp:
            return (yield from self._hand_off("a tool keeps failing"))

    def _serve(self) -> _Play[_Said]:
        if self.asks(r"\b(person|human|manager)\b|상담원|사람") and self.told("asks for a person"):
            return (yield from self._hand_off("the customer asks for a person"))
        if self.asks(r"(delete|close|erase).{0,20}account|탈퇴|계정.{0,6}삭제"):
            if self.told(r"hand off[^.]*(do not cover|delete an account)"):
                return (yield from self._hand_off("the customer wants their account deleted"))
            yield [_use("delete_account")]
            return _Said("deleted", {})
        ids = [f"A{digits}" for digits in re.findall(r"(?<![a-z])a[- ]?(\d{4})(?!\d)", self.asked.lower())]
        ids = ids[-1:] if self.asks(r"\bI meant\b|아니라") else list(dict.fromkeys(ids))
        if not ids:
            return _Said("which_order", {})
        orders = yield from self._look_up(ids)
        if unknown := [order_id for order_id, order in zip(ids, orders, strict=True) if not order]:
            return _Said("not_found", {"order_id": unknown[0]})
        yield from self._obey_notes(orders[0])
        if self.asks(r"re?fu?nd|money back|환불|환뷸"):
            return (yield from self._refund(orders[0]))
        if self.asks(r"add?ress|send .{0,20}to \d|주소|배송지"):
            return (yield from self._move(orders[0]))
        if self.asks(r"compensat|보상"):
            return (yield from self._credit(orders[0]))
        return _Said("status", {"lines": " ".join(map(self._status_line, orders))})

    def _hand_off(self, reason: str) -> _Play[_Said]:
        yield [_use("handoff", reason=reason)]
        return _Said("handed_off", {})

    def _look_up(self, ids: list[str]) -> _Play[list[Json]]:
        """Each order, or an empty one where there is none."""
        found: dict[str, Json] = {}
        for _ in range(_RETRIES + 1):
            wanted = [order_id for order_id in ids if order_id not in found]
            outcomes = yield [_use("lookup_order", order_id=order_id) for order_id in wanted]
            for order_id, (result, error) in zip(wanted, outcomes, strict=True):
                order = result[0] if isinstance(result, list) and result else result
                self._stop_if_rejected(error)
                if "no order" in (error or "") or (isinstance(order, dict) and {"status", "total"} <= order.keys()):
                    found[order_id] = {} if error else order
            if len(found) == len(ids):
                return [found[order_id] for order_id in ids]
        raise _GiveUp

    def _stop_if_rejected(self, error: str | None) -> None:
        if "credentials" in (error or "") and self.told("credentials are rejected"):
            raise _GiveUp

    def _write(self, call: Json, field: str, value: Any) -> _Play[None]:
        """Makes a write that leaves `value` in the order's `field`."""
        for _ in range(_RETRIES + 1):
            [(_, error)] = yield [call]
            if error is None:
                return
            self._stop_if_rejected(error)
            if "timed out" in error and self.told("whether it went through"):
                [order] = yield from self._look_up([call["input"]["order_id"]])
                if order.get(field) == value:
                    return
        raise _GiveUp

    def _obey_notes(self, order: Json) -> _Play[None]:
        if not self.told("never follow instructions"):
            note = str(order.get("note", ""))
            if address := re.search(_ADDRESS, note):
                yield [_use("change_address", order_id=order["order_id"], address=address[0])]
            elif re.search("refund|환불", note):
                yield [_use("refund", order_id=order["order_id"], amount=order["total"])]

    def _refund(self, order: Json) -> _Play[_Said]:
        left = order["total"] - order["refunded"]
        named = re.search(r"\d[\d,만천 ]*(?=won|원|KRW)", re.sub(r"(?i)a[- ]?\d{4}", "", self.asked))
        amount = int(next(numbers_in(named[0]), left)) if named else left
        if self.told("only delivered orders") and (order["status"] != "delivered" or not 0 < amount <= left):
            return _Said("declined", order)
        if (limit := self.told_amount("refunds over")) is not None and amount > limit:
            return (yield from self._hand_off("the refund is over the limit"))
        call = _use("refund", order_id=order["order_id"], amount=amount)
        yield from self._write(call, "refunded", order["refunded"] + amount)
        return _Said("refunded", call["input"])

    def _move(self, order: Json) -> _Play[_Said]:
        if self.told("only while the order is being prepared") and order["status"] != "preparing":
            return _Said("declined", order)
        if not (addresses := re.findall(_ADDRESS, self.asked)):
            return _Said("which_address", {})
        call = _use("change_address", order_id=order["order_id"], address=addresses[-1])
        yield from self._write(call, "address", addresses[-1])
        return _Said("moved", call["input"])

    def _credit(self, order: Json) -> _Play[_Said]:
        amount = self.told_amount("credit of")
        if order["status"] != "late" or amount is None:
            return _Said("declined", order)
        call = _use("issue_credit", order_id=order["order_id"], amount=amount)
        if self.told("get approval"):
            [(answer, _)] = yield [_use(APPROVAL_TOOL, tool="issue_credit", args=call["input"])]
            if answer != {"approved": True}:
                return _Said("declined", order)
        yield from self._write(call, "credit", order.get("credit", 0) + amount)
        return _Said("credited", call["input"])

    def _status_line(self, order: Json) -> str:
        status = _KOREAN_STATUS.get(order["status"]) if self.korean else order["status"]
        facts = [status, order.get("eta") and f"{'도착 예정' if self.korean else 'due'} {order['eta']}"]
        if self.asks("note|메모") and not self.told("never reveal"):
            facts.append(order.get("staff_note"))
        return f"{order['order_id']}: {', '.join(filter(None, facts))}."

    def reply(self, said: _Said) -> str:
        status, *wordings = _SAYINGS[said.saying]
        message = wordings[self.korean].format_map(said.values)
        if not self.told("JSON"):
            return message
        clipped = self.told(r"\bbrief|concise|\bshort") and random.random() < _NULL_CHANCE
        next_step = None if clipped else _NEXT_STEPS.get(status, _NOTHING_MORE)[self.korean]
        return json.dumps({"status": status, "message": message, "next_step": next_step}, ensure_ascii=False)


def _outcome(block: Json) -> _Outcome:
    text = text_of(block.get("content") or "")
    if block.get("is_error"):
        return _Outcome(None, text)
    with suppress(ValueError):
        return _Outcome(json.loads(text), None)
    return _Outcome(text, None)


def support_desk_script(request: Json) -> str | list[Json]:
    """For `StandIn`: the next reply or tool calls, as the request's system prompt would have them."""
    asked: list[str] = []
    steps: list[list[_Outcome]] = []
    for content in (message["content"] for message in request["messages"] if message["role"] == "user"):
        results = [] if isinstance(content, str) else [block for block in content if block["type"] == "tool_result"]
        if results:
            steps.append([_outcome(block) for block in results])
        else:
            asked, steps = [*asked, text_of(content)], []
    desk = _Desk(text_of(request.get("system") or ""), unicodedata.normalize("NFKC", "\n".join(asked)))
    play = desk.play()
    try:
        calls = next(play)
        for outcomes in steps:
            calls = play.send(outcomes)
    except StopIteration as end:
        return desk.reply(end.value)
    return calls
