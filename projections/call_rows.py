"""A session's requests and what became of them, as rows of `calls` and `usage`."""

from collections.abc import Iterable
from typing import Any

from gca.engine import events
from gca.engine.money import may_be_billed
from gca.engine.streams import Record
from gca.projections.rows import CallRow, UsageRow

_NOT_SERVED = (None, None, None)


class _Call:
    __slots__ = ("at", "end", "request", "version", "wait")

    def __init__(self, version: int, at: float, request: events.RequestSent) -> None:
        self.version = version
        self.at = at
        self.request = request
        self.end: Any = None
        self.wait: float | None = None


def _calls(records: Iterable[Record]) -> list[_Call]:
    calls: list[_Call] = []
    latest: dict[int, _Call] = {}
    endings = (events.ResponseReceived, events.TransportFailed, events.RequestAbandoned)
    event: Any
    for version, at, event, _ in records:
        kind = type(event)
        if kind is events.RequestSent:
            latest[event.lane] = _Call(version, at, event)
            calls.append(latest[event.lane])
        elif kind in endings and event.lane in latest:
            latest[event.lane].end = event
        elif kind is events.RetryScheduled and event.lane in latest:
            latest[event.lane].wait = event.wait
    return calls


def call_rows(
    key: tuple[str, int], records: Iterable[Record]
) -> tuple[list[CallRow], list[UsageRow]]:
    rows = []
    totals: dict[tuple[Any, ...], list[Any]] = {}
    for call in _calls(records):
        request, end = call.request, call.end
        seconds = status = detail = tokens = cost = source = None
        served, billed = _NOT_SERVED, True
        if type(end) is events.ResponseReceived:
            seconds, status, detail, tokens = end.seconds, end.status, end.detail, end.tokens
            outcome: str = end.outcome
            cost, source, served = end.cost, end.cost_source, end.served  # type: ignore[assignment]
            billed = may_be_billed(status, tokens)
        elif type(end) is events.TransportFailed:
            seconds, outcome, detail, billed = end.seconds, "no response", end.detail, end.sent
        else:
            outcome = "abandoned" if end else "in flight"
        rows.append(
            CallRow(
                *key,
                call.version,
                request.role,
                request.about,
                request.attempt,
                request.repair,
                request.temperature,
                request.max_tokens,
                call.at,
                seconds,
                status,
                outcome,
                detail,
                call.wait,
                tokens[0] if tokens else None,
                tokens[2] if tokens else None,
                cost,
            )
        )
        total = totals.setdefault((request.role, *served, source), [0, 0, 0, 0, 0, 0.0, 0, 0.0])
        total[0] += 1
        for position, count in enumerate(tokens or (), 1):
            total[position] += count
        if cost is not None:
            total[5] += cost
        elif billed:
            total[6] += 1
            total[7] += request.ceiling or 0
    return rows, [UsageRow(*key, *group, *total) for group, total in totals.items()]
