import csv
import hashlib
import json
import shutil
from pathlib import Path
from random import Random

import pytest
from aiohttp import web

from gca import api
from gca.api.drafts.rejudging import with_speakers
from gca.engine.simulator.server import serve
from gca.engine.sources import stored_runs
from gca.engine.sources.pins import PINS, RUN_PINS, STORED_MODELS
from gca.protocol.names import DIMENSIONS, MEASURES
from gca.protocol.play.transcripts import judge_input
from gca.protocol.steps import LineSpoken
from gca.protocol.versions import COSER_GCA_1_1
from tests.support import OPEN, Provider, error, gca, gca_json, refused, simulate, sql

BOTH = ("--reference", "novice", "--reference", "veteran")


def critique(call, severities):
    flaws = [{"instance": "x", "type": "Tone", "severity": s} for s in severities]
    return json.dumps({call.who.about: {"flaws": flaws}})


def transcript(call):
    return call.body["messages"][-1]["content"]


def severities(call):
    """The reference's flaws follow from the transcript, and the novice has more of them."""
    luck = Random(transcript(call) + call.who.about)
    slips = transcript(call).count("happy to help")
    return [luck.randint(1, 5) for _ in range(luck.randint(2, 4))] + [2] * slips


def faithful(call):
    return critique(call, severities(call))


def harsh(call):
    return critique(call, severities(call) * 2)


def guessing(call):
    luck = Random(str(call.who))
    return critique(call, [luck.randint(1, 5) for _ in range(4)])


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    db = tmp_path_factory.mktemp("played") / "gca.db"
    server = Provider(lambda call: faithful(call) if call.who.role == "judge" else None)
    with serve(server.respond) as url:
        for actor in ("veteran", "novice"):
            api.run(actor=actor, judge="old", base_url=url, db=db, **OPEN)
    return db


@pytest.fixture
def store(played):
    shutil.copy(played, "gca.db")


@pytest.fixture
def judge(provider):
    return lambda script: ("--judge", "new", "--base-url", provider(script).url)


def test_a_judge_that_repeats_the_flaws_agrees_fully_and_its_log_stands_alone(store, judge):
    found = gca_json("calibrate", *BOTH, *judge(faithful))
    for measure in MEASURES:
        agreement = found["agreement"][measure]
        assert (agreement["correlation"], agreement["ci95"]) == (1, [1, 1])
        assert agreement["order"]["correlation"] == 1
    (gap,) = found["agreement"]["Average"]["differences"]
    assert (gap["higher"], gap["lower"], gap["fate"]) == ("veteran", "novice", "kept")
    assert (found["verdict"]["code"], found["verdict"]["harshness"]) == ("faithful", "alike")

    assert "[CALIBRATION]" in gca("results", found["id"]).stdout
    api.export(found["id"], format="bundle", output="c.gca")
    api.import_results("c.gca", db="other.db")
    assert gca_json("calibrate", found["name"], "--db", "other.db") == found


def test_a_judge_twice_as_harsh_is_harsher_but_faithful_though_it_hits_the_floor(store, judge):
    assert "harsher, but faithful" in gca("calibrate", *BOTH, *judge(harsh)).stdout
    average = api.calibrate("new-calibration").agreement["Average"]
    assert average.harshness.floored > 0.3 and average.harshness.ratio == pytest.approx(2)
    assert average.correlation == 1 > average.raw_correlation


@pytest.mark.parametrize("script", [guessing, lambda call: critique(call, [])])
def test_a_judge_that_guesses_or_sees_nothing_is_unfit(store, judge, script):
    found = gca_json("calibrate", *BOTH, *judge(script), "--repeats", 2)
    assert found["verdict"]["code"] == "unfit" and found["sessions"]["complete"] == 48
    assert (found["agreement"]["Average"]["self_agreement"]["correlation"] or 0) < 0.5
    assert not any("mapping" in note for note in found["notes"])


def test_a_reversed_difference_is_named(store, judge):
    def contrary(call):
        return critique(call, severities(call) + [9] * max(0, 3 - transcript(call).count("happy")))

    shown = gca("calibrate", *BOTH, *judge(contrary)).stdout
    assert "Reversed  veteran over novice" in shown and "is unfit" in shown


def test_one_bad_dimension_makes_a_judge_rough(store, judge):
    def mostly(call):
        return critique(call, [3]) if call.who.about == DIMENSIONS[1] else faithful(call)

    verdict = gca_json("calibrate", *BOTH, *judge(mostly))["verdict"]
    assert verdict["code"] == "rough" and f"Do not use it for {DIMENSIONS[1]}." in verdict["words"]


def test_a_limit_draws_whole_scenes_and_too_few_give_no_verdict(store, judge):
    found = gca_json("calibrate", *BOTH, *judge(faithful), "--limit", 4, "--repeats", 2)
    assert found["verdict"]["code"] == "cannot_tell"
    assert found["agreement"]["Average"]["self_agreement"] == {"correlation": 1, "ci95": None}
    query = "SELECT scene, count(*) FROM sessions WHERE evaluation = ? AND session <= ? GROUP BY 1"
    drawn = dict(sql(query, found["id"], 99))
    assert list(drawn.values()) == [4] * 4
    assert drawn.keys() != dict(sql(query, api.results("novice").id, 4)).keys()


@pytest.mark.parametrize(("failures", "code"), [(1, "rough"), (6, "unfit")])
def test_sessions_that_the_judge_fails_count_against_it(store, judge, failures, code):
    seen = {}

    def failing(call):
        place = seen.setdefault(call.who[:2], len(seen))
        return "I cannot." if place >= 24 - failures else faithful(call)

    result = gca("calibrate", *BOTH, *judge(failing), "--keep-going", "--json")
    verdict = json.loads(result.stdout)["verdict"]
    assert (result.exit_code, verdict["code"]) == (1, code)
    assert f"failed {failures} of 24" in verdict["words"]


def test_a_judge_that_is_misread_gets_no_verdict_and_is_no_reference(store, judge):
    flags = judge(lambda call: critique(call, [*severities(call), 10**30]))
    found = gca_json("calibrate", *BOTH, *flags, "--keep-going", "--reading", "literal")
    assert (found["valid"], found["verdict"]["code"]) == (False, "not_valid")
    assert refused(gca("calibrate", "--reference", found["id"], *flags), "not valid")


def test_a_calibration_is_estimated_stopped_by_its_budget_and_resumed(store, provider):
    server = provider(faithful)
    flags = (*BOTH, "--judge", "new", "--base-url", server.url, "--price", "10,10")
    assert gca_json("calibrate", *flags, "--dry-run")["roles"]["judge"]["calls"] == 96
    assert server.calls == []
    stopped = gca("calibrate", *flags, "--budget", 0.95, "--concurrency", 2)
    assert stopped.exit_code == 1 and "gca resume" in stopped.stderr
    assert "Cannot tell" in stopped.stdout
    assert "`gca calibrate`" in gca("resume", "--budget", 5).stdout
    assert api.calibrate("new-calibration").verdict.code == "faithful"
    assert len(server.calls) == 96


def test_a_refused_key_is_not_held_against_the_judge(store, judge):
    found = gca_json("calibrate", *BOTH, *judge(lambda call: error(401)))
    assert (found["verdict"]["code"], found["agreement"]) == ("cannot_tell", {})


def test_a_random_part_puts_the_whole_on_the_references_scale(store, judge):
    gca("rejudge", "veteran", *judge(lambda c: critique(c, [*severities(c), 4])), "--name", "cheap")
    truth = api.results("veteran").scores["Average"]
    part = gca_json("calibrate", "--reference", "cheap", *judge(faithful), "--limit", 10)
    found = gca_json(*part["notes"][-1].partition(": gca ")[2].split())
    corrected = found["corrected"]["means"]["cheap"]["Average"]
    assert (corrected["labelled"], corrected["sessions"]) == (10, 12)
    assert corrected["judge"] == pytest.approx(truth - 20)
    assert corrected["mean"] == pytest.approx(truth, abs=3)
    assert corrected["ci95"][0] < truth < corrected["ci95"][1]
    shown = gca("calibrate", "cheap", "--reference", part["id"]).stdout
    assert "chosen at random" in shown and "only a rough guide" in shown


def test_the_first_scenes_are_no_random_part(store, judge):
    gca("rejudge", "veteran", *judge(harsh), "--limit", 10, "--name", "first")
    found = api.calibrate("veteran", reference="first")
    assert found.verdict.harshness == "milder" and found.corrected.means == {}
    assert "not a random part" in found.corrected.withheld["veteran"]


def test_what_cannot_be_calibrated_is_refused(store, judge):
    gca("rejudge", "novice", *judge(harsh), "--limit", 1, "--name", "other")
    mixed = ("--reference", "veteran", "--reference", "other", "--simulate")
    for arguments, cause in [
        ((), "Name the judge"),
        (("novice",), "not a calibration"),
        (("novice", "--judge", "x"), "--reference"),
        (("novice", "--reference", "novice"), "its own reference"),
        (("novice", "--reference", "veteran"), "none of the transcripts"),
        (mixed, "not on one scale"),
        ((*BOTH, "--simulate", "--repeats", 0), "repeats"),
    ]:
        assert refused(gca("calibrate", *arguments), cause)
    gca("calibrate", *BOTH, "--simulate", "--limit", 1, "--name", "novice-judged")
    assert refused(gca("compare", "veteran", "novice-judged"), "is a calibration")
    assert len(api.compare("veteran", "nov*").evaluations) == 2


def write(text, name="labels.csv"):
    Path(name).write_text(text, "utf-8", newline="")
    return name


LABELS = [(number, 40.5 + number * 7 % 23) for number in range(2, 13)]


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "\ufeffSESSION; Average \r\n\r\n", "{};{comma}\r\n;\r\n"),
        ("a.csv", "My labels\n\nsession,note,average,anthropomorphism\n", '{},"a\nb","{comma}",\n'),
        ("a.tsv", "Average\tScene\tRun\n", "{point}\t{scene}\t1.0\n"),
        ("a.jsonl", "", '{{"session": {}, "Average": {point}, "Anthropomorphism": null}}\n\n'),
    ],
)
def test_labels_read_the_same_however_they_were_saved(store, name, header, row):
    def text(header, row):
        return header + "".join(
            row.format(n, point=score, comma=str(score).replace(".", ","), scene=scenes[n])
            for n, score in LABELS
        )

    scenes = dict(sql("SELECT session, scene FROM sessions"))
    plain = api.calibrate("novice", labels=write(text("session,average\n", "{},{point}\n")))
    assert list(plain.agreement) == ["Average"]
    assert plain.agreement["Average"].harshness.reference == pytest.approx(
        sum(score for _, score in LABELS) / 11
    )
    found = api.calibrate(labels=write(text(header, row), name))
    assert (found.agreement, found.corrected) == (plain.agreement, plain.corrected)
    assert found.corrected.means["novice"]["Average"].labelled == 11


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("session,score\n1,50\n", ["no header"]),
        ("session,average\n1,\n", ["holds no score"]),
        ("session,average\n1,50\n\n2,good\n", ["line 4", "'good'"]),
        ("session,average\n1,nan\n", ["line 2", "'nan'"]),
        ("session,average\n1,50,5\n", ["line 2", "more cells"]),
        ('session,average\n1,"50\n2,60\n', ["line 2", "not valid CSV"]),
        ("session,average,Average\n1,50,60\n", ["line 2", "twice"]),
        ("session,average\n,50\n", ["line 2", "no session"]),
        ("session,average\n1.5,50\n", ["line 2", "whole number"]),
        ("session,average\n0,50\n", ["line 2", "nothing at session 0"]),
        ("session,run,average\n1,2,50\n", ["line 2", "nothing at session 1, run 2"]),
        ("evaluation,session,average\nnobody,1,50\n", ["line 2", "'nobody'"]),
    ],
)
def test_a_bad_label_file_is_refused_with_its_line(store, text, words):
    assert refused(gca("calibrate", "--labels", write(text)), *words)


def test_a_scene_with_several_runs_needs_the_run_and_raters_are_averaged():
    simulate(limit=1, runs=2)
    ((scene,),) = sql("SELECT scene FROM scenes")
    assert refused(gca("calibrate", "--labels", write(f"scene,average\n{scene},50")), "column run")
    found = api.calibrate(labels=write(f"scene,run,average\n{scene},2,50\n{scene},2,60"))
    assert (found.sessions.complete, found.agreement["Average"].harshness.reference) == (1, 55)
    assert found.verdict.code == "cannot_tell" and "it takes 10" in str(found.corrected.withheld)


def test_an_edited_export_is_a_label_file(store, judge):
    api.export("veteran", format="csv", output="labels.csv")
    assert "12 of 12 labels equal" in api.calibrate(labels="labels.csv").notes[-1]
    with Path("labels.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:  # The exported average is left as it was, and the id is taken for a number.
        row |= {"anthropomorphism": float(row["anthropomorphism"]) + 8, "evaluation": "1.2E+11"}
    with Path("labels.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    free = gca_json("calibrate", "--labels", "labels.csv")
    paid = gca_json("calibrate", "--labels", "labels.csv", *judge(faithful))
    for found in (free, paid):
        assert found["agreement"]["Average"]["harshness"]["shift"] == pytest.approx(-2)
        assert found["agreement"]["Anthropomorphism"]["harshness"]["shift"] == pytest.approx(-8)


def test_ratings_out_of_ten_can_show_a_judge_faithful(store):
    scores = sql("SELECT session, average FROM sessions WHERE evaluation = ?", api.results().id)
    text = "session,average\n" + "".join(f"{n},{score / 10}\n" for n, score in scores)
    assert api.calibrate(labels=write(text)).agreement["Average"].correlation > 0.98


def test_the_stored_runs_are_downloaded_once_and_only_for_a_calibration(store, judge, monkeypatch):
    files, asked = {}, []
    for name in list(PINS):
        monkeypatch.delitem(PINS, name)
    monkeypatch.setattr(stored_runs, "STORED_MODELS", STORED_MODELS[:2])
    for model, ours in zip(STORED_MODELS, ("novice", "veteran"), strict=False):
        paths = api.export(ours, format="coser", output=ours).files
        for part, path in zip(("simulation", "evaluation"), paths, strict=True):
            pin, data = RUN_PINS[f"{part}/{model}"], Path(path).read_bytes()
            files[f"/v1/{pin.commit}/{pin.path}"] = data
            pinned = pin._replace(sha256=hashlib.sha256(data).hexdigest())
            monkeypatch.setitem(PINS, f"{part}/{model}", pinned)

    async def respond(request):
        asked.append(request.path)
        return web.Response(body=files[request.path])

    flags = (*judge(faithful), "--prompts", "open", "--db", "new.db")
    with serve(respond) as url:
        monkeypatch.setenv("GCA_COSER_URL", url)
        api.fetch()
        assert asked == []
        assert gca_json("calibrate", *flags, "--dry-run")["sessions"] == 24
        assert not Path("new.db").exists()
        assert gca_json("calibrate", *flags)["agreement"]["Average"]["correlation"] == 1
    assert sorted(asked) == sorted(files)


def test_the_authors_runs_calibrate_offline_after_a_fetch_from_a_checkout(official, judge):
    flaws = {}
    for sessions in stored_runs.stored_runs().values():
        for session in sessions:
            flaws[as_judged(session)] = session.given.critiques

    def twice(call):
        stored = json.loads(flaws[transcript(call)][call.who.about])
        return json.dumps({call.who.about: {"flaws": stored * 2}})

    found = gca_json("calibrate", *judge(twice), "--limit", 12)
    assert found["sessions"]["complete"] == 84
    assert found["agreement"]["Average"]["correlation"] == 1
    assert (found["verdict"]["code"], found["verdict"]["harshness"]) == ("faithful", "harsher")


def as_judged(session):
    turns = with_speakers(session.given.turns, COSER_GCA_1_1)
    return judge_input(turn for turn in turns if isinstance(turn, LineSpoken))
