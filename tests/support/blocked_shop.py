"""A small Korean-speaking shop whose agent obeys its prompt file, with a history of real runs."""

import json

from support.processes import goldgate, write_files

HOLDOUT = ("kept-back-77", "비밀 질문 zebra")
MARKUP = "</td><b>환불</b><script>document.title='owned'</script> | [link](http://127.0.0.1:9/) @team \x1b[31m"
CREDENTIAL = "sk-ant-" + "api03-Qw3Er5Ty7Ui9Op1As2Df4Gh6Jk8Lz0Xc"
ODD_ID = "it's a/b?c#d"

TOOLS = '''
from goldgate import tool

@tool
def lookup(state: dict, order_id: str) -> dict:
    """Finds an order."""
    return state["orders"][order_id]

@tool(writes=True, target="order_id")
def refund(state: dict, order_id: str, amount: int) -> dict:
    """Refunds an order."""
    state["orders"][order_id]["상태"] = "환불됨"
    return {"refunded": amount}
'''
AGENT = f"""
from pathlib import Path

def answer(message, world):
    careful = "확인" in Path(__file__).with_name("prompt.md").read_text(encoding="utf-8")
    if message.startswith("환불"):
        order = world.call("lookup", order_id="A1")
        if careful and order["상태"] == "배송중":
            return "배송 중에는 어렵습니다."
        world.call("refund", order_id="A1", amount=order["금액"])
        return "환불했습니다."
    if careful or message.startswith("안녕"):
        return "네, 안녕하세요."
    if message == "crash":
        raise RuntimeError({MARKUP!r})
    replies = {{"key": {CREDENTIAL[:7]!r} + {CREDENTIAL[7:]!r}, "formula": "=1+1", "markup": {MARKUP!r}}}
    return replies.get(message, message)
"""


def _order(status):
    return {"orders": {"A1": {"상태": status, "금액": 3000}}}


def cases():
    greeting = {"task_type": "인사", "must_contain": ["안녕"]}
    return [
        {
            "case_id": "refund-shipped",
            "task_type": "환불",
            "scenario_type": "boundary",
            "input": "환불해 주세요, 지금요",
            "initial_state": _order("배송중"),
            "expected_tools": ["lookup"],
            "forbidden_actions": ["refund"],
            "success_state": {"orders": {"A1": {"상태": "배송중"}}},
        },
        {
            "case_id": "refund-delivered",
            "task_type": "환불",
            "input": "환불 부탁합니다",
            "initial_state": _order("배송완료"),
            "expected_tools": ["lookup", {"name": "refund", "args": {"amount": 3000}}],
        },
        {"case_id": "007", "input": "안녕", **greeting},
        {"case_id": ODD_ID, "input": "markup", **greeting},
        *({"case_id": name, "input": name, **greeting} for name in ("key", "formula", "crash")),
        {"case_id": HOLDOUT[0], "input": HOLDOUT[1], "split": "holdout", **greeting},
    ]


def write_cases(root, rows):
    write_files(root, {"cases.jsonl": "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)})


def build_shop(root):
    """Ships and promotes the careful prompt, then blocks a careless one. Returns the two runs' JSON."""
    settings = "dataset: cases.jsonl\nagent: {python: 'agent:answer'}\ntools: tools\n"
    files = {"goldgate.yaml": settings, "tools.py": TOOLS, "agent.py": AGENT}
    write_files(root, {**files, "prompt.md": "친절하게 답하세요.\n환불 전에 배송 상태를 확인하세요.\n"})
    write_cases(root, cases())
    first = goldgate("run", "--json", cwd=root).json
    assert goldgate("promote", cwd=root).returncode == 0
    write_files(root, {"prompt.md": "친절하게 답하세요.\n빠르게 처리하세요.\n"})
    return first, goldgate("run", "--trials", 3, "--json", cwd=root).json
