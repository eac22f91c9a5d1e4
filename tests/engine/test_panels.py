"""Panels, their end dates, and judging many evaluations again."""

import json
import re
import shlex
from pathlib import Path

import pytest

from gca import api
from gca.engine.models.pricing.typical import FULL_EVALUATION
from gca.engine.planning.roles import choose_model
from gca.engine.planning.settings import load_settings
from tests.support import OPEN, OPEN_FLAGS, ROOT, error, gca, gca_json, refused, simulate

KEY = "sk-test/4f9Qx7+Lm2Zr8"
HELPERS = ("environment", "nsp", "judge")


def helper(role="judge", **options):
    model, endpoint = choose_model(role, load_settings(None, options), live=False)
    return model.model, model.url, json.loads(model.extra), endpoint.key_env


def test_until_its_end_the_protocols_panel_is_the_default_and_a_run_says_when(
    provider, monkeypatch, caplog
):
    monkeypatch.setenv("GCA_TODAY", "2027-01-13")
    assert provider().run().judge == "openai/gpt-4o-2024-08-06"
    (notice,) = caplog.messages
    assert "shut down on 2027-01-14" in notice
    assert "qwen3-235b" in notice


@pytest.mark.parametrize(
    ("today", "working"),
    [
        ("2027-01-14", "gpt-4o-azure, qwen3-235b, gpt-6-luna."),
        ("2027-04-14", "qwen3-235b, gpt-6-luna."),
    ],
)
def test_after_its_end_a_run_stops_before_any_call(provider, monkeypatch, today, working):
    server = provider()
    simulate(limit=1)
    monkeypatch.setenv("GCA_TODAY", today)
    for flags in ([], ["--dry-run"], ["--panel", "gpt-4o"], ["--judge", "j", "--nsp", "n"]):
        assert refused(gca(*server.flags(), *flags), "were shut down", f"from: {working}")
    assert refused(gca("rejudge", "--base-url", server.url), "were shut down")
    assert (server.calls, len(api.evaluations())) == ([], 1)
    assert server.run(panel="gpt-6-luna").sessions.complete == 1
    assert server.run(**dict.fromkeys(HELPERS, "mine")).sessions.complete == 1
    assert simulate(limit=1).sessions.complete == 1


def test_after_its_end_an_evaluation_is_not_extended_unless_it_has_moved(provider, monkeypatch):
    whole = provider().run(provider="openai")
    monkeypatch.setenv("GCA_TODAY", "2027-01-14")
    for flags in ([], ["--dry-run"]):
        assert refused(gca("extend", "--runs", 2, *flags), "shut down on 2027-01-14", "--moved")
    assert api.results().digest == whole.digest
    assert api.extend(runs=2, moved=True, base_url=provider().url).sessions.complete == 2


def test_the_readmes_paid_commands_work_once_both_end_dates_have_passed(provider, monkeypatch):
    monkeypatch.setenv("GCA_TODAY", "2027-05-01")
    pages = "".join((ROOT / page).read_text("utf-8") for page in ("README.md", "docs/guide.md"))
    commands = re.findall(r"^\$ gca (run [^#\n]*)", pages, re.M)
    assert len(commands) >= 2
    for command in commands:
        estimate = gca_json(*shlex.split(command), *OPEN_FLAGS, "--dry-run")
        assert estimate["usd"] > 0, command


def test_a_panel_brings_its_models_request_fields_and_endpoint(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://r.openai.azure.com/")
    assert helper(panel="gpt-6-luna") == (
        *(
            "gpt-6-luna",
            "https://api.openai.com/v1",
            {"reasoning_effort": "none"},
            "OPENAI_API_KEY",
        ),
    )
    assert helper("nsp", panel="gpt-4o-azure") == (
        *("gpt-4o-mini-2024-07-18", "https://r.openai.azure.com/openai/v1", {}),
        "AZURE_OPENAI_API_KEY",
    )
    hosted = "qwen/qwen3-235b-a22b-2507", "https://openrouter.ai/api/v1", {}, "OPENROUTER_API_KEY"
    assert helper(panel="qwen3-235b") == hosted
    assert helper(panel="qwen3-235b", base_url=hosted[1]) == hosted
    own = "Qwen/Qwen3-235B-A22B-Instruct-2507", "http://localhost:8000/v1", {}, None
    assert helper(panel="qwen3-235b", base_url=own[1]) == own
    assert helper(panel="qwen3-235b", judge={"provider": "vllm"}) == own


def test_a_roles_own_settings_come_before_the_panels():
    assert helper(panel="gpt-6-luna", judge="gpt-6-sol")[::2] == ("gpt-6-sol", {})
    flex = helper(panel="gpt-6-luna", judge={"extra": {"service_tier": "flex"}})
    assert flex[2] == {"reasoning_effort": "none", "service_tier": "flex"}


def test_a_panel_of_ones_own_runs_resumes_and_keeps_its_key_to_itself(provider, monkeypatch):
    monkeypatch.setenv("LAB_KEY", KEY)
    actor, lab, judge = provider(), provider(), provider(lambda call: error(402))
    Path("run.toml").write_text(
        f'panel = "lab"\n[actor]\nmodel = "mine"\nbase_url = "{actor.url}"\n'
        f'[panels.lab]\nmodel = "small"\nbase_url = "{lab.url}"\napi_key_env = "LAB_KEY"\n'
        f'judge = {{ model = "big", base_url = "{judge.url}" }}'
    )
    assert api.run(config="run.toml", limit=1, **OPEN).partial
    judge.script = None
    assert api.resume(config="run.toml").sessions.complete == 1
    seen = [
        {(call.body["model"], call.request.headers.get("Authorization")) for call in server.calls}
        for server in (actor, lab, judge)
    ]
    assert seen == [{("mine", None)}, {("small", f"Bearer {KEY}")}, {("big", None)}]
    assert [panel.name for panel in api.panels(config="run.toml")][-1] == "lab"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("panel = 'luna'", "panel should be one of: gpt-4o, "),
        ("[panels.qwen3-235b]\nmodel = 'm'", "a panel that gca ships"),
        ("[panels.lab]\njugde = 'm'", "panels.lab.jugde is not a known setting"),
        ("panel = 'gpt-4o-azure'", "AZURE_OPENAI_ENDPOINT, which is not set"),
    ],
)
def test_a_bad_panel_is_named(text, words):
    Path("run.toml").write_text(text)
    assert refused(gca("run", "--config", "run.toml", "--actor", "m", "--dry-run"), words)


def test_the_list_gives_each_panels_cost_and_whether_its_key_is_set(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    listed = {panel["name"]: panel for panel in gca_json("panels")}
    assert [name for name, panel in listed.items() if panel["ready"]] == ["gpt-4o", "gpt-6-luna"]
    assert "OPENROUTER_API_KEY" in listed["qwen3-235b"]["missing"]
    assert 0 < listed["gpt-6-luna"]["usd"] < listed["gpt-4o"]["usd"] / 10
    assert "have not measured the others" in gca("panels").stdout


def test_the_listed_cost_is_that_of_a_dry_run(official):
    roles = api.estimate(actor="gpt-4o", preset="full").roles
    tokens = {role: (roles[role].input_tokens, roles[role].output_tokens) for role in roles}
    assert tokens == FULL_EVALUATION
    assert api.panels()[0].usd == pytest.approx(sum(roles[r].usd for r in HELPERS), rel=0.01)


def test_many_evaluations_are_judged_again_under_one_budget(provider, caplog):
    for name in "abc":
        simulate(actor=name)
    server = provider()
    flags = ("rejudge", "a", "b", "c", "--panel", "gpt-6-luna", "--base-url", server.url)
    assert gca_json(*flags, "--dry-run")["roles"]["judge"]["calls"] == 24
    assert refused(gca(*flags, "--name", "one"), "several")
    assert [found["name"] for found in gca_json(*flags)] == [f"{n}-rejudged" for n in "abc"]

    capped = gca_json(*flags, "--price", "2,10", "--budget", 0.125)
    assert [found["partial"] for found in capped] == [False, True]
    assert sum(found["cost"]["usd"] for found in capped) <= 0.125
    assert caplog.messages[-1].endswith("stopped early: c")
