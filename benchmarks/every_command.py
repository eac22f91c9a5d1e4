"""Each command, and its function in `gca.api`, at several sizes."""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks import workload
from benchmarks.measure import server, timed
from benchmarks.service import Service

# The label, the command's arguments, and the same job from Python.
JOBS = (
    ("results", "results a", "results('a')"),
    ("show", "show a 7", "session('a', 7)"),
    ("replay --session", "replay a --session 7", "replay('a', session=7)"),
    ("list", "list", "evaluations()"),
    ("diagnose", "diagnose a", "diagnose('a')"),
    ("rebuild --scoring", "rebuild --scoring noFloor", "rescore('noFloor')"),
    ("rebuild", "rebuild", "rebuild()"),
    ("replay", "replay a", "replay('a')"),
    ("report", "report a -o a.html", "report('a', 'a.html')"),
    ("export csv", "export a --format csv -o a.csv", "export('a', format='csv', output='a.csv')"),
    ("export coser", "export a --format coser -o a", "export('a', format='coser', output='a')"),
    ("export bundle", "export a --format bundle -o a.gca", "export('a', output='a.gca')"),
    ("replay BUNDLE", "replay a.gca", "replay('a.gca')"),
    ("import BUNDLE", "import a.gca --db one.db", "import_results('a.gca', db='two.db')"),
    (
        "import SIMULATION",
        "import a/simulation.json a/evaluation.json --name b --db one.db",
        "import_results('a/simulation.json', 'a/evaluation.json', name='b', db='two.db')",
    ),
    ("compare", "compare a b --db one.db", "compare('a', 'b', db='one.db')"),
    ("explain", "explain a b --db one.db", "explain('a', 'b', db='one.db')"),
    ("import STORE", "import gca.db --db three.db", "import_store('gca.db', db='four.db')"),
    (
        "rejudge",
        "rejudge a --base-url {url} --concurrency 256",
        "rejudge('a', base_url='{url}', concurrency=256)",
    ),
)
_LONG_SECONDS = 25  # A longer job is not done twice: the command adds only its start to it.
_RUN = (
    "run(actor={actor!r}, base_url={url!r}, scenes='scenes.jsonl', prompts={prompts!r}, "
    "runs={work.RUNS}, concurrency={work.IN_FLIGHT}, db='api.db')"
)
_TIME_A_CALL = """
import time
from gca import api
started = time.perf_counter()
api.{call}
print(time.perf_counter() - started)
"""


def every_command(gca: str, source: Path, prompts: str, sizes: list[int], work: Path) -> None:
    cells: defaultdict[str, list[str]] = defaultdict(list)
    with server(source, Service()) as url:
        for sessions in sizes:
            folder = work / str(sessions)
            folder.mkdir()
            scenes = folder / "scenes.jsonl"
            workload.write_scenes(source, sessions // workload.RUNS, scenes)
            for actor, db in (("gpt-4o", "gca.db"), ("qwen3-32b", "other.db")):
                command = workload.run_command(gca, actor, url, scenes, prompts)
                run = timed(*command, "--name", "a", "--db", db, cwd=folder)
                call = _RUN.format(actor=actor, url=url, prompts=prompts, work=workload)
                cells[f"run, {actor}"].append(_beside_python(run.wall, call, folder))
                cells[f"peak MiB of run, {actor}"].append(f"{run.mib:.0f}")
            cells["store, MB"].append(f"{(folder / 'gca.db').stat().st_size / 1e6:.1f}")
            for label, arguments, call in JOBS:
                wall = timed(gca, *arguments.format(url=url).split(), cwd=folder).wall
                cells[label].append(_beside_python(wall, call.format(url=url), folder))
                print(sessions, label, cells[label][-1], file=sys.stderr, flush=True)
            for label, name in (("bundle, MB", "a.gca"), ("report, MB", "a.html")):
                cells[label].append(f"{(folder / name).stat().st_size / 1e6:.1f}")

    print(
        "\nSeconds for the whole command (and for the call from Python, without `import gca.api`)\n"
    )
    print("| sessions |", " | ".join(f"{size:,}" for size in sizes), "|")
    print("| --- " * (len(sizes) + 1) + "|")
    for label, row in cells.items():
        print(f"| {label} |", " | ".join(row), "|")


def _beside_python(wall: float, call: str, folder: Path) -> str:
    if wall > _LONG_SECONDS:
        return f"{wall:.1f}"
    command = [sys.executable, "-c", _TIME_A_CALL.format(call=call)]
    inside = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    return f"{wall:.2f} ({float(inside):.2f})"
