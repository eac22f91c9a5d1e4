"""Getting scenes and prompts."""

from contextlib import suppress
from pathlib import Path

from gca.api.opening import PathLike
from gca.engine.planning.material import load_prompts, load_scenes
from gca.engine.planning.settings import load_settings
from gca.engine.sources import pinned_files
from gca.engine.sources.files import user_path
from gca.engine.sources.own_sets import OWN_SETS, PROMPT_SETS
from gca.engine.sources.pins import PINS, RUN_PINS
from gca.engine.sources.prompt_files import files_in, files_of, write_prompt_folder
from gca.protocol.errors import BadInput
from gca.protocol.scenes import Scene


def fetch(checkout: PathLike | None = None) -> Path:
    """Put the official scenes and the authors' pinned files in the cache, and return its folder.

    The stored runs that `calibrate` needs are not downloaded, but are copied from a checkout.
    """
    folder = None if checkout is None else user_path(checkout)
    pinned_files.fetch([name for name in PINS if name not in RUN_PINS], folder)
    if folder:
        with suppress(BadInput):  # A clone of the main branch alone lacks them.
            pinned_files.fetch([name for name in PINS if name in RUN_PINS], folder)
    return pinned_files.cache_folder()


def write_prompts(
    folder: PathLike, source: str = "open", *, protocol: str | None = None
) -> list[Path]:
    """Write out a prompt set, to start one's own from: `open`, `open-zh` or `coser`.

    `protocol` says whose `coser` it is.
    """
    rules = load_settings(None, {"protocol": protocol}).rules
    if source not in PROMPT_SETS:
        raise BadInput(f"The set to write out should be one of: {', '.join(PROMPT_SETS)}.")
    own = OWN_SETS.get(source)
    files = files_in(own.prompts) if own else files_of(load_prompts(source, rules))
    return write_prompt_folder(user_path(folder), files)


def scenes(scenes: PathLike | None = None, *, split: str | None = None) -> list[Scene]:
    """The official scenes, one of gca's own sets, or those of a file. Each has an `id`."""
    settings = load_settings(None, {"scenes": scenes, "split": split, "preset": "full"})
    return [loaded.scene for loaded in load_scenes(settings)[0]]
