"""More runs or scenes for an old evaluation: those that a run of that size would have had."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gca.engine.log.plan import Choices, Design
from gca.engine.log.store import text_hash
from gca.engine.planning.drafting import Additions, prompt_fault
from gca.engine.planning.material import SELECTION, load_scenes
from gca.engine.planning.resuming import require_same_plan
from gca.engine.planning.role_settings import given
from gca.engine.planning.settings import Settings
from gca.engine.sessions.bundled import is_bundled
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sources.own_sets import OWN_SETS
from gca.protocol.errors import BadInput

SIZES = ("preset", "runs", "limit", "scenes")
"""The settings that an extension may change."""
_GCAS_SCENES = {"official": None} | {name: Path(name) for name in OWN_SETS}


def why_not_extensible(evaluation: Evaluation) -> str | None:
    design = evaluation.design
    if design.reference:
        return "it is a calibration. Calibrate again, with a higher --limit"
    if design.transcripts == "imported":
        return "it was imported, and gca cannot play more of it"
    if design.transcripts == "submitted":
        return "its sessions were submitted. Submit more with `gca judge` or an Evaluator"
    if design.transcripts != "played":
        return "it judges another's transcripts. Extend their source, and rejudge that"
    if is_bundled(evaluation.store, evaluation.id):
        return "it came from a bundle, and a bundle never decides where gca sends requests"
    return None


class Extension(Additions):
    """What the settings leave open stays as it was."""

    def __init__(self, evaluation: Evaluation, settings: Settings) -> None:
        super().__init__(evaluation)
        design, asked = evaluation.design, given(settings, Settings)
        if reason := why_not_extensible(evaluation):
            raise BadInput(f"{design.name} cannot be extended: {reason}.")
        sizes = {name: asked.pop(name) for name in SIZES if name in asked}
        require_same_plan(Settings.model_construct(**asked), evaluation)

        had = max(session.run for session in evaluation.sessions)
        runs = settings.runs or max(had, evaluation.rules.ranked_runs * (settings.preset == "full"))
        if runs < had:
            raise BadInput(f"{design.name} has {had} runs already, and an extension only adds.")
        changed = {name: value for name, value in sizes.items() if name != "scenes"}
        self._choices = (design.choices or Choices()).model_copy(update=changed)
        if self._choices.runs:
            self._choices = self._choices.model_copy(update={"runs": runs})

        scenes = {scene.id: evaluation.store.text(scene.text) for scene in evaluation.scenes}
        self._scenes_name = design.scenes_name
        if _needs_scenes(design, sizes):
            scenes, self._scenes_name = _load(evaluation, self._choices, settings.scenes)
            _require_all_kept(evaluation, scenes)
        planned = {(evaluation.scenes[s.scene].id, s.run) for s in evaluation.sessions}
        for scene, text in scenes.items():
            self.add(
                scene, text, (run for run in range(1, runs + 1) if (scene, run) not in planned)
            )

    def record(self, evaluation: Evaluation) -> None:
        self.extend(evaluation, self._choices, self._scenes_name)


def _needs_scenes(design: Design, sizes: Mapping[str, Any]) -> bool:
    """More runs of the same scenes need only the store, which keeps no file's path."""
    if "scenes" in sizes or design.scenes_name in _GCAS_SCENES:
        return bool(sizes.keys() - {"runs"})
    was = design.choices or Choices()
    now = was.model_copy(update=sizes)
    return (now.preset == "quick", now.limit) != (was.preset == "quick", was.limit)


def _load(
    evaluation: Evaluation, choices: Choices, file: Path | None
) -> tuple[dict[str, bytes], str]:
    design = evaluation.design
    if file is None and design.scenes_name not in _GCAS_SCENES:
        raise BadInput(
            f"The scenes of {design.name} came from {design.scenes_name}, and only those that it "
            "plays are stored. Give the file again with --scenes."
        )
    selection = choices.model_dump(include=SELECTION)
    source = file or _GCAS_SCENES[design.scenes_name]
    scenes, name = load_scenes(
        Settings(**selection, scenes=source, continue_from=design.continue_from)
    )
    for loaded in scenes:
        if fault := prompt_fault(design, evaluation.prompts, loaded.scene):
            raise BadInput(f"{loaded.where}: {fault}.")
    return {loaded.scene.id: loaded.text for loaded in scenes}, name


def _require_all_kept(evaluation: Evaluation, scenes: Mapping[str, bytes]) -> None:
    name = evaluation.design.name
    for scene in evaluation.scenes:
        if scene.id not in scenes:
            raise BadInput(
                f"These settings leave out the scene {scene.id!r} of {name}, and an extension "
                "only adds. Check --preset, --scenes and --limit; each stays unless it is given."
            )
        if text_hash(scenes[scene.id]) != scene.text:
            raise BadInput(
                f"The scene {scene.id!r} has changed since {name} was planned. Restore it, or "
                "start a new evaluation."
            )
