"""The simulated model: the demo, and a server for dry runs of one's own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from gca.api.comparing import compare
from gca.api.driving import OnProgress
from gca.api.opening import PathLike, output_path
from gca.api.reporting import replay_and_report
from gca.api.running import run
from gca.engine.log.plan import Simulation
from gca.engine.planning.settings import load_settings
from gca.projections.analysis.results import Results
from gca.projections.comparing.comparison import Comparison
from gca.projections.output import Output
from gca.protocol.errors import BadInput
from gca.replay.outcome import Replay


class Demo(Output):
    results: list[Results]
    comparison: Comparison
    report: Path
    replays: list[Replay]


def demo(
    *,
    output: PathLike = "gca-demo.html",
    db: PathLike | None = None,
    on_progress: OnProgress | None = None,
) -> Demo:
    """Run two simulated actors on gca's own scenes, then compare, report and replay, offline."""
    page = output_path(output, db)
    found = [
        run(
            actor=f"simulated-{skill}",
            environment="simulated-environment",
            nsp="simulated-nsp",
            judge="simulated-judge",
            scenes="open",
            prompts="open",
            runs=3,
            simulate={"faults": 0.03},
            db=db,
            on_progress=on_progress,
        )
        for skill in ("veteran", "novice")
    ]
    ids = [results.id for results in found]
    page, replays = replay_and_report(ids, page, db)
    return Demo(results=found, comparison=compare(*ids, db=db), report=page, replays=replays)


@contextmanager
def simulated_server(port: int = 0, **behaviour: Any) -> Iterator[str]:
    """Serve the simulated model on loopback for the length of the block, and yield its base URL.

    `behaviour` takes `latency`, `faults`, `errors` and `harsh`, as the setting `simulate` does.
    """
    from gca.engine.simulator.server import serve, simulated_model

    simulation = load_settings(None, {"simulate": behaviour}).simulate or Simulation()
    with ExitStack() as stack:
        try:
            url = stack.enter_context(serve(simulated_model(simulation), port))
        except OSError as error:
            raise BadInput(f"Cannot listen on port {port}: {error.strerror}.") from error
        yield url
