"""One call of the protocol, made for real: paced, budgeted, recorded, and tried again (C18)."""

import random
import time
from collections.abc import Mapping
from dataclasses import dataclass

from gca.engine import events, money
from gca.engine.api_errors import asked_wait
from gca.engine.client import Client, NoResponse
from gca.engine.events import LimitField
from gca.engine.halt import Halt
from gca.engine.identity import Identity
from gca.engine.live import LiveSession, Progress
from gca.engine.plan import Limits, Model, Price
from gca.engine.providers import Provider
from gca.engine.requests import stored_prompt, wire_bytes
from gca.engine.responses import Reading, read_response
from gca.engine.session import Lane
from gca.engine.throttle import Slots, Throttle
from gca.engine.watchdog import Watchdog
from gca.protocol.constants import TRANSPORT_TRIES, Role
from gca.protocol.steps import Request

_LONGEST_BACKOFF = 120  # Times the first wait.
_LONGEST_FIRST_BACKOFF = 8  # The same, for a role that has yet to answer and may be misconfigured.
_LONGEST_ASKED_WAIT = 600.0
_TRIES_TO_CONNECT = 3


@dataclass
class Route:
    """Everything needed to call one role."""

    model: Model
    provider: Provider
    price: Price | None
    client: Client
    throttle: Throttle
    limit_field: LimitField


@dataclass
class _Setback:
    """A try that brought no answer."""

    detail: str
    reading: Reading | None = None
    final: bool = False
    unreachable: bool = False
    asked_wait: float = 0


class Caller:
    def __init__(
        self,
        routes: Mapping[Role, Route],
        limits: Limits,
        spent: float,
        halt: Halt,
        watchdog: Watchdog,
        progress: Progress,
    ) -> None:
        self._routes = routes
        self._backoff = limits.backoff
        self._slots = Slots(limits.concurrency)
        self._budget = None if limits.budget is None else money.Budget(limits.budget, spent, halt)
        self._halt = halt
        self._watchdog = watchdog
        self._progress = progress

    async def try_once(self, live: LiveSession, lane: Lane, request: Request) -> None:
        """Send the lane's request. If no answer comes, wait for the next try, or give up."""
        route = self._routes[request.role]
        throttle = route.throttle
        await throttle.slots.take()
        try:
            await self._slots.take()
            try:
                self._halt.check()
                if throttle.paced:
                    await throttle.wait_turn()
                setback = await self._exchange(live, lane, request, route)
            finally:
                self._slots.give_back()
        finally:
            throttle.slots.give_back()
        if setback:
            await self._recover(live, lane, request, setback)

    async def _exchange(
        self, live: LiveSession, lane: Lane, request: Request, route: Route
    ) -> _Setback | None:
        most = money.ceiling(request, route.price, route.model.max_tokens) if route.price else None
        if self._budget:
            await self._budget.hold(most or 0)
        cost: float | None = 0
        self._progress.in_flight += 1
        try:
            self._halt.check()
            sent = live.evaluation.encoder.event(request, lane.number, route.limit_field, most)
            prompt = stored_prompt(request.prompt)[1]
            live.journal.keep(prompt, sent.prompt)
            live.record(sent, lane)
            await live.journal.commit()

            role = "repair" if request.repair else request.role
            place = live.scene, live.run, lane.number, lane.calls, lane.failed_sends
            identity = Identity(*place, role, request.about)
            started = time.perf_counter()
            try:
                response = await route.client.post(wire_bytes(sent, prompt), identity.header())
            except NoResponse as error:
                cost = None if error.sent else 0
                failed = events.TransportFailed(
                    lane=lane.number, seconds=_since(started), detail=str(error), sent=error.sent
                )
                live.record(failed, lane)
                return _Setback(str(error), final=error.oversized, unreachable=not error.sent)

            reading = read_response(response.status, response.body, route.provider)
            reading = self._unless_prompt_was_cut(live, request, reading)
            price, source = money.charge(reading, route.price)
            cost = price if price or money.may_be_billed(response.status, reading.tokens) else 0
            received = events.ResponseReceived(
                lane=lane.number,
                status=response.status,
                seconds=_since(started),
                outcome=reading.outcome,
                detail=reading.detail,
                masked=response.masked,
                tokens=reading.tokens,
                cost=price,
                cost_source=source,
                served=reading.served,
                body=response.body,
            )
            live.append(received)
        finally:
            self._progress.in_flight -= 1
            if self._budget:
                self._budget.settle(most or 0, (most or 0) if cost is None else cost)

        route.throttle.note(throttled=reading.outcome == "throttled")
        self._progress.count_call(price)
        if reading.outcome in ("fatal", "prompt cut"):
            self._watchdog.stop(request.role, reading.detail or "")
        elif reading.reply:
            self._watchdog.answered(request.role, reading)
        await live.journal.commit()
        live.state.apply(received, lane, reading.reply)
        if reading.reply:
            return None
        detail = reading.detail or ""
        if sent.limit_field == "max_tokens" and _asks_for_other_limit(reading):
            route.limit_field = "max_completion_tokens"
            return _Setback(detail)
        final = reading.outcome in ("overflow", "rejected")
        return _Setback(detail, reading, final, False, asked_wait(response.headers, response.body))

    def _unless_prompt_was_cut(
        self, live: LiveSession, request: Request, reading: Reading
    ) -> Reading:
        if not (reading.reply and reading.tokens):
            return reading
        before = 0 if request.repair else live.prompt_tokens.get(request.about, 0)
        if evidence := self._watchdog.prompt_cut(request, reading, before):
            return reading._replace(outcome="prompt cut", reply=None, detail=evidence)
        if not request.repair:
            live.prompt_tokens[request.about] = reading.tokens[0]
        return reading

    async def _recover(
        self, live: LiveSession, lane: Lane, request: Request, setback: _Setback
    ) -> None:
        watchdog, role, detail = self._watchdog, request.role, setback.detail
        outcome = setback.reading.outcome if setback.reading else None
        proven = bool(watchdog.answers[role])
        if setback.unreachable and not proven and lane.tries >= _TRIES_TO_CONNECT:
            watchdog.stop(role, f"it cannot be reached ({detail}).")
        if setback.asked_wait > _LONGEST_ASKED_WAIT:
            watchdog.stop(role, f"it asks for a wait of {setback.asked_wait:.0f} s ({detail}).")
        self._halt.check()

        if setback.final or lane.tries >= TRANSPORT_TRIES:
            tries = "" if setback.final else f" after {lane.tries} tries"
            reason = f"The {role}'s call failed{tries}: {detail}"
            live.record(events.CallFailed(lane=lane.number, reason=reason), lane)
            # A session that failed before says nothing about the endpoint by failing again.
            if outcome != "overflow" and not live.reopened:
                watchdog.gave_up(role, setback.reading, reason)
            return
        longest = _LONGEST_BACKOFF if proven or outcome == "throttled" else _LONGEST_FIRST_BACKOFF
        backoff = self._backoff * min(2 ** (lane.tries - 1), longest)
        wait = round(max(setback.asked_wait, backoff) * random.uniform(1, 1.25), 4)
        live.record(events.RetryScheduled(lane=lane.number, wait=wait), lane)
        self._progress.retries += 1
        await live.journal.commit()
        await self._halt.sleep(wait)


def _since(started: float) -> float:
    return round(time.perf_counter() - started, 3)


def _asks_for_other_limit(reading: Reading) -> bool:
    said = reading.detail or ""
    return reading.outcome == "rejected" and "max_completion_tokens" in said and "support" in said
