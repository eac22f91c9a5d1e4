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
        self._holders = self._priced = 0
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
            while self._at_worst(self._held + most, self._holders + 1) > self._cap:
                # A function that holds nothing frees nothing, and may be waiting for this call.
                if not self._priced and self._at_worst(most, 1) > self._cap:
                    self._halt.stop(
                        f"The next call could pass the budget of ${self._cap:g} "
                        f"(${self._spent:.4f} is counted against it). Raise --budget to go on."
                    )
                self._halt.check()
                self._settled.clear()
                await self._settled.wait()
            self._held += most
            self._holders += 1
            self._priced += bool(most)

    def _at_worst(self, held: float, calls: int) -> float:
        return self._spent + held * self._markup + calls * self._unforeseen

    def settle(self, most: float, cost: float) -> None:
        self._holders -= 1
        self._priced -= bool(most)
        self._held = self._held - most if self._priced else 0.0
        self._spent += cost
        if most:  # A provider that charges above the known price will do so again.
            self._markup = max(self._markup, cost / most)
        else:
            self._unforeseen = max(self._unforeseen, cost)
        self._settled.set()
