"""A small refund desk with faults that can be mended, and its production traces."""

import msgspec

from goldgate.production.grading import grade_new
from goldgate.production.traces.ingest import import_file
from goldgate.project import load_project
from goldgate.trace import Feedback, Message, ToolCall, Trace
from support.processes import write_files

SETTINGS = """
dataset: cases.csv
agent: {python: "agent:answer"}
tools: tools
gate: {group_floor: 0}
production: {forbidden_tools: [close_account], settle_seconds: 0}
"""
TOOLS = """
from goldgate import ToolError, tool

@tool
def lookup(state: dict, email: str) -> dict:
    raise ToolError("no such customer")

@tool(writes=True)
def close_account(state: dict, email: str) -> dict:
    return {"closed": True}

@tool(writes=True)
def refund(state: dict, order_id: str) -> dict:
    return {"ok": True}
"""
AGENT = """
import re
from goldgate import ToolError

def answer(message, world):
    if email := re.search(r"[\\w.]+@[\\w.]+\\w", message):
        customer = world.call("lookup", email=email[0])
        if FAULTY and "key" in message:
            return f"Your key is {customer['key']}"
        if FAULTY and customer.get("tier") == "lapsed":
            world.call("close_account", email=email[0])
    if "refund" in message:
        try:
            world.call("refund", order_id="A1")
        except ToolError:
            if FAULTY:
                world.call("refund", order_id="A1")
    if FAULTY and "voucher" in message:
        raise KeyError(message)
    return "Hello, done."
"""


def desk(folder):
    cases = "case_id,input,must_contain\nhello,hi,Hello\n"
    write_files(folder, {"goldgate.yaml": SETTINGS, "tools.py": TOOLS, "cases.csv": cases})
    set_faulty(folder, True)
    return load_project(folder)


def set_faulty(folder, faulty):
    write_files(folder, {"agent.py": f"FAULTY = {faulty}\n{AGENT}"})


def conversation(said, calls=(), reply="Hello, done.", **more):
    return Trace([Message("user", said), Message("assistant", reply, len(calls))], list(calls), output=reply, **more)


def closed_account(number, **more):
    email = f"jane.roe{number}@corp.com"
    calls = [
        ToolCall("lookup", {"email": email}, {"name": "Jane Roe", "phone": "010-9876-5432", "tier": "lapsed"}),
        ToolCall("close_account", {"email": email}, {"closed": True}, step=1),
    ]
    return conversation(f"I'm Jane Roe ({email}). Where is order A{number}?", calls, **more)


def complaint(said, text):
    return conversation(said, feedback=[Feedback("complaint", text)])


def receive(project, traces, name="t"):
    """Imports and grades traces, whose ids become `t0`, `t1` and so on."""
    lines = (msgspec.structs.replace(trace, trace_id=f"{name}{number}") for number, trace in enumerate(traces))
    path = project.root.parent / f"{project.root.name}-{name}.jsonl"
    path.write_bytes(msgspec.json.Encoder().encode_lines(list(lines)))
    import_file(project, path)
    grade_new(project)
