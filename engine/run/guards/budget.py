"""The cap on what an evaluation may cost."""

import asyncio

from gca.engine.run.halt import Halt


class Budget:
    """Holds each call's ceiling while it is in flight, so that the cap cannot be passed."""

    def __init__(self, cap: float, spent: float, halt: Halt) -> None:
        self._cap = cap
        self._spent = spent
        self._halt = halt
        self._held = 0.0
        self._holders = 0
        self._markup = 1.0
        self._unforeseen = 0.0
        """The most that a call has reported which its price said was free."""
        self._turn = asyncio.Lock()
        self._settled = asyncio.Event()

    @property
    def left(self) -> float:
        return self._cap - self._spent

    async def hold(self, most: float) -> None:
        async with self._turn:
            while self._at_worst(most) > self._cap:
                if not self._holders:
                    self._halt.stop(
                        f"The next call could pass the budget of ${self._cap:g} "
                        f"(${self._spent:.4f} is counted against it). Raise --budget to go on."
                    )
                self._halt.check()
                self._settled.clear()
                await self._settled.wait()
            self._held += most
            self._holders += 1

    def _at_worst(self, most: float) -> float:
        held = (self._held + most) * self._markup + (self._holders + 1) * self._unforeseen
        return self._spent + held

    def settle(self, most: float, cost: float) -> None:
        self._held -= most
        self._holders -= 1
        self._spent += cost
        if most:  # A provider that charges above the known price will do so again.
            self._markup = max(self._markup, cost / most)
        else:
            self._unforeseen = max(self._unforeseen, cost)
        self._settled.set()
