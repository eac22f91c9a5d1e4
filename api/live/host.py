"""A thread with an event loop of its own, which keeps a desk open and runs jobs on it.

A trainer stands still for a step, or drops its loop. Paid replies land and are committed even so.
"""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from gca.api.live.desk import Desk
from gca.engine.loops import new_loop
from gca.engine.run.collector import FEW_COLLECTIONS, FEW_FULL_COLLECTIONS
from gca.engine.run.service import CLOSED
from gca.protocol.errors import BadInput, Stopped

T = TypeVar("T")
_OPEN: set["Host"] = set()


class Host:
    def __init__(self, desk: Desk) -> None:
        _refuse_inherited(desk.db)
        self._desk = desk
        self._process = os.getpid()
        self._loop = new_loop()
        self._opened = asyncio.Event()
        self._closing = asyncio.Event()
        self._jobs: set[asyncio.Task[Any] | None] = set()
        self._error: Exception | None = None
        self._lock = threading.Lock()
        self._shut = False
        self._closed: Future[None] = Future()
        self._closed.set_running_or_notify_cancel()  # Nobody who waits for it can now cancel it.
        # All that a call returns is committed by then, so a program may exit without closing.
        self._thread = threading.Thread(target=self._work, name="gca-evaluator", daemon=True)
        _OPEN.add(self)
        self._thread.start()
        self._id = self.submit(Desk.identify)

    def id(self) -> str:
        """Its evaluation's, also once it is closed."""
        _refuse_inherited(self._desk.db)
        return self._id.result()

    def submit(self, job: Callable[[Desk], Awaitable[T]]) -> Future[T]:
        if self._process != os.getpid():
            _refuse_inherited(self._desk.db)
        with self._lock:
            if self._shut:
                raise Stopped(CLOSED)
            FEW_COLLECTIONS.__enter__()
            future = asyncio.run_coroutine_threadsafe(self._run(job), self._loop)
        future.add_done_callback(FEW_COLLECTIONS.__exit__)
        return future

    def wait(self, job: Callable[[Desk], Awaitable[T]]) -> T:
        if threading.current_thread() is self._thread:
            raise BadInput("In an async function, await `score` or `play`: to block would hang.")
        future = self.submit(job)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, the session starts no more calls.

    def close(self) -> Future[None]:
        if self._process != os.getpid():  # A fork has no thread to wait for.
            done: Future[None] = Future()
            done.set_result(None)
            return done
        with self._lock:
            if not self._shut:
                self._shut = True
                self._loop.call_soon_threadsafe(self._closing.set)
        return self._closed

    async def _run(self, job: Callable[[Desk], Awaitable[T]]) -> T:
        self._jobs.add(task := asyncio.current_task())
        try:
            await self._opened.wait()
            if self._error:
                raise self._error
            return await job(self._desk)
        finally:
            self._jobs.discard(task)

    def _work(self) -> None:
        try:
            with FEW_FULL_COLLECTIONS, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._keep_open())
        except BaseException as error:
            self._closed.set_exception(error)
        else:
            self._closed.set_result(None)

    async def _keep_open(self) -> None:
        """An error in opening goes to every job. A later one goes to whoever closes."""
        try:
            async with self._desk.open():
                self._opened.set()
                await self._closing.wait()
        except Exception as error:
            if self._opened.is_set():
                raise
            self._error = error
            self._opened.set()
            await self._closing.wait()
        finally:
            await asyncio.gather(*filter(None, self._jobs), return_exceptions=True)
            _OPEN.discard(self)


def _refuse_inherited(db: Path) -> None:
    """In a fork, SQLite takes its parent's locks for its own, and holds none.

    The parent's close then deletes the write-ahead log, and with it all that the fork commits.
    """
    if any(host._desk.db == db and host._process != os.getpid() for host in [*_OPEN]):
        raise BadInput(
            f"This process was forked while an Evaluator had {db} open, so what it wrote there "
            'could be lost. Fork before the first call, use the start method "spawn", or give it '
            "an Evaluator with another db."
        )
