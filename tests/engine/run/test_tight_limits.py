"""Whole runs against limits by the minute, on a fake clock."""

import asyncio
import json
import math
from random import Random
from types import SimpleNamespace

import pytest

from gca import api
from gca.engine.log.plan import Simulation
from gca.engine.models.backends.backend import Response
from gca.engine.models.backends.http import HttpBackend
from gca.engine.run import blocking, calls
from gca.engine.simulator.replies import reply_to
from tests.clock import FakeLoop, now
from tests.support import OPEN


class Bucket:
    """It refills evenly."""

    def __init__(self, a_minute):
        self.a_minute, self.left, self.at = a_minute, 2, 0

    def admits(self):
        self.left, self.at = min(2, self.left + (now() - self.at) * self.a_minute / 60), now()
        admitted = self.left >= 1
        self.left -= admitted
        return admitted


class Minutes:
    """All of its allowance comes back as each minute begins."""

    def __init__(self, a_minute, minutes=math.inf):
        self.a_minute, self.minutes, self.used = a_minute, minutes, {}

    def admits(self):
        minute = min(now() // 60, self.minutes)
        self.used[minute] = self.used.get(minute, 0) + 1
        return self.used[minute] <= self.a_minute


class Loop(FakeLoop):
    def run_in_executor(self, _, job, *arguments):
        """The clock would jump ahead while a thread commits."""
        (done := self.create_future()).set_result(job(*arguments))
        return done


@pytest.fixture
def run_against(monkeypatch, dead_url):
    def run(limit, seconds, only=None, runs=2, rounds=6):
        answered = []

        async def send(_, content, who):
            await asyncio.sleep(0.05)
            if only in (None, who.role) and not limit.admits():
                return Response(429, {}, b'{"error": {"message": "Rate limit reached"}}')
            await asyncio.sleep(seconds)
            if only in (None, who.role):
                answered.append(now())
            texts = [message["content"] for message in json.loads(content)["messages"]]
            message = {"content": reply_to(who, "m", texts, Simulation()).content}
            return Response(200, {}, json.dumps({"choices": [{"message": message}]}).encode())

        monkeypatch.setattr(HttpBackend, "send", send)
        place = {"provider": "openai", "base_url": dead_url}
        found = api.run(actor="m", runs=runs, rounds=rounds, **place, **OPEN)
        return found, len(answered) / answered[-1] * 60

    monkeypatch.setattr(blocking, "new_loop", Loop)
    monkeypatch.setattr(calls, "random", Random(0))
    monkeypatch.setattr(calls, "time", SimpleNamespace(perf_counter=now))
    return run


@pytest.mark.parametrize(
    ("kind", "a_minute", "seconds"),
    [(Bucket, 3, 1), (Bucket, 15, 0.3), (Bucket, 50, 3), (Minutes, 15, 3), (Minutes, 50, 0.3)],
)
def test_a_few_calls_a_minute_fail_no_session(run_against, kind, a_minute, seconds):
    found, rate = run_against(kind(a_minute), seconds)
    assert found.sessions.complete == 24 and rate > 0.75 * a_minute


def test_one_models_limit_is_kept_full_and_slows_no_other_model(run_against, caplog):
    found, rate = run_against(Minutes(10), 1, only="judge", runs=6, rounds=20)
    assert found.sessions.complete == 72 and rate > 8
    assert [told for told in caplog.messages if "throttled" in told] == [
        "The judge is throttled, so its calls are slowed: HTTP 429: Rate limit reached"
    ]


def test_an_endpoint_that_takes_no_more_stops_the_run_and_fails_no_session(run_against):
    found, _ = run_against(Minutes(100, minutes=0), 1)
    assert "throttled every call for 600 s" in found.stopped and found.sessions.failed == 0
