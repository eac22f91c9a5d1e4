"""Run from the repository's root, in an environment where gca is installed."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.defaults import defaults
from benchmarks.evaluator import evaluator
from benchmarks.every_command import every_command
from benchmarks.limited import limited
from benchmarks.versus_inspect import versus_inspect
from gca.engine.sources import pinned_files
from gca.engine.sources.pins import PINS

PARTS = ("defaults", "limited", "inspect", "commands", "evaluator")


@click.command()
@click.option("--only", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS)
@click.option(
    "--inspect", default="inspect", help="Inspect AI's command, if it is not on the PATH."
)
@click.option("--scenes", type=Path, help="A JSON list of scenes.  [default: the official ones]")
@click.option("--prompts", default="coser", show_default=True)
@click.option("--sessions", type=int, multiple=True, default=(12, 600, 6000), show_default=True)
@click.option("--repeats", default=3, show_default=True, help="Of gca's side, for a median.")
def main(
    parts: tuple[str, ...],
    inspect: str,
    scenes: Path | None,
    prompts: str,
    sessions: tuple[int, ...],
    repeats: int,
) -> None:
    """Time gca beside Inspect AI, then time each of gca's commands."""
    os.environ["GCA_TODAY"] = "2027-01-01"  # The loopback server plays the protocol's own panel.
    gca = str(Path(sys.executable).with_name("gca"))
    if scenes is None:
        pinned_files.fetch(["scenes"])
        scenes = pinned_files.cache_folder() / PINS["scenes"].commit / PINS["scenes"].path
    source, peer = scenes.resolve(), str(Path(shutil.which(inspect) or inspect).absolute())
    if {"defaults", "inspect"} & set(parts) and not shutil.which(peer):
        raise click.UsageError('Inspect AI is missing: pip install ".[bench]"')
    with tempfile.TemporaryDirectory(prefix="gca-benchmark-") as folder:
        work = Path(folder)
        if "defaults" in parts:
            defaults(gca, peer, source, prompts, work)
        if "limited" in parts:
            limited(gca, source, prompts, work)
        if "inspect" in parts:
            versus_inspect(gca, peer, source, prompts, repeats, work)
        if "commands" in parts:
            every_command(gca, source, prompts, list(sessions), work)
        if "evaluator" in parts:
            evaluator(gca, source, prompts, 50_000, work)


main()
