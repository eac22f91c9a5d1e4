"""Group commit: many sessions append, and one transaction makes all of it durable."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from eventsourcing.persistence import StoredEvent

from gca.engine.log.store import Store
from gca.engine.log.streams import Record, StreamWriter
from gca.protocol.steps import Fact

# A commit costs about as much as several calls do. After a busy one, let the next fill up.
_LINGER_PER_EVENT = 0.0005
_LINGER_AT_MOST = 0.008


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows: list[StoredEvent] = []
        self._texts: dict[str, bytes] = {}
        self._known_texts: set[str] = set()
        self._waiting: list[asyncio.Future[None]] = []
        self._committer: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "gca-commit")
        self._broken: Exception | None = None
        self.committed = 0
        """Events so far."""

    def append(self, writer: StreamWriter, event: Fact) -> Record:
        record, row = writer.write(event)
        self._rows.append(row)
        return record

    def keep(self, key: str, text: bytes) -> None:
        """Store a text, under its hash, with the next commit."""
        if key not in self._known_texts:
            self._known_texts.add(key)
            self._texts[key] = text

    def commit(self) -> asyncio.Future[None]:
        """Done when all that was appended is on disk. To cancel it stops no commit."""
        self._waiting.append(asyncio.get_running_loop().create_future())
        if self._committer is None:
            self._committer = asyncio.create_task(self._commit_while_asked())
        return self._waiting[-1]

    async def close(self) -> None:
        """Commit what is left."""
        try:
            await self.commit()
        finally:
            self._thread.shutdown(wait=False)

    async def _commit_while_asked(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            waiting, rows, texts = self._waiting, self._rows, self._store.pack(self._texts)
            self._waiting, self._rows, self._texts = [], [], {}
            try:
                if not self._broken:  # Later events would leave a gap after those not written.
                    await loop.run_in_executor(self._thread, self._store.append, rows, texts)
                    self.committed += len(rows)
            except Exception as error:
                self._broken = error
            for waiter in waiting:
                if waiter.cancelled():
                    continue
                if self._broken:
                    waiter.set_exception(self._broken)
                else:
                    waiter.set_result(None)
            if len(rows) > 4:
                await asyncio.sleep(min(len(rows) * _LINGER_PER_EVENT, _LINGER_AT_MOST))
        self._committer = None
