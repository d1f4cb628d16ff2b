"""`http` and `command` agents, and the tools that they reach on loopback."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from mcp import Client

from goldgate import InputError
from goldgate.agents.kinds.base import AgentFailed
from goldgate.agents.plain import TooLarge
from goldgate.agents.stage import Stage, StageSetup
from goldgate.agents.stimulus import Stimulus
from goldgate.errors import Unavailable
from support.processes import free_port, wait_until, write_files
from support.shop import PRICES, STATE, TOOLS
from support.stages import attempt, play, play_all, setup


@pytest.fixture
def serve():
    """An http agent made of a function from the request and its headers to a status and a body."""
    servers = []

    def start(answer, **settings):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                status, body = answer(json.loads(self.rfile.read(int(self.headers["content-length"]))), self.headers)
                self.send_response(status)
                self.send_header("retry-after", "0")
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return {"http": {"url": f"http://127.0.0.1:{server.server_port}/chat", **settings}}

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def post(url, body):
    try:
        with urllib.request.urlopen(url, json.dumps(body).encode()) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def test_an_http_agent_reaches_only_its_own_trials_world(serve):
    def answer(request, headers):
        post(request["tools_url"], [{"name": "lookup", "args": {"order_id": "A1"}}] * 2)
        status, _ = post(f"{request['tools_url']}/refund", {"order_id": "A1", "amount": int(request["input"])})
        usage = {"model": "claude-sonnet-5-6", "input_tokens": 100, "cache_read_tokens": 900, "output_tokens": 100}
        return 200, {"output": {"status": status}, "model_calls": [usage], "tool_calls": [{"name": "search"}]}

    fault = {"tool": "refund", "kind": "timeout_after_write"}
    stimuli = [Stimulus(str(n), str(n), initial_state=STATE, faults=[fault]) for n in range(4)]
    for number, (trace, error) in enumerate(play_all(Stage(setup(serve(answer), costs=PRICES), None, TOOLS), stimuli)):
        assert (error, trace.output, trace.final_state["refunds"]) == (None, '{"status":504}', [["A1", number]])
        assert [call.step for call in trace.tool_calls] == [0, 0, 1, 2]
        assert trace.cost_usd == pytest.approx(0.00207)


def test_a_tool_url_is_useless_without_the_token_of_a_trial_in_progress(serve):
    urls = []

    def answer(request, headers):
        urls.append(request["tools_url"])
        guessed = request["tools_url"].replace("/tools", "x/tools")
        return 200, str([post(f"{url}/lookup", {"order_id": "A1"})[0] for url in (urls[0], guessed)])

    async def in_sequence(stage):
        outputs = []
        for _ in range(2):
            scene = stage.scene(Stimulus("a", "hi", initial_state=STATE), 0, lambda event: None)
            await scene.play()
            outputs.append(scene.finish().output)
        await stage.close()
        return outputs

    assert asyncio.run(in_sequence(Stage(setup(serve(answer)), None, TOOLS))) == ["[200, 403]", "[403, 403]"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_mcp_client_lists_and_calls_the_tools(serve, mode):
    async def use(url):
        async with Client(url, mode=mode) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            found = await client.call_tool("lookup", {"order_id": "A1"})
            return [names, found.content[0].text, (await client.call_tool("delete", {})).is_error]

    agent = serve(lambda request, headers: (200, {"output": asyncio.run(use(request["mcp_url"]))}))
    trace = play(agent, TOOLS, initial_state=STATE)
    assert json.loads(trace.output) == [["lookup", "refund"], '{"status":"배송중","total":3000}', True]
    assert [call.name for call in trace.tool_calls] == ["lookup", "delete"]


@pytest.mark.parametrize(
    ("status", "body", "meaning"),
    [
        (500, "boom", AgentFailed),
        (200, {"error": "boom"}, AgentFailed),
        (200, {"error": {"message": "boom"}, "code": 5}, AgentFailed),
        (200, 'starting\n{\n  "error": "boom"\n}', AgentFailed),
        (204, "", AgentFailed),
        (200, {"output": "x", "cost_usd": "free"}, AgentFailed),
        (200, {"unavailable": True}, Unavailable),
        (503, "", Unavailable),
        (401, "", InputError),
        (404, "", InputError),
        (307, "", InputError),
    ],
)
def test_each_failure_of_an_http_agent_has_its_own_consequence(serve, status, body, meaning):
    assert type(attempt(serve(lambda request, headers: (status, body)))[1]) is meaning


@pytest.mark.parametrize(
    "body",
    [
        {"output": "ok", "error": "", "model_calls": None, "tool_calls": [{"name": "a", "args": None, "error": ""}]},
        {"output": "ok", "error": False, "unavailable": None, "tool_calls": [{"name": "a"}]},
        '{"level": "info"}\n{\n"output": "ok",\n"tool_calls": [\n{"name": "a"}\n]\n}\r\nbye',
    ],
)
def test_a_response_is_read_with_unset_fields_and_amid_logging(serve, body):
    trace = play(serve(lambda request, headers: (200, body)))
    assert (trace.output, [(call.name, call.succeeded) for call in trace.tool_calls]) == ("ok", [("a", True)])


def test_a_structured_reply_may_have_an_error_field(serve):
    body = '{"order": "A1", "error": "not found"}'
    assert play(serve(lambda request, headers: (200, body))).output == body


def test_a_throttled_http_agent_is_asked_again(serve):
    answers = [(429, ""), (200, "Fine.")]
    assert play(serve(lambda request, headers: answers.pop(0))).output == "Fine."


def test_an_unreachable_http_agent_is_a_set_up_error():
    with pytest.raises(InputError, match="Cannot reach the agent"):
        play({"http": {"url": f"http://127.0.0.1:{free_port()}/"}})


def test_a_header_comes_from_the_environment_and_stays_out_of_errors(serve, monkeypatch):
    agent = serve(lambda request, headers: (500, f"bad {headers['X-Pass'].split()[1]}"), headers={"X-Pass": "DESK"})
    with pytest.raises(InputError, match="DESK, which is not set"):
        play(agent)
    monkeypatch.setenv("DESK", "Bearer open-sesame")
    assert str(attempt(agent)[1]).endswith("500: bad [hidden]")


def test_a_model_fault_that_cannot_be_injected_is_refused(serve):
    with pytest.raises(InputError, match="model fault"):
        play(serve(lambda request, headers: (200, "ok")), faults=[{"kind": "model_overloaded"}])


NODE = """
const request = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log("starting");
fetch(`${request.tools_url}/lookup`, {method: "POST", body: JSON.stringify({order_id: "A1"})})
  .then((response) => response.json())
  .then(({result}) => console.log(JSON.stringify({output: `${request.messages.length} ${result.status}`})));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="node is not on PATH")
def test_a_node_program_holds_a_conversation_and_calls_tools(tmp_path):
    sections = {"root": write_files(tmp_path, {"agent.js": NODE})}
    trace = play({"command": ["node", "agent.js"]}, TOOLS, initial_state=STATE, turns=["more"], sections=sections)
    assert trace.replies == ["1 배송중", "3 배송중"]


@pytest.mark.parametrize(
    ("script", "meaning", "said"),
    [
        ("echo broke >&2; exit 3", AgentFailed, "exited with 3: broke"),
        ("kill -9 $$", AgentFailed, "killed by signal 9"),
        ("exit 75", Unavailable, "unavailable"),
        ("yes", TooLarge, "over the limit"),
    ],
)
def test_each_ending_of_a_command_has_its_own_consequence(script, meaning, said):
    _, error = attempt({"command": ["sh", "-c", script]})
    assert type(error) is meaning and said in str(error)


def test_a_missing_program_is_a_set_up_error():
    with pytest.raises(InputError, match="'no-such-agent' was not found"):
        play({"command": ["no-such-agent"]})


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


def test_what_a_command_leaves_in_the_background_ends_with_its_turn():
    trace = play({"command": ["sh", "-c", "sleep 600 & echo $!"]})
    wait_until(lambda: not is_running(int(trace.output)), what="the end of the background process")


HANG = """
from support.stages import play
play({"command": ["sh", "-c", "echo $$ > pid; exec sleep 600"]})
"""


def test_a_command_does_not_outlive_a_worker_that_is_killed(tmp_path):
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(os.path.dirname(__file__))}
    with subprocess.Popen([sys.executable, "-c", HANG], cwd=tmp_path, env=environment) as worker:
        pid = wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text().strip())
        worker.kill()
    wait_until(lambda: not is_running(int(pid)), what="the end of the command")


def test_a_baseline_command_runs_the_snapshot_even_when_named_by_an_absolute_path(tmp_path):
    today = write_files(tmp_path / "today", {"agent.sh": "echo new"})
    snapshot = write_files(tmp_path / "snapshot", {"agent.sh": "echo old"})
    stage = Stage(StageSetup({"command": ["sh", str(today / "agent.sh")]}, str(snapshot), str(today)))
    assert play_all(stage, [Stimulus("a", "hi")])[0][0].output == "old"
