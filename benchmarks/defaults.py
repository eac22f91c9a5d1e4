"""Wall time for a user who sets nothing, in gca and in Inspect AI."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from benchmarks import workload
from benchmarks.inspecting import Inspect
from benchmarks.measure import server, timed
from benchmarks.service import Service, floor


class Case(NamedTuple):
    players: Service
    judge: Service | None = None
    """On an endpoint of its own."""
    flags: tuple[str, ...] = ()


QUICK, LONG_TAILED, SLOW = Service(0.5), Service(2, tail=0.8), Service(10, tail=0.3)
CASES = {
    "0.5 s a call": Case(QUICK),
    "2 s a call, with a long tail": Case(LONG_TAILED),
    "the same, and a judge of 10 s on its own server": Case(LONG_TAILED, SLOW),
    "0.5 s a call, and that judge": Case(QUICK, SLOW),
    "the same, with the judge at a provider": Case(QUICK, SLOW, ("--judge-provider", "openai")),
}


def defaults(gca: str, command: str, source: Path, prompts: str, work: Path) -> None:
    scenes = work / "scenes.jsonl"
    workload.write_scenes(source, 200, scenes)
    inspect, peer = Inspect(command, scenes, prompts, work), {}
    print("\n| 200 sessions | floor, s | gca, s | Inspect AI, s | ratio | gca over the floor |")
    print("| --- " * 6 + "|")
    for number, (label, (players, judge, flags)) in enumerate(CASES.items()):
        with ExitStack() as stack:
            url = stack.enter_context(server(source, players))
            judge_url = stack.enter_context(server(source, judge)) if judge else None
            run = workload.default_run(gca, "gpt-4o", url, scenes, prompts)
            run += ["--judge-base-url", judge_url] if judge_url else []
            ours = timed(*run, *flags, "--db", f"defaults-{number}.db", cwd=work).wall
            if (players, judge) not in peer:  # To Inspect, a provider is a server like any other.
                peer[players, judge] = inspect.run(url, 1, judge_url=judge_url).wall
        theirs = peer[players, judge]
        least = floor(inspect.checksums, players, judge or players)
        times = f"{least:.1f} | {ours:.1f} | {theirs:.1f}"
        print(f"| {label} | {times} | {theirs / ours:.1f}x | {ours / least:.2f}x |", flush=True)
