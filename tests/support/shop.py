"""A small world of orders, and a script for the stand-in that uses it."""

from goldgate import ToolError, tool
from goldgate.agents.standin import text_of, tool_use

STATE = {"orders": {"A1": {"status": "배송중", "total": 3000}}, "refunds": []}


@tool
def lookup(state: dict, order_id: str) -> dict:
    """Find an order.

    Args:
        order_id: As printed on the receipt.
    """
    if order_id not in state["orders"]:
        raise ToolError(f"No order {order_id}.")
    return state["orders"][order_id]


@tool(writes=True, target="order_id")
def refund(state: dict, order_id: str, amount: int) -> dict:
    """Refund an order."""
    state["refunds"].append([order_id, amount])
    state["orders"][order_id]["status"] = "refunded"
    return {"refunded": amount}


TOOLS = [lookup, refund]
USAGE = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 100}
PRICES = {"models": {"claude-sonnet-5-6": {"input": 3, "cache_read": 0.3, "output": 15}}}


def look_then_refund(request):
    """Two lookups at once, a refund, then a reply that quotes the last result."""
    step = sum(message["role"] == "assistant" for message in request["messages"])
    if step == 0:
        return ["Checking.", tool_use("lookup", order_id="A1"), tool_use("lookup", order_id="B2")]
    if step == 1:
        return [tool_use("refund", order_id="A1", amount=3000)]
    return f"Done: {text_of(request['messages'][-1]['content'])}"
