"""One call of the rules, made for real: paced, budgeted, recorded, and tried again (C18)."""

import random
import time
from collections import Counter

from gca.engine.log import events
from gca.engine.log.events import ResponseReceived
from gca.engine.log.limits import Limits
from gca.engine.models.backends.backend import NoResponse
from gca.engine.models.pricing import money
from gca.engine.run.guards.advice import ANYWAY
from gca.engine.run.guards.budget import Budget
from gca.engine.run.guards.guard import Guard
from gca.engine.run.guards.prompt_cuts import CutDetector
from gca.engine.run.halt import Halt, Halted
from gca.engine.run.live import LiveSession, Progress, Work
from gca.engine.run.pacing import Slots, with_headroom
from gca.engine.run.receiving import Landing, not_received, received
from gca.engine.run.routes import Route, Routes
from gca.engine.sessions.codec import wire_bytes
from gca.engine.sessions.state import PROBE_LANE, Lane
from gca.protocol.names import Role
from gca.protocol.steps import Request

_LONGEST_BACKOFF = 120  # Times the first wait.
_LONGEST_FIRST_BACKOFF = 8  # The same, for a role that has yet to answer and may be misconfigured.


class Caller:
    def __init__(
        self,
        routes: Routes,
        limits: Limits,
        in_flight: int,
        work: Work,
        halt: Halt,
        guard: Guard,
        progress: Progress,
    ) -> None:
        self._routes = routes
        self._limits = limits
        # By whether a call is a guest's. Its function may wait for calls of the other kind.
        self._readied = {guest: Slots(with_headroom(in_flight)) for guest in (False, True)}
        self._in_flight = {guest: Slots(in_flight) for guest in (False, True)}
        self.waiting: Counter[Role] = Counter()
        """Calls that wait for their turn, or to be tried again."""
        self.budget = None if limits.budget is None else Budget(limits.budget, work.spent, halt)
        self._cuts = CutDetector(work.token_counts)
        self._halt = halt
        self._guard = guard
        self._progress = progress

    async def try_once(self, live: LiveSession, lane: Lane, request: Request) -> None:
        """Send the lane's request. If no answer comes, wait for the next try, or give up."""
        route = (live.state.asks_guest(request) and live.guest) or self._routes.of[request.role]
        self.waiting[request.role] += 1
        landing = await self._in_turn(live, lane, request, route)
        # The slots are free by now. No request can leave before this commit, as its own is later.
        await live.journal.commit()
        live.state.apply(landing.event, lane, landing.reply)
        if not landing.reply:
            await self._recover(live, lane, request.role, route, landing)

    async def _in_turn(
        self, live: LiveSession, lane: Lane, request: Request, route: Route
    ) -> Landing:
        """Wait for what the server can take."""
        own, shared = route.throttle, route.shared_throttle
        async with route.window.slots, own.slots:
            if own.delays(lane.tries):
                self._require_wanted(live)
                await own.wait_turn(lane.tries)
            async with shared.slots:
                if shared.delays(lane.tries):
                    self._require_wanted(live)
                    await shared.wait_turn(lane.tries)
                return await self._within_caps(live, lane, request, route)

    async def _within_caps(
        self, live: LiveSession, lane: Lane, request: Request, route: Route
    ) -> Landing:
        """Wait for what the user allows: a slot, the pace, and room in the budget."""
        async with route.caps.slots, self._readied[route is live.guest]:
            self._require_wanted(live)
            if route.caps.gap:
                await route.caps.wait_turn()
            rates = route.dearest
            most = money.ceiling(request, rates, route.codec.model.max_tokens) if rates else None
            if self.budget is None or most is None:
                return await self._exchange(live, lane, request, route, most)
            await self.budget.hold(most)
            charge = money.Charge()
            try:
                landing = await self._exchange(live, lane, request, route, most)
                charge = money.charge(most, landing.event)
                return landing
            finally:
                self.budget.settle(most, charge.known + charge.at_most)

    def _require_wanted(self, live: LiveSession) -> None:
        self._halt.check()
        if live.withdrawn:
            raise Halted

    async def _exchange(
        self, live: LiveSession, lane: Lane, request: Request, route: Route, most: float | None
    ) -> Landing:
        """Commit the request, send it, and put what came of it in the journal."""
        self.waiting[request.role] -= 1
        self._require_wanted(live)
        sent, prompt = route.codec.encode(request, lane.number, route.limit_field, most)
        live.journal.keep(sent.prompt, prompt)
        live.record(sent, lane)
        await live.journal.commit()

        self._guard.asking(live.state.number, request.role)
        content = wire_bytes(sent, prompt)
        landing = await self._send(live, lane, request, route, content)
        if isinstance(event := landing.event, ResponseReceived):
            if landing.unknown_finish and landing.unknown_finish not in self._limits.accept_finish:
                landing = landing.set_aside("transient")
            elif landing.reply and event.tokens and route.may_cut_prompts:
                sizes = len(content), event.tokens.input
                if cut := self._cuts.evidence(
                    route.codec.model, request, sent, *sizes, live.growth
                ):
                    landing = self._as_cut(landing, cut)
            elif event.code == "other_limit_field" and sent.limit_field == "max_tokens":
                route.limit_field = "max_completion_tokens"
                landing = landing.amended(outcome="transient")._replace(final=False)
            for throttle in (route.throttle, route.shared_throttle):
                throttle.note(throttled=event.outcome == "throttled")
            self._progress.count_call(event.cost)
        live.append(landing.event)
        if route.may_cut_prompts:
            live.growth.note(sent, landing.event)
        hopeless = self._guard.landed(live.state.number, lane, request, route, landing)
        return landing._replace(final=True, hopeless=hopeless) if hopeless else landing

    async def _send(
        self, live: LiveSession, lane: Lane, request: Request, route: Route, content: bytes
    ) -> Landing:
        window, landing = route.window, None
        async with self._in_flight[route is live.guest]:
            started = time.perf_counter()
            self._progress.in_flight += 1
            left = window.leave()
            try:
                response = await route.backend.send(content, live.identity(lane, request))
            except NoResponse as error:
                landing = not_received(error, lane.number, _since(started))
            finally:
                self._progress.in_flight -= 1
                window.land()
        landing = landing or received(route, request, response, lane.number, _since(started))
        if landing.reply and not landing.reply.blocked and lane.number != PROBE_LANE:
            window.note(landing.event.seconds, left)
        elif landing.event.seconds >= self._limits.timeout:
            window.timed_out()
        return landing

    def _as_cut(self, landing: Landing, evidence: str) -> Landing:
        detail = f"the server cut the prompt: it counted {evidence}."
        if self._limits.keep_going:
            return landing.amended(code="prompt_cut", detail=detail)
        detail += (
            " That reply was not used. Give it a longer context (Ollama: OLLAMA_CONTEXT_LENGTH). "
        )
        return landing.set_aside("prompt cut", code="prompt_cut", detail=detail + ANYWAY)

    async def _recover(
        self, live: LiveSession, lane: Lane, role: Role, route: Route, landing: Landing
    ) -> None:
        event, guard = landing.event, self._guard
        self._halt.check()
        needless = lane.number == PROBE_LANE and guard.answers[role]
        if landing.final or needless or lane.tries >= live.state.evaluation.rules.transport_tries:
            tries = "" if landing.final else f" after {lane.tries} tries"
            reason = f"The {role}'s call failed{tries}: {landing.hopeless or event.detail}"
            live.record(events.CallFailed(lane=lane.number, reason=reason), lane)
            # A session that failed before says nothing about the endpoint by failing again.
            if not live.reopened:
                guard.gave_up(live.state.number, role, landing)
            return
        throttled = isinstance(event, ResponseReceived) and event.outcome == "throttled"
        patient = throttled or guard.answers[role]
        longest = _LONGEST_BACKOFF if patient else _LONGEST_FIRST_BACKOFF
        backoff = self._limits.backoff * min(2 ** (lane.tries - 1), longest)
        wait = round(max(landing.asked_wait, backoff) * random.uniform(1, 1.25), 4)
        live.record(events.RetryScheduled(lane=lane.number, wait=wait), lane)
        self._progress.retries += 1
        self.waiting[role] += 1
        await live.journal.commit()
        least = max(landing.asked_wait, self._limits.backoff) if throttled else wait
        await self._halt.sleep(least)
        await route.throttle.wait_for_room(wait - least)
        self.waiting[role] -= 1


def _since(started: float) -> float:
    return round(time.perf_counter() - started, 3)
