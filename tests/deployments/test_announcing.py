from types import SimpleNamespace

from goldgate.tasks import rollout


def test_a_rollback_announced_twice_in_one_second_is_heard_once(any_store, monkeypatch):
    heard = []
    monkeypatch.setattr(rollout, "now", lambda: "2027-01-01T00:00:00+00:00")
    monkeypatch.setattr(rollout, "emit", lambda *_, **__: None)
    monkeypatch.setattr(rollout, "notify", lambda project, subject, body: heard.append(subject))
    decision = SimpleNamespace(action="rollback", rollout_id="r", number=2, run_id="run", percent=0, by="qa")
    for _ in range(2):
        rollout.announce_decision(SimpleNamespace(store=any_store), decision)
    assert heard == ["canary rolled back"]
