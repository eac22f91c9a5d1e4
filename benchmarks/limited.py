"""How full gca keeps a server that has a limit, with no setting for it."""

from pathlib import Path

from benchmarks import workload
from benchmarks.measure import server, timed
from benchmarks.service import Service
from gca import api

TIMEOUT = 5
"""Seconds. It is cut with the latency, so that a queue can reach it in a short run."""

# With the number of sessions that takes each about a minute.
CASES: dict[str, tuple[Service, int]] = {
    "100 requests a second": (Service(0.1, tail=0.3, requests=100), 170),
    "200,000 tokens a second": (Service(0.1, tail=0.3, tokens=200_000), 190),
    "100 requests a second, at a provider": (Service(0.1, tail=0.3, requests=100), 170),
    "2 requests a second, at a provider": (Service(0.1, tail=0.3, requests=2), 4),
    "1 slot and a queue": (Service(0.05, slots=1), 34),
    "8 slots and a queue": (Service(0.1, slots=8), 135),
    "64 slots and a queue": (Service(0.2, slots=64), 540),
}


def limited(gca: str, source: Path, prompts: str, work: Path) -> None:
    scenes = work / "scenes.jsonl"
    print("\n| the server's limit | sessions | wall, s | of its capacity | failed | timeouts |")
    print("| --- " * 6 + "|")
    for number, (label, (service, sessions)) in enumerate(CASES.items()):
        workload.write_scenes(source, sessions, scenes)
        store = work / f"limited-{number}.db"
        with server(source, service) as url:
            run = workload.default_run(gca, "gpt-4o", url, scenes, prompts)
            run += ["--provider", "openai"] if label.endswith("provider") else []
            wall = timed(*run, "--timeout", TIMEOUT, "--db", store, cwd=work).wall
        found, calls = api.results(db=store), sessions * workload.CALLS_A_SESSION
        if service.tokens:
            least = found.cost.input_tokens / service.tokens
        else:
            least = calls / (service.requests or service.slots / service.latency)
        events = (e for number in range(sessions) for e in api.events(None, number + 1, db=store))
        timeouts = sum(event["topic"] == "transport_failed" for event in events)
        figures = f"{wall:.1f} | {least / wall:.0%} | {found.sessions.failed} | {timeouts}"
        print(f"| {label} | {sessions} | {figures} |", flush=True)
