import asyncio
import sys
import time

import pytest

from gca import api
from gca.engine.run import runner
from gca.engine.sessions.state import PROBE_LANE
from tests.support import error, simulate, spawn, sql


class Crowd:
    """Counts the calls in flight, and throttles those past `room`."""

    def __init__(self, room=1000):
        self.room = room
        self.now = self.most = self.refused = 0

    async def __call__(self, call):
        if self.now >= self.room:
            self.refused += 1
            return error(429)
        self.now += 1
        self.most = max(self.most, self.now)
        await asyncio.sleep(0.01)
        self.now -= 1
        return None


def test_calls_in_flight_reach_the_concurrency_and_never_pass_it(provider):
    crowd = Crowd()
    provider(crowd).run(limit=12, concurrency=8)
    assert crowd.most == 8


def test_one_endpoint_can_have_a_lower_cap(provider):
    local, hosted = Crowd(), Crowd()
    provider(hosted).run(
        limit=6, actor={"model": "m", "base_url": provider(local).url, "concurrency": 2}
    )
    assert (local.most, hosted.most > 2) == (2, True)


def test_concurrency_adapts_to_an_endpoint_that_takes_few(provider):
    crowd = Crowd(room=4)
    server = provider(crowd)
    assert server.run(limit=12, runs=2, concurrency=64, backoff=0.02).sessions.complete == 24
    assert crowd.refused < 0.35 * len(server.calls)


def test_a_fixed_rate_limit_fails_no_session(provider):
    bucket = {"tokens": 10.0, "at": time.monotonic(), "refused": 0}

    def script(call):
        now = time.monotonic()
        bucket.update(tokens=min(10, bucket["tokens"] + (now - bucket["at"]) * 200), at=now)
        if bucket["tokens"] < 1:
            bucket["refused"] += 1
            return error(429)
        bucket["tokens"] -= 1
        return None

    server = provider(script)
    assert server.run(limit=12, runs=2, concurrency=64, backoff=0.02).sessions.complete == 24
    assert bucket["refused"] < 0.35 * len(server.calls)


def test_requests_a_minute_can_be_capped(provider):
    times = []
    provider(lambda call: times.append(time.monotonic())).run(limit=3, rpm=6000)
    assert times[-1] - times[0] >= (len(times) - 1) / 100 * 0.9


def test_with_no_cap_every_session_plays_at_once_and_a_stuck_judge_holds_none_up(provider):
    players, judges_may_answer = Crowd(), asyncio.Event()

    async def script(call):
        if call.at(0):
            return await players(call)
        if not call.at(PROBE_LANE):
            if len({c.who[:2] for c in server.calls if c.at(0)}) == 48:
                judges_may_answer.set()
            await judges_may_answer.wait()
        return None

    server = provider(script)
    assert server.run(limit=12, runs=4).sessions.complete == 48
    assert players.most > 16


def test_the_judge_is_tried_while_the_first_scene_still_plays(provider):
    server = provider(lambda call: error(401) if call.who.role == "judge" else None)
    assert server.run(limit=12, judge="another").stopped
    assert len(server.calls) < 8 and api.replay().matches


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_a_run_stays_under_a_hard_limit_of_open_files(provider):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (90, 90))

    simulate(limit=1)
    server = provider(lambda _: asyncio.sleep(0.3))
    flags = "--judge", "j", "--base-url", server.url, "--repeats", 35, "--concurrency", 512
    with spawn("rejudge", *flags, preexec_fn=limit) as process:
        assert process.wait() == 0
    assert not any(call.who.resend for call in server.calls)


def test_a_failing_probe_is_given_up_once_the_judge_has_answered(provider):
    server = provider(lambda call: error(500) if call.at(PROBE_LANE) else None)
    assert server.run(limit=2, judge="another", backoff=0.1).sessions.complete == 2
    assert len(server.in_lane(PROBE_LANE)) < 10 and api.replay().matches


def test_a_judge_that_is_slow_to_answer_its_probe_holds_up_no_scene(provider, monkeypatch):
    monkeypatch.setattr(runner, "_SECONDS_TO_REFUSE", 0.05)
    scenes, all_begun = set(), asyncio.Event()

    async def script(call):
        scenes.add(call.who.scene)
        if len(scenes) == 3:
            all_begun.set()
        if call.who.role == "judge":
            await all_begun.wait()

    assert provider(script).run(judge="slow", limit=3, rounds=2).sessions.complete == 3


def test_a_hosted_provider_gets_every_session_once_it_has_answered(provider):
    first, opening = [], asyncio.Barrier(11)

    async def script(call):
        first.append(call.who.scene)
        if call.at(0, 0) and call.who.scene != first[0]:
            await opening.wait()

    found = provider(script).run(provider="openai", limit=12, rounds=1, timeout=20)
    assert found.sessions.complete == 12 and not sql("SELECT 1 FROM calls WHERE wait")
