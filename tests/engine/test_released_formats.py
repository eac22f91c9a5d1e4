"""What a released gca stored opens, whole, in this one. See fixtures/README.md."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard

from gca import api
from gca.engine.log.parts import Part
from gca.protocol.prompts import PromptSet, Rubric
from gca.protocol.scenes import Plot, Scene, Utterance
from gca.protocol.steps import Fact
from tests.support import FIXTURES, ROOT

FORMAT_1 = FIXTURES / "format-1"
FIGURES = json.loads((FORMAT_1 / "figures.json").read_text())
BUNDLES = [path for path in sorted(FORMAT_1.glob("*.gca")) if path.stem in FIGURES]


def unpack_store():
    Path("gca.db").write_bytes(zstandard.decompress((FORMAT_1 / "store.sqlite.zst").read_bytes()))


@pytest.fixture
def store():
    unpack_store()


def figures(results):
    found = results.model_dump(include={"digest", "kind", "sessions", "scores", "bleu", "rouge_l"})
    rules = {name: rule.scores for name, rule in results.rules.items()}
    return found | {"calls": results.cost.calls, "usd": results.cost.usd, "rules": rules}


def as_released(name):
    return {key: value for key, value in FIGURES[name].items() if key != "resumed"}


def test_a_store_keeps_its_digests_and_figures_and_replays(store):
    assert [found.name for found in api.evaluations()] == list(FIGURES)
    for name, released in FIGURES.items():
        assert figures(api.results(name)) == as_released(name)
        assert api.replay(name, expect=released["digest"]).mismatches == []


@pytest.mark.parametrize("bundle", BUNDLES, ids=lambda path: path.stem)
def test_a_bundle_keeps_its_digest_and_figures_and_replays(bundle):
    released = as_released(bundle.stem)
    assert api.replay(bundle, expect=released["digest"]).mismatches == []
    assert figures(api.import_results(bundle).results) == released | {"rules": {}}


@pytest.mark.parametrize("name", ["killed", "stopped"])
def test_an_unfinished_run_resumes_to_what_its_own_release_gave(store, name):
    resumed = figures(api.resume(name, budget=100))
    assert FIGURES[name]["resumed"].items() <= resumed.items()
    assert api.replay(name).mismatches == []


@pytest.mark.parametrize("kind", ["store", "bundle"])
def test_a_session_with_every_topic_still_opens(kind):
    digest = (FORMAT_1 / "first.digest").read_text().strip()
    if kind == "store":
        shutil.copy(FORMAT_1 / "first.sqlite", "gca.db")
    else:
        api.import_results(FORMAT_1 / "first.gca")
    assert api.replay("format-1", expect=digest).mismatches == []
    assert api.results("format-1").scores["Average"] == 50.0


def test_a_store_is_imported_with_its_digest_and_is_not_written_to():
    shutil.copy(FORMAT_1 / "first.sqlite", "old.db")
    assert api.import_store("old.db").succeeded
    assert api.replay(expect=(FORMAT_1 / "first.digest").read_text()).matches
    assert Path("old.db").read_bytes() == (FORMAT_1 / "first.sqlite").read_bytes()


def test_all_this_holds_after_a_defaulted_field_joins_each_stored_class():
    """On an edited copy of the source, against tables that the unedited code wrote."""
    package = Path("edited/gca").absolute()
    for name in ("api", "cli", "data", "engine", "projections", "protocol", "replay"):
        shutil.copytree(ROOT / name, package / name)
    (package / "__init__.py").touch()
    stored = {*subclasses(Fact), *subclasses(Part), PromptSet, Rubric, Scene, Plot, Utterance}
    for kind in (kind for kind in stored if kind.__module__.startswith("gca.")):
        file = package.parent / f"{kind.__module__.replace('.', '/')}.py"
        source = file.read_text("utf-8")
        header = rf"(?m)^class {kind.__name__}\(.*\n(?=    )"
        edited, edits = re.subn(header, r"\g<0>    later: int = 0\n", source)
        assert edits == 1, kind
        file.write_text(edited, "utf-8")
    unpack_store()
    prompts = api.results("faults").design.prompts
    script = f"""
from gca import api
from gca.engine.planning.material import load_prompts
from tests.engine import test_released_formats as released
assert api.results().design.later == 0
assert load_prompts("open").digest == {prompts!r}
released.test_a_store_keeps_its_digests_and_figures_and_replays(None)
api.export("faults", output="again.gca")
assert api.replay(released.FORMAT_1 / "faults.gca").matches
released.test_an_unfinished_run_resumes_to_what_its_own_release_gave(None, "killed")
"""
    paths = os.pathsep.join(map(str, [package.parent, ROOT]))
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": paths}, check=True
    )


def subclasses(kind):
    return {each for child in kind.__subclasses__() for each in (child, *subclasses(child))}


def test_old_events_get_their_codes_as_they_are_read(store):
    def codes(name, session):
        return {event["code"] for event in api.events(name, session) if event.get("code")}

    assert codes("failed", 1) == {"deep_nesting", "other_dimension", "long_severity", "long_number"}
    assert codes("failed", 3) == {"no_credit"}
    assert codes("rerun", 1) | codes("rerun", 2) == {"attempts_used", "long_prompt"}
    assert codes("cut-prompts", 1) == {"prompt_cut"}
