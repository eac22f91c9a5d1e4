"""The authors' result files in and out, and the flat exports."""

import csv
import json
from pathlib import Path

import pytest

from gca import api
from tests.support import gca, json_lines, open_scenes, outcomes, refused, simulate, write_json

PAIR = ("out/simulation.json", "out/evaluation.json")


def measured(results):
    return results.model_dump(
        include={
            "scores",
            "upper_clipped",
            "ci95",
            "bleu",
            "rouge_l",
            "gca",
            "simulated",
            "partial",
        }
    )


def load(path):
    return json.loads(Path(path).read_text("utf-8"))


def test_the_published_sessions_give_their_published_values(shared):
    files = [shared / f"coser/published_{part}.json" for part in ("simulation", "evaluation")]
    imported = api.import_results(*files)
    assert (imported.checked, imported.differences) == ({"scores": 12, "bleu": 3, "rouge_l": 3}, [])
    for number, case in enumerate(load(files[1])["cases"].values(), 1):
        ours = api.session(None, number).summary
        assert (ours["bleu"], ours["rouge_l"]) == (
            case["critique"]["bleu"] * 100,
            case["critique"]["rouge_l"] * 100,
        )


@pytest.mark.parametrize(
    ("model", "average"), [("gpt-4o", 59.304), ("llama3p1-8b-instruct", 52.237)]
)
def test_the_real_runs_import_and_survive_a_round_trip(shared, model, average):
    imported = api.import_results(
        *(shared / f"coser/id_set_{model}.{p}.json" for p in ("simulation", "evaluation"))
    )
    assert (imported.checked["scores"], imported.differences) == (400, [])
    assert imported.results.scores["Average"] == pytest.approx(average, abs=0.00051)
    assert (imported.results.actor, list(imported.results.gca.splits)) == (model, ["id"])
    api.export(format="coser", output="out")
    assert measured(api.import_results(*PAIR).results) == measured(imported.results)


@pytest.fixture
def exported():
    results = simulate(limit=4, runs=2, continue_from=2, simulate={"faults": 0.3}, db="source.db")
    api.export(format="coser", output="out", db="source.db")
    return results


def test_our_own_runs_survive_a_round_trip(exported):
    imported = api.import_results(*PAIR)
    assert exported.gca.lines.truncated > 0
    assert (measured(imported.results), imported.differences) == (measured(exported), [])
    assert outcomes() == outcomes("source.db")
    assert imported.results.cost.usd is None
    assert "no recorded requests" in gca("replay").stdout
    assert {event.get("origin") for event in api.events(None, 1)} == {"import", None}


def test_the_older_layout_is_read_without_its_placeholders(exported):
    cases = load(PAIR[1])["cases"]
    older = {"cases": {"groundtruth": {key: {"score": 100} for key in cases}, "theirs": cases}}
    assert (
        api.import_results(PAIR[0], write_json("older.json", older)).results.scores
        == exported.scores
    )
    older["cases"]["another"] = cases
    assert refused(
        gca("import", PAIR[0], write_json("older.json", older)), "--actor: theirs, another"
    )


def test_a_stored_score_that_the_flaws_do_not_give_is_reported(exported):
    evaluation = load(PAIR[1])
    next(iter(evaluation["cases"].values()))["critique"]["Anthropomorphism"]["score"] = 99.5
    result = gca("import", PAIR[0], write_json("edited.json", evaluation))
    assert result.exit_code == 1
    assert "1 differ" in result.stdout
    assert "99.5" in result.stdout
    assert api.results().scores == exported.scores


def test_files_that_are_not_a_pair_are_refused(exported):
    simulate(limit=4, runs=2, actor="another", db="source.db")
    api.export(format="coser", output="other", db="source.db")
    assert refused(gca("import", PAIR[0], "other/evaluation.json"), "Are the two files a pair?")
    assert refused(gca("import", *reversed(PAIR)), "simulation file first")
    assert refused(
        gca("import", write_json("scenes.json", open_scenes())),
        "is a file of scenes",
    )
    assert not Path("gca.db").exists()


def test_a_simulation_alone_can_be_judged_later(exported):
    assert api.import_results(PAIR[0]).results.sessions.unjudged == 8
    assert api.rejudge(simulate=True, prompts="open").sessions.complete == 8


def test_flat_exports_have_a_row_for_each_session_and_no_formula(provider):
    scene = open_scenes()[0] | {"book": '=HYPERLINK("x"), 红楼\n'}
    server = provider(lambda call: "No." if call.at(1) and call.who.run == 2 else None)
    results = server.run(scenes=write_json("one.json", scene), runs=2, name="@name")
    for name in ("csv", "jsonl"):
        assert "PARTIAL" in gca("export", "--format", name, "-o", name).stdout
    first, second = json_lines(Path("jsonl"))
    assert (first["average"], first["book"]) == (results.scores["Average"], scene["book"])
    assert (second["status"], second["average"], second["anthropomorphism"]) == (
        "failed",
        None,
        None,
    )
    with Path("csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == list(first)
    assert (rows[0]["book"], rows[0]["name"]) == ("'" + scene["book"], "'@name")
    assert (float(rows[0]["average"]), rows[1]["average"]) == (first["average"], "")
    api.export(format="coser", output="out")
    assert api.import_results(*PAIR).results.partial
