"""A training loop's use of the evaluator: many `score` calls, in batches."""

import asyncio
import shutil
import time
from collections.abc import Callable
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
SCENES = 200
BEAT = 0.01
COLUMNS = (
    "lines",
    "calls so far",
    "a batch, s",
    "CPU a judge's call, ms",
    "a run's call, ms",
    "ratio",
    "MiB",
    "longest stall, ms",
)


def evaluator(gca: str, source: Path, prompts: str, calls: int, work: Path) -> None:
    """A run follows each part, as the machine's speed drifts. Its calls are mostly short ones."""
    print(f"\n| {' | '.join(COLUMNS)} |\n" + "| --- " * len(COLUMNS) + "|")
    scenes, beside = work / "scenes.jsonl", work / "beside"
    write_scenes(source, SCENES, scenes)
    with server(source, Service()) as url:

        def a_runs_call() -> float:
            shutil.rmtree(beside, ignore_errors=True)
            beside.mkdir()
            run = timed(*run_command(gca, "gpt-4o", url, scenes, prompts), cwd=beside)
            return run.cpu / (SCENES * RUNS * CALLS_A_SESSION) * 1000

        for lines, count in ((1, calls), (ROUNDS, calls // PARTS)):
            store = work / f"evaluator-{lines}.db"
            live = api.Evaluator(judge="j", base_url=url, scenes=source, prompts=prompts, db=store)
            asyncio.run(_train(live, source, lines, -(-count // BATCH // PARTS), a_runs_call))
        again = timed(gca, "rejudge", "--judge", "j", "--base-url", url, cwd=beside)
    a_call = again.cpu / (SCENES * RUNS * len(DIMENSIONS)) * 1000
    print(f"\nCPU a call of `gca rejudge`, on {ROUNDS} lines: {a_call:.2f} ms")


async def _train(
    live: api.Evaluator, source: Path, length: int, batches: int, a_runs_call: Callable[[], float]
) -> None:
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
            peer = a_runs_call()
            figures = (
                f"{wall / batches:.2f} | {a_call:.2f} | {peer:.2f} | {a_call / peer:.2f} | "
                f"{mib:.0f} | {stalls[0] * 1000:.0f}"
            )
            print(f"| {length} | {part * batches * BATCH:,} | {figures} |", flush=True)
