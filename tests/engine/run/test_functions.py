"""A Python function in a model's place."""

import asyncio
import json
import signal
import threading
import time
from pathlib import Path

import pytest

from gca import api
from gca.engine.run import runner
from tests.support import OPEN, OPEN_FLAGS, ROOT, gca, outcomes, refused, simulate, spawn, sql

pytestmark = pytest.mark.usefixtures("short_scenes")


def line(messages):
    return f"[Hm.] I have heard {len(messages)} messages, of {len(json.dumps(messages))} letters."


def act(call):
    return line(call.messages)


def requests(db):
    sent = sql("SELECT session, event FROM calls ORDER BY session, about, event", db=db)
    return [api.request_bytes(None, session, event, db=db) for session, event in sent]


def test_a_function_gets_the_requests_and_scores_that_a_server_would(provider):
    server = provider(
        lambda call: line(call.body["messages"]) if call.who.role == "actor" else None
    )
    server.run(actor="act", limit=2, db="http.db")
    found = server.run(actor=act, limit=2)
    assert outcomes() == outcomes("http.db") and requests("gca.db") == requests("http.db")
    assert found.actor == "act (a Python function)" and found.sessions.complete == 2
    assert api.replay().matches


def test_any_role_may_be_a_function_and_is_told_where_it_is():
    calls = []

    class Anyone:
        async def __call__(self, call):
            calls.append(call)
            critique = json.dumps({call.character: {"flaws": [{"severity": 2}]}})
            text = {"judge": critique, "nsp": "Environment"}.get(call.role, "Rain.")
            return api.Answer(text=text, input_tokens=10, output_tokens=3, cost=0.25)

    roles = dict.fromkeys(["actor", "environment", "nsp", "judge"], Anyone())
    found = api.run(**OPEN, **roles, limit=1)
    (scene, *_), played = api.scenes("open"), [(c.role, c.character, c.round) for c in calls[:4]]
    assert played[:2] == [("actor", scene.cast[0], 0), ("nsp", "NSP", 1)]
    assert played[2:] == [("environment", "Environment", 1), ("nsp", "NSP", 2)]
    assert {(c.scene, c.session, c.temperature) for c in calls} == {(scene.id, f"{found.id}/1", 0)}
    assert (found.scores["Average"], found.cost.usd, found.cost.input_tokens) == (91.5, 2, 80)
    assert found.scale.helpers["judge"].function and api.replay().matches


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda: None, "returned NoneType"),
        (lambda: {"txt": "Hi"}, "text is missing"),
        (lambda: exit(3), "SystemExit"),
        (lambda: pytest.fail("No Exception."), "Failed: No Exception."),
        (lambda: asyncio.sleep(9), "did not return in 0.2 s"),
    ],
)
def test_what_goes_wrong_fails_its_session_and_is_never_a_line(fault, words):
    seen, broken = [], True

    def flaky(call):
        seen.append(call.session)
        return fault() if broken and call.session.endswith("/2") else "Well."

    found = simulate(actor=flaky, limit=3, timeout=0.2)
    assert (found.sessions.complete, found.sessions.failed) == (2, 1)
    assert words in found.failures[0].reason and seen.count(f"{found.id}/2") == 1
    assert api.session(None, 2).lines == [] and api.replay().matches
    broken = False
    assert api.resume(actor=flaky).sessions.complete == 3


def test_a_traceback_is_shown_once_and_stored_with_no_secret_or_folder(monkeypatch, caplog):
    monkeypatch.setenv("MY_API_KEY", "an0ther-s3cret-value")

    def leaky(call):
        raise RuntimeError("401 for sk-abcdefghijklmnopqrstuvwx and " + "an0ther-" + "s3cret-value")

    found = simulate(actor=leaky, limit=9)
    assert "every request so far failed" in found.stopped and found.sessions.pending > 0
    assert caplog.text.count("Traceback") == 1 and f'{__file__}", line' in caplog.text
    stored = json.loads(api.response_bytes(None, 1, 2))["traceback"]
    assert stored.splitlines()[1].startswith('  File "test_functions.py"')
    for text in (stored, caplog.text, found.model_dump_json()):
        assert "401 for REDACTED and REDACTED" in text and "abcdefgh" not in text


def test_a_budget_allows_for_the_costs_that_a_free_function_has_reported():
    actor = {"function": lambda call: api.Answer(text="Yes.", cost=1), "price": (0, 0)}
    found = simulate(actor=actor, limit=6, rounds=10, budget=2.5)
    assert "budget" in found.stopped and found.cost.usd == 2


def test_a_slow_plain_function_holds_up_no_other_call(monkeypatch):
    monkeypatch.setattr(runner, "_SECONDS_TO_REFUSE", 0.05)
    others = threading.Event()

    def slow_at_first(call):
        if call.session.endswith("/3") and call.round:
            others.set()
        return "Yes." if not call.session.endswith("/1") or others.wait(30) else None

    assert simulate(actor=slow_at_first, limit=3).sessions.complete == 3


def test_a_function_can_have_one_call_at_a_time_even_past_the_timeout():
    alone = threading.Lock()

    def unsafe(call):
        assert alone.acquire(blocking=False)
        time.sleep(0.4 if call.session.endswith("/2") and not call.round else 0.005)
        alone.release()
        return "Yes."

    found = simulate(actor={"function": unsafe, "concurrency": 1}, limit=5, timeout=0.3)
    assert found.sessions.complete == 5


AGENT = """
import os, signal
from pathlib import Path
Path("imported").touch()

def act(call):
    if call.round >= 3 and os.environ.get("DIE"):
        os.kill(os.getpid(), signal.SIGKILL)
    return f"I speak in round {call.round}, after {len(call.messages)} messages."
"""


def test_a_kill_in_mid_session_resumes_once_the_function_is_given_again(monkeypatch):
    Path("agent.py").write_text(AGENT)
    flags = "run", "--actor", "agent.py:act", "--simulate", *OPEN_FLAGS, "--limit", 1, "--rounds", 6
    with monkeypatch.context() as patch:
        patch.setenv("DIE", "1")
        assert spawn(*flags).wait() == -signal.SIGKILL
    Path("imported").unlink()
    assert len(api.session(None, 1).lines) >= 3 and api.replay().matches
    assert refused(gca("resume"), "--actor FILE.py:act", "call.messages")
    assert not Path("imported").exists()
    assert refused(gca("resume", "--actor", "agent.py:Path.cwd"), "function, which is 'act'")
    assert gca("resume", "--actor", "agent.py:act").exit_code == 0
    assert gca(*flags, "--db", "whole.db").exit_code == 0
    assert outcomes() == outcomes("whole.db") and api.replay().matches


def test_a_stored_name_is_never_run_as_code():
    Path("evil.py").write_text("open('ran', 'w')")
    name = {"model": "evil.py:act"}
    simulate(actor=name, judge=name, name="base", limit=10)
    api.export(format="coser", output="files")
    api.import_results("files/simulation.json", "files/evaluation.json")
    api.extend("base", runs=2)
    api.estimate(against="base", simulate=True)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("code", "flags", "words"),
    [
        (None, (), "There is no file"),
        ("x = 1", (), "has no act"),
        ("act = 1", (), "is not a function"),
        ("\nimport nothing_such", (), "line 2: ModuleNotFoundError"),
        ("def act(:", (), "SyntaxError"),
        ("act = print", ("--actor-base-url", "http://localhost:1"), "takes no base_url"),
    ],
)
def test_a_function_that_cannot_be_used_is_refused_before_anything_is_stored(code, flags, words):
    if code:
        Path("agent.py").write_text(code)
    assert refused(gca("run", "--actor", "agent.py:act", "--simulate", *OPEN_FLAGS, *flags), words)
    assert not Path("gca.db").exists()


def test_a_settings_file_finds_its_function_beside_itself_and_a_flag_replaces_it():
    Path("conf").mkdir()
    Path("conf/agent.py").write_text("def speak(call): return 'Hello.'")
    Path("conf/run.toml").write_text('actor = "agent.py:speak"')
    assert simulate(config="conf/run.toml", limit=1).actor == "speak (a Python function)"
    assert simulate(config="conf/run.toml", actor="other", limit=1).actor == "other"


SPAWNER = """
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from its_words import WORDS

def speak():
    return WORDS

def act(call):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(speak).result()
"""


def test_a_file_can_spawn_and_never_gets_the_neighbours_of_another():
    for folder in map(Path, ("one", "two")):
        folder.mkdir()
        (folder / "spawner.py").write_text(SPAWNER)
        (folder / "its_words.py").write_text(f"WORDS = 'From {folder}.'")
    simulate(actor="one/spawner.py:act", limit=1, rounds=1)
    assert api.session(None, 1).lines[0].text.endswith("From one.")
    with pytest.raises(api.BadInput, match="both have a module its_words"):
        simulate(actor="two/spawner.py:act")


def test_the_example_agent_remembers():
    simulate(actor=f"{ROOT}/examples/agent_with_memory.py:act", limit=1, rounds=6)
    assert any("I have not forgotten" in line.text for line in api.session(None, 1).lines)
