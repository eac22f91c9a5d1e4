"""Files that other people's code made, and files of the wrong kind."""

import gzip
import json
from pathlib import Path

import pytest

from gca import api
from tests.support import gca, refused, simulate, write_json

NEWEST = "coser-624efc5"
PAIR = ("out/simulation.json", "out/evaluation.json")


@pytest.fixture
def newest_files(provider):
    """With no flaws, so that the cap decides every score."""
    server = provider(lambda c: None if c.at(0) else json.dumps({c.who.about: {"flaws": []}}))
    server.run(protocol=NEWEST, rounds=2, db="source.db")
    api.export(format="coser", output="out", db="source.db")


def edit(path, change):
    value = json.loads(Path(path).read_text("utf-8"))
    change(value)
    write_json(path, value)


def test_the_protocol_of_an_import_decides_its_scores(newest_files):
    edit(PAIR[0], lambda sessions: sessions[0].pop("gca"))
    assert f"--protocol {NEWEST}" in gca("import", *PAIR).stdout
    assert api.results().scores["Average"] > 100
    assert gca("import", *PAIR, "--protocol", NEWEST).exit_code == 0
    assert (api.results().scale.protocol, api.results().scores["Average"]) == (NEWEST, 100)


def test_gcas_own_files_say_their_protocol_and_rounds(newest_files):
    scale = api.import_results(*PAIR).results.scale
    assert (scale.protocol, scale.rounds) == (NEWEST, 2)
    assert refused(gca("import", *PAIR, "--protocol", "coser-gca-1.1"), f"was {NEWEST}")


@pytest.mark.parametrize(("metric", "exit_code"), [("rouge_l", 0), ("bleu", 1)])
def test_another_rouge_fails_no_import(newest_files, metric, exit_code):
    edit(
        PAIR[1], lambda file: [c["critique"].update({metric: 0.9}) for c in file["cases"].values()]
    )
    result = gca("import", *PAIR)
    assert (result.exit_code, "rouge-chinese" in result.stdout) == (exit_code, not exit_code)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ({"plots": [], "character_datasets": {}}, "one of CoSER's book files"),
        ({"id": [], "ood": []}, "list of held-out plots"),
        ([{"summary": "", "conversation": []}], "a list of plots"),
        ([{"circumstance": {}, "simulation": []}], "a simulation file"),
        ([{"title": "A scene that lacks its book"}], "book is missing"),
    ],
)
def test_a_wrong_file_for_scenes_is_named(content, words):
    assert refused(gca("run", "--simulate", "--scenes", write_json("x.json", content)), words)


def test_a_store_or_an_archive_is_not_called_badly_encoded():
    simulate(limit=1, rounds=1, db="other.db")
    Path("x.gz").write_bytes(gzip.compress(b"[]"))
    for name, words in (("other.db", "a store of gca's"), ("x.gz", "gzip")):
        assert refused(gca("run", "--simulate", "--scenes", name), words)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('scenes = "OPEN"', "write open."),
        ('scenes = "official"', "leave scenes out"),
        ('scenes = "open"\nprompts = "CoSER"', "write coser."),
    ],
)
def test_a_misspelt_set_is_named(settings, words):
    Path("run.toml").write_text(settings)
    assert refused(gca("run", "--simulate", "--config", "run.toml"), words)
