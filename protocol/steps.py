"""What the protocol says to its driver, and what it is told.

The rules are *scripts*: generators that yield a `Request` and are sent its `Reply`, or yield a
`Decision` and are sent nothing. A live run answers from the network, a replay from the log, and a
resume from both. Decisions go into the log as they are, so their names and fields are a format.
"""

from collections.abc import Generator
from typing import ClassVar, Literal, NamedTuple, TypedDict, TypeVar

from pydantic import BaseModel

from gca.protocol.constants import Role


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

    @property
    def text(self) -> str:
        """Everything that the model will read, run together."""
        return " ".join([self.prompt, *[message["content"] for message in self.history]])


class Reply(NamedTuple):
    text: str
    """After C17a."""
    truncated: bool = False
    blocked: bool = False


class Fact(BaseModel, frozen=True, extra="forbid"):
    """Something that happened. `TOPIC` is its stored name, and never changes."""

    TOPIC: ClassVar[str]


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


class JudgingFailed(Fact, frozen=True):
    TOPIC = "judging_failed"
    dimension: str
    reason: str


Turn = LineSpoken | SpeakerChosen
Decision = Turn | ConversationEnded | CritiqueRejected | CritiqueAccepted | JudgingFailed

T = TypeVar("T")
Script = Generator[Request | Decision, Reply, T]
