"""Plays sessions, with each one's four judge calls side by side. Others say which, and when."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from gca.engine.log import events
from gca.engine.log.journal import Journal
from gca.engine.log.limits import Limits
from gca.engine.log.streams import StreamWriter
from gca.engine.models.endpoints import Endpoint
from gca.engine.run.calls import Caller
from gca.engine.run.descriptors import calls_allowed
from gca.engine.run.guards.guard import Guard
from gca.engine.run.halt import Halt, Halted
from gca.engine.run.live import LiveSession, Progress, Work
from gca.engine.run.pacing import MOST_IN_FLIGHT
from gca.engine.run.routes import Routes
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sessions.seals import seal
from gca.engine.sessions.state import Lane
from gca.protocol.errors import GcaError
from gca.protocol.names import Role
from gca.protocol.steps import CritiqueAccepted, Fact, JudgingFailed, Request


class Driver:
    """One run of an evaluation, on any event loop, under the limits that its log last recorded."""

    _routes: Routes
    _caller: Caller

    def __init__(self, evaluation: Evaluation, work: Work, halt: Halt, guard: Guard) -> None:
        self.halt = halt
        self.progress = Progress(len(work.sessions))
        self.journal = Journal(evaluation.store)
        self._evaluation = evaluation
        self._limits = evaluation.limits or Limits()
        self._work = work
        self._guard = guard
        self._writer = StreamWriter(evaluation.id, evaluation.records[-1])
        self._changed = asyncio.Event()
        self._error: Exception | None = None

    @asynccontextmanager
    async def _running(
        self, endpoints: Mapping[Role, Endpoint]
    ) -> AsyncIterator[asyncio.TaskGroup]:
        """`halt.stop` lets the calls in flight land. Cancelling abandons them. Both are logged."""
        limits, work = self._limits, self._work
        try:
            async with AsyncExitStack() as stack, asyncio.TaskGroup() as group:
                self._routes = routes = Routes(self._evaluation, self.halt, stack)
                routes.open(endpoints, limits)
                for role in routes.of.keys() & work.opening_reasoning:
                    routes.of[role].opens_reasoning = True
                # Each pool keeps its idle connections a while. A simulated server has its own ends.
                files = (routes.pools or 1) * (2 if self._evaluation.design.simulation else 1)
                in_flight = calls_allowed(limits.concurrency or MOST_IN_FLIGHT, files)
                self._caller = Caller(
                    routes, limits, in_flight, work, self.halt, self._guard, self.progress
                )
                yield group
        except asyncio.CancelledError:
            self.halt.stop("It was cancelled.")
            raise
        finally:
            self._append(events.RunStopped(reason=self.halt.reason))
            await self.journal.close()
        if self._error:
            raise self._error

    def _append(self, event: Fact) -> None:
        """To the evaluation's own stream."""
        self.journal.append(self._writer, event)

    @contextmanager
    def _halting_on_error(self) -> Iterator[None]:
        """Even a bug must let the other lanes' calls land. It is raised once they have."""
        try:
            yield
        except Halted:
            pass
        except Exception as error:
            self._error = self._error or error
            known = isinstance(error, GcaError)
            self.halt.stop(str(error) if known else f"It met an error ({type(error).__name__}).")

    async def _play(self, live: LiveSession, *, probe: bool = False) -> None:
        """As far as it can go. Its seal is then in the journal."""
        session = live.state
        # A lane failed in the last run, which stopped before the others were done.
        doomed = not session.ended and any(lane.failure for lane in session.lanes)
        ending = await self._to_its_end(live, probe=probe)
        if ending and doomed and self._work.rerun and not self.halt.reason:
            live.reopened = True
            ending = await self._to_its_end(live, probe=False)
        if ending:
            self.progress.ended += 1
            self.progress.failed += ending.status == "failed"
        self.journal.settle()
        self._append(seal(session.number, live.writer))

    async def _to_its_end(self, live: LiveSession, *, probe: bool) -> events.SessionEnded | None:
        session = live.state
        if (not session.lanes or session.ended) and (opening := session.due()):
            live.record(opening)
        if probe and session.lanes[0].able and session.may_probe:
            live.record(events.ProbeOpened())
        for lane in session.all_lanes:
            lane.tries = 0  # Whatever stopped the last run, this one starts with all its tries.
            if lane.in_flight:
                live.record(events.RequestAbandoned(lane=lane.number), lane)

        if session.probe:
            await asyncio.gather(self._play_and_judge(live), self._drive(live, session.probe))
        else:
            await self._play_and_judge(live)

        if not isinstance(ending := session.due(), events.SessionEnded):
            return None
        live.record(ending)
        return ending

    async def _play_and_judge(self, live: LiveSession) -> None:
        await self._drive(live, live.state.lanes[0])
        if dimensions := live.state.lanes[1:]:
            await asyncio.gather(*(self._drive(live, lane) for lane in dimensions))

    async def _drive(self, live: LiveSession, lane: Lane) -> None:
        with self._halting_on_error():
            while (step := lane.step) is not None and not lane.failure:
                if isinstance(step, Request):
                    await self._caller.try_once(live, lane, step)
                    self._changed.set()
                else:
                    live.record(step, lane)
                    if lane.number and isinstance(step, CritiqueAccepted | JudgingFailed):
                        accepted = isinstance(step, CritiqueAccepted)
                        self._guard.judged(live.state.number, accepted=accepted)
