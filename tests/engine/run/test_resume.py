"""Stopping, in every way, and going on."""

import asyncio
import os
import signal
import sys
import threading
from collections import Counter
from itertools import count
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gca import api
from gca.engine.run.pacing import with_headroom
from gca.engine.simulator import errors
from gca.engine.simulator.replies import Said
from tests.support import (
    all_rows,
    change_rules,
    copy_until,
    error,
    gca,
    gca_json,
    outcomes,
    refused,
    spawn,
    sql,
    wait_for,
)

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

REPLIES = st.one_of(
    st.none(),
    st.none(),
    st.text(max_size=20),
    st.sampled_from(
        [
            *["", "<END CHAT>", "Environment", "[a] (b) c\nAnn: d", "\ud83d", "<think>", "{}", "7"],
            '{"Anthropomorphism": {"flaws": [{"severity": 99999999999999999999}]}}',
            Said(None, "content_filter"),
            Said("cut o", "length"),
        ]
    ),
)
FAULTS = {
    "500": lambda call: error(500),
    "429": lambda call: error(429),
    "hang-up": lambda call: errors.hang_up(call.request),
    "cut body": lambda call: errors.cut_body(call.request),
}
# For each call in turn: the faults that it meets, and then its reply.
CALLS = st.lists(
    st.tuples(st.lists(st.sampled_from(list(FAULTS)), max_size=2), REPLIES), max_size=30
)


def test_live_resumed_rebuilt_and_replayed_agree(provider):
    server, names = provider(), count()

    @settings(max_examples=12)
    @given(
        lanes=st.tuples(CALLS, CALLS),
        overflow=st.sampled_from([None, None, None, (0, 3), (2, 0)]),
        actor=st.sampled_from(["gpt-4o", "claude-3", "llama3.1", "qwen3"]),
        stop=st.integers(0, 10_000),
    )
    def agree(lanes, overflow, actor, stop):
        def script(call):
            if (call.who.lane, call.who.call) == overflow:
                return error(400, "too long", code="context_length_exceeded")
            listed = lanes[min(call.who.lane, 1)]
            faults, reply = listed[call.who.call] if call.who.call < len(listed) else ([], None)
            return FAULTS[faults[call.who.resend]](call) if call.who.resend < len(faults) else reply

        server.script = script
        live, stopped = f"{next(names)}.db", f"{next(names)}.db"
        server.run(db=live, actor=actor, keep_going=True, backoff=1e-5)
        rows = all_rows(live)
        api.rebuild(db=live)
        assert all_rows(live) == rows

        copy_until(
            live, 2 + stop % (sql("SELECT max(rowid) FROM events", db=live)[0][0] - 1), stopped
        )
        assert api.replay(db=stopped).mismatches == []
        api.resume(db=stopped, rerun_failed=False)
        assert outcomes(stopped) == outcomes(live)
        assert api.replay(db=live).mismatches == api.replay(db=stopped).mismatches == []

    agree()


@posix
def test_kill_9_loses_nothing_but_the_calls_in_flight(provider):
    kills, concurrency, luck = 3, 8, Random(0)
    provider().run(db="clean.db", limit=12, runs=2)
    server = provider(lambda call: asyncio.sleep(0.005))
    for kill in range(kills):
        start = (*server.flags(), "--runs", 2, "--concurrency", concurrency)
        enough = len(server.calls) + luck.randint(1, 120)
        with spawn(*(["resume"] if kill else start)) as process:
            wait_for(lambda: len(server.calls) >= enough)  # noqa: B023
            process.kill()
    api.resume()
    assert outcomes() == outcomes("clean.db")
    assert api.replay().matches
    repeats = sum(times - 1 for times in Counter(call.who for call in server.calls).values())
    (abandoned,) = sql("SELECT count(*) FROM calls WHERE outcome = 'abandoned'")[0]
    assert 0 < repeats <= min(abandoned, kills * with_headroom(concurrency))
    answered = "SELECT count(*) FROM calls WHERE outcome != 'abandoned'"
    assert sql(answered) == sql(answered, db="clean.db")  # No recorded reply was asked for again.


@pytest.fixture
def stalled(provider):
    """A run in another process, with four calls that the server holds until they are released."""
    release, held = threading.Event(), []

    async def script(call):
        if call.who.call >= 4 and not release.is_set():
            held.append(call)
            await asyncio.to_thread(release.wait)

    server = provider(script)
    with spawn(*server.flags(), "--limit", 4, "--concurrency", 4) as process:
        assert "shut down on" in process.stderr.readline()
        wait_for(lambda: len(held) == 4)
        yield process, release, server
        release.set()
        process.kill()


@posix
@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM"])
def test_a_signal_lets_calls_in_flight_land(stalled, number):
    process, release, server = stalled
    process.send_signal(signal.Signals[number])
    assert "Stopping once 4 calls" in process.stderr.readline()
    release.set()
    output, said = process.communicate()
    assert process.returncode == 1
    assert "PARTIAL" in output
    assert f"gca resume {api.results().id}" in said
    assert sql("SELECT DISTINCT outcome FROM calls") == [("reply",)]
    assert api.resume().sessions.complete == 4
    assert len({call.who for call in server.calls}) == len(server.calls)


@posix
def test_a_second_signal_stops_at_once(stalled):
    process, release, _ = stalled
    process.send_signal(signal.SIGINT)
    process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    release.set()
    assert api.resume().sessions.complete == 4
    assert sql("SELECT count(*) FROM calls WHERE outcome = 'abandoned'") == [(4,)]
    assert api.replay().matches


def test_one_process_drives_while_others_read(stalled):
    process, release, _ = stalled
    assert refused(gca("resume"), "Another process is running")
    assert refused(gca("export", "--format", "bundle", "-o", "early.gca"), "Another process")
    so_far = api.results()
    assert (so_far.partial, so_far.sessions.pending, so_far.gca.lines.total) == (True, 4, 8)
    assert api.replay().matches
    release.set()
    process.communicate()
    assert process.returncode == 0
    assert api.replay().matches


@posix
def test_ctrl_c_in_python_raises_so_that_a_loop_of_runs_ends(provider):
    def script(call):
        if call.at(0, 3):
            os.kill(os.getpid(), signal.SIGINT)
        return asyncio.sleep(0.05 * (call.who.call >= 3))

    with pytest.raises(KeyboardInterrupt) as stop:
        provider(script).run()
    assert stop.value.results.sessions.pending == 1
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@posix
def test_a_full_disk_stops_the_run_cleanly(provider):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    provider().run(db="clean.db", limit=12)
    with spawn(*provider().flags(), preexec_fn=small_disk) as process:
        said = process.communicate()[1]
    assert process.returncode == 1
    assert "free space" in said
    assert "Traceback" not in said
    assert api.resume().sessions.complete == 12
    assert outcomes() == outcomes("clean.db")
    assert api.replay().matches


def test_a_rerun_pays_only_for_what_failed(provider):
    server = provider(lambda call: "No verdict." if call.at(3) else None)
    assert server.run().sessions.failed == 1
    server.script, server.calls = None, []
    assert api.resume(rerun_failed=False).sessions.failed == 1
    assert api.resume().sessions.complete == 1
    assert [(call.who.about, call.body["temperature"]) for call in server.calls] == [
        ("Character Fidelity", 0)
    ]
    assert api.replay().matches


@pytest.mark.parametrize("secret", ["", "[headers]\nX-Token = 'secret'"])
def test_the_printed_way_to_resume_keeps_the_budget(provider, secret):
    Path("run.toml").write_text(f"budget = 40\nprice = [2, 10]\n{secret}")
    stopped = gca(*provider().flags(), "--config", "run.toml", "--budget", 0.05)
    resumed = gca(*stopped.stderr.partition("To go on: gca ")[2].split())
    assert "budget of $0.05 " in resumed.stderr


def test_resuming_what_is_finished_changes_nothing(provider):
    done = provider().run()
    assert api.resume().digest == done.digest


@pytest.fixture
def halfway(provider):
    server = provider(lambda call: error(402) if call.at(0, 5) else None)
    assert server.run().partial
    server.script, server.calls = None, []
    return server


@pytest.mark.parametrize(
    "change",
    [
        {"actor": "gpt-other"},
        {"judge": {"extra": {"reasoning_effort": "low"}}},
        {"nsp": {"max_tokens": 9}},
        {"runs": 2},
        {"prompts": "coser"},
        {"simulate": True},
    ],
)
def test_a_resume_cannot_change_what_is_measured(halfway, change):
    with pytest.raises(api.BadInput, match="cannot change"):
        api.resume(**change)
    assert halfway.calls == []


def test_a_resume_cannot_move_to_another_endpoint(halfway, provider):
    assert refused(gca("resume", "--base-url", provider().url), "cannot change the actor's url")


def test_a_resume_may_change_keys_and_limits(halfway, monkeypatch):
    monkeypatch.setenv("NEW_KEY", "k")
    assert api.resume(
        api_key_env="NEW_KEY", concurrency=2, price=(1, 1), budget=5
    ).sessions.complete
    assert {call.request.headers["Authorization"] for call in halfway.calls} == {"Bearer k"}


def test_a_resume_under_changed_rules_sends_nothing(halfway, monkeypatch):
    change_rules(monkeypatch, opening="Begin.")
    with pytest.raises(api.Mismatch, match=r"session 1, event 2, request_sent\.body"):
        api.resume()
    assert halfway.calls == []


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("runs = 3", "runs, which is 1"),
        ("preset = 'full'", "preset, which is not set"),
        ("limit = 5", "limit, which is 1"),
        ("scenes = 'more.json'", "scenes, which is 'open'"),
        ("reading = 'literal'", "reading"),
    ],
)
def test_a_settings_file_that_asks_for_another_plan_is_not_ignored(halfway, setting, words):
    Path("run.toml").write_text(setting)
    assert refused(gca("resume", "--config", "run.toml"), f"cannot change {words}")
    Path("run.toml").write_text("runs = 1\nlimit = 1\nscenes = 'open'\nname = 'any'")
    assert gca("resume", "--config", "run.toml").exit_code == 0


def test_a_resume_can_turn_keep_going_off_again(provider):
    provider(lambda call: error(402)).run(keep_going=True)
    assert api.resume().limits.keep_going
    assert not api.resume(keep_going=False).limits.keep_going
    assert gca_json("resume", "--keep-going")["limits"]["keep_going"]
    assert not gca_json("resume", "--no-keep-going")["limits"]["keep_going"]


def test_a_resume_follows_an_endpoint_that_has_moved_and_records_it(provider, monkeypatch):
    monkeypatch.setenv("MY_KEY", "k")
    hosted, old = provider(), provider(lambda call: error(402) if call.who.call > 3 else None)
    new = provider(lambda call: error(402) if call.who.call > 7 else None)
    hosted.run(actor={"model": "mine", "base_url": old.url, "api_key_env": "MY_KEY"})
    moving = ("resume", "--actor-base-url", new.url)
    assert refused(gca(*moving), "--moved")
    assert refused(gca("resume", "--moved", "--base-url", new.url), "--ROLE-base-url")
    assert refused(gca(*moving, "--moved"), "--actor-api-key-env")
    assert new.calls == []
    gca(*moving, "--moved", "--actor-api-key-env", "MY_KEY")
    new.script = None
    results = api.resume()  # It stays where it has moved to.
    assert (results.sessions.complete, {call.who.role for call in new.calls}) == (1, {"actor"})
    assert results.limits.access["actor"].moved_to.url == new.url
    assert f"The actor's endpoint moved to {new.url}." in results.notes
    assert api.replay().matches


@pytest.mark.parametrize("rerun", [True, False])
def test_one_resume_reruns_a_session_that_was_stopped_while_it_failed(provider, rerun):
    async def refusing(call):
        if call.at(2):
            failed = "SELECT 1 FROM events WHERE topic = 'call_failed'"
            await asyncio.to_thread(wait_for, lambda: sql(failed))
            return error(401)
        return error(400) if call.at(1) else None

    server = provider(refusing)
    assert server.run(judge="gpt-test", rounds=2).sessions.pending == 1
    server.script = None
    sessions = api.resume(rerun_failed=rerun).sessions
    assert (sessions.complete, sessions.failed) == (rerun, not rerun)
    assert api.replay().matches
