import json
import subprocess
import sys
from contextlib import closing

import pytest

from goldgate.production import routing
from goldgate.production.routing import Router, bucket
from support.processes import wait_until

SESSIONS = [f"session-{number}" for number in range(4000)]
FORKING = """
import os, sys, time
from goldgate.production.routing import Router

router = Router(sys.argv[1], refresh_seconds=0.01)
assert not {"pydantic", "msgspec", "urllib.request", "sqlite3"} & set(sys.modules)
assert router.route("a") == "canary"
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
os.remove(os.path.join(sys.argv[1], "rollout.json"))
while router.route("a") == "canary":
    time.sleep(0.01)
"""


def publish(store, percent, state="running"):
    record = {"format": 1, "rollout_id": "r", "state": state, "percent": percent}
    record |= {"canary_version": "new", "baseline_version": "old"}
    store.backend.put("rollout.json", json.dumps(record).encode(), replace=True)


def test_sessions_stay_in_the_canary_as_its_share_grows(any_store):
    inside = set()
    with closing(Router(any_store.location)) as router:
        assert router.route("a") == "baseline"
        for percent in (5, 25, 50):
            publish(any_store, percent)
            router.refresh()
            before, inside = inside, {session for session in SESSIONS if router.route(session) == "canary"}
            assert before <= inside
            assert len(inside) / len(SESSIONS) == pytest.approx(percent / 100, abs=0.025)
        assert {router.route(session).version for session in inside} == {"new"}
        assert router.route(None).version == "old"


def test_the_bucket_is_the_documented_one():
    # printf 'r:session-1' | sha256sum
    assert bucket("r", "session-1") == 0x34A603EB % 10_000


def test_it_keeps_its_record_through_a_short_outage_and_then_falls_back(store, monkeypatch):
    publish(store, 100)
    with closing(Router(store.location)) as router:
        store.backend.put("rollout.json", b"{broken", replace=True)
        assert (router.refresh(), router.route("a")) == (False, "canary")
        later = routing.time.monotonic() + 61
        monkeypatch.setattr(routing.time, "monotonic", lambda: later)
        assert router.route("a") == "baseline"


def test_a_rollback_arrives_with_no_reading_in_a_request(store):
    publish(store, 100)
    with (
        closing(Router(store.location, refresh_seconds=0.02)) as watching,
        closing(Router(store.location, refresh_seconds=50)) as idle,
    ):
        publish(store, 0, "rolled_back")
        wait_until(lambda: watching.route("a") == "baseline")
        assert idle.route("a") == "canary"


def test_a_missing_store_means_the_baseline_and_a_warning(tmp_path, caplog):
    with closing(Router(tmp_path / "nowhere")) as router:
        assert router.route("a") == "baseline"
    assert "Cannot read the rollout record" in caplog.text


def test_it_imports_little_and_keeps_refreshing_after_a_fork(store):
    publish(store, 100)
    assert subprocess.run([sys.executable, "-W", "ignore", "-c", FORKING, store.location], timeout=60).returncode == 0
