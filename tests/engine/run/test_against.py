"""`gca run --against`: a run that stops once it can be told from its baseline."""

import json
import os
import signal
from pathlib import Path

import pytest

from gca import api
from gca.engine.log.events import LookTaken
from gca.engine.log.store import Store
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sessions.looks import Looks
from tests.support import (
    OPEN,
    answer,
    error,
    gca,
    gca_json,
    refused,
    simulate,
    sql,
    usual,
)

pytestmark = pytest.mark.usefixtures("short_scenes")


def judge_of(severity):
    def script(call):
        if call.who.role == "judge":
            flaws = [{"instance": "x", "type": "Tone", "severity": severity}] * 2
            return json.dumps({call.who.about: {"flaws": flaws}})
        return None

    return script


@pytest.fixture
def server(provider):
    """It has played the baseline, on twelve scenes, and now finds far more fault."""
    started = provider(judge_of(1))
    started.run(name="base", limit=None, judge={"model": "my-judge", "max_tokens": 900})
    started.script = judge_of(5)
    started.calls.clear()
    return started


def candidate(server, **options):
    settings = {"actor": "gpt-new", "base_url": server.url, "against": "base", "runs": 3}
    return api.run(**settings | {"backoff": 0.001} | options)


def looks(found):
    with Store(Path("gca.db")) as store:
        return [r.event for r in store.records(found.id) if type(r.event) is LookTaken]


def played(server):
    return {(call.who.scene, call.who.run) for call in server.calls}


def test_a_clear_loser_stops_after_one_wave_and_says_so_everywhere(server):
    flags = ("--actor", "gpt-new", "--base-url", server.url, "--against", "base", "--runs", 3)
    result = gca("run", *flags)
    assert result.exit_code == 0 and "resume" not in result.output
    assert "worse than base" in result.stdout and "not a full score" in result.stdout
    found = api.results()
    assert (found.against.verdict, found.against.gap) == ("worse", -40)
    assert len(played(server)) == found.sessions.complete == found.against.sessions == 10
    assert found.scale == api.results("base").scale
    assert found.stopped_early and found.partial and "it was stopped early" in found.ranking.reasons
    assert gca("results").exit_code == 0
    assert "stopped early" in gca("list").stdout
    assert any("stopped early" in note for note in api.compare("base", found.id).notes)
    assert api.export(format="bundle", output="new.gca").partial

    server.calls.clear()
    assert gca("resume").exit_code == 0 and not server.calls
    assert api.replay("new.gca", db="none.db").matches
    assert api.import_results("new.gca", db="other.db").results.against == found.against

    assert api.estimate_extension().sessions == 26
    whole = api.extend()
    assert len(played(server)) == 26 and not (whole.partial or whole.stopped_early)
    assert whole.against == found.against
    assert api.replay(expect=found.digest).matches


def test_a_margin_stops_an_equal_and_without_one_it_plays_to_the_end():
    simulate(name="base", limit=None, runs=3)
    close = gca_json("run", "--simulate", "--against", "base", "--margin", 15)
    assert close["against"]["verdict"] == "same" and close["stopped_early"]
    whole = api.run(simulate=True, against="base")
    assert whole.against.verdict == "undecided" and whole.succeeded and not whole.partial
    assert whole.scores == api.results("base").scores
    assert [look.sessions for look in looks(whole)] == [10, 14, 19, 26, 36]
    order = sql("SELECT run, scene FROM sessions WHERE evaluation = ? ORDER BY session", whole.id)
    first = [scene for _, scene in order[:12]]
    assert order == [(run, scene) for run in (1, 2, 3) for scene in first]
    in_file = "SELECT scene FROM sessions WHERE evaluation = ? AND run = 1 ORDER BY session"
    assert first != [scene for (scene,) in sql(in_file, whole.against.baseline_id)]


def test_a_resume_after_ctrl_c_goes_on_with_the_test(server):
    def interrupt(call):
        if len(server.calls) == 40:
            os.kill(os.getpid(), signal.SIGINT)
        return error(503) if len(server.calls) >= 40 else judge_of(5)(call)

    server.script = interrupt
    with pytest.raises(api.Interrupted) as stop:
        candidate(server, backoff=5)
    assert stop.value.results.against.verdict == "undecided" and stop.value.results.resumable
    server.script = judge_of(5)
    with pytest.raises(api.BadInput, match="margin"):
        api.resume(margin=9)
    found = api.resume(against="base")
    assert found.against.verdict == "worse" and found.sessions.complete == 10
    assert api.replay().matches


def test_a_look_keeps_a_session_that_had_failed_by_then_and_was_rerun(server):
    def fail_one(call):
        fails = call.who.run == 1 and call.who.scene == server.calls[0].who.scene and call.at(2)
        return "No verdict." if fails else judge_of(1)(call)

    server.script = fail_one
    found = candidate(server, runs=2, keep_going=True)
    assert {look.failed for look in looks(found)} == {1} and found.resumable
    server.script = judge_of(1)
    assert api.resume().sessions.complete == 24
    assert api.replay().matches


@pytest.mark.parametrize(
    ("forge", "field"),
    [
        (lambda look: look.model_copy(update={"verdict": "better"}), "look_taken.verdict"),
        (lambda look: None, "look_taken"),
    ],
)
def test_replay_takes_each_look_again(server, monkeypatch, forge, field):
    sealed = Looks.sealed
    with monkeypatch.context() as patch:
        patch.setattr(Looks, "sealed", lambda *given: (look := sealed(*given)) and forge(look))
        candidate(server)
    assert [mismatch.field for mismatch in api.replay().mismatches] == [field]


def test_a_look_waits_for_the_slowest_session_before_it(server):
    found = candidate(server)
    with Store(Path("gca.db")) as store:
        test = Looks(Evaluation(store, found.id), found.design.against)
    assert not any(test.sealed(number, "complete", 0) for number in range(2, 11))
    assert test.admits(10) and not test.admits(11)
    assert test.sealed(1, "pending", None) is None
    assert test.sealed(1, "complete", 0).sessions == 10


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"judge": "another"}, "the judge is 'my-judge' in base"),
        ({"panel": "gpt-6-luna"}, "the environment"),
        ({"judge": {"max_tokens": 5}}, "max_tokens"),
        ({"nsp": {"extra": {"reasoning_effort": "low"}}}, "extra"),
        ({"reading": "literal"}, "reading"),
        ({"wo_thought": True}, "wo_thought"),
        ({"limit": 10}, "limit"),
        ({"no_judge": True}, "no_judge"),
        ({"simulate": True}, "simulate"),
        ({"against": None, "margin": 3, **OPEN}, "needs a baseline"),
        ({"margin": 0}, "margin"),
    ],
)
def test_another_scale_is_refused_before_any_call(server, options, words):
    with pytest.raises(api.BadInput, match=words):
        candidate(server, **options)
    assert not server.calls and len(api.evaluations()) == 1


def silent(call):
    return "" if call.who.role == "actor" else judge_of(5)(call)


def test_a_baseline_must_be_valid_judged_and_large_enough(provider):
    server = provider(silent)
    server.run(name="silent", keep_going=True)
    simulate(name="small")
    simulate(name="unjudged", no_judge=True)
    for name, words in {"silent": "not valid", "small": "10 scenes", "unjudged": "judged"}.items():
        assert refused(gca("run", "--simulate", "--against", name), words)


def test_a_candidate_that_is_not_valid_gets_no_verdict(server):
    server.script = silent
    found = candidate(server, keep_going=True)
    assert looks(found)[-1].verdict == "worse"
    assert found.against.verdict == "undecided" and not found.succeeded


def test_a_helper_served_as_another_model_stops_the_run_with_no_verdict(provider):
    def served_as(name):
        return provider(lambda call: answer(usual(call), model=name))

    served_as("first").run(name="base", limit=None)
    found = candidate(served_as("second"))
    assert found.against.verdict == "undecided" and "served as second" in found.against.obstacle
    assert found.cost.calls < 20 and not found.succeeded
    found = candidate(served_as("second"), keep_going=True)
    assert found.sessions.complete == 10 and not found.succeeded


def test_an_early_stop_follows_its_transcripts_and_passes_no_gate(server):
    early = candidate(server)
    assert api.compare(early.id, "base", fail_if_worse=99).gate.outcome == "undecided"
    files = api.export(format="coser", output="files").files
    assert api.rejudge(judge="other", base_url=server.url).stopped_early
    assert api.import_results(*files).results.stopped_early
    assert refused(gca("import", *files, "--judge", "other"), "my-judge")


def test_an_extension_ends_a_test_that_has_no_verdict(server):
    assert candidate(server, price="1,1", budget=0.01).stopped
    whole = api.extend(budget=100)
    assert whole.against is None and any("gca compare" in note for note in whole.notes)


def test_a_baselines_own_helpers_outlive_the_default_panel(provider, monkeypatch):
    server = provider()
    server.run(name="base", limit=None, panel="qwen3-235b")
    monkeypatch.setenv("GCA_TODAY", "2027-02-01")
    assert api.estimate(actor="new", base_url=server.url, against="base").sessions == 12


def test_a_bundle_gives_the_scale_but_never_the_address(server, provider):
    api.export("base", format="bundle", output="base.gca")
    api.import_results("base.gca", db="other.db")
    mine = provider(judge_of(5))
    assert api.estimate(actor="m", base_url=mine.url, against="base", db="other.db").sessions == 12
    assert candidate(mine, db="other.db").against.verdict == "worse"
    assert not server.calls
    assert {(c.body["model"], c.body["max_tokens"]) for c in mine.in_lane(1)} == {("my-judge", 900)}
