"""Every kind of event. The protocol's own decisions are declared in `gca.protocol.steps`.

An evaluation has one stream for itself and one for each session. Inside a session, order is
defined within each *lane*: lane 0 is the conversation, lanes 1 to 4 are the dimensions, and
lane 5 is a probe of the judge.

These classes are the stored format. A field may be added if it has a default. For any other change,
`upcasting.py` must turn what was stored into what is declared here.
"""

from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import Field

from gca.engine.log.limits import Limits
from gca.engine.log.parts import Count, Dollars, Label
from gca.engine.log.plan import Choices, Kind, Model, Plan, Roster
from gca.protocol.metrics.sequential import Verdict
from gca.protocol.names import Role
from gca.protocol.steps import Decision, Fact

LaneNumber = Annotated[int, Field(ge=0)]
TagKey = Annotated[str, Field(pattern=r"^[\w.-]+$", max_length=50)]
TagValue = Annotated[str, Field(min_length=1, max_length=200)]
LimitField = Literal["max_tokens", "max_completion_tokens"]
Answered = Literal["reply", "empty", "truncated", "blocked"]
Unanswered = Literal["transient", "throttled", "overflow", "rejected", "fatal", "prompt cut"]
Outcome = Literal[Answered, Unanswered]
ANSWERED = frozenset(get_args(Answered))
CostSource = Literal["provider", "user", "library", "simulated"]
Cause = Literal[
    "no_credit",
    "bad_key",
    "no_access",
    "unknown_model",
    "redirect",
    "other_limit_field",
    "no_temperature",
    "high_limit",
    "long_prompt",
    "long_reply",
    "broken_off",
    "unknown_finish",
    "malformed",
    "prompt_cut",
    "raised",
]
"""What was wrong with a response, where the outcome alone does not say."""


class Tokens(NamedTuple):
    input: Count
    cached: Count
    """The part of the input that was read from a cache."""
    output: Count
    reasoning: Count
    """The part of the output that was reasoning."""


class Served(NamedTuple):
    """Who answered, by the response's own account."""

    model: str | None = None
    provider: str | None = None
    fingerprint: str | None = None


class EvaluationStarted(Fact, frozen=True):
    TOPIC = "evaluation_started"
    plan: Plan


class PlanExtended(Fact, frozen=True):
    """It ends any test against a baseline: every session is now to be played."""

    TOPIC = "plan_extended"
    added: Roster
    choices: Choices | None = None
    scenes_name: str | None = None
    """Where given, these two replace the design's."""
    models: dict[Role, Model] = {}
    """The roles that an evaluator takes on when it is first asked to play."""


class RunStarted(Fact, frozen=True):
    """A process began, or resumed, driving the evaluation."""

    TOPIC = "run_started"
    gca_version: str
    limits: Limits


class SessionSealed(Fact, frozen=True):
    """A session's stream as it stood when its driver let go. It cannot now be cut unnoticed."""

    TOPIC = "session_sealed"
    session: Count
    version: Count
    head: str


class LookTaken(Fact, frozen=True):
    """The first so many sessions had all ended, and were set against the baseline."""

    TOPIC = "look_taken"
    sessions: Count
    failed: Count
    gap: float | None
    interval: tuple[float, float]
    verdict: Verdict


class RunStopped(Fact, frozen=True):
    TOPIC = "run_stopped"
    reason: str | None
    """Why it stopped early, if it did."""


class BundleImported(Fact, frozen=True):
    """Kept in a stream of its own, so that the imported evaluation's digest stays the same."""

    TOPIC = "bundle_imported"
    evaluation: str


class StoreImported(Fact, frozen=True):
    """Events of an evaluation came from another store. It is in the same stream as the above."""

    TOPIC = "store_imported"
    evaluation: str
    trusted: bool
    """Whether the user lets it decide where requests are sent."""


class EvaluationRenamed(Fact, frozen=True):
    """This and the next three are in the evaluation's housekeeping stream, outside its digest."""

    TOPIC = "evaluation_renamed"
    name: Label


class EvaluationTagged(Fact, frozen=True):
    TOPIC = "evaluation_tagged"
    tags: dict[TagKey, TagValue | None]
    """None drops a tag."""


class EvaluationRemoved(Fact, frozen=True):
    TOPIC = "evaluation_removed"


class EvaluationRestored(Fact, frozen=True):
    TOPIC = "evaluation_restored"


class SessionStarted(Fact, frozen=True):
    TOPIC = "session_started"
    scene: str
    run: Count
    origin: Kind


class ProbeOpened(Fact, frozen=True):
    """One small call checks that the judge answers, long before a transcript is ready for it."""

    TOPIC = "probe_opened"


class RequestSent(Fact, frozen=True):
    """Committed before the request leaves."""

    TOPIC = "request_sent"
    lane: LaneNumber
    role: Role
    about: str
    attempt: Count
    repair: bool
    temperature: Count
    max_tokens: Count
    """The temperature and limit that the protocol asked for."""
    limit_field: LimitField
    ceiling: Dollars | None
    """The most that it could cost."""
    prompt: str
    prompt_at: Count
    body: bytes
    """The request's exact bytes, once the stored text `prompt` is put in at `prompt_at`."""


class ResponseReceived(Fact, frozen=True):
    """Committed before it is used."""

    TOPIC = "response_received"
    lane: LaneNumber
    status: Count
    seconds: float
    outcome: Outcome
    code: Cause | None = None
    detail: str | None
    masked: bool
    """Whether a secret that the server echoed was replaced in `body`."""
    tokens: Tokens | None
    cost: Dollars | None
    cost_source: CostSource | None
    served: Served
    opened: bool = False
    """Whether the model had by then been seen to close reasoning that it never opened."""
    fallback: bool = False
    """Whether a gateway's headers said that another model stood in for the one asked for."""
    body: bytes


class ReplyMended(Fact, frozen=True):
    """The reading changed the answer before this one, in one way, to tell it to the rules."""

    TOPIC = "reply_mended"
    lane: LaneNumber
    role: Role
    kind: str


class TransportFailed(Fact, frozen=True):
    TOPIC = "transport_failed"
    lane: LaneNumber
    seconds: float
    detail: str
    sent: bool
    """False when no connection was made, so that nothing can have been charged."""


class RequestAbandoned(Fact, frozen=True):
    """The process ended while the request was in flight."""

    TOPIC = "request_abandoned"
    lane: LaneNumber


class RetryScheduled(Fact, frozen=True):
    TOPIC = "retry_scheduled"
    lane: LaneNumber
    wait: float


class CallFailed(Fact, frozen=True):
    """The lane stops at this call. A rerun makes the same call again."""

    TOPIC = "call_failed"
    lane: LaneNumber
    reason: str


class SessionEnded(Fact, frozen=True):
    TOPIC = "session_ended"
    status: Literal["complete", "unjudged", "failed"]
    reason: str | None = None


class SessionReopened(Fact, frozen=True):
    """A failed session is rerun. It keeps its lines and its accepted critiques."""

    TOPIC = "session_reopened"


_KINDS: tuple[type[Fact], ...] = (
    EvaluationStarted,
    PlanExtended,
    RunStarted,
    SessionSealed,
    LookTaken,
    RunStopped,
    BundleImported,
    StoreImported,
    EvaluationRenamed,
    EvaluationTagged,
    EvaluationRemoved,
    EvaluationRestored,
    SessionStarted,
    ProbeOpened,
    RequestSent,
    ResponseReceived,
    ReplyMended,
    TransportFailed,
    RequestAbandoned,
    RetryScheduled,
    CallFailed,
    SessionEnded,
    SessionReopened,
    *get_args(Decision),
)
TOPICS = {kind.TOPIC: kind for kind in _KINDS}
