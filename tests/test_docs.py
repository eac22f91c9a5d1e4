"""The manual is true: its examples run, and it names what exists."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gca import api, cli
from gca.engine.log.events import TOPICS
from gca.engine.models.providers import PROVIDERS
from gca.engine.planning.role_settings import RoleSettings
from gca.engine.planning.settings import Settings
from gca.projections.tables import rows
from tests.support import OPEN_FLAGS, ROOT, gca, simulate

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def text(page):
    return PAGES[page].read_text("utf-8")


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def demo_store(tmp_path_factory):
    store = tmp_path_factory.mktemp("demo") / "gca.db"
    for name in ("simulated-novice", "simulated-veteran"):
        simulate(actor=name, limit=3, db=store)
    return store


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh|python|toml|json")])
def test_examples_run(page, demo_store, monkeypatch):
    """Blocks marked `console` need a network or a server, and are not run."""
    monkeypatch.setenv("GCA_TODAY", "2027-05-01")
    shutil.copy(demo_store, "gca.db")
    for language, code in blocks(page, "sh|python|toml|json"):
        if language == "python":
            if named := re.match(r"# (\w+\.py)\n", code):
                Path(named[1]).write_text(code)
            exec(code, {})
        elif language == "toml":
            Path("run.toml").write_text(code)
            assert api.estimate(config="run.toml", scenes="open", prompts="open").usd > 0
        elif language == "json":
            Path("scene.json").write_text(code)
            assert simulate(scenes="scene.json").sessions.complete == 1
        else:
            for command in re.split(r"\n(?=\S)", code.strip()):
                program, *arguments = shlex.split(command, comments=True)
                if program == "gca":
                    assert gca(*arguments).exit_code == 0, command
                else:
                    subprocess.run(
                        [Path(sys.executable).with_name(program), *arguments], check=True
                    )


def test_each_provider_has_a_recipe_that_parses():
    recipes = dict(
        re.findall(r"^\| `(\w+)` \|.*\| `(--actor .*)` \|$", text("providers.md"), re.MULTILINE)
    )
    assert list(recipes) != [] and set(recipes) == set(PROVIDERS)
    for recipe in recipes.values():
        assert (
            gca("run", *shlex.split(recipe), *OPEN_FLAGS, "--limit", 1, "--dry-run").exit_code == 0
        ), recipe


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("events.md", [f"`{topic}`" for topic in TOPICS]),
        ("settings.md", [f"`{key}`" for key in Settings.model_fields | RoleSettings.model_fields]),
        ("api.md", [f"`gca {command}`" for command in cli.gca.commands]),
        ("api.md", [f"`{n}(" for n in api.__all__ if n.islower() and n != "protocol_score"]),
        ("README.md", [f"(docs/{page})" for page in PAGES if page != "README.md"]),
    ],
)
def test_nothing_is_left_out(page, names):
    assert [name for name in names if name not in text(page)] == []


@pytest.mark.parametrize(
    "table", [*rows.REBUILT_TABLES, rows.RULE_SCORES], ids=lambda table: table.name
)
def test_every_column_is_described(table):
    (line,) = re.findall(rf"^\| `{table.name}` \|.*", text("tables.md"), re.MULTILINE)
    assert {c for c in table.columns if f"`{c}`" not in line} <= {"evaluation", "session"}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = PAGES[page].parent / (file or page)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^\$ (.*pytest)$", text("README.md"), re.MULTILINE)
    assert f"\n{command}\n" in (ROOT / ".ci/run").read_text()
