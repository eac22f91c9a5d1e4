"""An evaluation's scale: all that shapes its scores, but for the actor's model and the scenes.

A verdict on two actors needs one scale. URLs, keys and routes are no part of it.
"""

import hashlib
import json
from typing import Any, Literal

from pydantic import Field, computed_field

from gca.engine.log.plan import THE_BOOK, Design, Playing, Sampling, Variant
from gca.engine.models.providers import SIMULATED
from gca.engine.models.readings import LITERAL
from gca.engine.planning.matching import OF_ANY_ROLE
from gca.projections.analysis.provenance import as_called, is_submitted, own_rounds, playing
from gca.projections.output import Output
from gca.projections.tables.view import View
from gca.protocol.families import family_of, short_name
from gca.protocol.names import Role
from gca.protocol.versions import DEFAULT_PROTOCOL

HELPERS: dict[Role, str] = {
    "judge": "judges",
    "environment": "environment models",
    "nsp": "next-speaker models",
}
_JUDGES_PROMPTS = "judges' prompts"
OF_THE_JUDGE = {HELPERS["judge"], _JUDGES_PROMPTS}
"""The `differences` that judging again can remove."""
_PROTOCOLS, _VARIANTS = "protocols", "variants"
OF_THE_RULES = {_PROTOCOLS, _VARIANTS}
"""Those that allow no verdict, not even one on two judges of the same transcripts."""

_UNRECORDED = "not recorded"
_ORIGINS = {
    "played": "played",
    "book": "the book's own dialogue",
    "imported": "imported",
    "submitted": "submitted",
}


def _setting(name: str, value: object) -> str:
    if value is True:
        return name
    shown = json.dumps(value, ensure_ascii=False, sort_keys=True)
    return f"{name} {value if isinstance(value, str) else shown}"


class Helper(Output):
    """A model and its settings. A field that is added later needs a default, to keep the ids."""

    model: str
    served: str
    """The model that most responses name, or `model` if none names one."""
    simulated: bool = False
    function: bool = False
    family: str | None = None
    """Only if it is not the one that the name suggests."""
    extra: dict[str, Any] = {}
    max_tokens: int | None = None
    temperature: float | None = None
    sampling: Sampling = {}
    omit_temperature: bool = False
    json_schema: bool = False
    reading: str = LITERAL
    harsh: list[str] = []
    heard: bool = Field(default=True, exclude=True)
    """Whether a response named a model. If none did, `served` contradicts nothing."""

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True, exclude={"model", "served"})

    def matches(self, other: "Helper") -> bool:
        served = self.served == other.served or not (self.heard and other.heard)
        return served and (self.model, self.settings) == (other.model, other.settings)

    def __str__(self) -> str:
        details = [f"served as {self.served}"] * (self.served != self.model)
        for name, value in self.settings.items():
            details.append(_setting(name, value))
        return f"{self.model} ({', '.join(details)})" if details else self.model


class Scale(Output):
    protocol: str
    transcripts: Literal["played", "book", "imported", "submitted"]
    """Where they first came from, however often they were judged again."""
    continue_from: int = 0
    wo_thought: bool = False
    rounds: int | None = None
    actor: dict[str, Any] = {}
    """Its temperature, sampling fields and token limit, where they are not the protocol's."""
    prompts: str | None = None
    """The digest of those that the scenes were played with."""
    judge_prompts: str | None = None
    helpers: dict[Role, Helper]
    """A role is left out if it is not recorded, or had no part."""
    traced: bool = Field(default=True, exclude=True)
    """False for an old rejudge without its source, where `prompts` is `judge_prompts`."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def id(self) -> str:
        facts = self.model_dump(exclude_defaults=True, exclude={"id", "summary"})
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:8]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        """A few words. Two scales can share them."""
        judge = self.helpers.get("judge")
        words = [f"judge {judge.model}" if judge else "no named judge"]
        words += [self.protocol] * (self.protocol != DEFAULT_PROTOCOL)
        words += ["a variant"] * bool(self.variants)
        return ", ".join(words + [self.transcripts] * (self.transcripts != "played"))

    @property
    def variants(self) -> list[str]:
        varied = self.model_dump(include={*Variant.model_fields}, exclude_defaults=True)
        varied |= {f"the actor's {name}": value for name, value in self.actor.items()}
        return [_setting(name, value) for name, value in varied.items()]

    @property
    def description(self) -> str:
        """All of it, in words."""
        words = [self.protocol, *self.variants]
        words += [_ORIGINS[self.transcripts]] * (self.transcripts != "played")
        digests = dict.fromkeys(filter(None, [self.prompts, self.judge_prompts]))
        words += [f"prompts {' then '.join(map(_short, digests))}"] * bool(digests)
        words += ["no named judge"] * ("judge" not in self.helpers)
        return ", ".join(words + [f"{role} {helper}" for role, helper in self.helpers.items()])


def scale_of(view: View) -> Scale:
    design, origin = view.design, playing(view)
    played = "environment" in design.models
    book = design.transcripts != "imported" and design.models["actor"].model == THE_BOOK
    return Scale(
        protocol=design.protocol,
        transcripts="submitted"
        if is_submitted(view)
        else "played"
        if played
        else "book"
        if book
        else "imported",
        continue_from=design.continue_from,
        wo_thought=design.wo_thought,
        rounds=own_rounds(design),
        actor=design.models["actor"].model_dump(include={*OF_ANY_ROLE}, exclude_defaults=True),
        prompts=origin.prompts if origin else design.prompts if played else None,
        judge_prompts=design.prompts,
        helpers={
            role: _helper(design, role, as_called(view) if role == "judge" else origin)
            for role in HELPERS
            if role in design.models
        },
        traced=not played or origin is not None,
    )


def _helper(design: Design, role: Role, called: Playing | None) -> Helper:
    model, served = design.models[role], called.served.get(role) if called else None
    name = short_name(model.model)
    extra = json.loads(model.extra)
    extra.pop("provider", None)  # OpenRouter's choice of a route.
    return Helper(
        model=name,
        served=served or name,
        heard=bool(served),
        simulated=model.provider == SIMULATED or bool(called and role in called.simulated),
        function=bool(model.function_name),
        family=None if model.family == family_of(name) else model.family,
        extra=extra,
        max_tokens=model.max_tokens,
        temperature=model.temperature,
        sampling=model.sampling,
        omit_temperature=model.omit_temperature,
        json_schema=model.json_schema,
        reading=model.reading,
        harsh=sorted(set(design.simulation.harsh)) if design.simulation and role == "judge" else [],
    )


def _short(digest: str | None) -> str:
    return digest[:8] if digest else _UNRECORDED


def differences(a: Scale, b: Scale) -> dict[str, tuple[str, str]]:
    """What keeps two scales apart, each with its two sides in words. Empty on one scale."""
    found = {}
    if a.protocol != b.protocol:
        found[_PROTOCOLS] = a.protocol, b.protocol
    if a.variants != b.variants:
        found[_VARIANTS] = " + ".join(a.variants) or "none", " + ".join(b.variants) or "none"
    if alike := a.transcripts == b.transcripts:
        if a.prompts != b.prompts and a.traced and b.traced:
            found["prompts"] = _short(a.prompts), _short(b.prompts)
        elif a.judge_prompts != b.judge_prompts:
            found[_JUDGES_PROMPTS] = _short(a.judge_prompts), _short(b.judge_prompts)
    else:
        found["kinds of transcript"] = _ORIGINS[a.transcripts], _ORIGINS[b.transcripts]
    for role, plural in HELPERS.items():
        x, y = a.helpers.get(role), b.helpers.get(role)
        if (alike or role == "judge") and not (x.matches(y) if x and y else x is y):
            found[plural] = str(x or _UNRECORDED), str(y or _UNRECORDED)
    return found


def judged_alike(a: Scale, b: Scale) -> bool:
    """Whether one transcript would score the same on both."""
    same_rules = (a.protocol, a.judge_prompts) == (b.protocol, b.judge_prompts)
    return same_rules and HELPERS["judge"] not in differences(a, b)
