"""An evaluation as the log holds it: its plan, scenes, prompts and sessions."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from gca.engine.log.events import EvaluationStarted, PlanExtended, RunStarted
from gca.engine.log.limits import Limits
from gca.engine.log.plan import (
    MAX_SESSIONS,
    Design,
    Given,
    Model,
    Roster,
    SceneEntry,
    SessionEntry,
)
from gca.engine.log.store import Store
from gca.engine.log.streams import Record, session_stream
from gca.engine.sessions.codec import Codec
from gca.protocol.errors import Mismatch, explain, known
from gca.protocol.families import FAMILIES, FamilyName
from gca.protocol.languages import Language, as_read
from gca.protocol.names import DIMENSIONS, Role
from gca.protocol.play.text import well_formed
from gca.protocol.play.transcripts import book_text
from gca.protocol.prompts import PromptSet
from gca.protocol.rules import Rules
from gca.protocol.scenes import Scene, unplayable
from gca.protocol.stage import Stage
from gca.protocol.steps import Fact
from gca.protocol.versions import PROTOCOLS

MAX_TEXT_BYTES = 4 * 1024 * 1024
ID = re.compile(r"[0-9a-f]{12}")
M = TypeVar("M", bound=BaseModel)


@contextmanager
def in_session(number: int | None) -> Iterator[None]:
    """Give a mismatch its place."""
    try:
        yield
    except Mismatch as mismatch:
        mismatch.session = number
        raise


def label_of(store: Store, evaluation_id: str) -> tuple[str, float]:
    """The name and start of an evaluation that cannot be read whole, so far as they can be told."""
    try:
        first = json.loads(next(store.links(evaluation_id)).state)
        return well_formed(first["plan"]["design"]["name"]), min(abs(first["at"]) / 1000, 2**36)
    except (Mismatch, StopIteration, ValueError, LookupError, TypeError, AttributeError):
        return evaluation_id, 0


def rules_of(design: Design) -> Rules:
    rules = known(PROTOCOLS, "protocol", design.protocol)
    return replace(rules, max_rounds=design.rounds) if design.rounds else rules


def stage_of(
    design: Design, scene: Scene, prompts: PromptSet, language: Language | None = None
) -> Stage:
    families = {role: FAMILIES[model.family] for role, model in design.models.items()}
    return Stage(
        rules_of(design),
        scene,
        prompts,
        families,
        design.continue_from,
        design.wo_thought,
        language,
    )


def roles_to_play(whole_cast: bool) -> list[Role]:
    """Those of its evaluation's own that a session needs. A guest may play the `whole_cast`."""
    return ["environment", "nsp"] if whole_cast else ["actor", "environment", "nsp"]


class Evaluation:
    # A scene's sessions are neighbours, so a few recent stages are enough.
    _STAGES_KEPT = 8

    def __init__(self, store: Store, evaluation_id: str) -> None:
        self.store = store
        self.id = evaluation_id
        self.records = store.records(evaluation_id)
        first = self.records[0].event if self.records else None
        if not isinstance(first, EvaluationStarted):
            raise Mismatch("topic", "the evaluation's first event is missing", event=1)
        self.design = first.plan.design
        self.rules = rules_of(self.design)
        self.codecs = {role: Codec(self.design.models[role]) for role in self.design.called}
        self.scenes: list[SceneEntry] = []
        self.sessions: list[SessionEntry] = []
        self._listed: set[object] = set()
        self._enrol(first.plan)
        for record in self.records:
            if isinstance(record.event, PlanExtended):
                self._extend(record.event)
        self.scene = lru_cache(256)(self._scene)
        self.book = lru_cache(256)(self._book)
        self._stages = lru_cache(self._STAGES_KEPT)(self._stage)

    def _extend(self, event: PlanExtended) -> None:
        if event.models:
            self._take_on(event.models)
        self._enrol(event.added)
        changed = {"choices": event.choices, "scenes_name": event.scenes_name}
        if changed := {name: value for name, value in changed.items() if value}:
            self.design = self.design.model_copy(update=changed)

    def _take_on(self, models: Mapping[Role, Model]) -> None:
        if self.design.transcripts != "submitted" or models.keys() & self.codecs.keys():
            raise Mismatch("plan", "a role is given another model")
        self.design = self.design.model_copy(update={"models": {**self.design.models, **models}})
        self.codecs |= {role: Codec(model) for role, model in models.items()}

    def _enrol(self, roster: Roster) -> None:
        self.scenes += roster.scenes
        self.sessions += roster.sessions
        self._listed.update(scene.id for scene in roster.scenes)
        self._listed.update((session.scene, session.run) for session in roster.sessions)
        if len(self._listed) < len(self.scenes) + len(self.sessions):
            raise Mismatch("plan", "a scene or a session is listed twice")
        if len(self.sessions) > MAX_SESSIONS or not all(map(self._fits, roster.sessions)):
            raise Mismatch("plan", "a session does not fit its evaluation")

    def _fits(self, session: SessionEntry) -> bool:
        transcripts, guest = self.design.transcripts, session.guest
        if session.scene >= len(self.scenes) or (guest and transcripts != "submitted"):
            return False
        if session.given:
            return transcripts != "played" and not guest
        return self.codecs.keys() >= {*roles_to_play(bool(guest and not guest.character))}

    def record(self, event: Fact, texts: Mapping[str, bytes] = {}) -> None:
        """Commit an event to the evaluation's own stream. The caller must be driving it."""
        if isinstance(event, PlanExtended):
            self._extend(event)
        self.records += self.store.record(self.id, self.records[-1], event, texts=texts)

    @property
    def numbers(self) -> range:
        return range(1, len(self.sessions) + 1)

    @property
    def languages(self) -> dict[str, Language | None]:
        return {scene.id: scene.language for scene in self.scenes}

    @property
    def limits(self) -> Limits | None:
        """Those of the latest run."""
        runs = (r.event.limits for r in reversed(self.records) if type(r.event) is RunStarted)
        return next(runs, None)

    def entry(self, number: int) -> SessionEntry:
        return self.sessions[number - 1]

    def codec(self, number: int, role: Role, agent: str) -> Codec:
        guest = self.entry(number).guest
        return Codec(guest.model) if guest and guest.plays(role, agent) else self.codecs[role]

    def session_records(self, number: int) -> list[Record]:
        with in_session(number):
            return self.store.records(session_stream(self.id, number))

    def scene_json(self, position: int) -> Any:
        """A scene as the user gave it, with the keys that gca does not read."""
        return self._json(self.scenes[position].text)

    @cached_property
    def prompts(self) -> PromptSet:
        assert self.design.prompts is not None
        return self._load(PromptSet, self.design.prompts)

    def given(self, number: int) -> Given | None:
        key = self.entry(number).given
        if key is None:
            return None
        given = self._load(Given, key)
        imported = self.design.critiques == "imported"
        if set(given.critiques) != set(DIMENSIONS if imported else ()):
            raise Mismatch("stored text", "only imported results come with critiques, and all four")
        return given

    def _scene(self, position: int) -> Scene:
        entry = self.scenes[position]
        scene = self._load(Scene, entry.text)
        if scene.id != entry.id:
            raise Mismatch("scene", f"the plan names {entry.id!r}, but holds {scene.id!r}")
        return as_read(scene, entry.language)

    def _book(self, position: int) -> str:
        """The part of a scene's dialogue that its sessions play anew."""
        return book_text(self.scene(position), self.design.continue_from)

    def stage(self, number: int) -> Stage:
        entry = self.entry(number)
        actor = entry.guest.model if entry.guest else self.design.models["actor"]
        return self._stages(entry.scene, None if entry.given else actor.family)

    def _stage(self, position: int, actor: FamilyName | None) -> Stage:
        """`actor` is None for a scene that is only judged."""
        design, scene = self.design, self.scene(position)
        if actor and (fault := unplayable(scene, design.continue_from)):
            raise Mismatch("scene", fault)
        stage = stage_of(design, scene, self.prompts, self.scenes[position].language)
        return replace(stage, families={**stage.families, "actor": FAMILIES[actor or "other"]})

    def _json(self, key: str) -> Any:
        if len(text := self.store.text(key)) > MAX_TEXT_BYTES:
            raise Mismatch("stored text", f"{key[:16]} is over {MAX_TEXT_BYTES >> 20} MiB")
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Mismatch("stored text", f"{key[:16]} is not JSON") from error

    def _load(self, kind: type[M], key: str) -> M:
        try:
            return kind.model_validate(self._json(key))
        except ValidationError as error:
            raise Mismatch("stored text", f"{key[:16]}: {explain(error)}") from error
