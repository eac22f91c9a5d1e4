"""SQLite plumbing shared by the log and the tables derived from it."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from eventsourcing.persistence import PersistenceError

from gca.protocol.errors import StoreError

BUSY_SECONDS = 1
"""How long SQLite itself waits for a lock. `waiting.py` does the rest."""

_MAX_VARIABLES = 32_000


class NoRoom(StoreError):
    """A write failed as it does on a full disk, or past a quota."""


def connect(path: Path) -> sqlite3.Connection:
    # Statements that insert many rows are large, and no two are alike, so keep few.
    connection = sqlite3.connect(
        path,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        cached_statements=8,
        detect_types=sqlite3.PARSE_COLNAMES,
    )
    connection.execute("PRAGMA temp_store=MEMORY")
    return connection


def is_database(path: Path) -> bool:
    """Ask before opening a file. To open and close a store's would drop this process's locks."""
    if not path.is_file():
        return False
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as db:
            return bool(db.execute("PRAGMA page_count").fetchone()[0])
    except sqlite3.Error as error:
        return error_code(error) == sqlite3.SQLITE_CORRUPT


def insert_rows(cursor: Any, table: str, rows: Sequence[Sequence[object]]) -> None:
    """Insert many rows a statement. `executemany` would wait for the GIL after every row."""
    if not rows:
        return
    width = len(rows[0])
    marks = f"({','.join('?' * width)})"
    step = min(1000, _MAX_VARIABLES // width)
    for start in range(0, len(rows), step):
        batch = rows[start : start + step]
        values = ",".join([marks] * len(batch))
        cursor.execute(f"INSERT INTO {table} VALUES {values}", list(chain.from_iterable(batch)))


def error_code(error: Exception) -> int:
    """SQLite's primary result code, from its own error or from eventsourcing's wrapping of it."""
    cause = error if isinstance(error, sqlite3.Error) else error.__cause__
    return getattr(cause, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def store_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, PersistenceError) as error:
        code = error_code(error)
        advice = "Check the disk's free space and the file's permissions; what was saved is safe."
        if code == sqlite3.SQLITE_CORRUPT:
            advice = "The file is damaged; restore it from a copy."
        full = code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
        raise (NoRoom if full else StoreError)(f"Cannot use {path}: {error}. {advice}") from error
