"""The thin shell that lets ordinary code wait for a run.

The runner gets an event loop and a thread of its own, so a caller's loop (a notebook's) is never in
the way. The calling thread does its own work in ticks, and takes the signals.
"""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from gca.engine.log.waiting import Waiter
from gca.engine.loops import new_loop
from gca.engine.run.collector import FEW_COLLECTIONS
from gca.engine.run.runner import Runner

_TICK_SECONDS = 0.02
_GRACE_SECONDS = 3
"""After one signal, how long replies that were paid for still wait for a locked store."""


def run_blocking(runner: Runner[Any], tick: Callable[[], None], waiter: Waiter) -> bool:
    """One signal lets the calls in flight land, and a second does not. Returns whether any came."""
    loop = new_loop()
    task = loop.create_task(runner.run())
    signals = 0

    def work() -> None:
        with asyncio.Runner(loop_factory=lambda: loop), suppress(asyncio.CancelledError):
            loop.run_until_complete(task)

    def tell(action: Callable[..., object], *arguments: str) -> None:
        with suppress(RuntimeError):  # The loop has just closed.
            loop.call_soon_threadsafe(action, *arguments)

    def interrupt(*_: object) -> None:
        nonlocal signals
        signals += 1
        waiter.shorten(_GRACE_SECONDS if signals == 1 else 0)
        tell(runner.halt.stop, "It was interrupted.")
        if signals == 2:
            tell(task.cancel)

    with FEW_COLLECTIONS, _on_signals(interrupt), ThreadPoolExecutor(1, "gca-runner") as thread:
        running = thread.submit(work)
        try:
            while wait([running], _TICK_SECONDS).not_done:
                tick()
        except BaseException as error:
            tell(runner.halt.stop, f"It met an error ({type(error).__name__}).")
            raise
        running.result()
    return signals > 0


@contextmanager
def _on_signals(handler: Callable[..., None]) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGINT", "SIGTERM", "SIGHUP"):
                number = getattr(signal, name, None)
                if number is None or (
                    name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
                ):
                    continue  # Windows has no hang-up, and nohup asks for it to be ignored.
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
