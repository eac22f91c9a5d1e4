"""What a resume must know of the runs before it."""

from collections.abc import Iterator

from gca.engine.log.events import RequestAbandoned, RequestSent, ResponseReceived, TransportFailed
from gca.engine.log.limits import Limits
from gca.engine.models.pricing import money
from gca.engine.run.live import Work
from gca.engine.sessions.codec import wire_bytes
from gca.engine.sessions.evaluation import Evaluation
from gca.projections.analysis import spending
from gca.projections.tables.view import View
from gca.protocol.steps import Fact

_ENDINGS = (ResponseReceived, TransportFailed, RequestAbandoned)


def work_left(evaluation: Evaluation, view: View, left: list[int], limits: Limits) -> Work:
    counts = view.tables.query(
        "SELECT DISTINCT role, input_tokens FROM calls WHERE evaluation = ? AND input_tokens "
        "AND outcome != 'prompt cut'",
        view.id,
    )
    return Work(
        left,
        begun={session.session for session in view.sessions if session.version},
        spent=0 if limits.budget is None else _spent(evaluation, view, limits),
        judge_works=bool(view.scored),
        token_counts=[(view.design.models[role].model, count) for role, count in counts],
        opening_reasoning={role for role, sign, _ in view.evidence if sign == "closed_unopened"},
    )


def _spent(evaluation: Evaluation, view: View, limits: Limits) -> float:
    """A call that had neither usage nor a price counts at its ceiling under today's price."""
    prices = {role: access.price for role, access in limits.access.items() if access.price}
    usage = spending.usage_of(view)
    spent = spending.against_budget(usage, prices)
    for number in sorted({row.session for row in usage if row.unknown_calls}):
        for sent, ending in _calls(evaluation, number):
            if sent.ceiling is None and not (
                isinstance(ending, ResponseReceived) and ending.tokens
            ):
                size = len(wire_bytes(sent, evaluation.store.text(sent.prompt)))
                limit = evaluation.design.models[sent.role].max_tokens or sent.max_tokens
                most = money.cost_of(money.dearest(prices[sent.role]), size, limit)
                spent += money.charge(most, ending).at_most
    return spent


def _calls(evaluation: Evaluation, number: int) -> Iterator[tuple[RequestSent, Fact | None]]:
    """A session's requests, each with the event that ended it, if any has."""
    in_flight: dict[int, RequestSent] = {}
    for _, _, event, _ in evaluation.session_records(number):
        if isinstance(event, RequestSent):
            in_flight[event.lane] = event
        elif isinstance(event, _ENDINGS) and event.lane in in_flight:
            yield in_flight.pop(event.lane), event
    yield from ((sent, None) for sent in in_flight.values())
