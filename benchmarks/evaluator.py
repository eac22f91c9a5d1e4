"""A training loop's use of the evaluator: many `score` calls, in batches."""

import asyncio
import time
from pathlib import Path
from random import Random

import psutil

from benchmarks.measure import server, timed
from benchmarks.server import WORDS_A_LINE, Prose
from benchmarks.service import Service
from benchmarks.workload import CALLS_A_SESSION, ROUNDS, RUNS, run_command, write_scenes
from gca import api
from gca.protocol.names import DIMENSIONS

BATCH, GROUP = 256, 8
PARTS = 5
BEAT = 0.01


def evaluator(gca: str, source: Path, prompts: str, calls: int, work: Path) -> None:
    print(
        "\n| lines | calls so far | a batch, s | CPU a judge's call, ms | MiB | longest stall, ms |"
    )
    print("| --- " * 6 + "|")
    with server(source, Service()) as url:
        for lines, count in ((1, calls), (ROUNDS, calls // PARTS)):
            store = work / f"evaluator-{lines}.db"
            live = api.Evaluator(judge="j", base_url=url, scenes=source, prompts=prompts, db=store)
            asyncio.run(_train(live, source, lines, -(-count // BATCH // PARTS)))
        _beside_commands(gca, url, source, prompts, work)


def _beside_commands(gca: str, url: str, source: Path, prompts: str, work: Path) -> None:
    """A run makes mostly short calls. A rejudge makes the evaluator's, on as many lines."""
    scenes, store = work / "scenes.jsonl", ("--db", "beside.db")
    write_scenes(source, 200, scenes)
    run = timed(*run_command(gca, "gpt-4o", url, scenes, prompts), *store, cwd=work)
    again = timed(gca, "rejudge", "--judge", "j", "--base-url", url, *store, cwd=work)
    for name, timing, calls in (("run", run, CALLS_A_SESSION), ("rejudge", again, len(DIMENSIONS))):
        print(f"CPU a call of `gca {name}`: {timing.cpu / (200 * RUNS * calls) * 1000:.2f} ms")


async def _train(live: api.Evaluator, source: Path, length: int, batches: int) -> None:
    scenes, prose, luck, stalls = api.scenes(source), Prose(source), Random(0), [0.0]

    def samples() -> list[tuple[api.Scene, list[dict[str, str]]]]:
        return [
            (
                scene,
                [
                    {"speaker": scene.cast[n % 2], "text": prose.say(luck, WORDS_A_LINE)}
                    for n in range(length)
                ],
            )
            for scene in luck.choices(scenes, k=BATCH // GROUP)
            for _ in range(GROUP)
        ]

    async def heartbeat() -> None:
        while True:
            before = time.perf_counter()
            await asyncio.sleep(BEAT)
            stalls.append(max(stalls.pop(), time.perf_counter() - before - BEAT))

    async with live:
        await live.score(*samples()[0])
        for part in range(1, PARTS + 1):
            wall = cpu = stalls[0] = 0.0
            for _ in range(batches):
                batch, beating = samples(), asyncio.create_task(heartbeat())
                await asyncio.sleep(0)
                started, used = time.perf_counter(), time.process_time()
                await asyncio.gather(*(live.score(*sample) for sample in batch))
                wall, cpu = wall + time.perf_counter() - started, cpu + time.process_time() - used
                beating.cancel()
            a_call = cpu / (batches * BATCH * len(DIMENSIONS)) * 1000
            mib = psutil.Process().memory_info().rss / 2**20
            figures = f"{wall / batches:.2f} | {a_call:.2f} | {mib:.0f} | {stalls[0] * 1000:.0f}"
            print(f"| {length} | {part * batches * BATCH:,} | {figures} |", flush=True)
