"""Where the points went: the sums, the kinds, the links, and what may not be said."""

import json
import math
import re
import shutil
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gca import api
from gca.api.opening import opened
from gca.engine.sources import pinned_files
from gca.engine.sources.pins import PINS, STORED_MODELS
from gca.projections.analysis.kinds import OTHER, kinds_of
from gca.projections.analysis.linking import Linker
from gca.projections.comparing import explanation
from gca.projections.comparing.points import Figure, apportion
from gca.projections.tables.rows import LineRow
from gca.protocol.judge.scoring import Formula
from gca.protocol.metrics import overlap
from gca.protocol.names import DIMENSIONS
from tests.support import change_rules, gca, gca_json, refused, simulate

pytestmark = pytest.mark.usefixtures("short_scenes")


def columns(amount):
    return [*amount.points, *filter(None, [amount.gap]), amount.on_average]


def assert_adds_up(found):
    sums = [(columns(d), map(columns, d.parts)) for d in found.dimensions]
    sums.append(([found.average.on_average], [[d.on_average] for d in found.dimensions]))
    for totals, rows in sums:
        for total, *parts in zip(totals, *rows, strict=True):
            assert math.fsum(p.exact for p in parts) == pytest.approx(total.exact, abs=1e-7)
            shown = [Decimal(f"{figure.rounded:.2f}") for figure in (total, *parts)]
            assert shown[0] == sum(shown[1:])
            assert all(abs(p.rounded - p.exact) < 0.01 + 1e-9 for p in (total, *parts))


def parts_of(found):
    return {part.name: part for dimension in found.dimensions for part in dimension.parts}


def test_the_parts_add_up_to_the_gap_for_all_21_pairs_of_the_real_runs(official, monkeypatch):
    for name in ("bleu", "rouge_l"):  # These are most of an import's time, and no part of a score.
        monkeypatch.setattr(overlap, name, lambda *_: 0.0)
    for model in STORED_MODELS:
        names = [f"{part}/{model}" for part in ("simulation", "evaluation")]
        files = [pinned_files.cache_folder() / PINS[n].commit / PINS[n].path for n in names]
        api.import_results(*files, name=model)
    gaps = {(pair.a, pair.b): pair.differences for pair in api.compare("*").pairs}
    assert len(gaps) == 21

    found = api.explain("llama3p1-8b-instruct", "gpt-4o")
    parts = parts_of(found)
    assert parts["Knowledge & Background"].gap.rounded == -7.30
    assert parts["Logical Consistency"].gap.rounded == -6.95
    assert parts["Logical Consistency"].distinct and not parts["Emotional Depth"].distinct
    assert found.reason.startswith("llama3p1-8b-instruct loses more than gpt-4o on Storyline")
    assert {example.evaluation for example in found.examples} == {found.evaluations[0].id}
    assert [round(e.linked.to_line / e.linked.flaws, 2) for e in found.evaluations] == [0.22, 0.24]

    monkeypatch.setattr(explanation, "_links", lambda _: {})  # Nor are these part of a sum.
    monkeypatch.setattr(explanation, "_examples", lambda *_: [])
    with opened(None) as space, space.reading():
        views = {model: space.view(model) for model in STORED_MODELS}
        for (a, b), gap in gaps.items():
            found = explanation.explain(views[a], views[b])
            assert_adds_up(found)
            for amount in (*found.dimensions, found.average):
                assert f"{amount.gap.rounded:.2f}" == f"{gap[amount.name].mean:.2f}"


@pytest.mark.parametrize("formula", [Formula(40, 0.3, floor=0), Formula(1, 9, floor=0, cap=100)])
def test_the_floor_the_cap_and_uneven_runs_are_in_the_sum(monkeypatch, formula):
    change_rules(monkeypatch, max_rounds=2, formula=formula)
    one = simulate(actor="novice", limit=3, runs=2)
    simulate(actor="veteran", limit=2)
    alone, paired = api.explain("novice"), api.explain("novice", "veteran")
    assert_adds_up(alone)
    assert_adds_up(paired)
    assert {a.name: a.points[0].exact for a in (*alone.dimensions, alone.average)} == one.scores
    assert (alone.scenes, paired.scenes) == (3, 2)
    assert any(p.points[0].exact for d in alone.dimensions for p in d.parts[-1:])


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    db = tmp_path_factory.mktemp("explained") / "gca.db"
    with pytest.MonkeyPatch.context() as patch:
        change_rules(patch, max_rounds=2)
        for actor in ("novice", "veteran"):
            simulate(actor=actor, limit=10, db=db)
    return db


def test_the_printed_column_adds_up_and_either_order_blames_the_same_one(store):
    shutil.copy(store, "gca.db")
    printed = gca("explain", "novice", "veteran").stdout
    *parts, total = re.findall(r"(?m)^(?:  \w|Average).* ([+-]\d+\.\d\d) +\*? *$", printed)
    assert sum(map(Decimal, parts)) == Decimal(total) < 0
    assert printed.count("[SIMULATED]") == 2
    there, back = api.explain("novice", "veteran"), api.explain("veteran", "novice")
    assert there.average.gap.exact == -back.average.gap.exact
    assert (there.reason, there.examples) == (back.reason, back.examples)
    assert gca_json("explain") == api.explain("veteran").model_dump(mode="json")


def test_nothing_is_blamed_across_scales_or_in_a_result_that_is_not_valid(store, provider):
    shutil.copy(store, "gca.db")
    api.rejudge("veteran", judge="another", simulate=True, name="rejudged")
    mute = provider(lambda call: "" if call.who.role == "actor" else None)
    assert not mute.run(name="mute", limit=3, keep_going=True).valid
    for other, why in (("rejudged", "not on one scale"), ("mute", "mute is not valid")):
        found = api.explain("novice", other)
        assert_adds_up(found)
        assert found.reason is None and not any(p.ci95 for p in parts_of(found).values())
        assert re.match(f"No verdict: .*{why}", found.pair.verdict)
    assert api.explain("mute").reason is None
    assert re.search(r"(?s)\[NOT VALID\].*No verdict", gca("explain", "mute", "novice").stdout)


def test_a_judges_odd_flaws_are_summed_and_printed_as_text(provider):
    flaws = [{"type": 7, "severity": -2}, {"instance": "\x1b[2J", "severity": 10**90}, {}]

    def judge(call):
        if call.who.role == "judge" and call.who.about in DIMENSIONS:
            return json.dumps({call.who.about: {"flaws": flaws}})
        return None

    provider(judge).run(keep_going=True)
    assert r"\x1b[2J" in gca("explain").stdout
    assert gca_json("explain")["average"]["points"] == [{"exact": 0, "rounded": 0}]


def test_what_cannot_be_explained_is_refused():
    simulate(name="played", no_judge=True, limit=1)
    assert refused(gca("explain"), "no scored session")
    assert refused(gca("explain", "played", "played"), "different evaluations")


@settings(max_examples=50)
@given(st.lists(st.floats(-200, 200) | st.just(0.0), min_size=1, max_size=12))
def test_rounded_parts_add_up_and_nothing_becomes_something(parts):
    total = math.fsum(parts)
    figures = apportion(parts, Figure(exact=total, rounded=round(total, 2)))
    assert sum(round(f.rounded * 100) for f in figures) == round(round(total, 2) * 100)
    assert all(abs(f.rounded - f.exact) < 0.01 + 1e-9 for f in figures)
    assert all(f.exact or not f.rounded for f in figures)


def test_spellings_merge_and_a_kind_of_ones_own_keeps_its_name_if_it_recurs():
    spelled = ["Self-Identity", "Type: Self-identity", "self identity."]
    others = ["Self-identity and Emotional Depth", None, "", "Wit", "wit", "Wit"]
    kinds = kinds_of("Anthropomorphism", spelled + others)
    assert [kinds[s] for s in spelled] == ["Self-identity"] * 3
    assert [kinds[s] for s in others] == [OTHER] * 3 + ["Wit"] * 3
    assert set(kinds_of(DIMENSIONS[0], ["Tone", None]).values()) == {DIMENSIONS[0]}


@pytest.mark.parametrize(
    ("flaw", "lines", "speakers"),
    [
        ("She says 'I don’t trust the tide' too soon.", [0], []),
        ("“the lamp is out again... mind the broken stair” is padding", [1, 2], []),
        ("I don't trust the tide, father!", [0], []),
        ("'the tide' and 'a secret that I keep' and \"words that nobody said\"", [], []),
        ("Ada's tone with Mr. Finch is off", [], ["Ada Finch", "Mr Finch"]),
        ("Finch is cold to Mrs. Finch and Mr. Gray. The Environment stalls.", [], []),
        ("Ada Gray is absent, and the Keeper is silent", [], ["The Keeper"]),
    ],
)
def test_a_flaw_is_linked_only_by_words_that_are_there(flaw, lines, speakers):
    said = {
        "Ada Finch": "[A secret that I keep.] I don't trust the tide, father.",
        "Mr Finch": "The lamp is out again.",
        "The Keeper": "Mind the broken stair.",
        "Environment": "Rain.",
    }
    rows = [
        LineRow("", 1, n, who, f"{who}: {text}", False, False, False)
        for n, (who, text) in enumerate(said.items())
    ]
    assert Linker(rows).link(flaw) == (lines, speakers)
