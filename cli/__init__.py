"""The `gca` command: parse, call `gca.api`, print.

The modules that declare commands import only click, so that `gca --help` is quick.
"""

import gc
import os
import signal
import sys
from pathlib import Path

import click

from gca.cli import (
    analysing,
    calibrating,
    exchanging,
    explaining,
    housekeeping,
    material,
    reading,
    running,
)

JOBS = {
    "Get started": ("demo", "panels", "fetch", "prompts", "simulate"),
    "Evaluate a model": ("run", "resume", "extend", "rejudge", "judge"),
    "Read the results": ("list", "results", "show", "report"),
    "Compare models": ("compare", "explain"),
    "Check the scores": ("replay", "diagnose", "calibrate", "anchor"),
    "Share results": ("export", "import"),
    "Keep the store tidy": ("rename", "tag", "remove", "restore", "rebuild"),
}
"""The help lists a command only if it is here."""


class _ByJob(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        room = formatter.width - width - 6  # The indents, as click counts them.
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(n.ljust(width), self.commands[n].get_short_help_str(room)) for n in names]
                )


@click.group(
    cls=_ByJob,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""\b
Example:
  gca demo

Results go to stdout and progress to stderr. The exit code is 0 when done, 1 for a mismatch,
unfinished sessions or a score that is not valid, and 2 for bad input.""",
)
@click.version_option(package_name="gca-engine", prog_name="gca")
def gca() -> None:
    """Run CoSER's given-circumstance acting benchmark so that every number can be proved."""


_MODULES = running, reading, analysing, explaining, calibrating, material, exchanging, housekeeping
for module in _MODULES:
    for command in module.COMMANDS:
        gca.add_command(command)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would only spin.
    gc.set_threshold(50_000, 20, 100)  # Events are many, and hold no cycles.
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # It was closed before gca started.
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="backslashreplace")
    for name in ("SIGTERM", "SIGHUP"):  # By default these would leave temporary files behind.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        gca(prog_name="gca")
    finally:
        gc.freeze()  # Nothing is gained by searching for garbage on the way out.
