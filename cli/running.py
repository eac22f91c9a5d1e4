"""The commands that call a model."""

import signal
import time
from contextlib import suppress
from typing import Any

import click

from gca.cli import settings
from gca.cli.commands import command, common, evaluation_argument

_config = click.option(
    "--config", metavar="FILE.toml", help="Settings from a file. Flags override it."
)
_moved = click.option("--moved", is_flag=True, help="Accept another address for the same model.")
_dry_run = click.option(
    "--dry-run", is_flag=True, help="Estimate calls, tokens and cost. Send nothing."
)


def _drive(job: str, as_json: bool, flags: dict[str, Any], **arguments: Any) -> bool:
    """Call a job of `gca.api` under a progress bar, and print its results."""
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import estimate, progress, results

    arguments |= settings.options_from(flags)
    if arguments.pop("dry_run", False):
        if job == "extend":
            guess = api.estimate_extension(**arguments)
        elif job == "judge":
            guess = api.estimate_judging(**arguments)
        else:
            guess = api.estimate(rejudging=job == "rejudge", **arguments)
        terminal.show(guess, as_json, estimate.print_estimate)
        return False
    try:
        with progress.progress_bar() as on_progress:
            found = getattr(api, job)(on_progress=on_progress, **arguments)
    except api.Interrupted as interrupted:
        found = interrupted.results
    every = found if isinstance(found, list) else [found]
    terminal.show(found, as_json, lambda _: _print_each(every))
    for each in every:
        if each.resumable:
            results.print_how_to_resume(each, arguments.get("db"), arguments.get("config"))
    return not all(each.succeeded for each in every)


def _print_each(every: list[Any]) -> None:
    from gca.cli.terminal import say
    from gca.cli.views.results import print_results

    for position, found in enumerate(every):
        if position:
            say()
        print_results(found)


@command("demo", "gca demo")
@click.option("-o", "--output", default="gca-demo.html", metavar="FILE.html", show_default=True)
@common
def demo(output: str, db: str | None, as_json: bool) -> bool:
    """Run, score and replay offline, on the simulated model."""
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import demo, progress

    with progress.progress_bar() as on_progress:
        shown = api.demo(output=output, db=db, on_progress=on_progress)
    terminal.show(shown, as_json, demo.print_demo)
    return any(r.partial for r in shown.results) or not all(r.matches for r in shown.replays)


@command(
    "run",
    "gca run --actor meta-llama/llama-3.3-70b-instruct --panel qwen3-235b --preset full --dry-run",
    "gca run --actor my-model --actor-provider vllm --panel qwen3-235b",
    "gca run --actor my-new-model --panel qwen3-235b --against my-model --margin 3",
    "gca run --simulate --scenes open --prompts open",
    cls=settings.Running,
)
@_config
@_dry_run
@common
def run(as_json: bool, **flags: Any) -> bool:
    """Play and judge a new evaluation.

    With OPENAI_API_KEY or OPENROUTER_API_KEY set, it needs only --actor and a --panel.
    """
    return _drive("run", as_json, flags)


@command(
    "resume",
    "gca resume my-model --budget 80",
    "gca resume --moved --actor-base-url http://localhost:8001/v1",
    cls=settings.Resuming,
)
@evaluation_argument
@click.option("--no-rerun", is_flag=True, help="Leave failed sessions as they are.")
@_moved
@_config
@common
def resume(as_json: bool, no_rerun: bool, **flags: Any) -> bool:
    """Finish what is unfinished, and rerun what failed.

    It goes on from the exact call, under the last run's budget and limits unless given new ones.
    """
    return _drive("resume", as_json, flags, rerun_failed=not no_rerun)


@command(
    "extend",
    "gca extend my-model --preset full --dry-run",
    "gca extend my-model --runs 5 --budget 120",
    cls=settings.Extending,
)
@evaluation_argument
@_moved
@_config
@_dry_run
@common
def extend(as_json: bool, **flags: Any) -> bool:
    """Add runs or scenes, and pay only for what is new.

    --runs and --budget count the whole evaluation. With no size, it completes one that --against
    stopped early.
    """
    return _drive("extend", as_json, flags)


@command(
    "rejudge",
    "gca rejudge my-model their-model --panel qwen3-235b",
    cls=settings.Rejudging,
)
@click.argument("names", metavar="[EVAL...]", nargs=-1)
@click.option("--repeats", type=int, metavar="N", help="Judge each transcript this many times.")
@click.option("--original", is_flag=True, help="Judge the book's own dialogue instead.")
@_config
@_dry_run
@common
def rejudge(as_json: bool, names: tuple[str, ...], **flags: Any) -> bool:
    """Judge transcripts again, as a new evaluation for each EVAL.

    Only the judge is paid for, and --budget covers them all. Each keeps its prompt set unless
    --prompts is given.
    """
    if len(names) > 1 and not flags["dry_run"]:
        return _drive("rejudge_all", as_json, flags, evaluations=names)
    return _drive(
        "rejudge", as_json, flags, evaluation=names if names[1:] else next(iter(names), None)
    )


@command(
    "judge",
    "gca judge transcripts.jsonl --panel qwen3-235b --scenes my-scenes.json",
    cls=settings.Judging,
)
@click.argument("file", metavar="FILE.jsonl")
@_config
@_dry_run
@common
def judge(as_json: bool, **flags: Any) -> bool:
    """Judge transcripts that were made elsewhere.

    A row is {"scene": ID, "lines": [{"speaker": NAME, "text": TEXT}, ...]}. Every row is checked
    before anything is paid for. --limit counts rows.
    """
    return _drive("judge", as_json, flags)


@command("panels", "gca panels", "gca panels --config run.toml")
@click.option("--config", metavar="FILE.toml", help="Also list the panels of this file.")
@common
def panels(as_json: bool, **arguments: Any) -> None:
    """List the named sets of helper models, for --panel."""
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import panels

    terminal.show(api.panels(**arguments), as_json, panels.print_panels)


@command(
    "simulate", "gca simulate --port 8399 --latency 0.2 --errors 0.05", cls=settings.Simulating
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
def simulate(port: int, **flags: Any) -> None:
    """Serve the simulated model on loopback.

    It prints a URL for --base-url, and answers until it is interrupted.
    """
    from gca import api

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    behaviour = settings.options_from(flags).get("simulate", {})
    with suppress(KeyboardInterrupt), api.simulated_server(port, **behaviour) as url:
        click.echo(url)
        while True:
            time.sleep(3600)


COMMANDS = (demo, run, resume, extend, rejudge, judge, panels, simulate)
