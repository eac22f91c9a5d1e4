"""The scenes and prompts that the settings ask for."""

import logging
from collections.abc import Collection, Sequence

from gca.engine.planning.settings import Settings
from gca.engine.sources import coser_prompts, pinned_files
from gca.engine.sources.files import name_of, read_text, user_path
from gca.engine.sources.own_sets import IN_CHINESE, OWN_SETS, PROMPT_SETS, refuse_misspelt
from gca.engine.sources.prompt_files import read_prompt_folder
from gca.engine.sources.scene_files import LoadedScene, read_scenes
from gca.protocol.errors import BadInput
from gca.protocol.languages import Language, language_of
from gca.protocol.names import NSP_LABEL
from gca.protocol.prompts import PromptSet
from gca.protocol.rules import Rules
from gca.protocol.scenes import unplayable
from gca.protocol.versions import COSER_GCA_1_1

SELECTION = {"preset", "split", "scene", "limit"}
"""The settings that choose among a file's scenes."""
_QUICK_STEP = 10
_log = logging.getLogger(__name__)


def load_prompts(name: str, rules: Rules = COSER_GCA_1_1) -> PromptSet:
    """Nothing falls back from one set to another. Each protocol has a `coser` of its own."""
    if name == "coser":
        files = pinned_files.fetch(coser_prompts.files_for(rules))
        return coser_prompts.read_coser_prompts(files)
    if name in OWN_SETS:
        return read_prompt_folder(OWN_SETS[name].prompts)
    refuse_misspelt(folder := user_path(name), "prompts", PROMPT_SETS)
    prompts = read_prompt_folder(folder)
    if (labelled := NSP_LABEL in prompts.nsp) != rules.nsp_reasons:
        _log.warning(
            '%s %s for an answer after "%s", unlike the official prompt of %s. '
            "`gca prompts DIR --from coser --protocol %s` writes that one.",
            folder / "nsp.txt",
            "asks" if labelled else "does not ask",
            NSP_LABEL,
            rules.name,
            rules.name,
        )
    return prompts


def prompts_name(name: str) -> str:
    """What results call the set."""
    return name if name in PROMPT_SETS else f"{name_of(user_path(name).resolve())}/"


def load_scenes(settings: Settings) -> tuple[list[LoadedScene], str]:
    """The chosen scenes, and what results call them."""
    scenes, name = _all_scenes(settings)
    if settings.split:
        tags = sorted({loaded.scene.tag for loaded in scenes if loaded.scene.tag})
        scenes = [loaded for loaded in scenes if loaded.scene.tag == settings.split]
        if not scenes:
            found = f"Its tags are: {', '.join(tags[:10])}." if tags else "Its scenes have no tags."
            raise BadInput(f"No scene in {name} has the tag {settings.split!r}. {found}")
    if settings.scene:
        ids = [loaded.scene.id for loaded in scenes]
        among = f"{name} with the tag {settings.split!r}" if settings.split else name
        picked = {scene_meant(wanted, ids, among) for wanted in settings.scene}
        scenes = [loaded for loaded in scenes if loaded.scene.id in picked]
    elif settings.preset == "quick" or (settings.preset is None and settings.scenes is None):
        every, scenes = scenes, scenes[::_QUICK_STEP]
        if len(scenes) < min(settings.limit or 0, len(every)):
            _log.warning(
                "--limit %d finds only the %d scenes of the quick preset. For more, add "
                "--preset full, with --runs 1 to play each once.",
                settings.limit,
                len(scenes),
            )
    scenes = scenes[: settings.limit]
    for loaded in scenes:
        if fault := unplayable(loaded.scene, settings.continue_from):
            raise BadInput(f"{loaded.where}: {fault}.")
    return scenes, name


def _all_scenes(settings: Settings) -> tuple[list[LoadedScene], str]:
    if settings.scenes is None:
        text = pinned_files.fetch(["scenes"])["scenes"].decode()
        return read_scenes(text, "official"), "official"
    if (name := str(settings.scenes)) in OWN_SETS:
        path = OWN_SETS[name].scenes
    else:
        path = user_path(settings.scenes)
        name = name_of(path)
        refuse_misspelt(path, "scenes", OWN_SETS)
        if name.lower() in ("coser", "official") and not path.exists():
            raise BadInput(f"{path} does not exist. For the official scenes, leave scenes out.")
    return read_scenes(read_text(path), path), name


def scene_meant(wanted: str, ids: Sequence[str], among: str, *, whole: bool = False) -> str:
    """By its id or, unless that must be `whole`, by the start of one."""
    starting = [each for each in ids if each.startswith(wanted) and not whole]
    fitting = [wanted] if wanted in ids else starting
    if len(fitting) == 1:
        return fitting[0]
    from rapidfuzz import process, utils

    nearest = process.extract(wanted, fitting or ids, processor=utils.default_process, limit=3)
    problem = f"{len(fitting)} scenes in {among} fit" if fitting else f"No scene in {among} fits"
    raise BadInput(f"{problem} {wanted!r}. Give an id such as: {'; '.join(n[0] for n in nearest)}.")


def with_defaults_for(languages: Collection[Language | None], settings: Settings) -> Settings:
    """Scenes that are all Chinese get Chinese prompts, and every role is read tolerantly.

    None of them is official, so neither default costs the protocol's label.
    """
    if not (languages and all(languages)):
        return settings
    prompts, reading = settings.prompts or IN_CHINESE, settings.reading or "tolerant"
    return settings.model_copy(update={"prompts": prompts, "reading": reading})


def suited_to(scenes: Sequence[LoadedScene], settings: Settings) -> Settings:
    """The settings with those defaults, and a notice if most scenes lack prompts in Chinese."""
    languages = [language_of(loaded.scene) for loaded in scenes]
    settings, chinese = with_defaults_for(languages, settings), sum(map(bool, languages))
    if 2 * chinese > len(scenes) and settings.prompts in (None, "coser", "open"):
        _log.warning(
            "The prompts are in English, and do not ask for the Chinese of %d of the %d scenes. "
            "--prompts %s does.",
            chinese,
            len(scenes),
            IN_CHINESE,
        )
    return settings
