"""From what a back end returned to the event that records it."""

from typing import NamedTuple

from gca.engine.log.events import ResponseReceived, TransportFailed, Unanswered
from gca.engine.models.backends.backend import NoResponse, Response
from gca.engine.models.gateways import fell_back
from gca.engine.models.pricing import money
from gca.engine.models.readings import TOLERANT
from gca.engine.models.waits import asked_wait
from gca.engine.run.routes import Route
from gca.protocol.steps import Reply, Request


class Landing(NamedTuple):
    """How one sending of a request ended."""

    event: ResponseReceived | TransportFailed
    reply: Reply | None = None
    """What the rules are told, if it was an answer."""
    final: bool = False
    """Whether sending the same request again would be in vain."""
    asked_wait: float = 0
    unknown_finish: str | None = None
    highest_limit: int | None = None
    hopeless: str | None = None
    """Why no other call to the role is likely to fare better."""

    def amended(self, **fields: object) -> "Landing":
        return self._replace(event=self.event.model_copy(update=fields))

    def set_aside(self, outcome: Unanswered, **fields: object) -> "Landing":
        """The reply is recorded, and paid for, but the rules are not told."""
        return self.amended(outcome=outcome, **fields)._replace(reply=None)


def not_received(error: NoResponse, lane: int, seconds: float) -> Landing:
    event = TransportFailed(lane=lane, seconds=seconds, detail=str(error), sent=error.sent)
    return Landing(event, final=error.final)


def received(
    route: Route, request: Request, response: Response, lane: int, seconds: float
) -> Landing:
    body, opened = route.mask.apply(response.body, error=False), route.opens_reasoning
    found, reply = route.codec.decode(request, response.status, body, opened=opened)
    if found.detail and not found.content:  # No reply is altered if a word-like secret goes too.
        body = route.mask.apply(body)
        found, reply = route.codec.decode(request, response.status, body, opened=opened)
    if found.content and reply and not opened and reply.text != found.content.text:
        route.opens_reasoning = TOLERANT.markers.closes_unopened(found.content.text)
    cost, source = money.priced(found, route.price)
    event = ResponseReceived(
        lane=lane,
        status=response.status,
        seconds=seconds,
        outcome=found.outcome,
        code=found.code,
        detail=found.detail,
        masked=body != response.body,
        tokens=found.tokens,
        cost=cost,
        cost_source=source,
        served=found.served,
        opened=opened,
        fallback=fell_back(response.headers),
        body=body,
    )
    if reply:
        return Landing(event, reply, unknown_finish=found.unknown_finish)
    final = found.outcome in ("overflow", "rejected")
    wait = asked_wait(response.headers, body)
    return Landing(event, None, final, wait, highest_limit=found.highest_limit)
