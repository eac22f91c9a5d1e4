"""What is part of a scale, and what a comparison says across two."""

import json
import shlex
from pathlib import Path

import pytest

from gca import api
from tests.support import answer, gca, gca_json, open_scenes, simulate, usual, write_json


def serving(**names):
    """Responses that name a model: for these roles the given one, else the one asked for."""
    return lambda call: answer(usual(call), model=names.get(call.who.role, call.body["model"]))


def imported(name, *flags):
    """From files as the authors write them, which do not name the judge."""
    simulate(name=name, actor=name, limit=10, db="source.db")
    played, judged = api.export(format="coser", output=name, db="source.db").files
    played.write_text(played.read_text().replace('"judge":', '"unknown":'))
    assert gca("import", played, judged, *flags).exit_code == 0


@pytest.mark.parametrize(
    "change",
    [
        {"judge": "other"},
        {"environment": "other"},
        {"nsp": "other"},
        {"judge": {"extra": {"reasoning_effort": "low"}}},
        {"judge": {"family": "claude"}},
        {"environment": {"max_tokens": 99}},
        {"nsp": {"omit_temperature": True}},
        {"judge": {"json_schema": True}},
        {"reading": "tolerant"},
        {"wo_thought": True},
        {"continue_from": 1},
        {"simulate": {"harsh": ["Anthropomorphism"]}},
        {"judge": {"temperature": 0}},
        {"nsp": {"sampling": {"top_p": 0.9}}},
        {"actor": {"max_tokens": 900}},
    ],
    ids=json.dumps,
)
@pytest.mark.usefixtures("short_scenes")
def test_what_shapes_a_helper_or_the_rules_makes_another_scale(change):
    a, b = simulate(actor="a", limit=1), simulate(**{"actor": "b", "limit": 1} | change)
    assert a.scale.id != b.scale.id
    assert "not on one scale" in api.compare(a.id, b.id).pairs[0].verdict


def test_the_actor_the_scenes_and_the_route_are_no_part_of_it(provider):
    extra = {"a": 1, "b": 2}
    direct = provider(serving()).run(judge={"model": "gpt-4o-2024-08-06", "extra": extra})
    routed = provider(serving()).run(
        actor={"model": "other", "extra": {"think": False}},
        judge={"extra": {"b": 2, "provider": {"only": ["azure"]}, "a": 1}},
        limit=2,
    )
    assert direct.scale.model_dump() == routed.scale.model_dump()
    for command in ("results", "list"):
        assert routed.scale.id in gca(command).stdout


def test_an_id_stays_the_same_in_later_releases():
    assert gca_json("results", simulate(limit=1).id)["scale"]["id"] == "22b9b329"


def test_a_helper_counts_as_it_was_served_and_a_silent_one_contradicts_nothing(provider):
    def run(name, **served):
        return provider(serving(**served)).run(actor=name, environment="alias", limit=10)

    run("old", environment="alias-2024")
    run("new", environment="alias-2025")
    run("unnamed", environment=None)
    verdicts = {frozenset((p.a, p.b)): p for p in api.compare("*").pairs}
    assert "environment models differ" in verdicts.pop(frozenset(("old", "new"))).verdict
    assert [pair.comparable for pair in verdicts.values()] == [True, True]
    assert api.compare("old", "new").rejudge is None


def test_the_simulated_model_is_not_the_one_whose_name_it_takes(provider):
    with api.simulated_server() as url:
        over_http = provider().run(base_url=url)
    assert simulate().scale.id == over_http.scale.id != provider().run().scale.id


def test_a_rejudge_keeps_the_players_of_its_source(provider):
    server = provider(serving(environment="snapshot"))
    played = server.run(limit=2)
    api.rejudge(judge="other", base_url=server.url)
    back = api.rejudge(base_url=server.url)
    assert back.scale.helpers["environment"].served == "snapshot"
    assert back.scale.id == played.scale.id
    api.export(output="alone.gca")
    api.import_results("alone.gca", db="elsewhere.db")
    assert api.results(db="elsewhere.db").scale.id == played.scale.id

    api.write_prompts("mine")
    Path("mine/repair.txt").write_text("Mend {reply}")
    server.run(actor="other", prompts="mine")
    mixed = api.rejudge(base_url=server.url, prompts="open")
    assert "the prompts differ" in api.compare(mixed.id, played.id).pairs[0].verdict


def test_across_scales_nothing_is_marked_and_the_printed_command_gives_a_verdict():
    db = ("--db", "my store.db")
    stern = {"model": "stern", "extra": {"effort": "it's low"}, "max_tokens": 999}
    simulate(actor="veteran", limit=12, db=db[1])
    simulate(
        actor="novice",
        limit=12,
        judge=stern,
        simulate={"harsh": ["Character Fidelity"]},
        db=db[1],
    )
    compared = gca_json("compare", "veteran", "novice", "--baseline", "novice", *db)
    (pair,) = compared["pairs"]
    assert pair["verdict"].startswith("No verdict")
    assert {(gap["distinct"], gap["ci95"]) for gap in pair["differences"].values()} == {
        (False, None)
    }
    assert {(e["ranks"], e["against_baseline"]) for e in compared["evaluations"]} == {(None, None)}
    assert "**" not in gca("compare", "veteran", "novice", "--format", "markdown", *db).stdout
    shown = gca("compare", "veteran", "novice", *db).stdout
    assert compared["rejudge"] in shown
    assert "wins" not in shown

    assert gca(*shlex.split(compared["rejudge"])[1:]).exit_code == 0
    assert "scores higher" in gca("compare", "veteran-rejudged", "novice", *db).stdout
    compared = api.compare("veteran", "novice", db=db[1])
    again = compared.compare_instead
    assert compared.rejudge is None and again in gca("compare", "veteran", "novice", *db).stdout
    assert again.startswith("gca compare") and "higher" in gca(*shlex.split(again)[1:]).stdout


def test_the_command_names_the_judges_endpoint_and_imports_a_bundle_first(provider):
    server = provider()
    server.run(actor="theirs", db="theirs.db")
    api.export(output="theirs.gca", db="theirs.db")
    server.run(actor="ours", judge="local", reading="literal")
    commands = api.compare("ours", "theirs.gca").rejudge.split(" && ")
    assert [gca(*shlex.split(command)[1:]).exit_code for command in commands] == [0, 0]
    assert api.results("theirs-rejudged").scale.id == api.results("ours").scale.id


def test_the_command_asks_for_the_file_of_a_judge_that_is_a_function():
    def lenient(call):
        return json.dumps({call.character: {"flaws": []}})

    simulate(name="a", limit=1)
    simulate(actor="b", limit=1, judge=lenient)
    command = api.compare("a", "b").rejudge
    assert "--judge FILE.py:" in command and "--simulate" not in command
    simulate(actor="c", limit=1, judge={"function": lenient, "model": "mine"})
    assert api.compare("a", "c").rejudge is None


def test_another_scale_takes_the_ranks_away_but_not_the_verdicts_on_one():
    for actor, judge in (("novice", "one"), ("outsider", "two"), ("veteran", "one")):
        simulate(actor=actor, judge=judge, limit=12)
    compared = api.compare("novice", "outsider", "veteran")
    assert [(e.name, e.ranks) for e in compared.evaluations] == [
        ("veteran", None),
        ("novice", None),
        ("outsider", None),
    ]
    assert [pair.differences["Average"].distinct for pair in compared.pairs] == [True, False, False]
    assert compared.rejudge == "gca rejudge outsider --judge one --simulate"


def test_imports_compare_with_each_other_only_until_one_judge_has_judged_them():
    imported("veteran")
    imported("novice")
    compared = api.compare("veteran", "novice")
    assert compared.pairs[0].comparable
    assert any("do not name their judge" in note for note in compared.notes)
    simulate(actor="played", limit=10)
    assert not api.compare("veteran", "played").pairs[0].comparable

    api.rejudge("veteran", simulate=True, prompts="open")
    half = api.compare("veteran-rejudged", "novice")
    assert not half.pairs[0].comparable
    gca(*shlex.split(half.rejudge)[1:])
    assert api.compare("*-rejudged").pairs[0].comparable
    assert not api.compare("veteran-rejudged", "played").pairs[0].comparable


def test_an_import_is_on_the_scale_of_the_judge_that_it_names():
    for name, judge in ("a", "one"), ("b", "one"), ("c", "other"):
        imported(name, "--judge", judge)
    assert api.compare("a", "b").pairs[0].comparable
    assert "the judges differ" in api.compare("a", "c").pairs[0].verdict
    api.import_results(*api.export("c", format="coser", output="again").files, name="d")
    assert api.results("d").scale == api.results("c").scale


def test_the_printed_command_names_no_judge_that_is_shut_down(provider, monkeypatch):
    server = provider()
    lasting, ended = server.run(judge="lasting", actor="novice", limit=2), server.run(limit=2)
    assert "--judge gpt-4o" in api.compare(lasting.id, ended.id).rejudge.replace("openai/", "")
    monkeypatch.setenv("GCA_TODAY", "2027-02-01")
    assert "--judge lasting" in api.compare(lasting.id, ended.id).rejudge


def test_the_books_dialogue_is_no_actor_even_when_judged_again_elsewhere():
    played = simulate(limit=10)
    book = api.rejudge(original=True, simulate=True)
    compared = api.compare(played.id, book.id)
    assert (compared.pairs[0].comparable, compared.rejudge) == (False, None)
    api.rejudge(simulate=True)
    api.export(output="book.gca")
    assert api.import_results("book.gca", db="other.db").results.scale.id == book.scale.id


def test_a_scene_with_other_text_under_one_id_gives_no_verdict():
    scenes = open_scenes()
    scenes[3]["scenario"] = "Elsewhere."
    simulate(actor="veteran", limit=12)
    simulate(actor="novice", limit=12, scenes=write_json("edited.json", scenes))
    (pair,) = api.compare("*").pairs
    assert pair.verdict == "No verdict: some scenes have the same id but other text."
