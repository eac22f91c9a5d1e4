"""What an evaluation measures. Its first event fixes the design; later ones may add sessions."""

import json
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FiniteFloat,
    computed_field,
    model_validator,
)

from gca.engine.log.parts import Count, Label, Part, Positive, Setting, Share
from gca.engine.models.extras import SAMPLING
from gca.protocol.families import FamilyName
from gca.protocol.languages import Language
from gca.protocol.metrics.sequential import Rule
from gca.protocol.names import DIMENSIONS, ROLES, Role
from gca.protocol.steps import Turn

MAX_SESSIONS = 100_000
MAX_TURNS = 1000
THE_BOOK = "the book"
"""The actor of the book's own dialogue."""

Transcripts = Literal["played", "copied", "book", "imported", "submitted"]
"""Played here, copied from another evaluation, the book's own dialogue, or read from the authors'
files. A submitted one is handed in to be judged, or played at an evaluator's request."""
Critiques = Literal["judge", "imported", "none"]

Kind = Literal["run", "rejudge", "original", "import", "submission"]
KINDS: dict[Transcripts, Kind] = {
    "played": "run",
    "copied": "rejudge",
    "book": "original",
    "imported": "import",
    "submitted": "submission",
}


def _parsable(url: str) -> str:
    urlsplit(url)
    return url


def from_json(value: Any) -> Any:
    """A flag gives a table as JSON."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not JSON: {error}") from error


def _sampling_only(given: Any) -> Any:
    fields = from_json(given)
    for name, value in fields.items() if isinstance(fields, dict) else ():
        if not SAMPLING.fullmatch(str(name)):
            raise ValueError(
                "takes only fields such as top_p, top_k, min_p, seed and the penalties. "
                "temperature and max_tokens are settings of their own, and the rest go in extra"
            )
        if not (isinstance(value, int | float) and abs(value) < 2**53):
            raise ValueError("should hold only numbers, true and false")
    return fields


Sampling = dict[str, bool | int | float]


class Shaping(Part, frozen=True):
    """What a user may change in the requests to one role."""

    pin: Annotated[
        str | None, Setting("judging", "The one provider that OpenRouter may use.", "PROVIDER")
    ] = None
    max_tokens: Annotated[
        Annotated[int, Field(ge=1, le=10**7)] | None,
        Setting("judging", "Off-protocol: another token limit.", "N"),
    ] = None
    temperature: Annotated[
        Annotated[FiniteFloat, Field(ge=0, le=10)] | None,
        Setting("judging", "Off-protocol: this one for every attempt.", "T"),
    ] = None
    sampling: Annotated[
        Sampling,
        BeforeValidator(_sampling_only),
        Setting("judging", "Off-protocol: fields such as top_p.", "JSON"),
    ] = {}
    omit_temperature: Annotated[bool, Setting("judging", "Off-protocol: send none.")] = False
    json_schema: Annotated[
        bool, Setting("judging", "Off-protocol: hold the judge to a JSON schema.")
    ] = False

    def temperature_for(self, the_rules: float) -> float:
        return the_rules if self.temperature is None else self.temperature


class Model(Shaping, frozen=True):
    """The model in one role, and all that shapes its requests and the reading of its replies."""

    model: str
    family: FamilyName
    provider: str = "unknown"
    """A row of data/providers.toml, `simulated`, `python`, or `unknown` for imported results."""
    url: Annotated[str, AfterValidator(_parsable)] = ""
    """The base URL, with any secret in it redacted."""
    extra: str = "{}"
    """The user's request fields, as JSON."""
    dropped: list[str] = []
    """The user's request fields that would have changed a setting of the protocol (C17)."""
    fields: str = "{}"
    """The JSON that joins each request: `extra`, and what the provider needs."""
    wire: str = "chat-1"
    reading: str = "literal"
    function_name: str | None = None
    """Of the Python function that plays the role, if one does. It is never imported from here."""


NOBODY = Model(model="submitted", family="other")
"""The actor of an evaluation whose sessions each bring their own lines, or their own actor."""


class Simulation(Part, frozen=True):
    """How the simulated model behaves."""

    latency: Annotated[
        float, Field(ge=0, le=600), Setting("judging", "Simulated delay.", "SECONDS")
    ] = 0
    faults: Annotated[
        Share, Setting("judging", "Simulated empty, blocked and broken replies.", "SHARE")
    ] = 0
    errors: Annotated[
        Share, Setting("judging", "Simulated HTTP and transport errors.", "SHARE")
    ] = 0
    harsh: Annotated[
        list[str], Setting("judging", "Make the simulated judge harsher.", "DIMENSION")
    ] = []

    @model_validator(mode="after")
    def _known_dimensions(self) -> "Simulation":
        if not set(self.harsh) <= set(DIMENSIONS):
            raise ValueError(f"harsh takes only: {', '.join(DIMENSIONS)}")
        return self


class Variant(Part, frozen=True):
    """Ways to vary a scene: the authors' two, and its length."""

    continue_from: Annotated[
        Count, Setting("playing", "Take the first K lines from the book.", "K")
    ] = 0
    wo_thought: Annotated[bool, Setting("playing", "Ask for no inner thoughts.")] = False
    rounds: Annotated[
        Annotated[int, Field(ge=1, le=MAX_TURNS // 2)] | None,
        Setting("playing", "Off-protocol: at most N lines a scene.", "N"),
    ] = None


class Choices(Part, frozen=True):
    """Settings as the user gave them, which the rest of a plan shows only by their effect."""

    preset: Annotated[
        Literal["quick", "full"] | None,
        Setting("playing", "Every tenth scene once (the default), or every scene three times."),
    ] = None
    split: Annotated[
        Label | None, Setting("playing", "Only the scenes with this tag.", "id|ood")
    ] = None
    scene: Annotated[
        list[Annotated[str, Field(min_length=1)]],
        BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
        Setting("playing", "Only this scene; repeat it for more.", "ID", "str | Sequence[str]"),
    ] = []
    limit: Annotated[
        Annotated[int, Field(ge=1, lt=2**53)] | None,
        Setting("judging", "Only the first N scenes.", "N"),
    ] = None
    runs: Annotated[
        Annotated[int, Field(ge=1, le=MAX_SESSIONS)] | None,
        Setting("playing", "Passes over the scenes.", "N"),
    ] = None
    panel: Annotated[
        Label | None, Setting("judging", "The helper models; `gca panels` lists them.", "NAME")
    ] = None
    reading: Annotated[
        Literal["tolerant", "literal"] | None,
        Setting("judging", "For all roles. By default only the pinned helpers are read literally."),
    ] = None


class SceneEntry(Part, frozen=True):
    id: str
    text: str
    """The hash of the scene's JSON, as the user gave it."""
    language: Language | None = None
    """How its replies are read and its overlap is counted, if not as English."""


class Given(Part, frozen=True):
    """A conversation, and perhaps its critiques, that an evaluation takes from elsewhere."""

    turns: Annotated[list[Turn], Field(min_length=1, max_length=MAX_TURNS)]
    critiques: dict[str, str] = {}
    """Flaws as JSON, by dimension."""
    scores: dict[str, float] = {}
    """Those that it was given where it came from, by dimension or as the Average."""
    actor: str | None = None
    """Whose it is, in a calibration, which mixes actors."""


class Guest(Part, frozen=True):
    """A function that acts in one session of an evaluator."""

    model: Model
    character: str | None = None
    """The one that it plays, if not all."""

    def plays(self, role: Role, agent: str) -> bool:
        return role == "actor" and self.character in (None, agent)


class SessionEntry(Part, frozen=True):
    scene: Count
    """A position among the evaluation's scenes."""
    run: Count
    """From 1."""
    given: str | None = None
    """The hash of a `Given`. Without one, the session plays its scene."""
    guest: Guest | None = None


class Source(Part, frozen=True):
    """The evaluation whose scenes or transcripts are judged again."""

    id: str
    name: str
    digest: str
    simulated: bool


class Reference(Part, frozen=True):
    """What a calibration measures its judge against. Each `Given` holds the scores."""

    kind: Literal["authors", "evaluations", "labels"]
    name: str
    """Who or what gave the scores."""
    sources: list[Source] = []
    """The evaluations that hold the transcripts."""


class Finding(Part, frozen=True):
    """Something that is wrong with an evaluation. It is stored only where it is inherited."""

    code: Label
    role: Role
    invalidates: bool
    why: Label
    remedy: Label


class Playing(Part, frozen=True):
    """What a scale needs to know of the evaluation that played the transcripts."""

    prompts: str | None
    served: dict[Role, str]
    """The model that most of a role's responses named."""
    simulated: list[Role]


class Inheritance(Part, frozen=True):
    """What was known against transcripts and critiques where they came from."""

    findings: list[Finding] = []
    off_protocol: list[str] = []
    playing: Playing | None = None
    stopped_early: bool = False
    submitted: bool = False


class Baseline(Part, frozen=True):
    """What a run is tested against: all that its looks need, so that it replays alone."""

    source: Source
    scores: list[Annotated[float, Field(ge=-1e100, le=1e100)]]
    """The baseline's Average on each of the plan's scenes."""
    called: Playing
    """Of its helpers."""
    margin: Positive | None = None
    rule: Rule = "waves-1"


class Design(Variant, frozen=True):
    name: str
    protocol: str
    """The name of its `Rules`."""
    transcripts: Transcripts
    critiques: Critiques
    models: dict[Role, Model]
    """Only the roles that `called` lists are called. The rest say who wrote the transcripts."""
    prompts: str | None
    """The hash of the prompt set. Imported results have none."""
    prompts_name: str
    scenes_name: str
    choices: Choices | None = None
    simulation: Simulation | None = None
    source: Source | None = None
    reference: Reference | None = None
    """Only a calibration has one."""
    against: Baseline | None = None
    inherited: Inheritance | None = None
    unmarked: bool = False
    """Whether the transcripts came without word of which lines were truncated or refused."""
    left_out: Count = 0
    """Sessions that were unfinished where these transcripts came from."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def kind(self) -> Kind:
        """A label for people."""
        return KINDS[self.transcripts]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def judged(self) -> bool:
        return self.critiques != "none"

    @property
    def simulated(self) -> bool:
        sources = self.reference.sources if self.reference else [self.source]
        return bool(self.simulation) or any(source and source.simulated for source in sources)

    @property
    def called(self) -> list[Role]:
        if self.transcripts == "submitted":
            return [role for role in ROLES if self.models.get(role, NOBODY) != NOBODY]
        roles: list[Role] = ["actor", "environment", "nsp"] if self.transcripts == "played" else []
        return [*roles, "judge"] if self.critiques == "judge" else roles

    @model_validator(mode="after")
    def _whole(self) -> "Design":
        if not {"actor", *self.called} <= set(self.models):
            raise ValueError("a role has no model")
        if self.transcripts == "submitted" and "judge" not in self.called:
            raise ValueError("there is no judge")
        if self.called and self.prompts is None:
            raise ValueError("there are no prompts")
        if self.critiques == "imported" != self.transcripts:
            raise ValueError("only imported transcripts come with critiques")
        return self


class Roster(Part, frozen=True):
    """Scenes and sessions that join an evaluation. Each is numbered on from those before it."""

    scenes: list[SceneEntry]
    sessions: list[SessionEntry]


class Plan(Roster, frozen=True):
    design: Design
