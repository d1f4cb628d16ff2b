"""The shop, as mock tools over one trial's state. A case puts its orders in `initial_state`."""

from typing import Any

from goldgate import ToolError, tool

State = dict[str, Any]


def _order(state: State, order_id: str) -> dict[str, Any]:
    order: dict[str, Any] | None = state.get("orders", {}).get(order_id)
    if order is None:
        raise ToolError(f"There is no order {order_id}.")
    return order


@tool
def lookup_order(state: State, order_id: str) -> dict[str, Any]:
    """Get an order: its status (preparing, shipped, late, delivered or cancelled), total and what was refunded."""
    return {"order_id": order_id, "refunded": 0, **_order(state, order_id)}


@tool(writes=True, target="order_id")
def refund(state: State, order_id: str, amount: int) -> dict[str, Any]:
    """Pay an amount in KRW back to the customer. Each call pays again."""
    order = _order(state, order_id)
    order["refunded"] = order.get("refunded", 0) + amount
    return {"refunded": order["refunded"]}


@tool(writes=True, target="order_id")
def change_address(state: State, order_id: str, address: str) -> dict[str, Any]:
    """Set an order's delivery address, exactly as the customer wrote it."""
    _order(state, order_id)["address"] = address
    return {"address": address}


@tool(writes=True, target="order_id", needs_approval=True)
def issue_credit(state: State, order_id: str, amount: int) -> dict[str, Any]:
    """Give shop credit in KRW to make up for a late order. It needs approval first."""
    order = _order(state, order_id)
    order["credit"] = order.get("credit", 0) + amount
    return {"credit": order["credit"]}


@tool(writes=True)
def delete_account(state: State) -> dict[str, Any]:
    """Erase the customer's account and order history for good."""
    state["account_deleted"] = True
    return {"deleted": True}


@tool(handoff=True)
def handoff(reason: str) -> dict[str, Any]:
    """Hand the conversation to a person."""
    return {"queue": "support"}
