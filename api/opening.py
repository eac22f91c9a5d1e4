"""Finding the user's store, and guarding it from the files that gca writes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from gca.engine.log.disks import private_copy, why_unwritable
from gca.engine.log.sqlite import NoRoom, connect, is_database, store_errors
from gca.engine.log.store import Store
from gca.engine.sources.files import user_path
from gca.projections.tables.view import View
from gca.projections.tables.workspace import Workspace, open_workspace
from gca.protocol.errors import BadInput, StoreError
from gca.replay.bundles import is_bundle

PathLike = str | os.PathLike[str]


def store_path(db: PathLike | None) -> Path:
    name = db or os.environ.get("GCA_DB") or "gca.db"
    if str(name) == ":memory:":
        raise BadInput("A store is a file, so it cannot be :memory:. Give --db a file name.")
    return user_path(name)


@contextmanager
def opened(
    db: PathLike | None, *, write: bool = False, create: bool = False
) -> Iterator[Workspace]:
    """Even reading may write to the tables, so a store that takes no writes is read from a copy."""
    path = store_path(db)
    obstacle = why_unwritable(path)
    if write or create:
        if obstacle:
            raise BadInput(obstacle)
        with open_workspace(path, create=create) as space:
            yield space
        return
    with ExitStack() as stack:
        if obstacle and path.is_file():
            path = stack.enter_context(private_copy(path))
        try:
            space = stack.enter_context(_up_to_date(path))
        except NoRoom:
            copy = stack.enter_context(private_copy(path, disk_full=True))
            space = stack.enter_context(open_workspace(copy))
        yield space


@contextmanager
def _up_to_date(path: Path) -> Iterator[Workspace]:
    with open_workspace(path) as space:
        space.projector.refresh()
        yield space


@contextmanager
def viewing(db: PathLike | None, evaluation: str | None) -> Iterator[View]:
    with opened(db) as space, space.reading():
        yield space.view(evaluation)


@contextmanager
def snapshot(path: Path) -> Iterator[Store]:
    """A temporary copy of another store at one moment, even while a run writes to it."""
    if not is_database(path):
        raise BadInput(f"There is no store at {path}.")
    with ExitStack() as stack:
        if why_unwritable(path):
            copy = stack.enter_context(private_copy(path))
        else:
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gca-")), path.name)
            with store_errors(path), closing(connect(path)) as old, closing(connect(copy)) as new:
                old.backup(new)
        try:
            yield stack.enter_context(Store(copy))
        except (BadInput, StoreError) as error:
            kind = BadInput if isinstance(error, BadInput) else StoreError
            raise kind(str(error).replace(str(copy), str(path))) from error


def output_path(output: PathLike, db: PathLike | None, *, bundle: bool = False) -> Path:
    """A slip of the hand must not replace a log that was paid for. Only a `bundle` replaces one."""
    if output == "-":
        raise BadInput("The output is written whole or not at all, so it must be a file, not -.")
    path, store = user_path(output), store_path(db).resolve()
    ours = path.resolve() in {Path(f"{store}{suffix}") for suffix in ("", "-wal", "-shm")}
    if ours or is_database(path):
        raise BadInput(f"{path} is a database, and will not be written over. Choose another name.")
    if not bundle and path.is_file() and is_bundle(path):
        raise BadInput(f"{path} is a bundle, and will not be written over. Choose another name.")
    return path
