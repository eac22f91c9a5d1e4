"""A scene: one test case, in CoSER's file format (C01, C06, C07)."""

import hashlib
from functools import cached_property
from typing import Annotated

import orjson
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from gca.protocol.errors import BadInput, explain
from gca.protocol.names import END_CHAT, ENVIRONMENT, NSP

MAX_CAST = 50
MAX_NAME_CHARS = 200
MAX_TEXT_CHARS = 100_000

Text = Annotated[str, Field(max_length=MAX_TEXT_CHARS)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARS)]
Index = Annotated[int, Field(ge=-(2**31), lt=2**31)]


class Utterance(BaseModel, frozen=True):
    character: Name
    message: Text


class Motive(BaseModel, frozen=True):
    name: Name
    thought: Text | None = None
    motivation: Text | None = None


class Description(BaseModel, frozen=True):
    name: Name
    description: Text = ""


class Plot(BaseModel, frozen=True):
    i_p: Index
    summary: Text
    key_characters: list[Description]


def _with_environment(names: list[str]) -> list[str]:
    return names if ENVIRONMENT in names else [*names, ENVIRONMENT]


class Scene(BaseModel, frozen=True):
    """The fields that gca reads. Other keys are ignored."""

    book: Annotated[str, Field(min_length=1, max_length=1000)]
    i_c: Index
    plot: Plot
    scenario: Text
    character_profiles: dict[Name, Text]
    key_characters: list[Motive]
    cast: Annotated[
        list[Name],
        Field(alias="speaking_characters_w_env", min_length=1, max_length=MAX_CAST),
        AfterValidator(_with_environment),
    ]
    major_characters: Annotated[list[Name], Field(max_length=MAX_CAST)]
    dialogues: Annotated[list[Utterance], Field(min_length=1)]
    topic: Text | None = None
    tag: Name | None = None

    def __repr_args__(self) -> list[tuple[str, object]]:
        return [("id", self.id), ("cast", self.cast)]

    @cached_property
    def id(self) -> str:
        return f"{self.book}-{self.plot.i_p}-{self.i_c}"

    @cached_property
    def profiles(self) -> dict[str, str]:
        """C06: each character's profile, in the cast's order, without the empty ones."""
        descriptions = {c.name: c.description for c in reversed(self.plot.key_characters)}
        profiles = {}
        for name in self.cast:
            parts = descriptions.get(name, ""), self.character_profiles.get(name, "")
            profile = "\n\n".join(part.strip("\n") for part in parts).strip(" \n")
            if profile and name != ENVIRONMENT:
                profiles[name] = profile
        return profiles

    def motivation(self, name: str, *, thoughts: bool = True) -> str:
        """C07: the character's `thought`, if those are read, or else its `motivation`."""
        own = (c for c in self.key_characters if c.name == name)
        return next(((c.thought if thoughts else None) or c.motivation or "" for c in own), "")

    @cached_property
    def digest(self) -> str:
        """Equal for two scenes exactly when the protocol would read the same from both."""
        read = [
            self.id,
            self.plot.summary,
            self.scenario,
            self.cast,
            self.major_characters,
            self.profiles,
            [self.motivation(name) for name in self.cast],
            [(line.character, line.message) for line in self.dialogues],
        ]
        return _digest(read)

    @property
    def digest_without_thoughts(self) -> str:
        """For rules that read only `motivation`. A scene that has none keeps its `digest`."""
        motives = [self.motivation(name, thoughts=False) for name in self.cast]
        return _digest([self.digest, motives]) if any(motives) else self.digest


def _digest(read: object) -> str:
    return hashlib.sha256(orjson.dumps(read)).hexdigest()[:32]


def parse_scene(value: object, where: str) -> Scene:
    try:
        return Scene.model_validate(value)
    except ValidationError as error:
        raise BadInput(f"{where}: {explain(error)}.") from error


def unplayable(scene: Scene, continue_from: int) -> str | None:
    """Why the authors' code would crash part-way through this scene, if it would."""
    field = "speaking_characters_w_env"
    if len(set(scene.cast)) < len(scene.cast):
        return f"{field} names someone twice"
    if reserved := {NSP, END_CHAT}.intersection(scene.cast):
        return f"{field} holds {min(reserved)!r}, which the protocol reserves"
    if len(scene.cast) < 2:
        return f"{field} has no character"
    if strangers := [name for name in scene.major_characters if name not in scene.cast]:
        return f"major_characters holds {strangers[0]!r}, who is not in {field}"
    if continue_from >= len(scene.dialogues):
        return (
            f"dialogues has {len(scene.dialogues)} lines, too few to continue from {continue_from}"
        )
    return None
