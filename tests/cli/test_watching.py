"""Telling a running evaluation from a dead one, and following it."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from gca import api, cli
from gca.api import watching
from gca.engine.log.store import Store
from tests.support import gca, gca_json, simulate, spawn, wait_for


def held_until(released):
    async def script(_):
        await asyncio.to_thread(released.wait)

    return script


def test_a_watch_ends_with_the_run_and_gives_its_results(provider, short_scenes, monkeypatch):
    monkeypatch.setattr(watching, "_SECONDS_BETWEEN_LOOKS", 0.01)
    released, seen = threading.Event(), []
    server = provider(held_until(released))

    def release(progress):
        seen.append((progress.ended, progress.sessions))
        released.set()

    with ThreadPoolExecutor() as pool:
        run = pool.submit(server.run)
        try:
            wait_for(lambda: server.calls)
            api.rename("gpt-test", "renamed")
            watched = api.watch(on_progress=release)
        finally:
            released.set()
    assert seen[0] == (0, 1)
    assert watched == run.result()
    assert (watched.name, watched.succeeded) == ("renamed", True)


def test_a_killed_run_is_dead_and_ends_its_watch(provider):
    released = threading.Event()
    server = provider(held_until(released))
    with spawn(*server.flags(), "--limit", 1) as run:
        try:
            wait_for(lambda: server.calls)
            assert "running" in gca("list").stdout
            assert gca_json("results")["state"] == "running"
            watched = api.watch(on_progress=lambda _: (run.kill(), run.wait()))
        finally:
            run.kill()
            released.set()
    assert (watched.state, watched.resumable) == ("dead", True)
    assert "dead" in gca("list").stdout
    result = gca("results", "--watch")
    assert (result.exit_code, f"gca resume {watched.id}" in result.stdout) == (1, True)


def test_an_evaluation_that_is_only_locked_is_not_running(short_scenes):
    run = simulate(limit=1)
    with Store("gca.db") as store, store.driving(run.id):
        assert [found.state for found in api.evaluations()] == ["idle"]


def test_help_lists_each_command_once_under_its_job():
    placed = [name for names in cli.JOBS.values() for name in names]
    assert sorted(placed) == sorted(cli.gca.commands)
    assert "Compare models:\n  compare    Tell" in gca("--help").stdout
