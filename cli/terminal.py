"""Printing. Everything passes through `plain`, so text from scenes and models stays text."""

import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic_core import to_jsonable_python
from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

T = TypeVar("T")
Cell = str | Text

# Control characters but for tab and newline, and the marks that reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPE_WIDTH = 120


class _Aside(Console):
    """Progress and notices. A paid run goes on when nobody reads them any more."""

    def on_broken_pipe(self) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def console(*, stderr: bool = False) -> Console:
    terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if terminal else _PIPE_WIDTH
    kind = _Aside if stderr else Console
    return kind(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def plain(text: Cell, style: str = "") -> Text:
    return text if isinstance(text, Text) else Text(printable(text), style)


def say(*parts: Cell, style: str = "", stderr: bool = False) -> None:
    """One line, left for the terminal to wrap so that it can be copied whole."""
    line = Text.assemble(*map(plain, parts), style=style)
    console(stderr=stderr).print(line, soft_wrap=True)


def complain(message: str) -> None:
    say(plain("Error: ", "bold red"), " ".join(message.splitlines()), stderr=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), stderr=True)


NOTICES = _Notices()
"""Prints what the library logs, such as that it is waiting."""


def table(
    headers: Sequence[str], rows: Iterable[Sequence[Cell]], *, left: Sequence[int] = (0,)
) -> None:
    """Figures are set to the right. The `left` columns are text."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        grid.add_column(
            plain(header), justify="left" if index in left else "right", overflow="fold"
        )
    for row in rows:
        grid.add_row(*map(plain, row))
    console().print(grid)


def facts(pairs: Iterable[tuple[str, Cell | None]]) -> None:
    """Labelled lines. Those with no value are left out."""
    shown = [(label, value) for label, value in pairs if value]
    width = max((cell_len(label) for label, _ in shown), default=0) + 2
    for label, value in shown:
        say(plain(set_cell_size(label, width), "dim"), value)


def number(value: float | None, form: str = ".2f") -> str:
    if value is None:
        return "-"
    return f"{value:.3g}" if abs(value) >= 1e9 else format(value, form)


def interval(bounds: tuple[float, float] | None, form: str = ".2f") -> str:
    return "-" if bounds is None else f"{number(bounds[0], form)} to {number(bounds[1], form)}"


def dollars(usd: float | None) -> str:
    return "unknown" if usd is None else f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def show(result: T, as_json: bool, printer: Callable[[T], None]) -> None:
    if as_json:
        print(json.dumps(to_jsonable_python(result), indent=2))
    else:
        printer(result)


def show_files(paths: Sequence[Path], as_json: bool, words: str = "Wrote") -> None:
    listed = ", ".join(map(str, paths))
    show({"files": paths}, as_json, lambda _: say(f"{words} {listed}"))


def show_bytes(data: bytes) -> None:
    """Exact into a file or a pipe, and made safe on a terminal."""
    if sys.stdout.isatty():
        say(data.decode("utf-8", "backslashreplace"))
    else:
        sys.stdout.buffer.write(data)
