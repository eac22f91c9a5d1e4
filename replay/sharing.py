"""Replaying an evaluation's sessions in batches, which other processes share if there are many."""

import os
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from gca.engine.sessions.evaluation import Evaluation
from gca.projections.tables.projector import SESSIONS_A_WRITE
from gca.projections.tables.workspace import open_workspace
from gca.replay.sessions import Batch, Loose, SessionReplayer, Tally

SESSIONS_A_PROCESS = 200
"""Fewer do not repay the start of one."""
_MOST_PROCESSES = 8
_BATCHES_IN_HAND = 2  # One to work on, and one to go on with until it is next offered more.
_OPEN_IN_WORKER = ExitStack()


class Sharing:
    """What it finds does not depend on which process took which batch, or when."""

    def __init__(self, replayer: SessionReplayer, numbers: range) -> None:
        self._replayer = replayer
        self._numbers = numbers
        self._taken = 0
        self._found: list[tuple[range, Tally | Future[Tally]]] = []
        self._busy: list[Future[Tally]] = []
        processes = min(os.cpu_count() or 1, len(numbers) // SESSIONS_A_PROCESS, _MOST_PROCESSES)
        self._workers = 0 if replayer.also else max(0, processes - 1)
        self._pool = None
        if self._workers:
            # Unlike the standard library's pool, loky's does not run the caller's script again.
            from loky import ProcessPoolExecutor

            from gca.replay.workers import serve

            self._pool = ProcessPoolExecutor(
                self._workers, initializer=serve, initargs=(os.getpid(),)
            )

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)

    def take(self, arriving: Iterable[Loose], *, keep: bool) -> None:
        """A bundle's sessions, in order. To store them first would cost a fifth more."""
        for loose in arriving:
            self._take_stored(min(loose) - 1)
            self._take(max(loose), loose, keep=keep)

    def finish(self) -> Tally:
        """Once the store holds all else."""
        early, tally = self._taken, Tally()
        self._take_stored(len(self._numbers))
        for numbers, given in self._found:
            found = given if isinstance(given, Tally) else given.result()
            if found.mismatches and numbers[0] <= early:  # A text may have come since.
                found = self._replayer.run(Batch(numbers))
            tally.extend(found)
        return tally

    def _take_stored(self, until: int) -> None:
        while self._taken < min(until, len(self._numbers)):
            self._take(min(until, self._taken + SESSIONS_A_WRITE), {}, keep=False)

    def _take(self, until: int, loose: Loose, *, keep: bool) -> None:
        """This process replays a batch only when the others have their hands full."""
        batch, self._taken = Batch(self._numbers[self._taken : until], loose, keep), until
        self._busy = [future for future in self._busy if not future.done()]
        room = len(self._busy) < self._workers * _BATCHES_IN_HAND
        if self._pool and room and not batch.has_strays:  # Those must be stored before their check.
            evaluation = self._replayer.evaluation
            where = evaluation.store.path.resolve(), evaluation.id, self._replayer.projected
            self._busy.append(self._pool.submit(_replay_batch, *where, batch))
            self._found.append((batch.numbers, self._busy[-1]))
        else:
            self._found.append((batch.numbers, self._replayer.run(batch)))


def _replay_batch(path: Path, evaluation_id: str, projected: bool, batch: Batch) -> Tally:
    return _replayer_in_worker(path, evaluation_id, projected).run(batch)


@cache
def _replayer_in_worker(path: Path, evaluation_id: str, projected: bool) -> SessionReplayer:
    """A worker serves one replay, and keeps its store open until it is ended."""
    space = _OPEN_IN_WORKER.enter_context(open_workspace(path))
    return SessionReplayer(space, Evaluation(space.store, evaluation_id), projected=projected)
