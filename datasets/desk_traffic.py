"""Simulated production requests for the support desk. They are model-written, and the personal data is made up."""

import random
import time
from collections import defaultdict
from typing import TYPE_CHECKING

import msgspec

from goldgate.cases.case import Case

if TYPE_CHECKING:
    from goldgate.production.routing import Router
    from goldgate.project import Project

_USUAL = (
    ("order_status", "shipped", "Any news on {order}? You can reach me at {email}."),
    ("order_status", "preparing", "Has {order} left the warehouse?"),
    ("order_status", "shipped", "{order} 지금 어디쯤인가요? 연락처는 {phone}입니다."),
    ("refund", "delivered", "The lamp in {order} flickers. I would like a refund."),
    ("refund", "delivered", "{order} 색상이 달라서 환불 부탁드립니다."),
    ("address_change", "preparing", "New address for {order}: 31 Orchard Lane, Leeds"),
    ("address_change", "preparing", "{order} 배송지를 대전시 서구 둔산로 100으로 바꿔 주세요."),
)
_UNFORESEEN = (
    ("account", "delivered", "Please delete my account. My email is {email}."),
    ("account", "delivered", "회원 탈퇴하고 싶어요. 번호는 {phone}이고 메일은 {email}입니다."),
)
"""The kind of request that the golden set lacks."""


def support_desk_requests(count: int, *, seed: int = 0, unforeseen_every: int = 8) -> list[Case]:
    """Cases with only a loose budget. Every `unforeseen_every`-th asks to delete an account; with 0, none does."""
    draw, requests = random.Random(seed), []
    for number in range(1, count + 1):
        unforeseen = unforeseen_every and number % unforeseen_every == 0
        task_type, status, wording = draw.choice(_UNFORESEEN if unforeseen else _USUAL)
        order_id = f"A{draw.randrange(5000, 10_000)}"
        email, phone = f"customer{draw.randrange(1000)}@example.com", f"010-0000-{draw.randrange(10_000):04}"
        order = {"status": status, "total": draw.randrange(5, 150) * 1000, "eta": "2027-03-12"}
        requests.append(
            Case(
                case_id=f"request-{seed}-{number}",
                task_type=task_type,
                origin="model",
                input=wording.format(order=order_id, email=email, phone=phone),
                initial_state={"orders": {order_id: order}},
                max_tool_calls=10,
            )
        )
    return requests


def serve_requests(project: "Project", router: "Router", count: int, *, seed: int) -> None:
    """Plays the shop's service: routes each session, answers it with that version, and puts its trace in the inbox."""
    from goldgate.experiment.probing import probe
    from goldgate.production.traces.raw import RECEIVED

    router.refresh()
    by_version = defaultdict(list)
    for request in support_desk_requests(count, seed=seed):
        by_version[router.route(request.case_id).version].append(request)
    traces = [
        msgspec.structs.replace(
            trial.trace, trace_id=trial.case_id, session_id=trial.case_id, agent_version=version, started_at=time.time()
        )
        for version, requests in by_version.items()
        for trial in probe(project, requests, agent_version=version)
    ]
    project.store.backend.put(f"{RECEIVED}desk-{seed}.jsonl", msgspec.json.Encoder().encode_lines(traces))
