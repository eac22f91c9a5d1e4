"""When another session may begin.

Sessions begin only as fast as the servers take their calls. So a run that is stopped has finished
sessions to show, and not all of them half played.
"""

import asyncio
from collections.abc import Sequence
from typing import Protocol, TypeVar

from gca.engine.log.limits import Limits
from gca.engine.log.plan import Design
from gca.engine.models.pricing.typical import FULL_SESSIONS, full_cost
from gca.engine.run.calls import Caller
from gca.engine.run.pacing import with_headroom
from gca.protocol.names import Role
from gca.protocol.steps import Fact

MOST_OPEN = 640
_SHARE_WAITING = 0.25
_OPEN_ON_ANY_BUDGET = 4

O_contra = TypeVar("O_contra", contravariant=True)


class Steering(Protocol[O_contra]):
    """Lets a run depend on its own results. It is called on the run's event loop."""

    def admits(self, number: int) -> bool:
        """Whether the next session may begin now. If not, and none is open, the run ends."""

    def ended(self, observer: O_contra) -> Sequence[Fact]:
        """Hear that a session was let go. The events returned are committed with its seal."""


class Admission:
    def __init__(self, design: Design, limits: Limits, caller: Caller) -> None:
        self._caller = caller
        self._most_open = with_headroom(limits.concurrency) if limits.concurrency else MOST_OPEN
        # A slow judge holds up no scene, unless it is the only role.
        self._leading = [role for role in design.called if role != "judge"] or design.called
        prices = {role: access.price for role, access in limits.access.items()}
        self._typical_cost = full_cost(prices) / FULL_SESSIONS

    def has_room(self, open_sessions: int) -> bool:
        waiting = sum(self._caller.waiting[role] for role in self._leading)
        keeping_up = waiting <= max(1, _SHARE_WAITING * open_sessions)
        return keeping_up and self.within_limits(open_sessions)

    def within_limits(self, open_sessions: int) -> bool:
        """Whether one more fits the cap on calls, and the budget can probably finish them all."""
        if open_sessions >= self._most_open:
            return False
        budget = self._caller.budget
        affordable = budget is None or (open_sessions + 1) * self._typical_cost <= budget.left
        return affordable or open_sessions < _OPEN_ON_ANY_BUDGET


class Entrance:
    """Lets in sessions that are asked for, in turn, within its admission's limits."""

    def __init__(self, admission: Admission) -> None:
        self.admission = admission
        self.inside = 0
        self._turn = asyncio.Lock()
        self._left = asyncio.Event()

    async def enter(self) -> None:
        async with self._turn:
            while not self.admission.within_limits(self.inside):
                self._left.clear()
                await self._left.wait()
        self.inside += 1

    def leave(self) -> None:
        self.inside -= 1
        self._left.set()


def roles_to_prove(design: Design) -> set[Role]:
    """Environment may never speak, and a judge need not be tried if its model also plays."""
    models = {role: (design.models[role].url, design.models[role].model) for role in design.called}
    judge = models.pop("judge", None)
    roles = set(models) - {"environment"}
    return roles if judge is None or judge in models.values() else {*roles, "judge"}
