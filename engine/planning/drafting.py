"""A new evaluation, or more sessions for an old one: all checked before anything is written."""

import json
import re
import secrets
from collections.abc import Collection, Iterable, Mapping
from importlib.metadata import version
from itertools import count

from gca.engine.log.events import EvaluationStarted, PlanExtended, RunStarted
from gca.engine.log.limits import Limits
from gca.engine.log.plan import (
    MAX_SESSIONS,
    Choices,
    Design,
    Given,
    Model,
    Plan,
    Roster,
    SceneEntry,
    SessionEntry,
    Variant,
)
from gca.engine.log.store import Store, text_hash
from gca.engine.models.endpoints import Endpoint
from gca.engine.planning.material import load_prompts, load_scenes, prompts_name, suited_to
from gca.engine.planning.role_settings import given
from gca.engine.planning.roles import choose_model
from gca.engine.planning.settings import Settings
from gca.engine.sessions.evaluation import MAX_TEXT_BYTES, Evaluation, stage_of
from gca.protocol.errors import BadInput
from gca.protocol.families import short_name
from gca.protocol.languages import Language, language_of
from gca.protocol.names import ROLES, Role
from gca.protocol.prompts import PromptSet, PromptTooLong
from gca.protocol.scenes import Scene

_HAN_BYTE = re.compile(rb"[\xe3-\xe9]")
"""In UTF-8, every Han character starts with one. A scene with none need not be parsed."""


def run_started(limits: Limits) -> RunStarted:
    return RunStarted(gca_version=version("gca-engine"), limits=limits)


def prompt_fault(design: Design, prompts: PromptSet, scene: Scene) -> str | None:
    """Why a prompt that the scene's sessions need cannot be made, if one cannot."""
    stage = stage_of(design, scene, prompts)
    try:
        if design.transcripts == "played":
            _ = stage.agent_prompts
        if design.judged:
            _ = stage.judge_prompts
    except PromptTooLong as error:
        return f"{error}. Shorten the scene or the templates"
    return None


def _language(scene: bytes) -> Language | None:
    return language_of(Scene.model_validate(json.loads(scene))) if _HAN_BYTE.search(scene) else None


class Additions:
    """Sessions that are to join an evaluation, with their scenes and the texts that they name."""

    def __init__(self, to: Evaluation | None = None) -> None:
        self.scenes: list[SceneEntry] = []
        self.sessions: list[SessionEntry] = []
        self.texts: dict[str, bytes] = {}
        self.languages: dict[str, Language | None] = {}
        """By id, for scenes that keep the one they had elsewhere. The rest go by their text."""
        self._positions = {scene.id: at for at, scene in enumerate(to.scenes if to else ())}
        self._room = MAX_SESSIONS - len(to.sessions if to else ())

    def keep(self, text: bytes) -> str:
        if len(text) > MAX_TEXT_BYTES:
            raise BadInput(f"A transcript or prompt set is over {MAX_TEXT_BYTES >> 20} MiB.")
        key = text_hash(text)
        self.texts[key] = text
        return key

    def add(
        self, scene_id: str, scene: bytes, runs: Iterable[int], given: Given | None = None
    ) -> None:
        """Add sessions of one scene."""
        if scene_id not in self._positions:
            self._positions[scene_id] = len(self._positions)
            language = self.languages[scene_id] if scene_id in self.languages else _language(scene)
            self.scenes.append(SceneEntry(id=scene_id, text=self.keep(scene), language=language))
        key = self.keep(given.model_dump_json().encode()) if given else None
        position = self._positions[scene_id]
        self.sessions += [SessionEntry(scene=position, run=run, given=key) for run in runs]
        if len(self.sessions) > self._room:
            raise BadInput(f"An evaluation holds {MAX_SESSIONS:,} sessions at most.")

    def extend(
        self, evaluation: Evaluation, choices: Choices | None = None, scenes_name: str | None = None
    ) -> None:
        added = Roster(scenes=self.scenes, sessions=self.sessions)
        event = PlanExtended(added=added, choices=choices, scenes_name=scenes_name)
        evaluation.record(event, self.texts)


class Draft(Additions):
    def __init__(self, design: Design, endpoints: dict[Role, Endpoint], *, named: bool) -> None:
        """Unless the user `named` it, its name may be changed to keep names apart."""
        super().__init__()
        self.id = secrets.token_hex(6)
        self.design = design
        self.endpoints = endpoints
        self.named = named

    def record(self, store: Store, taken: Collection[str], limits: Limits | None) -> Evaluation:
        """Write the first events. The limits go in the same commit, so no budget can be lost."""
        name = self.design.name
        if name in taken and self.named:
            raise BadInput(
                f"An evaluation is already called {name!r}. Resume it, or rename this one."
            )
        if name in taken:
            name = next(free for n in count(2) if (free := f"{name}-{n}") not in taken)
        design = self.design.model_copy(update={"name": name})
        plan = Plan(design=design, scenes=self.scenes, sessions=self.sessions)
        then = [run_started(limits)] if limits else []
        store.record(self.id, None, EvaluationStarted(plan=plan), *then, texts=self.texts)
        self.texts.clear()
        return Evaluation(store, self.id)


def draft_run(settings: Settings, *, live: bool) -> Draft:
    rules = settings.rules
    if settings.continue_from >= (rounds := settings.rounds or rules.max_rounds):
        raise BadInput(f"continue_from should be less than the {rounds} rounds.")
    if settings.margin:
        raise BadInput("A margin needs a baseline. Name one with --against.")
    # The official scenes wait for the models, so that a wrong flag costs no download.
    own = load_scenes(settings) if settings.scenes else None
    settings = suited_to(own[0], settings) if own else settings
    chosen = choose_models(settings, live=live)
    scenes, scenes_name = own or load_scenes(settings)
    wanted = settings.prompts or "coser"
    prompts = load_prompts(wanted, rules)
    draft = draft_played(settings, chosen, prompts, prompts_name(wanted), scenes_name)
    runs = settings.runs or (rules.ranked_runs if settings.preset == "full" else 1)
    for loaded in scenes:
        if fault := prompt_fault(draft.design, prompts, loaded.scene):
            raise BadInput(f"{loaded.where}: {fault}.")
        draft.add(loaded.scene.id, loaded.text, range(1, runs + 1))
    return draft


def choose_models(settings: Settings, *, live: bool) -> dict[Role, tuple[Model, Endpoint]]:
    roles = [role for role in ROLES if role != "judge" or not settings.no_judge]
    return {role: choose_model(role, settings, live=live) for role in roles}


def draft_played(
    settings: Settings,
    chosen: Mapping[Role, tuple[Model, Endpoint]],
    prompts: PromptSet,
    prompts_called: str,
    scenes_name: str,
) -> Draft:
    """An evaluation that plays its own scenes, with no session yet."""
    design = Design(
        **given(settings, Variant),
        name=settings.name or short_name(chosen["actor"][0].model) or "evaluation",
        protocol=settings.rules.name,
        transcripts="played",
        critiques="none" if settings.no_judge else "judge",
        models={role: model for role, (model, _) in chosen.items()},
        prompts=prompts.digest,
        prompts_name=prompts_called,
        scenes_name=scenes_name,
        choices=Choices(**given(settings, Choices)),
        simulation=settings.simulate,
    )
    endpoints = {role: endpoint for role, (_, endpoint) in chosen.items()}
    draft = Draft(design, endpoints, named=bool(settings.name))
    draft.keep(prompts.json_bytes)
    return draft
