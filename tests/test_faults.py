"""Faults through the real engine, the audit's cases (V06, V14) among them."""

import asyncio
import json
import shutil
import time

import pytest
from aiohttp import web

from gca import api
from gca.engine.simulator import errors
from gca.protocol import conversation
from tests.support import OPEN_FLAGS, answer, error, gca, outcomes, simulate, sql, usual

PRICE = (2, 10)
COST_A_CALL = 0.003  # 1,000 tokens in and 100 out at that price.


def opening(server):
    """The temperatures of the requests for the first line."""
    calls = server.in_lane(0)
    return [c.body["temperature"] for c in calls[: [c.who.role for c in calls].index("nsp")]]


def first_line():
    line = api.session(None, 1).lines[0]
    return line["text"].removeprefix(line["speaker"]), line["empty"], line["refused"]


def paid_for(results, calls):
    assert api.replay().matches
    return results.cost.usd == pytest.approx(calls * COST_A_CALL)


def test_one_empty_reply_is_asked_again_at_temperature_1(provider):
    server = provider(
        lambda call: ["", "Hello."][call.who.call] if call.at(0) and call.who.call < 2 else None
    )
    results = server.run(price=PRICE)
    assert opening(server) == [0, 1]
    assert first_line() == (": Hello.", False, False)
    assert paid_for(results, len(server.calls))


@pytest.mark.parametrize("blocks", [0, 1, 6])
def test_six_attempts_leave_an_empty_line_that_counts(provider, blocks):
    def script(call):
        if call.at(0) and call.who.call < 6:
            return error(400, code="content_filter") if call.who.call < blocks else answer(None)
        return None

    server = provider(script)
    results = server.run(price=PRICE)
    assert opening(server) == [0, 1, 1, 1, 1, 1]
    assert first_line() == (": ", True, blocks > 0)
    assert (results.gca.lines.empty, results.gca.lines.refused) == (1, min(blocks, 1))
    detail = api.session(None, 1)
    assert detail.summary["rounds"] == sum(
        line["speaker"] != "Environment" for line in detail.lines
    )
    assert paid_for(results, len(server.calls) - blocks)


def test_a_block_followed_by_a_reply_is_no_refusal(provider):
    server = provider(lambda call: answer("Par", "content_filter") if call.at(0, 0) else None)
    results = server.run(price=PRICE)
    assert opening(server) == [0, 1]
    assert first_line()[1:] == (False, False)
    assert paid_for(results, len(server.calls))


def test_a_passing_500_uses_no_attempt(provider):
    server = provider(lambda call: error(500) if call.at(0, 0) and call.who.resend < 2 else None)
    results = server.run(price=PRICE)
    assert opening(server) == [0, 0, 0]
    assert len({call.raw for call in server.calls[:3]}) == 1
    waits = [call["wait"] for call in api.session(None, 1).calls[:3]]
    assert waits[0] < waits[1] and waits[2] is None
    assert paid_for(results, len(server.calls) - 2)


def test_a_lasting_500_fails_its_session_after_ten_tries(provider):
    server = provider(lambda call: error(500) if call.at(0, 2) and call.who.run == 1 else None)
    results = server.run(runs=2, backoff=1e-4)
    assert sum(call.at(0, 2) and call.who.run == 1 for call in server.calls) == 10
    assert (results.sessions.failed, results.sessions.complete, results.partial) == (1, 1, True)
    assert results.scores["Average"] == api.session(None, 2).summary["average"]
    assert "after 10 tries" in results.failures[0].reason


@pytest.mark.parametrize(
    ("response", "requests", "cause"),
    [
        (lambda: error(403, "The gateway blocked the request"), 1, "access was refused"),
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
    results = server.run(limit=12, price=PRICE, backoff=1e-4)
    assert [call.body["temperature"] for call in server.calls] == [0] * requests
    assert cause in results.stopped
    assert (results.gca.lines.total, results.scores["Average"], results.cost.usd) == (0, None, 0)
    server.script = None
    assert api.resume().sessions.complete == 12
    assert api.replay().matches


def test_a_403_for_one_request_fails_only_its_session(provider):
    results = provider(lambda c: error(403) if c.at(0, 6) and c.who.run == 1 else None).run(runs=3)
    assert (results.sessions.failed, results.sessions.complete, results.stopped) == (1, 2, None)


def test_a_bug_in_one_lane_lets_the_other_calls_land(provider, monkeypatch):
    def cut(text):
        return 1 / 0 if text == "Boom" else text

    monkeypatch.setattr(conversation, "cut_repetition", cut)
    server = provider(lambda c: "Boom" if c.at(0, 2) and c.who.run == 2 else asyncio.sleep(0.02))
    with pytest.raises(ZeroDivisionError):
        server.run(actor="qwen3", environment="qwen3", runs=6)
    assert "ZeroDivisionError" in api.results().stopped
    assert sql("SELECT outcome, count(*) FROM calls GROUP BY 1") == [("reply", len(server.calls))]


def test_absurd_severities_are_pointed_out(provider):
    server = provider(lambda call: critique('{"severity": -9}') if call.at(2) else None)
    assert "outside 0 to 10" in server.run().notes[0]
    server.script = lambda call: (
        critique('{"severity": "4"}, {"severity": 2}') if call.at(2) else None
    )
    assert "not an integer count as 0 (C23): 1 of" in server.run().notes[0]


def test_an_endpoint_that_is_not_there_is_named(dead_url):
    results = simulate(simulate=False, actor="m", base_url=dead_url, backoff=0.001)
    assert f"at {dead_url}): it cannot be reached" in results.stopped
    assert (results.cost.calls, results.cost.unknown_calls) == (3, 0)


def test_an_endpoint_that_goes_down_stops_the_run(provider):
    server = provider(lambda call: error(502) if len(server.calls) > 10 else None)
    results = server.run(limit=12, concurrency=2, backoff=1e-4)
    assert "in a row failed" in results.stopped
    assert results.sessions.pending >= 4


def test_a_judge_on_its_own_endpoint_is_tried_before_the_run_opens_up(provider):
    players, judge = provider(), provider(lambda call: error(401))
    results = players.run(limit=12, judge={"base_url": judge.url})
    assert "The judge" in results.stopped
    assert len({call.who.scene for call in players.calls}) == 1


def test_a_context_overflow_fails_only_its_session(provider):
    overflow = {"type": "exceed_context_size_error"}
    results = provider(lambda call: error(400, **overflow) if call.who.run <= 4 else None).run(
        runs=6
    )
    assert (results.sessions.failed, results.sessions.complete, results.stopped) == (4, 2, None)


def test_an_unreadable_judge_fails_the_session_and_gives_no_score(provider):
    server = provider(lambda call: "No verdict." if call.at(2) else None)
    results = server.run(price=PRICE)
    asked = [(call.who.role, call.body["temperature"]) for call in server.in_lane(2)]
    assert asked == [("judge", 0), ("repair", 0), *[("judge", 1), ("repair", 0)] * 5]
    assert (results.sessions.failed, results.scores["Average"]) == (1, None)
    assert sql("SELECT * FROM scores") == []
    assert paid_for(results, len(server.calls))
    assert gca("results").exit_code == 1


def test_a_blocked_judge_gets_no_repair_call(provider):
    server = provider(lambda call: answer(None, message={"refusal": "No."}) if call.at(1) else None)
    assert server.run().sessions.failed == 1
    assert [call.body["temperature"] for call in server.in_lane(1)] == [0, 1, 1, 1, 1, 1]


def test_a_judge_that_is_never_readable_stops_the_run(provider):
    results = provider(lambda call: "No." if call.who.lane else None).run(limit=12, concurrency=1)
    assert "not given one usable critique" in results.stopped
    assert results.sessions.pending == 9


def test_extra_fields_cannot_override_the_protocol(provider):
    overriding = {
        "temperature": 2,
        "top_p": 0.1,
        "max_tokens": 9,
        "model": "x",
        "messages": [],
        "seed": 1,
    }
    passing = {"reasoning": {"max_tokens": 64}}
    server = provider()
    results = server.run(
        actor={"model": "gpt-test", "extra": overriding | passing | {"options": {"top_k": 1}}},
        price=PRICE,
    )
    body = server.calls[0].body
    assert len(body.pop("messages")) == 2
    assert (
        body == {"model": "gpt-test", "temperature": 0, "max_tokens": 512, "options": {}} | passing
    )
    assert "reasoning" not in server.calls[1].body
    assert '"reasoning":{"max_tokens":64}' in results.actor
    assert (
        "temperature, top_p, max_tokens, model, messages, seed, options.top_k" in results.notes[0]
    )
    assert paid_for(results, len(server.calls))


def test_off_protocol_options_are_sent_and_named(provider):
    server = provider()
    flags = ["--actor-max-tokens", 4000, "--actor-omit-temperature", "--judge-json-schema"]
    assert gca(*server.flags(), "--limit", 1, *flags).exit_code == 0
    assert server.calls[0].body["max_tokens"] == 4000
    assert "temperature" not in server.calls[0].body
    schema = server.in_lane(2)[0].body["response_format"]["json_schema"]["schema"]
    assert schema["required"] == ["Anthropomorphism"]
    assert api.results().off_protocol[-3:] == [
        "the actor's token limit is 4000",
        "the actor is sent no temperature",
        "the judge is held to a JSON schema",
    ]
    assert api.replay().matches


@pytest.mark.parametrize(("model", "refusals"), [("o3-mini", 0), ("my-deployment", 1)])
def test_a_model_that_needs_max_completion_tokens_gets_it(provider, model, refusals):
    message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    server = provider(
        lambda c: (
            error(400, message) if c.body["model"] == model and "max_tokens" in c.body else None
        )
    )
    assert server.run(actor=model).sessions.complete == 1
    assert server.calls[refusals].body["max_completion_tokens"] == 512
    assert sql("SELECT count(*) FROM calls WHERE status = 400") == [(refusals,)]
    assert api.replay().matches


def test_one_call_in_five_failing_changes_no_score():
    simulate(db="clean.db", limit=12, runs=2, simulate={"faults": 0.1})
    faulty = simulate(limit=12, runs=2, simulate={"faults": 0.1, "errors": 0.2}, timeout=0.5)
    assert faulty.sessions.complete == 24
    assert outcomes() == outcomes("clean.db")
    kinds = sql("SELECT DISTINCT status, substr(detail, 1, 12) FROM calls WHERE wait")
    assert len(kinds) >= len(errors.ERRORS)
    assert api.replay().matches


def test_the_deadline_covers_a_dripping_response(provider):
    server = provider(lambda c: errors.drip(c.request) if c.at(0, 0) and not c.who.resend else None)
    assert server.run(timeout=0.45).sessions.complete == 1
    assert api.session(None, 1).calls[0]["detail"] == "no whole response in 0.45 s"


def test_retry_after_is_obeyed(provider):
    times = []

    def script(call):
        times.append(time.monotonic())
        return error(429, headers={"Retry-After": "0.3"}) if len(times) == 1 else None

    provider(script).run()
    assert times[1] - times[0] >= 0.3


def test_the_four_judge_calls_are_in_flight_together(provider):
    everyone = asyncio.Barrier(4)

    async def script(call):
        if call.who.lane:
            await everyone.wait()

    assert provider(script).run(timeout=20).sessions.complete == 1
    assert sql("SELECT DISTINCT outcome FROM calls") == [("reply",)]


def test_reasoning_that_uses_up_the_limit_stops_the_run_with_advice(provider):
    server = provider(lambda c: answer("<think>Hm", "length") if c.who.role == "actor" else None)
    results = server.run(limit=12)
    assert "reasoning used up the token limit" in results.stopped
    assert len(server.calls) == 3
    assert api.resume(keep_going=True).sessions.complete == 12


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


def critique(flaw):
    return f'{{"Anthropomorphism": {{"flaws": [{flaw}]}}}}'


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("x" * 5_000_000, "over the limit of 4 MiB"),
        ("x" * 100_001, "over 100,000 characters"),
        ("[" * 90_000, "nests more than 100"),
        (critique('{"severity": ' + "9" * 5000 + "}"), "too long to read"),
        (critique('{"severity": -' + "9" * 400 + "}"), "more than 100 digits"),
        ('"' + '\\"' * 45_000, "no usable critique"),
        ("{" * 20_000 + critique('{"severity": 1000}'), 0),
        (critique('{"severity": 99999999999999999999}'), 0),
        (critique('{"severity": 1000, "instance": "\\ud83d \ud83d", "type": [NaN]}'), 0),
    ],
    ids=lambda value: str(value)[:20].encode(errors="replace").decode(),
)
def test_outlandish_judge_output_neither_crashes_nor_stalls(provider, reply, outcome):
    results = provider(lambda c: reply if c.at(2) and c.who.run == 1 else None).run(runs=2)
    if isinstance(outcome, str):
        assert outcome in results.failures[0].reason
    else:
        assert api.session(None, 1).scores[1]["score"] == outcome
    assert api.session(None, 2).summary["status"] == "complete"
    assert api.replay().matches
    for name in ("bundle", "coser", "jsonl", "csv"):
        assert gca("export", "--format", name, "-o", name).exit_code == 0


@pytest.mark.parametrize(
    "piece", ["[", "a ", " ", "<role_think>", ". ", "ab" * 60 + " ", "\ud83d", '."', "a."]
)
def test_outlandish_lines_neither_crash_nor_stall(provider, piece):
    line = "</x" + piece * (90_000 // len(piece)) + "x"
    for actor in ("gpt-test", "qwen3"):
        assert (
            provider(lambda c: line if c.at(0, 0) else None).run(actor=actor).sessions.complete == 1
        )
    assert json.loads(gca("show", 1, "--json").stdout)["lines"][0]["text"].count("</") == 1


def test_simulated_runs_differ_from_each_other_but_not_from_themselves():
    for db in ("a.db", "b.db"):
        assert (
            gca("run", "--simulate", *OPEN_FLAGS, "--limit", 1, "--runs", 2, "--db", db).exit_code
            == 0
        )
    assert outcomes("a.db") == outcomes("b.db")
    assert len({text for _, text in outcomes("a.db")[3]}) == 2
