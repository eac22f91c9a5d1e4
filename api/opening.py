"""Finding the user's store, and guarding it from the files that gca writes."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from gca.projections.view import View
from gca.projections.workspace import Workspace, open_workspace
from gca.protocol.errors import BadInput

PathLike = str | os.PathLike[str]


def store_path(db: PathLike | None) -> Path:
    return Path(db or os.environ.get("GCA_DB") or "gca.db").expanduser()


def opened(db: PathLike | None, *, create: bool = False) -> AbstractContextManager[Workspace]:
    return open_workspace(store_path(db), create=create)


@contextmanager
def viewing(db: PathLike | None, evaluation: str | None) -> Iterator[View]:
    with opened(db) as space, space.reading():
        yield space.view(evaluation)


def output_path(output: PathLike, db: PathLike | None) -> Path:
    """A slip of the hand must not replace a log that was paid for."""
    path, store = Path(output).expanduser(), store_path(db).resolve()
    ours = path.resolve() in {Path(f"{store}{suffix}") for suffix in ("", "-wal", "-shm")}
    if not ours and path.is_file():
        with path.open("rb") as file:
            ours = file.read(16) == b"SQLite format 3\0"
    if ours:
        raise BadInput(f"{path} is a database, and will not be written over. Choose another name.")
    return path
