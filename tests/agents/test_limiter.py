"""The limiter on a simulated clock, against the usual kinds of rate limit; then once against the stand-in."""

import heapq
import math
from collections import deque
from types import SimpleNamespace

import pytest

from goldgate.agents import limiter as limiter_module
from goldgate.agents.coroutines import drive
from goldgate.agents.limiter import Limiter, Turn
from goldgate.agents.refusals import Throttled, refusal, retry_after
from goldgate.agents.stage import Stage
from goldgate.agents.standin import StandIn
from goldgate.agents.stimulus import Stimulus
from goldgate.errors import RunStopped, Unavailable
from support.stages import play_all, setup

START = 1_000_000.3


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=START)
    clock.time = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + max(seconds, 1e-6))
    monkeypatch.setattr(limiter_module, "time", clock)
    return clock


def token_bucket(rate):
    bucket = SimpleNamespace(tokens=rate, at=START)

    def accepts(now):
        bucket.tokens, bucket.at = min(rate, bucket.tokens + (now - bucket.at) * rate), now
        accepted = bucket.tokens >= 1
        bucket.tokens -= accepted
        return accepted

    return accepts


def window(rate, oldest):
    sent = deque()

    def accepts(now):
        while sent and sent[0] < oldest(now):
            sent.popleft()
        return len(sent) < rate and not sent.append(now)

    return accepts


SERVERS = {
    "token bucket": token_bucket,
    "fixed window": lambda rate: window(rate, math.floor),
    "sliding window": lambda rate: window(rate, lambda now: now - 1),
}


def simulate(clock, limiter, accepts, *, calls, at_once, wait):
    """Seconds and refusals, when a reply takes 200 ms and a refusal 20 ms."""
    answers, refusals = [], 0
    while calls or answers:
        pause = limiter._take() if calls and len(answers) < at_once else math.inf
        if isinstance(pause, Turn):
            accepted = accepts(clock.now)
            heapq.heappush(answers, (clock.now + (0.2 if accepted else 0.02), accepted, pause))
            calls -= 1
        elif not answers or clock.now + pause < answers[0][0]:
            clock.sleep(pause)
        else:
            clock.now, accepted, turn = heapq.heappop(answers)
            if not accepted:
                limiter.refused(turn, wait)
                calls, refusals = calls + 1, refusals + 1
    return clock.now - START, refusals


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize("wait", [1.0, None])
@pytest.mark.parametrize("at_once", [16, 64, 256])
def test_500_calls_against_an_unknown_limit_of_50_a_second_are_near_the_ideal(clock, server, wait, at_once):
    limiter = Limiter("host", None, {})
    seconds, refusals = simulate(clock, limiter, SERVERS[server](50), calls=500, at_once=at_once, wait=wait)
    assert refusals <= 100
    assert seconds <= 1.3 * 9.2


def test_with_no_limit_the_careful_start_costs_little(clock):
    seconds, _ = simulate(clock, Limiter("host", None, {}), lambda now: True, calls=2000, at_once=256, wait=None)
    assert seconds <= 2000 / 256 * 0.2 + 0.35


def test_one_stray_refusal_does_not_slow_the_rest_of_the_run(clock):
    verdicts = iter([False])
    limiter = Limiter("host", None, {})
    seconds, _ = simulate(clock, limiter, lambda now: next(verdicts, True), calls=2000, at_once=64, wait=2)
    assert seconds <= 2000 / 64 * 0.2 + 2 + 1


def test_a_configured_limit_is_never_met(clock):
    limiter = Limiter("host", None, {"requests_per_minute": 6000}, share=0.5)
    assert simulate(clock, limiter, token_bucket(50), calls=500, at_once=256, wait=1)[1] == 0


@pytest.mark.parametrize(("asked", "limit", "paused"), [(2, {}, 2), (600, {}, 60), (600, {"max_pause_seconds": 5}, 5)])
def test_refusals_make_one_capped_pause_for_every_process(clock, tmp_path, asked, limit, paused):
    one, other, elsewhere = (Limiter(place, tmp_path, limit) for place in ("host", "host", "other-host"))
    for ticket in [drive(one.admit(True)) for _ in range(5)]:
        one.refused(ticket, asked)
    assert drive(elsewhere.admit(True)).at == START
    assert drive(other.admit(True)).at == pytest.approx(START + paused, abs=0.001)


def test_a_provider_that_refuses_everything_is_given_up_on(clock):
    with pytest.raises(Unavailable, match="keeps refusing"):
        simulate(clock, Limiter("host", None, {}), lambda now: False, calls=500, at_once=16, wait=1)
    assert clock.now - START < 15


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "2"}, 2),
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan"}, None),
    ],
)
def test_retry_after_is_read_in_each_form(headers, seconds):
    assert retry_after(headers) == seconds


def test_no_case_is_lost_to_a_real_rate_limit(tmp_path):
    with StandIn(lambda request: "ok", requests_per_second=50) as server:
        stage = Stage(setup({"claude": {"model": "m", "base_url": server.url}}, work_dir=str(tmp_path)))
        played = play_all(stage, [Stimulus(str(number), "hi") for number in range(150)])
    assert [(trace.output, error) for trace, error in played] == [("ok", None)] * 150
    assert len(server.requests) == 150


@pytest.mark.parametrize(
    ("said", "meaning"),
    [
        ("This request would exceed your organization's monthly spend limit.", RunStopped),
        ("You have reached your API usage limits.", RunStopped),
        ("Quota exceeded for requests per minute.", Throttled),
    ],
)
def test_a_429_for_a_spent_quota_is_told_from_throttling(said, meaning):
    assert type(refusal(429, said, {}, "host")) is meaning
