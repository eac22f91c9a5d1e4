"""Scoring and playing on request."""

import asyncio
import gc
import inspect
import json
import pickle
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from gca import api
from gca.engine.run.pacing import Caps
from gca.protocol.names import DIMENSIONS
from tests.support import (
    OPEN,
    OPEN_FLAGS,
    all_rows,
    answer,
    error,
    gca,
    gca_json,
    refused,
    simulate,
    sql,
)

pytestmark = pytest.mark.usefixtures("short_scenes")
SCENE, OTHER, *_ = api.scenes("open")
FIRST, SECOND = SCENE.cast[:2]


def said(*texts):
    return [{"speaker": FIRST, "text": text} for text in texts]


def evaluator(server=None, **options):
    where = {"judge": "my-judge", "base_url": server.url} if server else {"simulate": True}
    return api.Evaluator(**OPEN | where | {"backoff": 0.001} | options)


def critique(call, severity):
    return json.dumps({call.who.about: {"flaws": [{"severity": severity}] * 3}})


def heard(call):
    return call.body["messages"][-1]["content"]


def test_scoring_and_playing_go_into_one_evaluation_that_replays_and_rebuilds(provider):
    loops = set()

    async def act(call):
        loops.add(asyncio.get_running_loop())
        return f"[Careful.] I am {call.character}."

    async def main():
        async with evaluator(provider(), actor="claude-rest") as live:
            scored = await live.score(SCENE.id, said("[Secret.] It is late."))
            assert api.results().design.called == ["judge"]
            played = await live.play(OTHER, act)
            one = await live.play(SCENE.id, act, character=FIRST)
            again = await live.score(OTHER, played.lines)
            assert loops == {asyncio.get_running_loop()}
            return scored, played, one, again, await live.play(SCENE)

    scored, played, one, again, _ = asyncio.run(main())
    stored = api.session(None, scored.session)
    assert stored.judge_input == f"{FIRST}:  It is late." and stored.flaws == scored.flaws
    assert list(scored.scores) == [*DIMENSIONS, "Average"]
    assert scored.scores["Average"] == stored.summary.average
    assert [line.text for line in again.lines] == [line.text for line in played.lines]
    opener = played.lines[0]
    prompt, _, reply = played.histories[opener.speaker]
    assert prompt["role"] == "system" and reply == {"role": "assistant", "content": opener.text}
    assert one.histories[FIRST][0]["role"] == "user"  # As the rest of its cast are prompted.
    assert [line.speaker == FIRST for line in one.lines] == ["I am" in x.text for x in one.lines]

    (found,) = api.evaluations()
    assert (found.sessions.complete, found.kind, found.valid) == (5, "submission", True)
    assert "Sessions in which the Python function act acted: 2." in api.results().notes
    live_rows = all_rows()
    api.rebuild()
    assert all_rows() == live_rows and api.replay().matches
    api.export(output="audit.gca")
    assert api.replay("audit.gca").matches
    assert api.rejudge(simulate=True).scale.transcripts == "submitted"


def test_the_authors_code_confirms_functions_and_submitted_sessions(official, monkeypatch):
    def act(call):
        return f"It is round {call.round}."

    with api.Evaluator(simulate=True, limit=1, actor=act, rounds=20) as live:
        (scene, *_) = api.scenes()
        live.score_blocking(scene, [{"speaker": scene.cast[0], "text": "Well."}])
        live.play_blocking(scene)
        live.play_blocking(scene, lambda call: "No.", character=scene.cast[0])
    proof = api.replay(reference=official)
    assert proof.matches and proof.reference.compared["scores"] == 12


def test_an_evaluator_that_only_scores_needs_no_model_but_its_judge(provider, monkeypatch):
    monkeypatch.setenv("GCA_TODAY", "2027-06-01")
    judge = {"model": "my-judge", "base_url": provider().url}
    with api.Evaluator(**OPEN, judge=judge) as live:
        with pytest.raises(api.BadInput, match="shut down"):
            live.play_blocking(SCENE, lambda call: "Hi.")
        assert live.score_blocking(SCENE, said("Hi.")).session == 1


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (lambda call: error(500), "after 10 tries"),
        (lambda call: error(400), "The judge's call failed"),
        (lambda call: error(401), "No key was sent"),
        (lambda call: "I would rather not.", "no usable critique"),
    ],
)
def test_a_failure_belongs_to_its_one_call(provider, response, words):
    server = provider(lambda call: None if "Fine" in heard(call) else response(call))

    async def main():
        async with evaluator(server) as live:
            asked = [live.score(SCENE, said(text)) for text in ("No.", "No!", "No?", "Fine.")]
            ends = await asyncio.gather(*asked, return_exceptions=True)
            return [*ends, await live.score(SCENE, said("Fine!"))]

    ends = asyncio.run(main())
    assert [type(end) for end in ends] == [api.SessionFailed] * 3 + [api.Scored] * 2
    assert words in str(ends[0]) and api.replay().matches
    server.script = None
    assert api.resume().sessions.complete == 5


def test_a_critique_that_was_misread_is_no_score(provider):
    server = provider(lambda call: critique(call, "5"))
    with (
        evaluator(server, reading="literal") as live,
        pytest.raises(api.SessionFailed, match="meant"),
    ):
        live.score_blocking(SCENE, said("Hi."))


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda e: e.score_blocking(SCENE.id[:-1], said("Hi.")), SCENE.id),
        (lambda e: e.score_blocking(3, said("Hi.")), "by its id"),
        (lambda e: e.score_blocking(SCENE, []), "at least 1"),
        (lambda e: e.score_blocking(SCENE, said(None)), r"lines\[0\].text"),
        (lambda e: e.score_blocking(SCENE, [{"speaker": "Zed", "text": ""}]), "the cast is"),
        (lambda e: e.play_blocking(SCENE), "Give the Evaluator an actor"),
        (lambda e: e.play_blocking(SCENE, print, character=FIRST), "the rest of the cast"),
        (lambda e: e.play_blocking(SCENE, "gpt-4o"), "takes a function"),
    ],
)
def test_a_bad_call_costs_nothing_and_leaves_no_session(provider, ask, words):
    server = provider()
    with evaluator(server) as live, pytest.raises(api.BadInput, match=words):
        ask(live)
    assert server.calls == [] and api.results().sessions.total == 0 and api.replay().matches


def test_the_budget_covers_all_calls_and_then_each_says_so(provider):
    server = provider()
    with evaluator(server, price=(10, 1), budget=0.3) as live:
        with pytest.raises(api.Stopped, match="budget"):
            for _ in range(20):
                live.score_blocking(SCENE, said("Hi."))
        with pytest.raises(api.Stopped, match="budget"):
            live.score_blocking(SCENE, said("Hi."))
    found = api.results()
    assert found.sessions.complete > 2 and 0.2 < found.cost.usd <= 0.3


def test_a_budget_goes_to_sessions_that_finish_however_many_are_asked_for(provider):
    server = provider(lambda call: "I would rather not." if call.at(1, 0) else None)

    async def main():
        async with evaluator(server, price=(10, 1), budget=2) as live:
            asked = (live.score(SCENE, said("Hi.")) for _ in range(60))
            return await asyncio.gather(*asked, return_exceptions=True)

    outcomes = [type(outcome) for outcome in asyncio.run(main())]
    assert set(outcomes) == {api.Scored, api.Stopped}
    assert outcomes.count(api.Scored) * 5 >= 0.8 * len(server.calls)


@pytest.mark.parametrize("limit", [{"budget": 1}, {"concurrency": 1}], ids=str)
def test_an_actor_can_ask_for_a_score_while_other_plays_wait(provider, limit):
    async def main():
        models = {"environment": "gpt-test", "nsp": "gpt-test", "price": (10, 1)}
        async with evaluator(provider(), **models, **limit, timeout=5) as live:

            async def act(call):
                return f"{(await live.score(SCENE, said('Hi.'))).reward}"

            asked = (live.play(SCENE, act) for _ in range(8))
            return await asyncio.gather(*asked, return_exceptions=True)

    assert api.Played in map(type, asyncio.run(main()))
    assert sql("SELECT count(*) FROM calls WHERE outcome = 'no response'") == [(0,)]


@pytest.mark.parametrize("cancel", [True, False], ids=["cancelled", "left"])
def test_to_stop_waiting_loses_no_paid_reply_and_starts_no_other_call(provider, cancel):
    go = threading.Event()

    async def held(call):
        await asyncio.to_thread(go.wait)
        return answer("Not JSON, so the rules would ask again.")

    server = provider(held)

    async def main():
        async with evaluator(server) as live:
            task = asyncio.create_task(live.score(SCENE, said("Hi.")))
            while len(server.calls) < 4:  # noqa: ASYNC110
                await asyncio.sleep(0.002)
            threading.Timer(0.1, go.set).start()
            if cancel:
                task.cancel()
                await asyncio.sleep(0.25)
        return await asyncio.gather(task, return_exceptions=True)

    (end,) = asyncio.run(main())
    assert isinstance(end, asyncio.CancelledError if cancel else api.Stopped)
    assert sql("SELECT outcome FROM calls") == [("reply",)] * 4 and len(server.calls) == 4
    server.script = None
    assert api.resume().sessions.complete == 1 and api.replay().matches


def test_calls_that_were_cancelled_use_up_no_turns_of_a_rate_limit(provider, monkeypatch):
    turns, go = [], threading.Event()

    async def wait_turn(caps):
        turns.append(caps)

    async def held(call):
        await asyncio.to_thread(go.wait)

    async def main():
        async with evaluator(server, rpm=1) as live:
            batch = asyncio.gather(*(live.score(SCENE, said("Hi.")) for _ in range(5)))
            while len(server.calls) < 4:  # noqa: ASYNC110
                await asyncio.sleep(0.002)
            batch.cancel()
            await asyncio.gather(batch, return_exceptions=True)
            go.set()
            await live.score(SCENE, said("Hi."))

    monkeypatch.setattr(Caps, "wait_turn", wait_turn)
    server = provider(held)
    asyncio.run(main())
    assert len(turns) == len(server.calls) < 20


@pytest.mark.parametrize("way", ["cancelled while opening", "dropped"])
def test_an_evaluator_that_nobody_holds_closes(way):
    async def main():
        task = asyncio.create_task(live.__aenter__())
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    live = evaluator()
    if way != "dropped":
        asyncio.run(main())
    assert live.id
    if way == "dropped":
        del live
    for thread in threading.enumerate():
        if thread.name == "gca-evaluator":
            thread.join(10)
    assert [each.state for each in api.evaluations()] == ["idle"]


def test_to_block_on_the_evaluators_own_loop_is_an_error_and_no_hang():
    async def best_of_one(call):
        return str(live.score_blocking(SCENE, said("Hi.")).reward)

    with evaluator() as live, pytest.raises(api.SessionFailed, match="await `score`"):
        live.play_blocking(SCENE, best_of_one)


def test_one_call_at_a_time_holds_over_the_evaluators_actor_and_its_guests():
    alone = threading.Lock()

    def unsafe(call):
        assert alone.acquire(blocking=False)
        time.sleep(0.03)
        alone.release()
        return "Yes."

    async def main():
        async with evaluator(actor=actor) as live:
            await live.play(SCENE)
            await asyncio.gather(live.play(SCENE), live.play(SCENE, actor), live.play(SCENE))

    actor = {"function": unsafe, "concurrency": 1}
    asyncio.run(main())


FORKER = """
import os
from gca import api

scene = api.scenes("open")[0]
settings = {"simulate": True, "scenes": "open", "prompts": "open"}
with api.Evaluator(**settings) as live:
    if not os.fork():
        for each in live, api.Evaluator(**settings), api.Evaluator(db="own.db", **settings):
            try:
                each.score_blocking(scene, [{"speaker": scene.cast[0], "text": "Hi."}])
                print("scored", flush=True)
            except api.BadInput as error:
                print(error, flush=True)
            each.close()
        os._exit(0)
    os.wait()
"""


def test_a_fork_may_not_write_to_a_store_that_its_parent_had_open():
    told = subprocess.check_output([sys.executable, "-c", FORKER], text=True, timeout=60)
    assert ["was forked" in line for line in told.splitlines()] == [True, True, False]
    assert len(api.evaluations()) == 1 and api.results(db="own.db").sessions.complete == 1


def test_to_copy_a_live_store_from_its_own_process_loses_no_later_write():
    with evaluator() as live:
        live.score_blocking(SCENE, said("Hi."))
        api.import_store("gca.db", db="copy.db")
        for mistaken in (api.import_results, api.compare, api.replay):
            with pytest.raises(api.BadInput):
                mistaken("gca.db")
        # Were it alone with the store, this process would delete the write-ahead log as it left.
        reader = "import sqlite3; sqlite3.connect('gca.db').execute('SELECT 1 FROM events')"
        subprocess.run([sys.executable, "-c", f"{reader}.connection.close()"], check=True)
        assert Path("gca.db-wal").exists()


def test_no_completion_ends_the_training_and_a_tools_text_is_not_the_line():
    tooled = [{"role": "assistant", "content": "Mine."}, {"role": "tool", "content": "Found."}]
    columns = {"scene": [SCENE.id] * 3, "character": [FIRST] * 3}
    with evaluator() as live:
        rewards = asyncio.run(api.trl_reward(live)([tooled, [], "so " * 40_000], **columns))
    assert None not in rewards and api.session(None, 1).judge_input == f"{FIRST}: Mine."
    assert api.replay().matches


def test_full_collections_are_rare_only_while_an_evaluator_is_open():
    *_, usual = gc.get_threshold()
    with evaluator():
        assert gc.get_threshold()[2] == (usual and 1000)
    assert gc.get_threshold()[2] == usual


def test_an_evaluator_takes_tags():
    with evaluator(tag=["step=500"]):
        assert [each.tags for each in api.evaluations()] == [{"step": "500"}]


def test_the_reward_has_no_floor_and_no_bonus_for_lines_without_words(provider):
    with evaluator(provider(lambda call: critique(call, 10))) as live:
        plain = live.score_blocking(SCENE, said("Hi."))
        padded = live.score_blocking(SCENE, said("Hi.", "", "[Hm.]", "…", f"{FIRST}:"))
        endless = live.score_blocking(SCENE, said(*["Hi."] * 99))
    assert (plain.scores["Average"], plain.reward, padded.reward) == (0, -48.5, -48.5)
    assert endless.reward == -47  # Two rounds are the most here.
    assert [row["reward"] for row in api.session_rows()] == [-48.5, -48.5, -47]


def test_the_adapters_give_the_stores_rewards_and_never_invent_one(provider):
    server = provider(lambda call: error(400) if "Bad" in heard(call) else None)
    row = api.training_rows(**OPEN, continue_from=1, limit=1)[0]
    assert row["lines"][0]["speaker"] == FIRST and row["prompt"][0]["role"] == "system"
    columns = {name: [value] * 2 for name, value in row.items()}
    completions = [[{"role": "assistant", "content": "<think>Bad.</think>Good."}], "Bad."]
    with evaluator(server) as live:
        trl, verl = api.trl_reward(live), api.verl_reward(live, on_failure=-1)
        good, bad = asyncio.run(trl(completions=completions, trainer_state=None, **columns))
        sample = {"data_source": "x", "solution_str": "Bad.", "ground_truth": "", "extra_info": row}
        assert asyncio.run(verl(**sample)) == {"score": -1, "failed": 1}
        with pytest.raises(api.SessionFailed):
            asyncio.run(api.verl_reward(live, on_failure="raise")(**sample))
        assert inspect.iscoroutinefunction(verl) and pickle.loads(pickle.dumps(trl)).__name__
    assert [row["reward"] for row in api.session_rows()] == [good, None, None, None] and bad is None
    assert api.session(None, 1).judge_input.endswith(f"{row['character']}: Good.")


def test_training_on_the_official_scenes_is_warned_of(official, caplog):
    api.training_rows(**OPEN)
    assert "official test set" not in caplog.text
    api.training_rows(limit=2)
    assert "2 of the scenes are in the official test set" in caplog.text


WORKER = """
import asyncio, sys
from gca import api

live = api.Evaluator(name="train", simulate=True, scenes="open", prompts="open")

async def main():
    lines = lambda scene: [{"speaker": scene.cast[0], "text": "Hello."}]
    await asyncio.gather(*(live.score(scene, lines(scene)) for scene in api.scenes("open")[:6]))

asyncio.run(main())
"""


def test_four_processes_score_into_one_store_and_need_not_close():
    workers = [subprocess.Popen([sys.executable, "-c", WORKER]) for _ in range(4)]
    assert [worker.wait() for worker in workers] == [0] * 4
    found = api.evaluations()
    assert sorted(each.name for each in found) == ["train", "train-2", "train-3", "train-4"]
    assert all(each.sessions.complete == 6 and api.replay(each.id).matches for each in found)


def write_rows(*rows):
    Path("rows.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def test_a_file_is_judged_as_its_rows_would_be():
    write_rows(*({"scene": SCENE.id, "lines": said(text), "mine": 1} for text in ("Hi.", "Go.")))
    assert gca_json("judge", "rows.jsonl", "--simulate", *OPEN_FLAGS, "--dry-run")["sessions"] == 2
    found = gca_json("judge", "rows.jsonl", "--simulate", *OPEN_FLAGS)
    assert (found["name"], found["sessions"]["complete"]) == ("rows", 2) and api.replay().matches
    with evaluator() as live:
        scored = [live.score_blocking(SCENE, said(text)) for text in ("Hi.", "Go.")]
    assert [s.reward for s in scored] == [row["reward"] for row in api.session_rows("rows")]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"scene": "nowhere", "lines": said("Hi.")}, "No scene"),
        ({"scene": SCENE.id}, "lines is missing"),
        ({"scene": SCENE.id, "lines": [{"speaker": "Zed", "text": "Hi."}]}, "'Zed'"),
    ],
)
def test_a_bad_row_is_named_before_anything_is_paid_for(provider, row, words):
    server = provider()
    write_rows({"scene": SCENE.id, "lines": said("Hi.")}, row)
    result = gca("judge", "rows.jsonl", "--judge", "j", "--base-url", server.url, *OPEN_FLAGS)
    assert refused(result, "rows.jsonl, line 2", words) and server.calls == []


def test_results_are_short_in_a_repr_and_text_in_a_notebook():
    a, _ = simulate(actor=lambda call: "<script>x</script>", name="<b>"), simulate(name="other")
    shown = a, api.compare("<b>", "other"), api.session("<b>", 1)
    for each, column in zip(shown, ("score", "Average", "speaker"), strict=True):
        assert len(repr(each)) < 300 and len(each.to_frame()[column]) == len(each.rows()) > 1
        assert "&lt;" in each._repr_html_() and "<b>" not in each._repr_html_()
    assert "simulated" in repr(a) and "&lt;script" in shown[2]._repr_html_()
