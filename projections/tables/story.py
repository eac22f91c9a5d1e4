"""What a session's events add up to, taken in one at a time."""

from collections.abc import Callable, Iterable
from typing import Any

from gca.engine.log import events
from gca.engine.log.streams import GENESIS, Record, decode, session_stream
from gca.engine.sessions.evaluation import Evaluation, in_session
from gca.projections.tables.ledger import Ledger
from gca.projections.tables.signs import Key, Signs
from gca.protocol import steps
from gca.protocol.errors import Mismatch
from gca.protocol.judge.critiques import Flaw, Unscorable, parse_flaws

_NEVER_JUDGED = events.SessionEnded(status="failed", reason="the judge's prompt is over the limit")
"""What gca 0.1.0 logged as complete, with no critique. A replay checks that this was the cause."""

_SAID = {kind.TOPIC for kind in (steps.LineSpoken, steps.SpeakerChosen, steps.CritiqueAccepted)}


class Story:
    def __init__(
        self,
        evaluation: Evaluation,
        number: int,
        records: Iterable[Record] = (),
        on_sign: Callable[[Key], None] | None = None,
        on_finale: Callable[["Story"], None] | None = None,
    ) -> None:
        self.number = number
        self._on_finale = on_finale
        self.overlap: tuple[float, float] | None = None
        self.ledger = Ledger(evaluation.id, number)
        self.signs = Signs(evaluation, number, on_sign)
        self.turns: list[steps.Turn] = []
        self.lines: list[steps.LineSpoken] = []
        self.critiques: dict[str, list[Flaw]] = {}
        self.finale: steps.ConversationEnded | None = None
        self.ended: events.SessionEnded | None = None
        self.reruns = 0
        self.version = 0
        self.head = GENESIS
        for record in records:
            self.add(record)

    @classmethod
    def of(cls, evaluation: Evaluation, number: int) -> "Story":
        return cls(evaluation, number, evaluation.session_records(number))

    @classmethod
    def said_in(cls, evaluation: Evaluation, number: int) -> "Story":
        """Its turns, lines and critiques alone. Other events' hashes are checked, and no more."""
        with in_session(number):
            links = evaluation.store.links(session_stream(evaluation.id, number))
            return cls(evaluation, number, (decode(x) for x in links if x.topic in _SAID))

    @property
    def status(self) -> str:
        return self.ended.status if self.ended else "pending"

    def add(self, record: Record) -> None:
        event: Any
        self.version, at, event, self.head = record
        match event.TOPIC:
            case "request_sent":
                self.ledger.sent(self.version, at, event)
                self.signs.asked(event)
            case "response_received":
                self.ledger.ended(event.lane, event)
                self.signs.answered(event)
            case "reply_mended":
                self.signs.count(event.role, "mended", event.kind)
            case "transport_failed" | "request_abandoned":
                self.ledger.ended(event.lane, event)
            case "line_spoken":
                self.turns.append(event)
                self.lines.append(event)
                self.signs.spoke(event)
            case "speaker_chosen":
                self.turns.append(event)
                self.signs.chose(event)
            case "critique_accepted":
                try:
                    self.critiques[event.dimension] = parse_flaws(event.dimension, event.flaws)
                except Unscorable as error:
                    raise Mismatch(event.TOPIC, str(error), event=self.version) from error
                self.signs.accepted(event.dimension, self.critiques[event.dimension])
            case "conversation_ended":
                self.finale = event
                if self._on_finale:
                    self._on_finale(self)
            case "retry_scheduled":
                self.ledger.waited(event.lane, event.wait)
            case "session_ended" if event.status == "complete" and not self.critiques:
                self.ended = _NEVER_JUDGED
            case "session_ended":
                self.ended = event
            case "session_reopened":
                self.ended = None
                self.reruns += 1
