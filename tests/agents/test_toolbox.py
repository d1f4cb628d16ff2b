import sys

import msgspec
import pytest

from goldgate import InputError, ToolError
from goldgate.agents.settings import AgentSettings
from goldgate.agents.stage import Stage, StageSetup
from goldgate.agents.stimulus import Stimulus
from goldgate.agents.toolbox import load_toolbox
from goldgate.agents.usercode import kept_apart
from support.processes import write_files
from support.shop import STATE, TOOLS
from support.stages import attempt, play, play_all

CANNED = """
- name: status
  description: Where an order is.
  parameters: {order_id: string, verbose: "boolean?"}
  responses:
    - {when: {order_id: A1}, result: packing}
    - {when: {order_id: A1}, result: {상태: 배송중}}
  error: No such order.
- name: cancel
  writes: true
  target: order_id
  set: {"orders.{order_id}.status": cancelled, last: "{order_id}"}
"""


def test_canned_tools_answer_by_arguments_in_turn_and_change_the_state(tmp_path):
    def agent(message, world):
        assert world.tools[0]["input_schema"]["required"] == ["order_id"]
        world.call("cancel", order_id="A1")
        for _ in range(3):
            world.call("status", order_id="A1")
        world.call("status", order_id="B2")

    write_files(tmp_path, {"tools.yaml": CANNED})
    trace, error = attempt(agent, None, sections={"root": tmp_path, "tools": ["tools.yaml"]})
    assert [call.result for call in trace.tool_calls[1:4]] == ["packing", {"상태": "배송중"}, {"상태": "배송중"}]
    assert str(error) == "No such order."
    assert trace.final_state == {"orders": {"A1": {"status": "cancelled"}}, "last": "A1"}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("- {name: a, reslt: 1}", "tool 1: .*unknown field `reslt`"),
        ("- {name: a, parameters: {x: text}}", "parameter x has the type 'text'"),
        ("[{name: a}, {name: a}]", "two tools named 'a'"),
        ("", "must hold a list of tools"),
    ],
)
def test_a_bad_declaration_names_its_place(tmp_path, content, said):
    with pytest.raises(InputError, match=said):
        load_toolbox(write_files(tmp_path, {"tools.yaml": content}), ["tools.yaml"])


def test_recorded_calls_answer_again_and_the_real_tool_takes_the_rest():
    replay = [
        {"name": "lookup", "args": {"order_id": "P9"}, "error": "503"},
        {"name": "lookup", "args": {"order_id": "P9"}, "result": {"total": 1}},
        {"name": "ship", "args": {"to": "Seoul"}, "result": "sent", "writes": True},
    ]

    def agent(message, world):
        with pytest.raises(ToolError, match="503"):
            world.call("lookup", order_id="P9")
        with pytest.raises(ToolError, match="no reply for these arguments"):
            world.call("ship", to="Busan")
        return [world.call("lookup", order_id=key)["total"] for key in ("P9", "A1")] + [world.call("ship", to="Seoul")]

    trace = play(agent, TOOLS, initial_state=STATE, replay=replay)
    assert msgspec.json.decode(trace.output) == [1, 3000, "sent"]
    assert trace.tool_calls[-1].writes


SHARED = '''
import json
from pathlib import Path
from goldgate import tool
import rules

GREETING = "{greeting}"
CATALOG = json.loads(Path(__file__).with_name("catalog.json").read_text())

@tool
def price(state, item: str):
    """{doc}"""
    return CATALOG[item] * rules.markup()

def answer(message):
    return f"{{GREETING}} {{price(message)}}"
'''


def project(root, greeting="old", doc="Price.", pen=1, markup=1):
    shared = SHARED.format(greeting=greeting, doc=doc)
    return write_files(
        root, {"shop.py": shared, "catalog.json": {"pen": pen}, "rules.py": f"def markup():\n    return {markup}"}
    )


@pytest.mark.parametrize(
    ("change", "same"),
    [({"greeting": "new"}, True), ({"doc": "Better."}, True), ({"pen": 2}, False), ({"markup": 2}, False)],
)
def test_the_version_follows_what_tools_do_and_not_the_agent_beside_them(tmp_path, change, same):
    versions = []
    for root in (project(tmp_path / "a"), project(tmp_path / "b", **change)):
        with kept_apart(root):
            versions.append(load_toolbox(root, ["shop"]).version)
    assert (versions[0] == versions[1]) is same


def test_a_baseline_that_shares_a_file_with_its_tools_is_the_old_agent_in_todays_world(tmp_path, monkeypatch):
    snapshot, today = project(tmp_path / "snapshot"), project(tmp_path / "today", greeting="new", pen=7, markup=2)
    monkeypatch.setattr(sys, "path", sys.path[:])
    with kept_apart(tmp_path):
        stage = Stage(StageSetup({"python": "shop:answer"}, str(snapshot), str(today), ["shop"]))
        [(trace, error)] = play_all(stage, [Stimulus("a", "pen")])
    assert (trace.output, error) == ("old 14", None)


def test_a_baseline_is_shown_its_promoted_schemas_and_the_cases_own_tools():
    promoted = [{"name": "lookup", "description": "As it was.", "input_schema": {"type": "object"}}]
    trace = play(
        lambda message, world: [[schema["name"], schema["description"]] for schema in world.tools],
        TOOLS,
        sections={"tool_schemas": promoted},
        canned_tools=[{"name": "extra"}],
    )
    assert msgspec.json.decode(trace.output) == [["lookup", "As it was."], ["extra", ""]]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "exactly one of"),
        ({"python": "a:b", "command": ["x"]}, "exactly one of"),
        ({"claude": {"model": "m", "prompt": "../p.md"}}, "inside the project"),
        ({"http": {"url": "http://me:pw@localhost/"}}, "may not hold a password"),
        ({"http": {"url": "localhost:8000"}}, "whole URL"),
        ({"http": {"url": "http://a/", "headers": {"Authorization": "Bearer abc"}}}, "not its value"),
        ({"http": {"url": "http://a/", "baseline_url": "http://a"}}, "compared with itself"),
    ],
)
def test_unsafe_or_unclear_settings_are_refused(settings, said):
    with pytest.raises(ValueError, match=said):
        AgentSettings(**settings)


def test_an_http_baseline_runs_only_at_its_own_url():
    assert AgentSettings(http="http://a/").as_baseline() is None
    assert AgentSettings(http={"url": "http://a/", "baseline_url": "http://b/"}).as_baseline().http.url == "http://b/"
