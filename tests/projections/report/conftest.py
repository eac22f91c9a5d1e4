"""The reports that the tests of the page share."""

import json

import pytest

from gca import api
from tests.projections.report.reports import (
    ARABIC,
    BRACKETS,
    CHECKPOINT,
    CHINESE,
    HOSTILE,
    MARKUP,
    STEPS,
    VERSE,
    Report,
    write_report,
)
from tests.support import OPEN, change_rules, open_scenes, write_json


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Sixty sessions, which take two pages. The second actor meets every kind of trouble."""
    db = tmp_path_factory.mktemp("pair") / "gca.db"
    trouble = {"faults": 0.5, "errors": 0.02}
    short = {"rounds": 4, "db": db, **OPEN}
    return write_report(
        db,
        api.run(actor="simulated-veteran", runs=4, simulate=True, **short),
        api.run(actor="simulated-novice", simulate=trouble, backoff=1e-4, **short),
    )


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Eight checkpoints, of which the first is worse. Before them comes one that was not judged."""
    db = tmp_path_factory.mktemp("many") / "my runs.db"
    options = {"simulate": True, "db": db, **OPEN}
    with pytest.MonkeyPatch.context() as patch:
        change_rules(patch, max_rounds=2)
        runs = [api.run(name="unjudged", no_judge=True, limit=1, **options)]
        for step in STEPS:
            actor = "novice" if step == STEPS[0] else "veteran"
            limit = 12 if step == STEPS[-1] else 10
            runs.append(api.run(actor=actor, name=CHECKPOINT.format(step), limit=limit, **options))
            api.tag(runs[-1].id, {"step": step, "loss": 1 / step, "by": "Ada"}, db=db)
        return Report(api.report(["unjudged", "acme-*"], db.with_suffix(".html"), db=db), db, runs)


@pytest.fixture(scope="module")
def unlike(tmp_path_factory):
    """Three evaluations of two scenes, the last under other rules, and one of another scene."""

    def act(call):
        return "Yes." if call.round else f"{call.character}: Well?"

    db = tmp_path_factory.mktemp("unlike") / "gca.db"
    short = {"simulate": True, "rounds": 2, "db": db, **OPEN}
    return write_report(
        db,
        api.run(name="first", limit=2, **short),
        api.run(name="second", actor="novice", limit=2, **short),
        api.run(name="newest", actor=act, protocol="coser-624efc5", limit=2, **short),
        api.run(name="elsewhere", scene=["Dracula-16-0"], **short),
    )


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """An English scene and a Chinese one, imported with lines and flaws that are chosen here."""
    folder = tmp_path_factory.mktemp("written")
    db, scenes = folder / "gca.db", folder / "scenes.json"
    write_json(scenes, open_scenes()[:2])
    api.run(scenes=scenes, prompts="open", simulate=True, db=db)
    files = api.export(output=folder, format="coser", db=db).files
    simulation, evaluation = (json.loads(file.read_text("utf-8")) for file in files)
    english, chinese = (case["simulation"] for case in simulation)
    english[:] = [dict(turn) for turn in english[:2] * 18]  # R is 18.
    english[0]["content"] = f"<role_think>Hush.</role_think>\n[Now.] {VERSE}"
    english[2]["content"] = f"{english[2]['role']}: The carriage will not wait for us."
    chinese[0]["content"] = CHINESE
    for case in evaluation["cases"].values():
        del case["simulation_str"]
    next(iter(evaluation["cases"].values()))["critique"]["Anthropomorphism"]["flaws"] = [
        {
            "type": "Self-identity",
            "instance": '"The carriage will not wait" is flat.',
            "severity": 16,
        },
        {"type": "Self-identity", "instance": ARABIC, "severity": 0},
    ]
    for file, document in zip(files, (simulation, evaluation), strict=True):
        write_json(file, document)
    return write_report(db, api.import_results(*files, name="written", db=db).results)


@pytest.fixture(scope="module")
def unfinished(tmp_path_factory):
    def crash(call):
        raise RuntimeError("Out of memory.")

    db = tmp_path_factory.mktemp("unfinished") / "gca.db"
    few = {"limit": 2, "rounds": 2, "db": db, **OPEN}
    return write_report(
        db,
        api.run(name="unjudged", simulate=True, no_judge=True, **few),
        api.run(name="unstarted", simulate=True, price="3,10", budget=1e-6, **few),
        api.run(name="broken", actor=crash, simulate=True, keep_going=True, **few),
    )


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A run with a hostile scene and model name, and an import with hostile replies and flaws."""
    folder = tmp_path_factory.mktemp("hostile")
    db, scenes = folder / "gca.db", folder / "scenes.json"
    scene = open_scenes()[0]
    scene = json.loads(json.dumps(scene).replace("Mr. Bennet", "<b>" + "N" * 80))
    scene |= {"book": MARKUP, "topic": HOSTILE, "scenario": HOSTILE}
    scene["dialogues"][0]["message"] = HOSTILE
    scenes.write_text(json.dumps([scene]))
    played = api.run(
        actor=HOSTILE, name=HOSTILE, scenes=scenes, prompts="open", simulate=True, db=db
    )

    files = api.export(output=folder, format="coser", db=db).files
    simulation, evaluation = (json.loads(file.read_text()) for file in files)
    lines = simulation[0]["simulation"][::2]
    lines[0]["content"] = f"[a [nested] {HOSTILE} (bows) [left open\nacross lines]"
    lines[1]["content"] = BRACKETS
    lines[2]["content"] = "[a] (b) " * 3_000
    (case,) = evaluation["cases"].values()
    del case["simulation_str"]
    case["critique"]["Anthropomorphism"]["flaws"] = [
        {"type": HOSTILE, "instance": HOSTILE, "severity": HOSTILE},
        {"type": {"__proto__": 1}, "severity": -(10**90)},
    ]
    for file, document in zip(files, (simulation, evaluation), strict=True):
        file.write_text(json.dumps(document))
    imported = api.import_results(files[0], files[1], name=MARKUP, db=db)
    return write_report(db, played, imported.results)
