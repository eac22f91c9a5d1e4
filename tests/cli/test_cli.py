import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path
from unicodedata import normalize

import pytest

from gca import api, cli
from tests.support import (
    OPEN_FLAGS,
    gca,
    gca_json,
    json_lines,
    open_scenes,
    refused,
    simulate,
    spawn,
    sql,
    write_json,
)


def test_the_installed_command_runs_the_demo_and_ends_with_a_matching_replay():
    command = Path(sys.executable).with_name("gca")
    done = subprocess.run(
        [command, "demo"],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONUTF8": "1"},
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.endswith("Replay matches.\n")
    assert "simulated-veteran scores higher than simulated-novice" in done.stdout
    assert "simulated-novice" in Path("gca-demo.html").read_text("utf-8")


def test_help_imports_nothing_heavy():
    code = "import sys, gca.cli; print({'pydantic', 'rich', 'numpy', 'gca.api'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("name", cli.gca.commands)
def test_each_help_has_an_example(name):
    assert re.search(rf"Example:\n\s+gca {name}\b", gca(name, "--help").stdout)


def test_results_as_json_have_the_promised_keys():
    results = gca_json("run", "--simulate", *OPEN_FLAGS, "--limit", 2)
    assert results == gca_json("results") == api.results().model_dump(mode="json")
    assert {"name", "protocol", "digest", "bleu", "rouge_l", "cost"} <= set(results)
    assert list(results["scores"]) == list(results["upperClipped"]) == list(results["ci95"])
    assert {"complete": 2, "failed": 0, "pending": 0}.items() <= results["sessions"].items()
    assert list(results["gca"]["lines"]) == ["total", "empty", "truncated", "refused"]
    assert {"runs", "splits"} <= set(results["gca"])
    assert (results["ranking"]["eligible"], results["ranking"]["anchorPending"]) == (False, True)
    assert results["protocol"] == "coser-gca-1.1+unofficial"


def test_simulated_results_are_labelled_even_when_reached_by_url():
    with spawn("simulate") as server:
        url = server.stdout.readline().strip()
        ran = gca("run", "--actor", "gpt-4o", "--base-url", url, *OPEN_FLAGS, "--limit", 1)
        server.terminate()
    assert "SIMULATED" in ran.stdout
    commands = [
        ["results"],
        ["list"],
        ["show", 1],
        ["replay"],
        ["diagnose"],
        ["rebuild", "--scoring", "noFloor"],
    ]
    for command in [*commands, ["export", "--format", "jsonl", "-o", "rows"]]:
        assert "simulated" in gca(*command).stdout.lower(), command
    assert json_lines(Path("rows"))[0]["simulated"] is True


def test_model_text_prints_as_text(provider):
    line = "[bold red]I think[/] [/oops] :smile: \x1b[2J\x07\r\u202e\x9b done"
    provider(lambda call: line if call.at(0, 0) else None).run(actor="gpt-[red]\x1b]0;x\x07")
    assert (
        r"[bold red]I think[/] [/oops] :smile: \x1b[2J\x07\r\u202e\x9b done"
        in gca("show", 1).stdout
    )
    assert "gpt-[red]" in gca("list").stdout
    views = [["results"], ["list"], ["replay"], ["diagnose"], ["show", 1, "--json"]]
    for command in views + [
        ["show", 1, f"--{view}"] for view in ("events", "calls", "judge-input")
    ]:
        assert not re.search("[\x1b\x07\r\u202e\x9b]", gca(*command).stdout), command


def test_evaluations_and_sessions_are_found_by_name_prefix_and_scene(monkeypatch):
    monkeypatch.setenv("GCA_DB", "elsewhere.db")
    first, second = simulate(runs=2), simulate()
    assert [e.name for e in api.evaluations(db="elsewhere.db")] == ["simulated", "simulated-2"]
    assert [api.results(key).id for key in (None, "simulated", first.id[:8])] == [
        second.id,
        first.id,
        first.id,
    ]
    book = open_scenes()[1]["book"]
    assert gca_json("show", "simulated", f"{book}#2")["session"] == 4
    assert refused(gca("show", "simulated", book), "fits 2 sessions")
    assert refused(gca("show", 9), "from 1 to 2")
    assert refused(gca("show", 1, "--request", 1), "not a request")
    assert refused(gca("results", "nope"), "gca list")
    assert refused(gca("replay", "nope"), "gca list")
    assert refused(gca("run", "--simulate", *OPEN_FLAGS, "--name", "simulated"), "already called")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_and_stdout_stays_clean():
    import pty

    ours, theirs = pty.openpty()
    flags = ("run", "--simulate", *OPEN_FLAGS, "--limit", 1, "--sim-latency", 0.03, "--json")
    with spawn(
        *flags, stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    ) as process:
        shown = b""
        while b"1/1" not in shown:
            shown += os.read(ours, 4096)
        assert process.communicate()[0].startswith("{")
    os.close(ours)
    os.close(theirs)
    assert re.search(rb"0/1.*sessions, [\d.]+ calls/s, 0 retries.*left", shown)


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_run_needs_neither_stdout_nor_stderr():
    flags = ("run", "--simulate", *OPEN_FLAGS, "--limit", 1)
    with spawn(*flags, preexec_fn=lambda: os.closerange(1, 3)) as process:
        assert process.wait() == 0
    assert api.results().sessions.complete == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names of any bytes")
def test_a_file_name_need_not_be_utf_8():
    name = os.fsdecode("café".encode("latin-1"))
    api.write_prompts(name)
    files = {"scenes": write_json(f"{name}.json", open_scenes()[0]), "prompts": name}
    design = simulate(**files).design
    assert (design.scenes_name, design.prompts_name) == ("caf\ufffd.json", "caf\ufffd/")
    assert api.resume(**files).sessions.complete == 1
    simulation = api.export(output="theirs", format="coser").files[0].rename(f"{name}.sim")
    assert gca("import", simulation).exit_code == 0


def test_a_store_cannot_be_in_memory():
    assert refused(gca("run", "--simulate", *OPEN_FLAGS, "--db", ":memory:"), "is a file")
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("design", ["{", "{}", "[1]", b"\xff", 7])
def test_an_edited_design_is_pointed_out_by_every_command(design):
    simulate(limit=1, name="sound")
    simulate(limit=1, name="edited")
    sql("UPDATE evaluations SET design = ? WHERE name = 'edited'", design)
    assert "sound" in gca("list").stdout
    exports = [f"export --format {name} -o out" for name in ("bundle", "coser", "jsonl", "csv")]
    others = ["results", "show 1", "replay", "diagnose", "anchor", "compare sound edited", "report"]
    for command in [*exports, *others, "resume", "rejudge --simulate"]:
        result = gca(*command.split())
        assert (result.exit_code, "design" in result.output) == (1, True), command
    assert gca("rebuild").exit_code == gca("results").exit_code == 0


def test_the_api_works_inside_a_running_event_loop():
    seen = []

    async def notebook_cell():
        return simulate(on_progress=seen.append), api.replay()

    results, proof = asyncio.run(notebook_cell())
    assert (results.sessions.complete, proof.matches) == (2, True)
    assert (seen[-1].ended, seen[-1].calls) == (2, results.cost.calls)


def test_every_public_function_is_documented():
    functions = [getattr(api, name) for name in api.__all__ if name.islower()]
    assert len(functions) > 15
    assert [function.__name__ for function in functions if not function.__doc__] == []


def test_a_dry_run_says_where_each_roles_calls_would_go():
    here, there = "http://127.0.0.1:9/v1", "http://me:hunter2-hunter2@127.0.0.1:8/v1"
    flags = ("run", "--actor", "m", "--base-url", here, "--judge-base-url", there, *OPEN_FLAGS)
    shown = gca(*flags, "--dry-run").stdout
    assert f"{here} would get the calls of: actor, environment, nsp." in shown
    assert "127.0.0.1:8/v1 would get the calls of: judge." in shown and "hunter2" not in shown
    assert gca_json(*flags, "--dry-run")["roles"]["actor"]["url"] == here
    assert "would get" not in gca("run", "--simulate", *OPEN_FLAGS, "--dry-run").stdout


def test_an_extensions_dry_run_tells_what_is_left_of_the_budget(provider):
    spent = provider().run(price=(10, 10), budget=2).cost.usd
    assert f"has ${2 - spent:.2f} left" in gca("extend", "--runs", 99, "--dry-run").stdout


def test_a_budget_names_every_missing_price_at_once(provider):
    ran = gca(*provider().flags(), "--budget", 5, "--actor-price", "0,0")
    assert refused(ran, "Give --environment-price, --nsp-price, --judge-price or one --price:")


def test_a_limit_beyond_the_quick_preset_is_pointed_out():
    flags = ("run", "--simulate", *OPEN_FLAGS, "--preset", "quick")
    assert gca(*flags, "--limit", 2).stderr == ""
    for command in [(*flags, "--dry-run"), ("extend",)]:
        assert "only the 2 scenes of the quick preset" in gca(*command, "--limit", 5).stderr


def test_a_python_file_is_not_taken_for_a_model():
    assert refused(gca("run", "--actor", "agent.py", "--simulate"), "agent.py:FUNCTION")
    with pytest.raises(api.BadInput, match="FUNCTION"):
        simulate(judge="agent.py")
    assert simulate(actor={"model": "agent.py"}).name == "agent.py"


def test_a_transcript_may_spell_its_accents_decomposed():
    scene = next(each for each in api.scenes("open") if "Mercédès" in each.cast)
    name = normalize("NFD", "Mercédès")
    lines = [{"speaker": name, "text": "Oui."}, {"speaker": name, "text": f"{name}: Non."}]
    write_json("t.jsonl", {"scene": scene.id, "lines": lines})
    assert gca("judge", "t.jsonl", "--simulate", *OPEN_FLAGS).exit_code == 0
    assert [x.text for x in api.session(None, 1).lines] == ["Mercédès: Oui.", "Mercédès: Non."]


def test_a_transcript_of_an_unofficial_scene_is_pointed_to_scenes(official):
    write_json("t.jsonl", {"scene": "Mine-1-0", "lines": [{"speaker": "Ada", "text": "Hi."}]})
    assert refused(gca("judge", "t.jsonl", "--simulate"), "line 1", "--scenes names another")


def test_a_bundle_in_place_of_an_evaluation_is_pointed_to_import():
    api.export(simulate().id, format="bundle", output="audit.gca")
    for command in ["results", "explain", "report"]:
        for db in ["gca.db", "none.db"]:
            assert refused(gca(command, "audit.gca", "--db", db), "`gca import audit.gca`")
    assert "gca import" not in gca("replay", "audit.gca", "--expect", "ab").stderr
    assert "gca import" not in gca("results", "x" * 5000).stderr


def test_nothing_is_said_of_turns_where_no_speaker_was_chosen():
    scene = api.scenes("open")[0]
    write_json("t.jsonl", {"scene": scene.id, "lines": [{"speaker": scene.cast[0], "text": "Hi"}]})
    assert "Turns" not in gca("judge", "t.jsonl", "--simulate", *OPEN_FLAGS).stdout
    assert "Turns" in gca("run", "--simulate", *OPEN_FLAGS, "--limit", 1).stdout


def test_an_extension_claims_no_default_preset():
    assert "the default" not in gca("extend", "--help").stdout
