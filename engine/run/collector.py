"""Keeps Python's garbage collector from searching the sessions in hand.

They are hundreds of thousands of objects that hold no cycle. Each search of them stops every thread
of the process, for up to a third of a second, and frees nothing.
"""

import gc
import threading

_NEW_OBJECTS = 1_000_000


class _Deferral:
    """While anyone is inside it, a collection waits for a million more objects."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = self._before = 0

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            if self._inside == 1:
                self._before = gc.get_threshold()[0]
                gc.set_threshold(self._before and max(self._before, _NEW_OBJECTS))  # 0 is never.

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside and gc.get_threshold()[0] == _NEW_OBJECTS:
                gc.set_threshold(self._before)


FEW_COLLECTIONS = _Deferral()
