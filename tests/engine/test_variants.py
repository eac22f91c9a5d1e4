"""Other rules, rounds and sampling: each recorded, replayed and on a scale of its own."""

from pathlib import Path

import pytest

from gca import api
from tests.support import OPEN_FLAGS, error, gca, open_scenes, refused, simulate, write_json

NEWEST = "coser-624efc5"


def unnamed(call):
    return "Well?" if call.who.role in ("actor", "environment") else None


def test_both_protocols_and_a_variant_share_a_store_and_no_verdict():
    sizes = {"limit": 10, "rounds": 1}
    changes = [{}, {"protocol": NEWEST}, {"actor": {"temperature": 0.7}}, {}]
    ids = [simulate(**sizes | change).id for change in changes]
    assert [api.replay(each).mismatches for each in ids[:3]] == [[]] * 3
    warned = [any("who speaks" in note for note in api.results(each).notes) for each in ids]
    assert warned == [False, True, False, False]
    apart = ["not on one scale" in pair.verdict for pair in api.compare(*ids).pairs]
    assert sorted(apart) == [False, *[True] * 5]


def test_the_protocols_own_number_of_rounds_is_no_variant(short_scenes):
    plain, same, other = (simulate(limit=1, rounds=rounds) for rounds in (None, 2, 3))
    assert plain.scale.id == same.scale.id != other.scale.id
    assert other.gca.lines.total == 3
    assert "a scene has at most 3 rounds" in other.off_protocol


def test_sampling_is_sent_in_every_attempt_and_after_a_resume(provider):
    server = provider(lambda call: error(402) if call.at(0, 2) else "" if call.at(0, 0) else None)
    flags = ("--actor-temperature", 0.7, "--actor-sampling", '{"top_k": 20}', "--rounds", 2)
    gca(*server.flags(), "--limit", 1, *flags)
    Path("run.toml").write_text("[actor]\ntemperature = 1")
    assert refused(gca("resume", "--config", "run.toml"), "the actor's temperature")
    server.script = None
    assert api.resume().sessions.complete == 1
    sent = {(c.who.role, c.body["temperature"], repr(c.body.get("top_k"))) for c in server.calls}
    assert {each for each in sent if each[0] != "environment"} == {
        ("actor", 0.7, "20"),
        ("nsp", 0, "None"),
        ("judge", 0, "None"),
    }
    assert api.replay().mismatches == []


def test_a_variant_survives_the_authors_format():
    sampled = {"temperature": 0.7, "sampling": {"top_p": 0.9}, "max_tokens": 99}
    run = simulate(limit=1, rounds=1, actor=sampled, judge=sampled)
    api.export(run.id, format="coser", output="out")
    scale = api.import_results("out/simulation.json", "out/evaluation.json").results.scale
    assert (scale.actor, scale.prompts) == (sampled, run.scale.prompts)
    assert sampled.items() <= scale.helpers["judge"].settings.items()


@pytest.mark.parametrize("protocol", ["coser-gca-1.1", NEWEST])
@pytest.mark.parametrize("label", ["", "Next Speaker:"])
def test_an_nsp_prompt_that_suits_the_other_protocol_gets_a_notice(caplog, protocol, label):
    api.write_prompts("mine")
    Path("mine/nsp.txt").write_text(f"One of {{cast}}. {label}")
    api.estimate(simulate=True, scenes="open", limit=1, prompts="mine", protocol=protocol)
    assert ("nsp.txt" in caplog.text) == (bool(label) != (protocol == NEWEST))


def test_a_run_against_a_variant_takes_it_on():
    base = simulate(limit=10, rounds=1, actor={"temperature": 0.7}, nsp={"sampling": {"seed": 1}})
    assert api.run(simulate=True, actor="other", against=base.id).scale.id == base.scale.id
    other = ("run", "--simulate", "--against", base.id, "--actor-temperature", 1)
    assert refused(gca(*other), "the actor's temperature is 0.7")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--rounds", 0), "rounds"),
        (("--rounds", 3, "--continue-from", 3), "less than the 3 rounds"),
        (("--actor-temperature", "nan"), "actor.temperature"),
        (("--actor-temperature", 0, "--actor-omit-temperature"), "Give one"),
        (("--nsp-sampling", '{"messages": 1}'), "only fields such as top_p"),
        (("--nsp-sampling", '{"top_p": "high"}'), "only numbers"),
        (("--nsp-sampling", '{"top_p": NaN}'), "only numbers"),
        (("--scene", "jane"), "Give an id such as: Jane Eyre-"),
        (("--scene", "The"), "2 scenes in open fit 'The'"),
    ],
)
def test_a_bad_setting_is_named(flags, words):
    assert refused(gca("run", "--simulate", *OPEN_FLAGS, *flags), words)


def test_scenes_are_picked_by_id_and_stay_picked_in_an_extension():
    simulate(scene=["Dracula", "Pride and Prejudice-20-0"], limit=None, rounds=1)
    found = api.extend(preset="full")
    assert (found.scenes, found.sessions.complete) == (2, 6)
    assert api.session(None, 2).book == "Dracula"


def test_under_the_newest_rules_no_judge_is_told_who_speaks_but_the_reader_is(provider):
    run = provider(unnamed).run(protocol=NEWEST, rounds=2)
    again = api.rejudge(run.id, simulate=True)
    assert api.session(again.id, 1).judge_input == "Well?\n\nWell?"
    assert again.scale.rounds == 2
    assert "Mrs. Bennet │ Well?" in gca("show", run.id, 1).stdout
    book = api.rejudge(run.id, simulate=True, original=True)
    assert "Mrs. Bennet:" not in api.session(book.id, 1).judge_input


@pytest.mark.parametrize(("reading", "valid"), [("literal", False), ("tolerant", True)])
def test_an_nsp_that_the_label_rule_misreads_is_a_finding(provider, reading, valid):
    reply = "1. Reasoning: He is asked.\n2. Next Speaker: Mr. Bennet: he must answer"
    server = provider(lambda call: reply if call.who.role == "nsp" else None)
    found = server.run(protocol=NEWEST, rounds=2, reading=reading)
    assert [f.code for f in found.findings] == ([] if valid else ["nsp_not_understood"])


def test_motivations_make_another_scene_under_the_newest_rules():
    scene = open_scenes()[0]
    motives = [c | {"motivation": c["thought"]} for c in scene["key_characters"]]
    mended = write_json("mended.json", scene | {"key_characters": motives})
    for protocol, edited in (("coser-gca-1.1", False), (NEWEST, True)):
        ids = [
            simulate(scenes=s, protocol=protocol, limit=1, rounds=1).id for s in ("open", mended)
        ]
        assert ("other text" in " ".join(api.compare(*ids).notes)) == edited


def test_the_calls_of_a_session_show_the_temperature_and_limit_that_were_sent():
    simulate(limit=1, rounds=1, actor={"temperature": 0.7, "max_tokens": 77})
    actor, nsp = (line.split() for line in gca("show", 1, "--calls").stdout.splitlines()[3:5])
    assert {"0.7", "77"} <= set(actor) and {"0", "512"} <= set(nsp)
