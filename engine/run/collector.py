"""Keeps Python's garbage collector from searching the sessions in hand.

They are hundreds of thousands of objects that hold no cycle. Each search of them stops every thread
of the process, for up to a third of a second, and frees nothing.
"""

import gc
import threading

_LOCK = threading.Lock()


class _Deferral:
    """While anyone is inside it, one generation's threshold is raised."""

    def __init__(self, generation: int, threshold: int) -> None:
        self._generation = generation
        self._raised = threshold
        self._inside = self._before = 0

    def __enter__(self) -> None:
        with _LOCK:
            self._inside += 1
            if self._inside == 1:
                self._before = gc.get_threshold()[self._generation]
                self._set(self._before and max(self._before, self._raised))  # 0 is never.

    def __exit__(self, *_: object) -> None:
        with _LOCK:
            self._inside -= 1
            if not self._inside and gc.get_threshold()[self._generation] == self._raised:
                self._set(self._before)

    def _set(self, threshold: int) -> None:
        thresholds = list(gc.get_threshold())
        thresholds[self._generation] = threshold
        gc.set_threshold(*thresholds)


FEW_COLLECTIONS = _Deferral(0, 1_000_000)
FEW_FULL_COLLECTIONS = _Deferral(2, 1_000)
"""Each batch's results would bring on a search of every module. Young garbage is still freed."""
