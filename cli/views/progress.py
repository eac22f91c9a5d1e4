"""A live bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich import progress as bars

from gca.api import Progress
from gca.cli.terminal import console, dollars, say

_SECONDS_BETWEEN_LINES = 30


class _Reporter:
    def __init__(self, stack: ExitStack) -> None:
        self._started = self._last_line = time.monotonic()
        self._last: Progress | None = None
        self._bar = None
        if sys.stderr.isatty():
            columns = bars.BarColumn(None), bars.MofNCompleteColumn(), "{task.description}"
            left = bars.TimeRemainingColumn(compact=True), "left"
            bar = bars.Progress(
                *columns, *left, console=console(stderr=True), transient=True, auto_refresh=False
            )
            self._bar = stack.enter_context(bar)
            self._task = bar.add_task("starting", total=None)

    def __call__(self, state: Progress) -> None:
        now, last, self._last = time.monotonic(), self._last, state
        if last and state.calls < last.calls:  # The next evaluation has begun.
            self._started = now
        rate = state.calls / max(now - self._started, 0.1)
        words = f"sessions, {rate:,.{0 if rate >= 100 else 2}f} calls/s, {state.retries} retries"
        words += f", {state.failed} failed" if state.failed else ""
        words += f", {dollars(state.cost)}" if state.cost else ""
        if state.stopping and state.in_flight and not (last and last.stopping):
            calls = "call in flight has" if state.in_flight == 1 else "calls in flight have"
            waiting = f"Stopping once {state.in_flight} {calls} landed."
            say(f"{waiting} Ctrl-C twice stops at once, and loses them.", stderr=True)
        if self._bar:
            self._bar.update(
                self._task,
                total=state.sessions,
                completed=state.ended,
                description=words,
                refresh=True,
            )
        elif now - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = now
            say(f"{state.ended}/{state.sessions} {words}", stderr=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    with ExitStack() as stack:
        yield _Reporter(stack)
