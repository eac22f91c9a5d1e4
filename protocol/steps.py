"""What the protocol says to its driver, and what it is told.

The rules are *scripts*: generators that yield a `Request` and are sent its `Reply`, or yield a
`Decision` and are sent nothing. A live run answers from the network, a replay from the log, and a
resume from both. Decisions go into the log as they are, so their names and fields are a format.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import ClassVar, Literal, NamedTuple, TypedDict, TypeVar

from pydantic import BaseModel

from gca.protocol.languages import Language
from gca.protocol.names import Role


class Message(TypedDict):
    role: str
    content: str


class Request(NamedTuple):
    role: Role
    about: str
    """The agent that speaks, or the dimension that is judged."""
    attempt: int
    """From 1."""
    temperature: int
    max_tokens: int
    prompt: str
    """The start of the first message. It recurs in many requests, so it is kept apart."""
    history: list[Message]
    """The messages, with the prompt cut from the start of the first."""
    repair: bool = False
    cast: Sequence[str] = ()
    """Those among whom the NSP chooses. It is not sent: a reading may match an answer to it."""
    labelled: bool = False
    """Whether the rules look for the NSP's answer after a label (H2). It is not sent either."""
    language: Language | None = None
    """The scene's, for a reading."""

    @property
    def text(self) -> str:
        """Everything that the model will read, run together."""
        return " ".join([self.prompt, *[message["content"] for message in self.history]])


class Reply(NamedTuple):
    text: str
    """What the role's reading made of the model's content."""
    truncated: bool = False
    blocked: bool = False
    starved: bool = False
    """Whether reasoning used up the token limit."""
    mends: tuple[str, ...] = ()
    """The kinds of change that the reading made, beyond the literal one's (C17a)."""


class Fact(BaseModel, frozen=True, extra="forbid"):
    """Something that happened. `TOPIC` is its stored name, and never changes."""

    TOPIC: ClassVar[str]
    WORDING: ClassVar[frozenset[str]] = frozenset()
    """Fields that are for people. A replay ignores them, so they may be reworded."""


class LineSpoken(Fact, frozen=True):
    TOPIC = "line_spoken"
    round: int
    speaker: str
    text: str
    """Whole: with the speaker's name and any thoughts."""
    empty: bool = False
    truncated: bool = False
    refused: bool = False


class SpeakerChosen(Fact, frozen=True):
    TOPIC = "speaker_chosen"
    round: int
    answer: str
    """What the next-speaker model said (C13)."""
    speaker: str | None
    """Who goes next, if anyone."""
    reason: Literal["predicted", "fallback", "ended"]


class ConversationEnded(Fact, frozen=True):
    TOPIC = "conversation_ended"
    early: bool
    """Whether the next-speaker model ended it before the last round."""


class CritiqueRejected(Fact, frozen=True):
    TOPIC = "critique_rejected"
    dimension: str
    attempt: int
    reason: Literal["blocked", "unreadable", "wrong shape"]


class CritiqueAccepted(Fact, frozen=True):
    TOPIC = "critique_accepted"
    dimension: str
    flaws: str
    """The list as Python's `json` writes it, which keeps NaN, huge integers and surrogates."""


JudgingFault = Literal[
    "attempts_used", "other_dimension", "long_number", "deep_nesting", "long_severity", "not_flaws"
]


class JudgingFailed(Fact, frozen=True):
    TOPIC = "judging_failed"
    WORDING = frozenset({"reason"})
    dimension: str
    code: JudgingFault
    reason: str


Turn = LineSpoken | SpeakerChosen
Decision = Turn | ConversationEnded | CritiqueRejected | CritiqueAccepted | JudgingFailed

T = TypeVar("T")
Script = Generator[Request | Decision, Reply, T]


class Pump:
    """A script, and the step at which it stands. That is None once it has ended."""

    def __init__(self, script: Script[None]) -> None:
        self._script = script
        self.step: Request | Decision | None = next(script, None)

    def advance(self, reply: Reply | None = None) -> None:
        """Go past a request with its reply, or past a decision with none."""
        try:
            self.step = next(self._script) if reply is None else self._script.send(reply)
        except StopIteration:
            self.step = None


def decisions(script: Script[None], answer: Callable[[Request], Reply]) -> Iterator[Decision]:
    """Run a script to its end, with no log."""
    pump = Pump(script)
    while (step := pump.step) is not None:
        if isinstance(step, Request):
            pump.advance(answer(step))
        else:
            yield step
            pump.advance()
