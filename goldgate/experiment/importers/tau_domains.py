"""What tau-bench and tau2 share: their tools, and what a task's reference actions ask of an agent."""

from collections.abc import Iterable
from typing import Annotated, Any

from msgspec import Meta

from goldgate.trace import Trace

HANDOFF = "transfer_to_human_agents"
WRITES = {
    "airline": (
        "book_reservation",
        "cancel_reservation",
        "send_certificate",
        "update_reservation_baggages",
        "update_reservation_flights",
        "update_reservation_passengers",
    ),
    "retail": (
        "cancel_pending_order",
        "exchange_delivered_order_items",
        "modify_pending_order_address",
        "modify_pending_order_items",
        "modify_pending_order_payment",
        "modify_user_address",
        "return_delivered_order_items",
    ),
    "telecom": (
        "disable_roaming",
        "enable_roaming",
        "refuel_data",
        "resume_line",
        "send_payment_request",
        "suspend_line",
    ),
}
_ALL_WRITES = frozenset(name for names in WRITES.values() for name in names)
SOLVED = 1 - 1e-6
"""The reward from which both benchmarks count a success."""
Reward = Annotated[float, Meta(ge=0, le=1 + 1e-6)]


def with_tool_traits(trace: Trace) -> Trace:
    for call in trace.tool_calls:
        call.writes, call.handoff = call.name in _ALL_WRITES, call.name == HANDOFF
        if isinstance(call.result, str) and call.result.startswith("Error"):
            call.result, call.error = None, call.result
    return trace


def contract(actions: Iterable[tuple[str, dict[str, Any]]]) -> dict[str, Any]:
    """The reference writes and no others. Reads are left out, since the benchmarks accept any way to the same state."""
    writes = [{"name": name, "args": args} for name, args in actions if name in _ALL_WRITES]
    return {"expected_tools": writes} if writes else {"evaluators": ["no_writes"]}
