"""The jobs that only read."""

import base64
from collections.abc import Mapping
from typing import Any

from gca.api.opening import PathLike, opened, store_path, viewing
from gca.engine.log.events import RequestSent, ResponseReceived
from gca.engine.log.store import Store
from gca.engine.log.streams import Record, session_stream
from gca.engine.sessions.codec import wire_bytes
from gca.engine.sessions.evaluation import in_session
from gca.engine.sessions.state import lane_of
from gca.projections.analysis import details
from gca.projections.analysis import results as projected
from gca.projections.analysis.details import SessionDetail
from gca.projections.analysis.results import Results, Summary
from gca.projections.export.flat import session_table
from gca.projections.tables.activity import state_of
from gca.projections.tables.rows import EvaluationRow
from gca.projections.tables.view import all_evaluations, find_evaluation, tags_of
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import BadInput


def evaluations(
    *,
    tags: Mapping[str, str | float | None] = {},
    removed: bool = False,
    db: PathLike | None = None,
) -> list[Summary]:
    """The evaluations in the store, oldest first. One that this gca cannot read says why.

    Only those with all the `tags` are listed, where None is any value. With `removed`, those that
    are hidden are listed instead.
    """
    with opened(db) as space:
        tables = space.tables
        ids = [row.evaluation for row in all_evaluations(tables, removed=removed)]
        states = {key: state_of(store_path(db), tables, key) for key in ids}
        with space.reading():
            return [
                projected.listed(tables, row).in_state(states[row.evaluation])
                for row in all_evaluations(tables, removed=removed)
                if row.evaluation in states and _has(row, tags)
            ]


def _has(row: EvaluationRow, tags: Mapping[str, str | float | None]) -> bool:
    return all(
        key in tags_of(row) if value is None else tags_of(row).get(key) == str(value)
        for key, value in tags.items()
    )


def results(evaluation: str | None = None, *, db: PathLike | None = None) -> Results:
    """Scores with their intervals, counters, cost, and whether the evaluation could be ranked."""
    with opened(db) as space:
        evaluation_id = find_evaluation(space.tables, evaluation).evaluation
        state = state_of(store_path(db), space.tables, evaluation_id)
        with space.reading():
            return projected.results(space.view_of(evaluation_id)).in_state(state)


def session_rows(
    evaluation: str | None = None, *, db: PathLike | None = None
) -> list[dict[str, Any]]:
    """A row for each session, as the CSV export has. `pandas.DataFrame` takes them as they are."""
    with viewing(db, evaluation) as view:
        return session_table(view)


def session(
    evaluation: str | None, which: int | str, *, db: PathLike | None = None
) -> SessionDetail:
    """One session, by number or as `SCENE#RUN`: its lines, judge input, flaws, scores and calls."""
    with viewing(db, evaluation) as view:
        return details.session_detail(view, details.find_session(view, which))


def events(
    evaluation: str | None, which: int | str, *, db: PathLike | None = None
) -> list[dict[str, Any]]:
    """A session's events. Each body is whole, as text, or in `body_base64` if it is not UTF-8."""
    with opened(db) as space:
        listed = []
        for version, at, event, digest in _records(space, evaluation, which):
            fields = {"event": version, "topic": event.TOPIC, "at": at, "hash": digest.hex()}
            fields |= event.model_dump(mode="json", exclude={"body", "prompt_at"})
            if isinstance(event, RequestSent | ResponseReceived):
                body = _body(space.store, event)
                try:
                    fields["body"] = body.decode()
                except UnicodeDecodeError:
                    fields["body_base64"] = base64.b64encode(body).decode()
            listed.append(fields)
        return listed


def request_bytes(
    evaluation: str | None, which: int | str, event: int, *, db: PathLike | None = None
) -> bytes:
    """The exact body of the request that is a session's event number `event`."""
    with opened(db) as space:
        return _body(space.store, _request(_records(space, evaluation, which), event))


def response_bytes(
    evaluation: str | None, which: int | str, event: int, *, db: PathLike | None = None
) -> bytes:
    """The exact body of the response to that request."""
    with opened(db) as space:
        records = _records(space, evaluation, which)
    lane = _request(records, event).lane
    after = next((r.event for r in records[event:] if lane_of(r.event) == lane), None)
    if not isinstance(after, ResponseReceived):
        raise BadInput(f"The request at event {event} got no response.")
    return after.body


def _records(space: Workspace, evaluation: str | None, which: int | str) -> list[Record]:
    with space.reading():
        view = space.view(evaluation)
        number = details.find_session(view, which).session
    with in_session(number):
        return space.store.records(session_stream(view.id, number))


def _request(records: list[Record], version: int) -> RequestSent:
    requests = {r.version: r.event for r in records if isinstance(r.event, RequestSent)}
    if version not in requests:
        some = ", ".join(map(str, list(requests)[:8]))
        hint = f"Its requests begin: {some}; --calls lists them." if some else "It has none."
        raise BadInput(f"Event {version} of this session is not a request. {hint}")
    return requests[version]


def _body(store: Store, event: RequestSent | ResponseReceived) -> bytes:
    return (
        wire_bytes(event, store.text(event.prompt))
        if isinstance(event, RequestSent)
        else event.body
    )
