"""A run that cannot work, or is wasting money, stops early and says why."""

import asyncio
import shlex
import shutil
from functools import partial

import pytest
from aiohttp import web

from gca import api
from gca.engine.log.events import ResponseReceived
from gca.protocol.play import conversation
from tests.engine.logs import logged
from tests.support import answer, error, gca, simulate, sql, usual, wait_for

OVERFLOW = partial(error, 400, code="context_length_exceeded")
FILTERED = partial(error, 400, code="content_filter")


@pytest.mark.parametrize(
    ("response", "requests", "cause"),
    [
        (lambda: error(403, "The gateway blocked the request"), 2, "access was refused"),
        (
            lambda: web.Response(status=403, text="<h1>We blocked the request</h1>"),
            30,
            "3 calls in a row",
        ),
        (lambda: error(401), 1, "No key was sent"),
        (lambda: error(429, type="insufficient_quota"), 1, "no credit"),
        (lambda: error(404, code="model_not_found"), 1, "unknown"),
        (lambda: error(400, "temperature does not support 0"), 1, "--actor-omit-temperature"),
        (lambda: error(429, headers={"Retry-After": "86400"}), 1, "wait of 86400 s"),
    ],
)
def test_a_fatal_error_stops_at_the_first_session_and_is_no_block(
    provider, response, requests, cause
):
    server = provider(lambda call: response())
    results = server.run(limit=3, price=(2, 10), backoff=1e-4)
    assert [call.body["temperature"] for call in server.calls] == [0] * requests
    assert cause in results.stopped
    assert (results.gca.lines.total, results.scores["Average"], results.cost.usd) == (0, None, 0)
    server.script = None
    assert api.resume().sessions.complete == 3
    assert api.replay().matches


def test_a_bug_in_one_lane_lets_the_other_calls_land(provider, monkeypatch):
    def cut(text):
        return 1 / 0 if text == "Boom" else text

    monkeypatch.setattr(conversation, "cut_repetition", cut)
    server = provider(lambda c: "Boom" if c.at(0, 2) and c.who.run == 2 else asyncio.sleep(0.02))
    with pytest.raises(ZeroDivisionError):
        server.run(actor="qwen3", environment="qwen3", runs=6)
    assert "ZeroDivisionError" in api.results().stopped
    assert sql("SELECT outcome, count(*) FROM calls GROUP BY 1") == [("reply", len(server.calls))]


def test_an_endpoint_that_is_not_there_is_named(dead_url):
    results = simulate(simulate=False, actor="m", base_url=dead_url, backoff=0.001)
    assert f"at {dead_url}): it cannot be reached" in results.stopped
    assert (results.cost.calls, results.cost.unknown_calls) == (3, 0)


def test_an_endpoint_that_goes_down_stops_the_run(provider, caplog):
    server = provider(lambda call: error(502) if len(server.calls) > 10 else None)
    results = server.run(limit=12, concurrency=2, backoff=1e-4)
    assert "in a row failed" in results.stopped
    assert "calls keep failing, and are tried again: HTTP 502" in caplog.text
    assert results.sessions.pending >= 4


@pytest.mark.parametrize("delay", [0, 0.3], ids=["landing together", "refused sooner"])
def test_refusals_among_answers_are_not_in_a_row(provider, short_scenes, delay):
    arrived = asyncio.Event()

    async def one_in_six(call):
        if call.at(1):
            if len(server.in_lane(1)) == 24:
                arrived.set()
            await arrived.wait()
            if call.who.run == 1 and server.in_lane(1).index(call) % 3 == 0:
                return error(400)
            await asyncio.sleep(delay)
        return None

    server = provider(one_in_six)
    results = server.run(limit=12, runs=2, judge="gpt-test", provider="openai")
    assert (results.stopped, results.sessions.pending) == (None, 0)
    assert results.sessions.failed >= 3


def test_a_judge_on_its_own_endpoint_is_tried_before_the_run_opens_up(provider):
    players, judge = provider(), provider(lambda call: error(401))
    results = players.run(limit=12, judge={"base_url": judge.url})
    assert "The judge" in results.stopped
    assert len({call.who.scene for call in players.calls}) == 1


def test_a_few_first_lines_overlap_the_nsps_first_call_and_are_kept(provider, short_scenes):
    async def refusing(call):
        await asyncio.to_thread(wait_for, lambda: len(players.calls) >= 16)
        await asyncio.sleep(0.1)  # Time for any more to begin.
        return error(401)

    players, nsp = provider(), provider(refusing)
    results = players.run(limit=12, runs=3, judge="gpt-test", nsp={"base_url": nsp.url})
    assert "The nsp" in results.stopped
    assert len(players.calls) == results.gca.lines.total == 16
    nsp.script = None
    assert api.resume().sessions.complete == 36
    assert len([call for call in players.calls if call.at(0, 0)]) == 36


def test_a_judge_that_is_never_readable_stops_the_run(provider):
    results = provider(lambda call: "No." if call.who.lane else None).run(limit=12, concurrency=1)
    assert "not given one usable critique" in results.stopped
    assert results.sessions.pending == 9


def test_reasoning_that_uses_up_the_limit_stops_the_run_with_advice(provider):
    server = provider(lambda c: answer("<think>Hm", "length") if c.who.role == "actor" else None)
    results = server.run(limit=12)
    assert "reasoning used up the token limit" in results.stopped
    assert """--actor-extra '{"reasoning_effort": "none"}'""" in results.stopped
    assert "--actor-max-tokens 4096" in results.stopped
    assert len(server.calls) == 3
    assert api.resume(keep_going=True).sessions.complete == 12


def test_a_judge_that_is_always_cut_off_is_advised_a_higher_limit(provider):
    server = provider(lambda call: answer('{"flaws', "length") if call.who.lane else None)
    assert "with --judge-max-tokens 16392." in server.run(limit=4, concurrency=1).stopped


@pytest.mark.parametrize(("role", "runs"), [("judge", 1), ("environment", 3)])
def test_a_helper_that_overflows_on_every_call_stops_the_run(provider, role, runs):
    server = provider(lambda call: OVERFLOW() if call.who.role == role else None)
    results = server.run(limit=12, runs=runs, concurrency=1)
    assert f"The {role}" in results.stopped and "longer context" in results.stopped
    assert results.sessions.pending >= 4 * runs
    assert api.resume(keep_going=True).stopped is None


def test_a_judge_of_its_own_that_always_overflows_costs_five_sessions(provider):
    players, judge = provider(), provider(lambda call: OVERFLOW())
    results = players.run(limit=12, runs=3, judge={"base_url": judge.url})
    assert "--judge-max-tokens" in results.stopped
    assert len({(call.who.scene, call.who.run) for call in players.calls}) == 5


def in_first_scenes(count, roles, response):
    scenes = []

    def script(call):
        if call.who.scene not in scenes:
            scenes.append(call.who.scene)
        return response() if call.who.role in roles and call.who.scene in scenes[:count] else None

    return script


@pytest.mark.parametrize("role", ["actor", "judge"])
def test_a_few_scenes_that_are_too_long_fail_only_their_own_sessions(provider, role):
    results = provider(in_first_scenes(4, [role], OVERFLOW)).run(limit=6, runs=2, concurrency=1)
    assert (results.stopped, results.sessions.failed, results.sessions.complete) == (None, 8, 4)


@pytest.mark.parametrize("roles", [["actor"], ["judge"], ["actor", "environment", "nsp", "judge"]])
@pytest.mark.parametrize("response", [FILTERED, lambda: error(403)], ids=["marked", "unmarked"])
def test_one_filtered_scene_does_not_stop_the_run(provider, roles, response):
    results = provider(in_first_scenes(1, roles, response)).run(limit=2, runs=3, concurrency=1)
    assert (results.stopped, results.sessions.pending) == (None, 0)
    assert results.sessions.complete >= 3


def test_a_filter_that_blocks_every_scene_stops_the_run_at_the_second(provider):
    server = provider(lambda call: FILTERED() if call.who.role == "actor" else None)
    assert "empty or blocked" in server.run(limit=12, runs=3).stopped
    assert len({(call.who.scene, call.who.run) for call in server.calls}) == 2


def test_an_unknown_finish_reason_is_tried_again_and_not_used(provider):
    server = provider(
        lambda c: answer("Hal", "preempted") if c.at(0, 0) and not c.who.resend else None
    )
    results = server.run()
    assert (results.stopped, server.calls[0].raw) == (None, server.calls[1].raw)
    assert not api.session(None, 1).lines[0]["text"].endswith("Hal")
    assert api.replay().matches


def test_an_unknown_finish_reason_that_persists_stops_the_run_until_it_is_accepted(provider):
    server = provider(lambda call: answer(usual(call), "all done" if call.who.lane else "fin"))
    assert server.run().stopped.endswith("resume with --accept-finish fin")
    assert len(server.calls) == 3
    flags = api.resume(accept_finish=["fin"]).stopped.partition("resume with ")[2]
    assert flags == "--accept-finish fin --accept-finish 'all done'"
    assert gca("resume", *shlex.split(flags)).exit_code == 0
    assert sql("SELECT DISTINCT outcome, code FROM calls ORDER BY 1") == [
        ("reply", "unknown_finish"),
        ("transient", "unknown_finish"),
    ]
    assert api.replay().matches


def test_a_fallback_is_recorded_on_its_response(provider):
    def script(call):
        response = answer(usual(call))
        response.headers["X-LiteLLM-Attempted-Fallbacks"] = str(int(call.at(0, 2)))
        return response

    provider(script).run(keep_going=True)
    assert [n for n, event in enumerate(logged(ResponseReceived)) if event.fallback] == [2]
    assert api.replay().matches


def test_a_model_that_never_says_a_word_stops_the_run(provider):
    server = provider(lambda call: "" if call.who.role == "actor" else None)
    assert "empty or blocked" in server.run(limit=12).stopped
    assert sum(call.who.role == "actor" for call in server.calls) == 18


@pytest.mark.parametrize(
    "count",
    [
        lambda size: min(size // 4, 256),
        lambda size: size // 4 if size < 2600 else 500,
        lambda size: min(size // 4, 700),
    ],
)
def test_a_reply_to_a_cut_prompt_is_not_used(provider, count):
    server = provider(
        lambda call: answer(usual(call), usage={"prompt_tokens": count(len(call.raw))})
    )
    results = server.run()
    assert "the server cut the prompt" in results.stopped
    assert results.scores["Average"] is None
    assert "the server cut the prompt" in api.resume().stopped
    shutil.copy("gca.db", "anyway.db")
    assert "had cut their prompt" in api.resume(keep_going=True, db="anyway.db").off_protocol[-1]
    server.script = lambda call: answer(usual(call), usage={"prompt_tokens": len(call.raw) // 4})
    assert api.resume().sessions.complete == 1
    assert "set aside" in api.replay().notes[0]


def test_a_server_that_reports_a_constant_is_not_thought_to_cut(provider):
    server = provider(lambda call: answer(usual(call), usage={"prompt_tokens": 10}))
    assert server.run().sessions.complete == 1


def test_a_change_of_served_model_is_shown(provider):
    def script(call):
        return answer(usual(call), model=f"gpt-test-{call.who.run}", system_fingerprint="fp")

    notes = provider(script).run(runs=2).notes
    assert "The actor's model changed during the evaluation: gpt-test-1, gpt-test-2." in notes
    assert not any("fingerprint" in note for note in notes)
