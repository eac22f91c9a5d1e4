"""Named locks on a store. They exclude threads as well as processes, and die with the process.

None is taken on the store's own file: closing any descriptor of it would drop SQLite's locks.
"""

import hashlib
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

_FLOCK = struct.Struct("hhqqi4x")  # Linux's: type, whence, start, length, pid.


def file_lock(store: Path, name: str, timeout: float) -> FileLock:
    folder = Path(f"{store.resolve()}-locks")
    folder.mkdir(exist_ok=True)
    return FileLock(folder / name, timeout=timeout)


@contextmanager
def sole_lock(store: Path, name: str) -> Iterator[None]:
    """Raises `Timeout` at once if it is held. On Linux it outlasts the deletion of its file."""
    with file_lock(store, name, 0), _folder_lock(store.resolve(), name):
        yield


if sys.platform == "linux":
    import fcntl

    def is_held(store: Path, name: str) -> bool:
        """Whether anyone has this `sole_lock`. Asking takes no lock, and so hinders nobody."""
        with _folder(store.resolve()) as folder:
            return _held_by_another(folder, store.resolve(), name)

    @contextmanager
    def _folder_lock(store: Path, name: str) -> Iterator[None]:
        """Lock one byte of the folder that holds the store, which cannot go while the store stays.

        A folder takes only shared locks, so take one and then look for anyone else's. An open
        file description's lock, unlike a process's, is not dropped when another descriptor closes.
        """
        with _folder(store) as folder:
            fcntl.fcntl(folder, fcntl.F_OFD_SETLK, _byte(store, name, fcntl.F_RDLCK))
            if _held_by_another(folder, store, name):
                raise Timeout(name)
            yield

    @contextmanager
    def _folder(store: Path) -> Iterator[int]:
        folder = os.open(store.parent, os.O_RDONLY)
        try:
            yield folder
        finally:
            os.close(folder)

    def _byte(store: Path, name: str, kind: int) -> bytes:
        byte = int.from_bytes(hashlib.sha256(os.fsencode(f"{store.name}/{name}")).digest()[:7])
        return _FLOCK.pack(kind, os.SEEK_SET, byte, 1, 0)

    def _held_by_another(folder: int, store: Path, name: str) -> bool:
        found = fcntl.fcntl(folder, fcntl.F_OFD_GETLK, _byte(store, name, fcntl.F_WRLCK))
        return bool(_FLOCK.unpack(found)[0] != fcntl.F_UNLCK)

else:

    def is_held(store: Path, name: str) -> bool:
        """Whether anyone has this `sole_lock`. Asking takes it for a moment."""
        try:
            with file_lock(store, name, 0):
                return False
        except OSError as error:  # Nobody drives a store in a folder that cannot be written.
            return isinstance(error, Timeout)

    @contextmanager
    def _folder_lock(store: Path, name: str) -> Iterator[None]:
        yield
