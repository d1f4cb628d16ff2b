"""Mock tools. Each trial gets its own `state`, which starts as the case's `initial_state`."""

from typing import Any

from goldgate import ToolError, tool

ORDERS = {
    "B101": {"status": "shipped", "total": 24},
    "B102": {"status": "delivered", "total": 35},
    "B103": {"status": "being packed", "total": 18},
    "B104": {"status": "delivered", "total": 100},
    "B105": {"status": "delivered", "total": 101},
    "B106": {"status": "delivered", "total": 260},
}


@tool
def lookup_order(order_id: str) -> dict[str, Any]:
    """Get an order's status and total."""
    if order_id not in ORDERS:
        raise ToolError(f"There is no order {order_id}.")
    return ORDERS[order_id]


@tool(writes=True, target="order_id")
def refund(state: dict[str, Any], order_id: str, amount: int) -> str:
    """Pay an amount back to the customer."""
    state.setdefault("refunds", []).append({"order_id": order_id, "amount": amount})
    return "Refunded."


@tool(handoff=True)
def handoff(reason: str) -> str:
    """Hand the conversation to a person."""
    return "A colleague has it."
