"""The judge against llama.cpp's server, a real peer of both protocols. docs/judges.md says how to set it up."""

import os
import shutil
import subprocess
import urllib.request
from contextlib import closing

import pytest

from goldgate.evaluators.judge import juror
from goldgate.evaluators.judge.judge import Judge
from support.judging import case, project_with, said
from support.processes import free_port, wait_until


@pytest.fixture(scope="module")
def url():
    model = os.environ.get("LLAMA_TEST_MODEL")
    if not model or not shutil.which("llama-server"):
        pytest.skip("it needs llama-server on PATH, and LLAMA_TEST_MODEL naming a .gguf file")
    port = free_port()

    def is_ready():
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health").status == 200
        except OSError:
            return False

    options = ["-m", model, "--host", "127.0.0.1", "--port", str(port), "-c", "2048", "-np", "1", "-t", "1"]
    command = ["llama-server", *options, "--temp", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_ready, what="llama-server")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture(autouse=True)
def short_replies(monkeypatch):
    monkeypatch.setattr(juror, "_MOST_TOKENS", 120)


def graded(root, url, reply="Hello!", batch=False, **settings):
    with closing(Judge(project_with(root, url, model="smol", **settings))) as judge:
        [[score]] = (judge.grade_batch if batch else judge.grade_all)([(case(), said(reply))])
    print(score)
    return score


def test_chat_completions_enforce_the_schema_and_give_a_verdict(tmp_path, url):
    score = graded(tmp_path, f"{url}/v1", provider="openai")
    assert score.passed in (True, False)
    assert score.details["confidence"] in ("low", "medium", "high")


def test_the_messages_api_with_no_batches_and_no_schema_ends_ungraded(tmp_path, url):
    score = graded(tmp_path, url, batch=True)
    assert score.passed is None
    assert "no usable reply in 2 attempts" in score.reason


def test_a_trace_beyond_the_context_is_ungraded(tmp_path, url):
    score = graded(tmp_path, url, reply="hello there " * 3000)
    assert score.passed is None
    assert "context" in score.reason
