"""A command is killed, interrupted or runs out of disk at a random step. Repeating it gives an undisturbed result."""

import random
import shutil

import pytest

from goldgate.cases.drafts import add_draft
from goldgate.store import open_store
from support.processes import write_files
from support.projects import as_jsonl, cases, make_project
from support.stores import totals
from support.traffic import as_lines, record

CONCURRENCY = 2
AGENT = """
    import os
    from pathlib import Path

    def answer(message):
        with open(os.environ["CALLS"], "a") as log:
            log.write(".")
        return "bad" if message.endswith("3") and Path("prompt.txt").read_text() == "careless" else "good"
"""
COMMANDS = {
    "run": ["run"],
    "dataset add": ["dataset", "add"],
    "promote": ["promote"],
    "traces import": ["traces", "import", "../traces.jsonl"],
    "failures approve": ["failures", "approve", "d0", "d1", "d2"],
}
SMALL_BATCHES = """
from goldgate.experiment import history
from goldgate.production.traces import ingest
history._SEGMENT_TRIALS, ingest._CHUNK_PIECES = 10, 10
"""


class Scene:
    """A project that is ready for one command, and what that command does when nothing disturbs it."""

    def __init__(self, cli, folder, name):
        self.cli, self.name, self.root, self.ready = cli, name, folder / "project", folder / "ready"
        self.calls = folder / "calls"
        make_project(self.root, AGENT, cases(8), concurrency=CONCURRENCY, costs={"per_trial_usd": 0.01})
        self.do("run")
        if name == "run":
            self.do("promote")
        if name in ("run", "dataset add"):
            write_files(self.root, {"prompt.txt": "careless", "cases.jsonl": as_jsonl(cases(14))})
        if name == "run":
            self.do("dataset", "add")
        write_files(folder, {"traces.jsonl": as_lines([record(trace_id=f"t{n % 50}") for n in range(60)])})
        for number, case in enumerate(cases(23)[20:]):
            add_draft(self.store, case, cause="a complaint", draft_id=f"d{number}")
        shutil.copytree(self.root, self.ready)
        self.reset()
        self.before = self.totals()
        self.undisturbed = self.do(*COMMANDS[name], fault="kill")
        self.expected, self.expected_calls = self.totals(), len(self.calls.read_text())
        assert self.expected != self.before

    @property
    def store(self):
        return open_store(root=self.root)

    def do(self, *args, **fault):
        return self.cli(*args, cwd=self.root, env={"CALLS": str(self.calls)}, prelude=SMALL_BATCHES, **fault)

    def reset(self):
        shutil.rmtree(self.root)
        shutil.copytree(self.ready, self.root)
        self.calls.write_text("")

    def totals(self):
        """From a copy, since reading would mend the local index that the next command must cope with."""
        copy = self.root.with_name("copy")
        shutil.rmtree(copy, ignore_errors=True)
        return totals(shutil.copytree(self.root / ".goldgate", copy))

    def disturbances(self, fault, count):
        """The steps are spread over the whole command. One that came too late is drawn again."""
        chance, steps = random.Random(f"{self.name} {fault} {count}"), self.undisturbed.steps
        for part in range(count):
            at = 1 + int((part + chance.random()) * steps / count)
            while True:
                self.reset()
                disturbed = self.do(*COMMANDS[self.name], fault=fault, at=at)
                if disturbed.steps >= at or disturbed.code < 0:
                    break
                at = chance.randrange(1, at)
            yield disturbed
            # A finished run is never replayed, so repeating one that was already stored would make another.
            if self.totals()["runs"] == self.before["runs"]:
                assert self.do(*COMMANDS[self.name]).code == self.undisturbed.code
            assert self.totals() == self.expected, f"after step {at}"
            assert 0 <= len(self.calls.read_text()) - self.expected_calls <= CONCURRENCY, f"after step {at}"


@pytest.fixture(scope="module", params=COMMANDS)
def scene(request, cli, tmp_path_factory):
    return Scene(cli, tmp_path_factory.mktemp("scene"), request.param)


def sizes(quick, long):
    return pytest.mark.parametrize("count", [quick, pytest.param(long, marks=pytest.mark.long)])


@sizes(10, 100)
def test_kill_9_loses_nothing_and_counts_nothing_twice(scene, count):
    assert [killed.code for killed in scene.disturbances("kill", count)] == [-9] * count


@sizes(2, 40)
def test_ctrl_c_says_that_the_command_goes_on(scene, count):
    for stopped in scene.disturbances("interrupt", count):
        assert (stopped.code, "The same command goes on" in stopped.stderr) == (130, True), stopped.stderr
        assert "Traceback" not in stopped.stderr


@sizes(2, 40)
def test_a_full_disk_is_named_and_gives_no_other_verdict(scene, count):
    for stopped in scene.disturbances("full disk", count):
        assert stopped.code in (2, scene.undisturbed.code) and "Traceback" not in stopped.stderr
        if stopped.code == 2:
            assert any(cause in stopped.stderr for cause in ("File too large", "disk I/O error")), stopped.stderr
