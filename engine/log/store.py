"""The log: an append-only SQLite file of events, and the large texts that they refer to."""

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self

import zstandard
from eventsourcing.persistence import Notification, StoredEvent
from eventsourcing.sqlite import SQLiteAggregateRecorder, SQLiteApplicationRecorder, SQLiteDatastore
from filelock import Timeout

from gca.engine.log.locks import file_lock, sole_lock
from gca.engine.log.sqlite import BUSY_SECONDS, connect, insert_rows, store_errors
from gca.engine.log.streams import Link, Record, StreamWriter, decode, verified
from gca.engine.log.waiting import LOCK_SECONDS, Waiter
from gca.protocol.errors import BadInput, Mismatch
from gca.protocol.steps import Fact

FORMAT = 1
_NOTIFICATIONS_A_READ = 2000
_ROWS_A_COPY = 500
_APPLICATION_ID = int.from_bytes(b"gca!")

_SCHEMA = (
    "CREATE TABLE texts (hash TEXT PRIMARY KEY, zstd BLOB NOT NULL)",
    *(
        f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} "
        f"BEGIN SELECT RAISE(ABORT, '{table} are immutable'); END"
        for table in ("events", "texts")
        for verb in ("update", "delete")
    ),
    # INSERT OR REPLACE deletes without firing the triggers above, by key or by rowid.
    """CREATE TRIGGER events_in_order BEFORE INSERT ON events
    WHEN NEW.originator_version IS NOT 1 + coalesce(
        (SELECT max(originator_version) FROM events WHERE originator_id = NEW.originator_id), 0)
    OR NEW.rowid > 0
    BEGIN SELECT RAISE(ABORT, 'events are immutable, and are appended in order'); END""",
    """CREATE TRIGGER texts_once BEFORE INSERT ON texts
    WHEN EXISTS (SELECT 1 FROM texts WHERE hash = NEW.hash) OR NEW.rowid > 0
    BEGIN SELECT RAISE(IGNORE); END""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


def text_hash(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()


def _copy_rows(cursor: Any, table: str) -> None:
    """A few at a time: where a table has a trigger, SQLite holds all of a statement's in memory."""
    cursor.execute(f"SELECT coalesce(max(rowid), 0) FROM other.{table}")
    source = f"SELECT * FROM other.{table} WHERE rowid > ? AND rowid <= ? ORDER BY rowid"
    for after in range(0, cursor.fetchone()[0], _ROWS_A_COPY):
        cursor.execute(f"INSERT INTO main.{table} {source}", (after, after + _ROWS_A_COPY))


class Store:
    def __init__(self, path: Path | str, *, create: bool = False) -> None:
        self.path = Path(path)
        if not create and not self.path.exists():
            raise BadInput(f"There is no store at {path}. Start with `gca demo`, or pass --db.")
        if self.path.is_dir() or not self.path.resolve().parent.is_dir():
            raise BadInput(f"{path} cannot be a store: give a file name in a folder that exists.")
        self.datastore = SQLiteDatastore(
            self.path.resolve().as_uri(),
            lock_timeout=BUSY_SECONDS,
            pool_size=1,
            max_overflow=0,
            pool_timeout=LOCK_SECONDS,
            originator_id_type="text",
        )
        self._recorder = SQLiteApplicationRecorder(self.datastore, "events")
        self._inserter = SQLiteAggregateRecorder(self.datastore, "events")  # It inserts in bulk.
        self._packer = zstandard.ZstdCompressor(level=3)
        self.waiter = Waiter(self.path)
        with store_errors(self.path):
            self.waiter.when_free(lambda: self._open(create))

    def _open(self, create: bool) -> None:
        if not self._is_store():
            if not create:
                raise BadInput(f"{self.path} is empty. Start with `gca demo`, or pass --db.")
            self._create()
        # The pool holds one connection, so these settings govern every write.
        with self.datastore.get_connection(commit=False) as connection:
            for setting in ("synchronous=FULL", "fullfsync=ON", "temp_store=MEMORY"):
                connection.cursor().execute(f"PRAGMA {setting}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.datastore.close()

    def _is_store(self) -> bool:
        """False for a new or empty file. Looks before the library does, which would alter it."""
        marks = "SELECT * FROM pragma_application_id, pragma_user_version, pragma_schema_version"
        try:
            with closing(connect(self.path)) as connection:
                application, version, schema = connection.execute(marks).fetchone()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
                raise
            application = version = schema = -1
        if application == schema == 0:
            return False
        if application != _APPLICATION_ID:
            raise BadInput(f"{self.path} is not a gca store. Name another file.")
        if version > FORMAT:
            raise BadInput(
                f"{self.path} has format {version}, and this gca reads up to {FORMAT}. Upgrade gca."
            )
        return True

    def _create(self) -> None:
        # Two first opens would race to switch the file to WAL, and SQLite does not wait for that.
        with file_lock(self.path, "create", LOCK_SECONDS):
            if not self._is_store():
                with self.datastore.transaction(commit=True) as cursor:
                    for statement in (*self._recorder.create_table_statements, *_SCHEMA):
                        cursor.execute(statement)

    @contextmanager
    def driving(self, evaluation: str) -> Iterator[None]:
        """Be the one process that drives an evaluation. The lock dies with the process."""
        with ExitStack() as stack:
            try:
                stack.enter_context(sole_lock(self.path, evaluation))
            except Timeout as error:
                raise BadInput(
                    f"Another process is running evaluation {evaluation}. Wait for it, or stop it."
                ) from error
            yield

    def pack(self, texts: Mapping[str, bytes]) -> list[tuple[str, bytes]]:
        return [(key, self._packer.compress(text)) for key, text in texts.items()]

    def append(self, rows: Sequence[StoredEvent], texts: Sequence[tuple[str, bytes]] = ()) -> None:
        """Commit events durably, all or nothing. `texts` come from `pack`.

        The texts go first, so no event ever lacks one. One that is left without its event is idle.
        """
        with store_errors(self.path):
            self.waiter.when_free(lambda: self._append(rows, texts))

    def _append(self, rows: Sequence[StoredEvent], texts: Sequence[tuple[str, bytes]]) -> None:
        if texts:
            with self.datastore.transaction(commit=True) as cursor:
                insert_rows(cursor, "texts", texts)
        self._inserter.insert_events(rows)

    def copy_from(self, other: "Store", derived: Sequence[str]) -> None:
        """Append another store's log, and its rows of the `derived` tables, in one transaction."""
        with store_errors(self.path):
            self.waiter.when_free(lambda: self._copy_from(other, derived))

    def _copy_from(self, other: "Store", derived: Sequence[str]) -> None:
        with self.datastore.get_connection(commit=True) as connection:
            cursor = connection.cursor()
            cursor.execute("ATTACH ? AS other", [str(other.path)])
            try:
                with connection.transaction(commit=True) as copying:
                    for table in ("texts", "events", *derived):
                        _copy_rows(copying, table)
            finally:
                cursor.execute("DETACH other")

    def record(
        self, stream: str, after: Record | None, *events: Fact, texts: Mapping[str, bytes] = {}
    ) -> list[Record]:
        """Commit a stream's next events now, with the texts that they name."""
        written = list(map(StreamWriter(stream, after).write, events))
        self.append([row for _, row in written], self.pack(texts))
        return [record for record, _ in written]

    def links(self, stream: str) -> Iterator[Link]:
        with store_errors(self.path):
            return verified(stream, self._recorder.select_events(stream))

    def records(self, stream: str) -> list[Record]:
        return list(map(decode, self.links(stream)))

    def text(self, key: str) -> bytes:
        rows = self._query("SELECT zstd FROM texts WHERE hash = ?", key)
        if not rows:
            raise Mismatch("stored text", f"{key[:16]} is missing")
        try:
            text: bytes | None = zstandard.ZstdDecompressor().decompressobj().decompress(rows[0][0])
        except (zstandard.ZstdError, TypeError):
            text = None
        if text is None or text_hash(text) != key:
            raise Mismatch("stored text", f"{key[:16]} was changed: it no longer has that hash")
        return text

    def position(self) -> int:
        """The number of the newest event in the whole store."""
        with store_errors(self.path):
            return self._recorder.max_notification_id() or 0

    def notifications(self, after: int, until: int) -> Iterator[Notification]:
        """The events between two positions, in the order in which they were committed."""
        for start in range(after + 1, until + 1, _NOTIFICATIONS_A_READ):
            stop = min(start + _NOTIFICATIONS_A_READ - 1, until)
            with store_errors(self.path):
                yield from self._recorder.select_notifications(start, _NOTIFICATIONS_A_READ, stop)

    def streams_under(self, evaluation: str) -> list[str]:
        sql = "SELECT DISTINCT originator_id FROM events WHERE originator_id BETWEEN ? AND ?"
        return [row[0] for row in self._query(sql, f"{evaluation}/", f"{evaluation}/\U0010ffff")]

    def _query(self, sql: str, *values: object) -> list[Any]:
        with store_errors(self.path), self.datastore.transaction(commit=False) as cursor:
            cursor.execute(sql, values)
            return list(map(tuple, cursor.fetchall()))
