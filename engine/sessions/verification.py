"""Re-execute a session against its events, checking that each was due (see `state.py`)."""

from collections.abc import Callable, Sequence

from gca.engine.log import events
from gca.engine.log.differences import require_same
from gca.engine.log.events import RequestSent, ResponseReceived
from gca.engine.log.streams import Record
from gca.engine.sessions.codec import Codec, wire_bytes
from gca.engine.sessions.evaluation import Evaluation, in_session
from gca.engine.sessions.state import Session, lane_of
from gca.protocol.errors import Mismatch
from gca.protocol.steps import Fact, Reply, Request

ReadText = Callable[[str], bytes]
_COMPLETE = events.SessionEnded(status="complete")


def verify_session(
    evaluation: Evaluation,
    number: int,
    records: Sequence[Record],
    read_text: ReadText,
    told: dict[int, Reply] | None = None,
) -> Session:
    """The session as it stands after its events. Raises `Mismatch` at the first wrong one.

    `told` is filled with what each answer told the rules, by its event's number.
    """
    with in_session(number):
        session = Session(evaluation, number)
        for record in records:
            try:
                reply = _take(session, record.event, read_text)
            except Mismatch as mismatch:
                mismatch.event = record.version
                raise
            if reply and told is not None:
                told[record.version] = reply
    return session


def _take(session: Session, event: Fact, read_text: ReadText) -> Reply | None:
    number = lane_of(event)
    if number is None:
        due = session.due()
        if due and not session.ended and event == _COMPLETE and _judge_never_began(session):
            event = due  # gca 0.1.0 logged such a session as complete.
        if not (isinstance(event, events.ProbeOpened) and session.may_probe):
            _require(event, due)
        session.apply(event, None)
        return None
    lane, reply = session.lane(number), None
    if lane is None or session.ended or lane.failure:
        raise _out_of_place(event, "nothing")
    request = lane.step
    if not isinstance(request, Request):
        _require(event, request)
    elif lane.in_flight:
        if isinstance(event, ResponseReceived):
            reply = _check_response(_codec(session, request), request, event)
        elif not isinstance(event, events.TransportFailed | events.RequestAbandoned):
            raise _out_of_place(event, "a response")
    elif isinstance(event, RequestSent):
        _check_request(_codec(session, request), request, event, read_text)
    elif not (lane.tries and isinstance(event, events.RetryScheduled | events.CallFailed)):
        raise _out_of_place(event, f"a request to the {request.role} about {request.about}")
    session.apply(event, lane, reply)
    return reply


def _codec(session: Session, request: Request) -> Codec:
    return session.evaluation.codec(session.number, request.role, request.about)


def _judge_never_began(session: Session) -> bool:
    """Only a prompt past the limit fails a lane before its first call."""
    judges = session.lanes[1:]
    return bool(judges) and all(j.failure and not j.step and not j.calls for j in judges)


def _out_of_place(event: Fact, due: str) -> Mismatch:
    return Mismatch("topic", f"the log has {event.TOPIC}, the rules give {due}")


def _require(event: Fact, due: Fact | None) -> None:
    if due is None or type(event) is not type(due):
        raise _out_of_place(event, due.TOPIC if due else "nothing")
    if event.__dict__ != due.__dict__:
        require_same(event.TOPIC, event.__dict__, due.model_dump(exclude={*due.WORDING}))


def _check_request(codec: Codec, request: Request, sent: RequestSent, read_text: ReadText) -> None:
    due, due_prompt = codec.encode(request, sent.lane, sent.limit_field, sent.ceiling)
    prompt = read_text(sent.prompt)
    if sent.__dict__ != due.__dict__:
        # Name a setting if one differs, and otherwise the place in the whole request.
        layout = {"prompt", "prompt_at", "body"}
        require_same(sent.TOPIC, sent.__dict__, due.model_dump(exclude=layout))
        whole = wire_bytes(due, due_prompt)
        require_same(sent.TOPIC, {"body": wire_bytes(sent, prompt)}, {"body": whole})


def _check_response(codec: Codec, request: Request, event: ResponseReceived) -> Reply | None:
    found, reply = codec.decode(request, event.status, event.body, opened=event.opened)
    due: dict[str, object] = {"tokens": found.tokens, "served": found.served}
    if found.cost is not None:
        due["cost"] = found.cost
    # Which kind of error it was is the driver's affair. Whether it was an answer is the rules'.
    # But the driver may set aside a reply that it has cause to doubt.
    doubted = found.unknown_finish and event.outcome == "transient"
    if (
        not doubted
        and event.outcome != "prompt cut"
        and (reply or event.outcome in events.ANSWERED)
    ):
        due["outcome"] = found.outcome
    require_same(event.TOPIC, event.__dict__, due, ("the event", "its body gives"))
    return reply if event.outcome in events.ANSWERED else None
