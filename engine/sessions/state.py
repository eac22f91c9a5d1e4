"""A session's state machine: every transition, and no I/O.

A session has one *lane* for its conversation (0) and then one for each dimension. A lane runs one
of the rules' scripts, which stands at a *step*: a request or a decision. Only events move anything:

    a session that is     takes               and then
    ------------------    ----------------    ------------------------------------------------
    new                   session_started     is open, with lane 0
    open                  probe_opened        has one more lane, whose outcome is no part of it
    open, no lane able    session_ended       has ended: complete, unjudged, or failed
    failed                session_reopened    is open, and its failed lanes are able again

    a lane that is        takes               and then
    ------------------    ----------------    ------------------------------------------------
    at a decision         that decision       is at its script's next step, or done
                          conversation_ended  is done, and the dimensions' lanes begin
                          judging_failed      has failed; reopened, it starts its script again
    at a request          request_sent        is in flight
    in flight             response_received   is set back, unless that was an answer: then it is at
                                              a reply_mended for each mend, and at the next step
                          transport_failed    is set back
                          request_abandoned   is at the request again, with no try used
    set back              retry_scheduled     is still set back
                          request_sent        is in flight
                          call_failed         has failed; reopened, it is at the request again

A lane whose prompt is past the limit has failed from the start.

A lane is *able* unless it is done or has failed. A live run (`gca.engine.run`) decides each event
and applies it. A replay (`verification.py`) reads each event, checks that it was due, and applies
it. A resume does the second, then the first.
"""

from collections.abc import Callable
from functools import partial

from gca.engine.log import events
from gca.engine.log.events import SessionEnded, SessionStarted
from gca.engine.sessions.evaluation import Evaluation
from gca.protocol.judge.judging import probe, recite_critique
from gca.protocol.names import DIMENSIONS
from gca.protocol.play.conversation import recite
from gca.protocol.play.transcripts import judge_input
from gca.protocol.prompts import PromptTooLong
from gca.protocol.steps import (
    ConversationEnded,
    Fact,
    JudgingFailed,
    LineSpoken,
    Pump,
    Reply,
    Request,
    Script,
)

_WHOLE_SESSION = (
    events.SessionStarted,
    events.SessionEnded,
    events.SessionReopened,
    events.ProbeOpened,
)
_LANES = {dimension: number for number, dimension in enumerate(DIMENSIONS, 1)}
PROBE_LANE = len(_LANES) + 1


def lane_of(event: Fact) -> int | None:
    fields = event.__dict__
    if "lane" in fields:
        return int(fields["lane"])
    return None if type(event) in _WHOLE_SESSION else _LANES.get(fields.get("dimension", ""), 0)


def _no_steps() -> Script[None]:
    yield from ()


class Lane:
    def __init__(self, number: int, start: Callable[[], Script[None]]) -> None:
        self.number = number
        self._start = start
        self._mends: list[Fact] = []
        self.calls = 0
        """Calls answered so far."""
        self.failed_sends = 0
        """Times that the current call was sent in vain."""
        self.tries = 0
        """The same, since the session was last reopened. Above 0, the lane is set back."""
        self.in_flight = False
        self.failure: str | None = None
        self._begin()

    def _begin(self) -> None:
        try:
            self._pump = Pump(self._start())
        except PromptTooLong as error:
            self._pump, self.failure = Pump(_no_steps()), str(error)

    @property
    def step(self) -> Request | Fact | None:
        return self._mends[0] if self._mends else self._pump.step

    @property
    def able(self) -> bool:
        return self.step is not None and not self.failure

    def land(self, reply: Reply | None) -> None:
        self.in_flight = False
        if reply is None:
            self.failed_sends += 1
            self.tries += 1
        else:
            self.calls += 1
            self.failed_sends = self.tries = 0
            asked = self._pump.step
            if reply.mends and self.number != PROBE_LANE and isinstance(asked, Request):
                self._mends = [
                    events.ReplyMended(lane=self.number, role=asked.role, kind=kind)
                    for kind in reply.mends
                ]
            self._pump.advance(reply)

    def pass_decision(self) -> None:
        if self._mends:
            del self._mends[0]
        else:
            self._pump.advance()

    def reopen(self) -> None:
        failed, self.failure, self.tries = self.failure, None, 0
        if failed and self.step is None:
            self._begin()


class Session:
    def __init__(self, evaluation: Evaluation, number: int) -> None:
        self.evaluation = evaluation
        self.number = number
        self.entry = evaluation.entry(number)
        self.lanes: list[Lane] = []
        self.probe: Lane | None = None
        self.ended: SessionEnded | None = None
        self._given = evaluation.given(number)
        self.lines: list[LineSpoken] = []
        self._stage = evaluation.stage(number) if evaluation.design.called else None

    @property
    def all_lanes(self) -> list[Lane]:
        return [*self.lanes, self.probe] if self.probe else self.lanes

    def asks_guest(self, request: Request) -> bool:
        guest = self.entry.guest
        return guest is not None and guest.plays(request.role, request.about)

    def lane(self, number: int) -> Lane | None:
        if number == PROBE_LANE:
            return self.probe
        return self.lanes[number] if number < len(self.lanes) else None

    @property
    def may_probe(self) -> bool:
        judged = "judge" in self.evaluation.codecs
        return (
            judged and bool(self.lanes) and not self.ended and not (self.probe and self.probe.able)
        )

    def due(self) -> Fact | None:
        """The event that the session as a whole may take next, if there is one."""
        design = self.evaluation.design
        if not self.lanes:
            scene = self.evaluation.scenes[self.entry.scene].id
            return SessionStarted(scene=scene, run=self.entry.run, origin=design.kind)
        if self.ended:
            return events.SessionReopened() if self.ended.status == "failed" else None
        if any(lane.able for lane in self.all_lanes):
            return None
        if reason := next((lane.failure for lane in self.lanes if lane.failure), None):
            return SessionEnded(status="failed", reason=reason)
        if design.judged and not self.lanes[1:]:  # An error kept the judge's lanes from beginning.
            return None
        return SessionEnded(status="complete" if design.judged else "unjudged")

    def apply(self, event: Fact, lane: Lane | None, reply: Reply | None = None) -> None:
        """Take in an event. `reply` is what a response tells the rules, if anything."""
        kind = type(event)
        if lane is None:
            self._apply_to_session(event)
        elif kind is events.RequestSent:
            lane.in_flight = True
        elif kind is events.ResponseReceived or kind is events.TransportFailed:
            lane.land(reply)
        elif kind is events.RequestAbandoned:
            lane.in_flight = False
        elif isinstance(event, events.CallFailed):
            lane.failure = event.reason
        elif kind is not events.RetryScheduled:
            self._decide(event, lane)

    def _apply_to_session(self, event: Fact) -> None:
        if isinstance(event, SessionStarted):
            self.lanes.append(Lane(0, self._conversation()))
        elif isinstance(event, events.ProbeOpened):
            self.probe = Lane(PROBE_LANE, partial(probe, self.evaluation.rules))
        elif isinstance(event, SessionEnded):
            self.ended = event
        else:
            self.ended = None
            for lane in self.lanes:
                lane.reopen()

    def _decide(self, decision: Fact, lane: Lane) -> None:
        lane.pass_decision()
        if isinstance(decision, LineSpoken):
            self.lines.append(decision)
        elif isinstance(decision, JudgingFailed):
            lane.failure = f"{decision.dimension}: {decision.reason}"
        elif isinstance(decision, ConversationEnded) and self.evaluation.design.judged:
            transcript = judge_input(self.lines)
            self.lanes += [Lane(n, self._judging(d, transcript)) for d, n in _LANES.items()]

    # What these return holds no reference to the session, so that an ended one is freed at once.
    def _conversation(self) -> Callable[[], Script[None]]:
        if self._given:
            return partial(recite, self.evaluation.rules, self._given.turns)
        assert self._stage
        return partial(self._stage.rules.play, self._stage)

    def _judging(self, dimension: str, transcript: str) -> Callable[[], Script[None]]:
        if self._given and self._given.critiques:
            return partial(recite_critique, dimension, self._given.critiques[dimension])
        assert self._stage
        return partial(self._stage.rules.judge, self._stage, dimension, transcript)
