"""Plays sessions as they are asked for. Only the budget, or an error of gca's own, stops it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Generic, NamedTuple, TypeVar

from gca.engine.log.events import RunStarted
from gca.engine.log.journal import Observer
from gca.engine.log.limits import Access, Limits
from gca.engine.log.plan import Model
from gca.engine.models.endpoints import Endpoint
from gca.engine.run.admission import Admission, Entrance
from gca.engine.run.driver import Driver
from gca.engine.run.guards.guard import Guard
from gca.engine.run.halt import Halt
from gca.engine.run.live import LiveSession, Work
from gca.engine.sessions.codec import Codec
from gca.engine.sessions.growing import Growing, Submission
from gca.protocol.errors import Stopped
from gca.protocol.names import Role

Obs = TypeVar("Obs", bound=Observer)
T = TypeVar("T")
CLOSED = "The evaluator was closed."


class Order(NamedTuple):
    submission: Submission
    home: asyncio.AbstractEventLoop | None
    """The loop of whoever asks."""
    guest: tuple[Endpoint, Access] | None = None


class Service(Driver, Generic[Obs, T]):
    _group: asyncio.TaskGroup
    _to_judge: Entrance
    _to_play: Entrance
    """Apart, as they differ in cost, and as an actor may ask for scores while it plays."""

    def __init__(
        self,
        evaluation: Growing,
        observe: Callable[[int], Obs],
        conclude: Callable[[Obs], Awaitable[T]],
    ) -> None:
        """`conclude` gets a session's observer once all it saw is committed."""
        super().__init__(evaluation, Work(()), Halt(), Guard(evaluation.limits or Limits()))
        self._growing = evaluation
        self._observe = observe
        self._conclude = conclude
        self._closed = False

    @asynccontextmanager
    async def serving(self, endpoints: Mapping[Role, Endpoint]) -> AsyncIterator[None]:
        """At its end the calls in flight land, and no others start."""
        async with self._running(endpoints) as self._group:
            admission = Admission(self._growing.design, self._limits, self._caller)
            self._to_judge, self._to_play = Entrance(admission), Entrance(admission)
            yield
            self._closed = True
            if self._to_judge.inside or self._to_play.inside:
                self.halt.stop(CLOSED)

    def take_on(
        self, models: Mapping[Role, Model], endpoints: Mapping[Role, Endpoint], run: RunStarted
    ) -> None:
        """More roles. `run` has the limits of all."""
        self._require_open()
        self._append(self._growing.take_on(models))
        self._append(run)
        self._routes.open(endpoints, run.limits)
        self._to_play.admission = Admission(self._growing.design, run.limits, self._caller)

    async def serve(self, order: Order) -> T:
        """If this is cancelled, the session's calls in flight still land, and it stays pending."""
        entrance = self._to_judge if order.submission.given else self._to_play
        await entrance.enter()
        try:
            live, observer = self._begin(order)
        except BaseException:
            entrance.leave()
            raise
        task = self._group.create_task(self._see_out(live, observer, entrance))
        try:
            concluded = await asyncio.shield(task)
        except asyncio.CancelledError:
            live.withdrawn = True
            raise
        if concluded is None or not live.state.ended:
            raise Stopped(self.halt.reason)
        return concluded

    def _require_open(self) -> None:
        if self._closed or self.halt.reason:
            raise Stopped(self.halt.reason or CLOSED)

    def _begin(self, order: Order) -> tuple[LiveSession, Obs]:
        self._require_open()
        number, event, texts = self._growing.enrol(order.submission)
        for key, text in texts.items():
            self.journal.keep(key, text)
        self._append(event)
        observer = self._observe(number)
        live = LiveSession(self._growing, number, [], self.journal, observer)
        live.home = order.home
        if order.guest and (guest := order.submission.guest):
            live.guest = self._routes.guest(Codec(guest.model), *order.guest, self._limits)
        return live, observer

    async def _see_out(self, live: LiveSession, observer: Obs, entrance: Entrance) -> T | None:
        concluded = None
        with self._halting_on_error():
            await self._play(live)
            await self.journal.commit()
            concluded = await self._conclude(observer)
        self._growing.forget(live.state.number)
        entrance.leave()
        return concluded
