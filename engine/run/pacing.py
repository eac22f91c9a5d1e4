"""How many calls a server gets at once, and how fast. Neither needs to be set.

A server says that it has too many in one of two ways. It queues them, which a role's `Window` sees
in how long they take. Or it refuses them, which an endpoint's `Throttle` hears.
"""

import asyncio
from collections import deque
from typing import NamedTuple

from gca.engine.run.halt import Halt

MOST_IN_FLIGHT = 2048
"""Unless the user sets another cap."""
_HEADROOM = 1.25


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

    SLOWDOWN = 8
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


class Throttle:
    """One endpoint's calls at once and a second.

    Both settle where about one request in five is throttled. That keeps a limited endpoint full,
    leaves ten tries ample, and does not slow a run for the odd 429 that means nothing.
    """

    GROWTH = 0.25
    MEMORY_SECONDS = 5.0
    CALM_SECONDS = 2.0
    SLOWEST_RATE = 1.0
    ROOMY_STREAK = 12
    """So many accepted in a row show that there is room again."""
    _LOOK_SECONDS = 0.25

    def __init__(self, concurrency: int, rpm: float, halt: Halt) -> None:
        self.slots = Slots(concurrency)
        self._most = concurrency
        self._fixed_gap = 0.0
        self.tighten(concurrency, rpm)
        self._halt = halt
        self._now = asyncio.get_running_loop().time
        self._results: deque[tuple[float, bool]] = deque()
        self._throttled = 0
        self._streak = 0
        self._paced_until = 0.0
        self._next_send = 0.0
        self._turn = asyncio.Lock()

    def tighten(self, concurrency: int, rpm: float) -> None:
        """Keep within one more user's caps."""
        self._most = min(self._most, concurrency)
        self.slots.limit = min(self.slots.limit, concurrency)
        self._fixed_gap = max(self._fixed_gap, 60 / rpm if rpm else 0.0)

    def note(self, *, throttled: bool) -> None:
        """Learn from a response. Its slot is still held."""
        now, results, slots = self._now(), self._results, self.slots
        results.append((now, throttled))
        self._throttled += throttled
        self._streak = 0 if throttled else self._streak + 1
        while results[0][0] < now - self.MEMORY_SECONDS:
            self._throttled -= results.popleft()[1]
        if throttled and self._throttled > max(2, len(results) / 8):
            # A limit that is not reached binds nothing.
            slots.limit = min(slots.limit, slots.taken)
            if self._throttled > 10:
                self._paced_until = now + self.CALM_SECONDS
        slots.limit = max(1, min(self._most, slots.limit + (-1 if throttled else self.GROWTH)))

    @property
    def paced(self) -> bool:
        return bool(self._fixed_gap) or self._now() < self._paced_until

    async def wait_turn(self) -> None:
        async with self._turn:
            now = self._now()
            if now < self._next_send:
                await self._halt.sleep(self._next_send - now)
            self._next_send = max(now, self._next_send) + max(self._fixed_gap, self._gap(now))

    async def wait_for_room(self, at_most: float) -> None:
        """An unlucky call's long wait would otherwise outlast the rest of the run."""
        deadline = self._now() + at_most
        while self._streak < self.ROOMY_STREAK and (left := deadline - self._now()) > 0:
            await self._halt.sleep(min(left, self._LOOK_SECONDS))

    def _gap(self, now: float) -> float:
        """Aim a little above the rate at which the endpoint has lately accepted requests."""
        if now >= self._paced_until:
            return 0
        accepted = len(self._results) - self._throttled
        rate = accepted / max(now - self._results[0][0], 0.1)
        return 1 / max(self.SLOWEST_RATE, rate * (1 + self.GROWTH))
