"""How many calls a server gets at once, and how fast. Neither needs to be set.

A server says that it has too many in one of two ways. It queues them, which a role's `Window` sees
in how long they take. Or it refuses them, which a `Throttle` hears.
"""

import asyncio
import math
from collections import deque
from typing import NamedTuple

from gca.engine.run.halt import Halt

MOST_IN_FLIGHT = 2048
"""Unless the user sets another cap."""
LONGEST_WAIT = 600.0
"""Seconds, for an endpoint that throttles."""
_HEADROOM = 1.25
_TICK = 0.001  # A timer is no more exact.


def with_headroom(concurrency: int) -> int:
    """A few more calls are readied than may be in flight, so that no slot waits for a commit."""
    return int(concurrency * _HEADROOM)


class Slots:
    """A first-come semaphore whose limit can change."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.taken = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def __aenter__(self) -> None:
        if self._waiting or self.taken + 1 > self.limit:
            self._waiting.append(asyncio.get_running_loop().create_future())
            await self._waiting[-1]
        else:
            self.taken += 1

    async def __aexit__(self, *_: object) -> None:
        self.taken -= 1
        while self._waiting and self.taken + 1 <= self.limit:
            waiter = self._waiting.popleft()
            if not waiter.cancelled():
                self.taken += 1
                waiter.set_result(None)


class Departure(NamedTuple):
    """A window's counts of calls, as one of them left."""

    among: int
    answered: int


class Window:
    """One role's calls at once: as many as the server answers about as quickly as it does a few.

    If `n` calls were answered in the time `t` that one took, then `n * target / t` can be answered
    within the target, in whatever order the server takes them. The window follows the best such
    figure lately, since a queue slows every call, and a long reply only itself.
    """

    SLOWDOWN = 16
    """The target over the time of a call with no queue. Also the most growth from one call."""
    QUICK_SECONDS = 0.5
    SHARE_OF_TIMEOUT = 1 / 3

    def __init__(self, first: int, timeout: float) -> None:
        self.slots = Slots(first)
        self._in_flight = self._answered = 0
        self._first = first
        self._timeout = timeout
        self._unqueued: float | None = None

    def leave(self) -> Departure:
        self._in_flight += 1
        return Departure(self._in_flight, self._answered)

    def land(self) -> None:
        self._in_flight -= 1

    def note(self, seconds: float, left: Departure) -> None:
        """Learn from a reply. Its slot is still held."""
        self._answered += 1
        if self._unqueued is None:
            self._unqueued = seconds
        elif left.among <= max(2, self._first):
            self._unqueued += (seconds - self._unqueued) / 4
        target = min(
            max(self.SLOWDOWN * self._unqueued, self.QUICK_SECONDS),
            # A model that is slow by itself must still be allowed company.
            max(self.SHARE_OF_TIMEOUT * self._timeout, min(2 * self._unqueued, self._timeout / 2)),
        )
        answered = min(left.among, self._answered - left.answered)
        room = answered * min(target / max(seconds, 1e-6), self.SLOWDOWN)
        # Half a slot for each late call halves the window in one round of calls.
        self.slots.limit = max(1, room, self.slots.limit - 0.5 * (seconds > target))

    def timed_out(self) -> None:
        self.slots.limit = max(1, self.slots.limit * 0.75)


class Caps:
    """What users allow one endpoint. All who use it share the tightest, whenever they join."""

    def __init__(self, halt: Halt) -> None:
        self.slots = Slots(math.inf)
        self.gap = self._next_send = 0.0
        self._halt = halt
        self._turn = asyncio.Lock()

    def tighten(self, concurrency: int | None, rpm: float | None) -> None:
        self.slots.limit = min(self.slots.limit, concurrency or math.inf)
        self.gap = max(self.gap, 60 / rpm if rpm else 0.0)

    async def wait_turn(self) -> None:
        async with self._turn:
            if (now := asyncio.get_running_loop().time()) < self._next_send:
                await self._halt.sleep(self._next_send - now)
            self._next_send = max(now, self._next_send) + self.gap


class _Answer(NamedTuple):
    at: float
    """On a throttle's clock."""
    among: int
    """The calls that the endpoint had then."""


class Throttle:
    """The calls at once and a second of one endpoint, or of one model there.

    Both settle where a fifth to a third of the requests are throttled. That keeps a limited
    endpoint full, and does not slow a run for the odd 429 that means nothing.

    The last few seconds show a limit of many calls a second. A limit of a few a minute shows only
    in the last few answers, however old they are.
    """

    GROWTH = 0.25
    SLOW_GROWTH = 0.5
    MEMORY_SECONDS = 5.0
    ANSWERS_KEPT = 32
    SPARE_TRIES = 4
    CALM_SECONDS = 2.0
    STRAINED_SHARE = 0.3
    ROOMY_STREAK = 12
    """So many accepted in a row show that there is room again."""
    SLOWEST_PACE = 4.0
    """Seconds. An endpoint that refuses at random would otherwise be asked ever less often."""
    LONGEST_GAP = 60.0
    """After so long a silence, any limit by the minute has room."""
    _LOOK_SECONDS = 0.25

    def __init__(self, most: int, halt: Halt) -> None:
        self.slots = Slots(most)
        self._most = most
        self._halt = halt
        self._now = asyncio.get_running_loop().time
        self._results: deque[tuple[float, bool]] = deque()
        self._throttled = self._streak = self._queued = 0
        self._clock = 0.0
        """It leaves out most of the time in which the endpoint was asked nothing."""
        self._answers = deque([_Answer(0, 1)], self.ANSWERS_KEPT)
        self._share_throttled = self._paced_until = 0.0
        self._sent = -math.inf
        self._turn = asyncio.Lock()

    def note(self, *, throttled: bool) -> None:
        """Learn from a response. Its slot is still held."""
        now, results, slots = self._now(), self._results, self.slots
        self._clock += min(now - results[-1][0], self.LONGEST_GAP) if results else 0
        results.append((now, throttled))
        self._throttled += throttled
        self._streak = 0 if throttled else self._streak + 1
        self._share_throttled += (throttled - self._share_throttled) / self.ANSWERS_KEPT
        while results[0][0] < now - self.MEMORY_SECONDS:
            self._throttled -= results.popleft()[1]
        if not throttled:
            self._answers.append(_Answer(self._clock, slots.taken - self._queued))
            slots.limit = min(self._most, slots.limit + self.GROWTH)
            return
        if self._throttled > max(2, len(results) / 8):
            # A limit that is not reached binds nothing.
            slots.limit = min(slots.limit, slots.taken)
            if self._throttled > 10:
                self._paced_until = now + self.CALM_SECONDS
        # If it has often taken as many at once, then it is their rate that it refuses.
        often = sorted(answer.among for answer in self._answers)[len(self._answers) * 3 // 4]
        slots.limit = max(1, slots.limit - 1, min(slots.limit, often))

    @property
    def shut(self) -> bool:
        """Whether it has taken nothing for longer than is worth waiting."""
        return self._clock - self._answers[-1].at > LONGEST_WAIT

    @property
    def paced(self) -> bool:
        for_long = self._share_throttled > self.STRAINED_SHARE and self._streak < self.ROOMY_STREAK
        return (for_long or self._now() < self._paced_until) and not self.shut

    def delays(self, tries: int) -> bool:
        return self.paced or self._queued > 0 or self._keeps_losing(tries)

    def _keeps_losing(self, tries: int) -> bool:
        """Whether other calls get the room that one with so many tries has missed."""
        rivals = len(self._answers) == self.ANSWERS_KEPT and self._share_throttled > 1 / 8
        return tries > self.SPARE_TRIES and rivals

    async def wait_turn(self, tries: int) -> None:
        """The more `tries` a call has used, the longer the endpoint is rested before its next."""
        if (
            self.paced
            and not self._queued
            and self._now() - self._results[-1][0] > self.LONGEST_GAP
        ):
            self._share_throttled = 0  # Nothing has been asked of it meanwhile.
        self._queued += 1
        try:
            async with self._turn:
                first = self._now()
                if not self.paced:  # Calls have been leaving with no turn.
                    self._sent = first
                while (left := (due := self._sent + self._gap(tries)) - self._now()) > _TICK:
                    await self._halt.sleep(min(left, self._LOOK_SECONDS))
                # A late timer must not slow the pace, nor a gap that shrank cause a burst.
                self._sent = max(due, first, self._now() - self._LOOK_SECONDS)
        finally:
            self._queued -= 1

    async def wait_for_room(self, at_most: float) -> None:
        """An unlucky call's long wait would otherwise outlast the rest of the run."""
        deadline = self._now() + at_most
        while self._streak < self.ROOMY_STREAK and (left := deadline - self._now()) > 0:
            await self._halt.sleep(min(left, self._LOOK_SECONDS))

    def _gap(self, tries: int) -> float:
        """Aim a little above the rate at which the endpoint has lately accepted requests."""
        if not (self.paced or self._keeps_losing(tries)):
            return 0
        answers, accepted = self._answers, len(self._results) - self._throttled
        usual = (self._clock - answers[0].at) / len(answers) / (1 + self.SLOW_GROWTH)
        # A minute's allowance that is used up is asked less and less often.
        gap = max(1, min(usual, self.SLOWEST_PACE), (self._clock - answers[-1].at) / 4)
        if accepted > self.MEMORY_SECONDS:
            lately = max(self._now() - self._results[0][0], 0.1)
            gap = min(gap, lately / accepted / (1 + self.GROWTH))
        return min(gap * 3.0 ** max(0, tries - self.SPARE_TRIES), self.LONGEST_GAP)
