"""An evaluation of sessions that are handed in, and the check of each before it is paid for."""

import logging
from collections.abc import Collection, Mapping
from unicodedata import normalize

from gca.engine.log.limits import Access, Price
from gca.engine.log.plan import NOBODY, Design, Given, Guest, Model, Variant
from gca.engine.models.endpoints import Endpoint
from gca.engine.planning.drafting import Draft, prompt_fault
from gca.engine.planning.material import (
    load_prompts,
    load_scenes,
    prompts_name,
    scene_meant,
    suited_to,
)
from gca.engine.planning.role_settings import RoleSettings, as_table, given
from gca.engine.planning.roles import choose_model
from gca.engine.planning.settings import Settings, load_settings
from gca.engine.sessions.growing import Submission
from gca.engine.sources.pins import official_scenes
from gca.engine.sources.transcript_files import Transcript
from gca.protocol.errors import BadInput
from gca.protocol.languages import language_of, square_brackets
from gca.protocol.names import ENVIRONMENT, Role
from gca.protocol.play.text import name_speaker
from gca.protocol.steps import LineSpoken, Turn

_OF_A_RUN = ("no_judge", "against", "margin", "runs")
_OF_A_GUEST = {"function", "model", "family", "concurrency", "price"}
_UNLESS_NAMED = "the official set (--scenes names another)"
_REPORTS_ITS_OWN = Price(input=0, output=0)


def _as_spelt_in(names: Collection[str], name: str) -> str:
    """Accents that are composed in one and not in the other look alike, also in an error."""
    if name in names:
        return name
    return next((n for n in names if normalize("NFC", n) == normalize("NFC", name)), name)


class Intake:
    """The scenes and prompts that sessions may be submitted for."""

    def __init__(self, settings: Settings) -> None:
        if unfit := [name for name in _OF_A_RUN if getattr(settings, name)]:
            raise BadInput(f"{unfit[0]} is a setting of a run, and not of submitted sessions.")
        scenes, self._scenes_name = load_scenes(
            settings.model_copy(update={"preset": settings.preset or "full"})
        )
        self.settings = suited_to(scenes, settings)
        self.prompts = load_prompts(self.settings.prompts or "coser", settings.rules)
        self.scenes = {
            s.scene.id: Submission(s.scene, s.text, language_of(s.scene)) for s in scenes
        }
        self._checked: set[tuple[str, bool]] = set()

    def warn_of_official(self) -> None:
        if count := sum(each.scene.digest in official_scenes() for each in self.scenes.values()):
            logging.getLogger(__name__).warning(
                "%d of the scenes are in the official test set. A model that is trained on them "
                "has no meaningful score on it afterwards: train on scenes of your own.",
                count,
            )

    def design(self, models: Mapping[Role, Model]) -> Design:
        settings = self.settings
        return Design(
            **given(settings, Variant),
            name=settings.name or NOBODY.model,
            protocol=settings.protocol,
            transcripts="submitted",
            critiques="judge",
            models={"actor": NOBODY, **models},
            prompts=self.prompts.digest,
            prompts_name=prompts_name(settings.prompts or "coser"),
            scenes_name=self._scenes_name,
            simulation=settings.simulate,
            unmarked=True,
        )

    def draft(self, *, live: bool, named: bool) -> Draft:
        """It has a judge, and no session yet."""
        judge, endpoint = choose_model("judge", self.settings, live=live)
        draft = Draft(self.design({"judge": judge}), {"judge": endpoint}, named=named)
        draft.keep(self.prompts.json_bytes)
        return draft

    def scene(self, wanted: str) -> Submission:
        if (wanted := _as_spelt_in(self.scenes, wanted)) not in self.scenes:
            among = self._scenes_name if self.settings.scenes else _UNLESS_NAMED
            wanted = scene_meant(wanted, list(self.scenes), among, whole=True)
        return self.scenes[wanted]

    def require_prompts(self, design: Design, submission: Submission) -> None:
        if (key := (submission.scene.id, played := not submission.given)) not in self._checked:
            as_used = design.model_copy(update={"transcripts": "played"}) if played else design
            if fault := prompt_fault(as_used, self.prompts, submission.scene):
                raise BadInput(f"Scene {submission.scene.id!r}: {fault}.")
            self._checked.add(key)

    def to_judge(self, transcript: Transcript) -> Submission:
        """Its lines become what they would be, had a model said them under the rules."""
        submission = self.scene(transcript.scene)
        scene, turns = submission.scene, list[Turn]()
        speakers = [*scene.cast, *(line.character for line in scene.dialogues)]
        for number, line in enumerate(transcript.lines):
            speaker, text = _as_spelt_in(speakers, line.speaker), line.text.strip()
            if line.speaker != speaker and text.startswith(f"{line.speaker}:"):
                text = speaker + text.removeprefix(line.speaker)
            if speaker not in speakers:
                cast = ", ".join(scene.cast)
                raise BadInput(f"lines[{number}].speaker is {speaker!r}, and the cast is: {cast}.")
            text = square_brackets(speaker, text) if submission.language else text
            empty = text in ("", f"{speaker}:")
            text = name_speaker(text, speaker) if self.settings.rules.names_lines else text
            turns.append(LineSpoken(round=number, speaker=speaker, text=text, empty=empty))
        return submission._replace(given=Given(turns=turns))

    def names_an_actor(self) -> bool:
        own = self.settings.actor
        return bool(own.model or own.function or self.settings.simulate)

    def guest(
        self, actor: object, submission: Submission, character: str | None, rest: Model
    ) -> tuple[Guest, Endpoint, Access]:
        """One who plays a single character is prompted as the `rest` of the cast are."""
        table = as_table(actor)
        if not isinstance(table, dict) or not table.get("function"):
            raise BadInput("play takes a function as its actor. A model is the Evaluator's actor.")
        if other := table.keys() - _OF_A_GUEST:
            raise BadInput(f"The actor of one session takes no {min(other)}.")
        cast = [name for name in submission.scene.cast if name != ENVIRONMENT]
        if character is not None and character not in cast:
            raise BadInput(f"character is {character!r}, and the cast is: {', '.join(cast)}.")
        own = load_settings(None, {"actor": table}).actor
        shaping = given(self.settings.actor, RoleSettings).keys() & {"temperature", "max_tokens"}
        shared = {name: getattr(self.settings.actor, name) for name in shaping}
        own = own.model_copy(update=shared | ({"family": rest.family} if character else {}))
        model, endpoint = choose_model(
            "actor", self.settings.model_copy(update={"actor": own}), live=True
        )
        access = Access(concurrency=own.concurrency, price=own.price or _REPORTS_ITS_OWN)
        return Guest(model=model, character=character), endpoint, access
