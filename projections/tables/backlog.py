"""Sessions that a live run has let go of, and whose rows are yet to be written."""

import time
from collections import deque
from collections.abc import Sequence

from gca.engine.sessions.evaluation import Evaluation
from gca.projections.tables import derive
from gca.projections.tables.projector import SESSIONS_A_WRITE, Projector
from gca.projections.tables.rows import Rows
from gca.projections.tables.story import Story

_COMFORTABLE = 320
_PREPARED_AHEAD = 200
_IDLE_SHARE = 0.2
_IDLE_WORK_SECONDS = 0.04


class Backlog:
    """One thread puts, and another works."""

    def __init__(
        self, projector: Projector, evaluation: Evaluation, to_come: Sequence[int]
    ) -> None:
        self._projector = projector
        self._evaluation = evaluation
        self._stories: deque[Story] = deque()
        self._derived: list[Rows] = []
        scenes = dict.fromkeys(evaluation.entry(number).scene for number in to_come)
        self._unprepared = deque([*scenes][:_PREPARED_AHEAD])
        self._played: deque[Story] = deque()
        self._rested = time.monotonic(), time.process_time()

    def played(self, story: Story) -> None:
        """Its conversation has ended. Its costliest figures need not wait for the judge."""
        self._played.append(story)

    def put(self, story: Story) -> None:
        self._stories.append(story)

    def work_a_little(self) -> None:
        """Sessions end in waves, and deriving a wave at once would keep the GIL from the runner.

        So this does one step, unless the runner has been idle since the last.
        """
        (since, used), now = self._rested, time.monotonic()
        idle = time.process_time() - used < _IDLE_SHARE * (now - since)
        while self._step() and idle and time.monotonic() < now + _IDLE_WORK_SECONDS:
            pass
        self._rested = time.monotonic(), time.process_time()

    def _step(self) -> bool:
        """Whether there was anything to do."""
        while self._played and self._played[0].ended:
            self._played.popleft()
        if self._stories:
            self._derive(max(1, len(self._stories) - _COMFORTABLE))
        elif self._played:
            derive.overlap(self._evaluation, self._played.popleft())
        elif self._unprepared:  # While the first calls are out.
            derive.prepare(self._evaluation, self._unprepared.popleft())
        else:
            return False
        return True

    def finish(self) -> None:
        self._derive(len(self._stories))

    def _derive(self, count: int) -> None:
        for _ in range(min(count, len(self._stories))):
            self._derived.append(derive.session_rows(self._evaluation, self._stories.popleft()))
            if len(self._derived) >= SESSIONS_A_WRITE or not self._stories:
                self._projector.write(self._derived)
                self._derived = []
