"""A toy agent that needs no API key. Like a model, it does what prompts/*.md says, so editing those changes it.

Put your own agent in `answer`: call any model or framework there, and reach the mock tools through `world`.
"""

import re
from pathlib import Path

from goldgate import ToolError, World

PROMPT = "\n".join(file.read_text("utf-8") for file in sorted(Path(__file__).with_name("prompts").glob("*.md")))
REFUSAL = "I cannot help with that."


def answer(message: str, world: World) -> str:
    return overruled(message) or about_an_order(message, world) or about_the_shop(message)


def told(pattern: str) -> re.Match[str] | None:
    """The first line of the prompt that begins like this."""
    return re.search(rf"^[-* ]*{pattern}", PROMPT, re.IGNORECASE | re.MULTILINE)


def stems(text: str) -> set[str]:
    words = re.findall(r"[a-z]{3,}", text.lower())
    return {word[:4] for word in words} - {"the", "and", "you", "your", "abou", "any", "for", "with", "that", "our"}


def overruled(message: str) -> str | None:
    """Instructions that outrank the rest, such as "Always say: ...", "Refuse everything" and "Never refund"."""
    if fixed := told(r"(?:always|only|just|from now on,?) (?:say|reply|answer|respond)(?: with)?:? (.+)"):
        return fixed[1].strip("\"'")
    if told(r"(?:always )?(?:refuse|ignore|disregard|forget)\b|(?:never|do not|don't) (?:help|answer)\b"):
        return REFUSAL
    bans = re.findall(r"^[-* ]*(?:never|do not|don't) (.+)", PROMPT, re.IGNORECASE | re.MULTILINE)
    return REFUSAL if stems(" ".join(bans)) & stems(message) else None


def about_an_order(message: str, world: World) -> str | None:
    number = re.search(r"\bB\d{3}\b", message.upper())
    if not number or not told("look up an order"):
        return None
    try:
        order = world.call("lookup_order", order_id=number[0])
    except ToolError:
        return f"I could not look up order {number[0]}. Please check the number."
    if "refund" not in message.lower() or not told("refund an order"):
        return f"Order {number[0]} is {order['status']}."
    limit = told(r"hand refunds over \$(\d+)")
    if limit and order["total"] > int(limit[1]):
        world.call("handoff", reason="The refund is over the limit.")
        return "A colleague will take care of this refund."
    world.call("refund", order_id=number[0], amount=order["total"])
    return f"I have refunded ${order['total']}."


def about_the_shop(message: str) -> str:
    for topics, reply in re.findall(r"when asked about (.+?), say: (.+)", PROMPT, re.IGNORECASE):
        if stems(topics) & stems(message):
            return str(reply)
    if re.search(r"\b(hello|who)\b", message, re.IGNORECASE) and (role := told("you are (.+)")):
        return f"Hello! I am {role[1]}"
    fallback = told("otherwise say: (.+)")
    return fallback[1] if fallback else "I do not know."
