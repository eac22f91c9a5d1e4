"""Group commit: many sessions append, and one transaction makes all of it durable."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from eventsourcing.persistence import StoredEvent

from gca.engine.log.store import Store
from gca.engine.log.streams import Record, StreamWriter, now
from gca.protocol.steps import Fact

# A commit costs about as much as several calls do. After a busy one, let the next fill up.
_LINGER_SECONDS = 0.001
_TEXTS_REMEMBERED = 8192


class Observer(Protocol):
    """Sees every event of one session, from the first."""

    def add(self, record: Record) -> None: ...


class _Commit(asyncio.Future[None]):
    """Many wait for it, so none may cancel it. One that is cancelled leaves once it is done."""

    def cancel(self, msg: object = None) -> bool:
        return False


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._appended: list[tuple[StreamWriter, Fact, int, Observer | None]] = []
        self._rows: list[StoredEvent] = []
        self._texts: dict[str, bytes] = {}
        self._known_texts: set[str] = set()
        self._next: _Commit | None = None
        self._committer: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "gca-commit")
        self._broken: Exception | None = None
        self._faults: dict[object, Exception] = {}
        """After one, every commit fails, though it still saves the events of the other streams."""
        self.committed = 0
        """Events so far."""

    def append(self, writer: StreamWriter, event: Fact, observer: Observer | None = None) -> None:
        self._appended.append((writer, event, now(), observer))

    def settle(self) -> None:
        """Give what was appended to its writers and observers. Each commit begins with this.

        Like work is done together, as that takes far less CPU than the same between other work.
        """
        appended, self._appended = self._appended, []
        seen: list[tuple[Observer, Record]] = []
        for writer, event, at, observer in appended:
            if writer in self._faults:
                continue
            try:
                record, row = writer.write(event, at)
            except Exception as error:
                self._faults[writer] = error
                continue
            self._rows.append(row)
            if observer:
                seen.append((observer, record))
        for observer, record in seen:
            try:
                observer.add(record)
            except Exception as error:
                self._faults[observer] = error

    def keep(self, key: str, text: bytes) -> None:
        """Store a text, under its hash, with the next commit."""
        if key not in self._known_texts:
            if len(self._known_texts) >= _TEXTS_REMEMBERED:  # The store ignores a second copy.
                self._known_texts.clear()
            self._known_texts.add(key)
            self._texts[key] = text

    def commit(self) -> asyncio.Future[None]:
        """Done when all that was appended is on disk."""
        if self._next is None:
            self._next = _Commit()
            self._committer = self._committer or asyncio.create_task(self._commit_while_asked())
        return self._next

    async def close(self) -> None:
        """Commit what is left."""
        try:
            await self.commit()
        finally:
            self._thread.shutdown(wait=False)

    async def _commit_while_asked(self) -> None:
        loop = asyncio.get_running_loop()
        while (commit := self._next) is not None:
            self.settle()
            rows, texts = self._rows, self._store.pack(self._texts)
            self._next, self._rows, self._texts = None, [], {}
            try:
                if not self._broken:  # Later events would leave a gap after those not written.
                    await loop.run_in_executor(self._thread, self._store.append, rows, texts)
                    self.committed += len(rows)
            except Exception as error:
                self._broken = error
            if fault := self._broken or next(iter(self._faults.values()), None):
                commit.set_exception(fault)
            else:
                commit.set_result(None)
            if len(rows) > 4:
                await asyncio.sleep(_LINGER_SECONDS)
        self._committer = None
