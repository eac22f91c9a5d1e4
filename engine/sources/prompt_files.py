"""A prompt set in a folder: five templates, and parts.toml for the short pieces."""

import shutil
import tomllib
from pathlib import Path

from pydantic import ValidationError

from gca.data import FOLDER
from gca.engine.sources.files import read_text
from gca.protocol.errors import BadInput, explain
from gca.protocol.prompts import PromptSet

OPEN_PROMPTS = FOLDER / "prompts" / "open"
_TEMPLATES = ("character", "environment", "nsp", "judge", "repair")
_PARTS = "parts.toml"


def read_prompt_folder(folder: Path) -> PromptSet:
    if not folder.is_dir():
        raise BadInput(f"--prompts takes coser, open or a folder, and {folder} is no folder.")
    try:
        values = tomllib.loads(read_text(folder / _PARTS))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(f"{folder / _PARTS} is not valid TOML: {error}.") from error
    for name in _TEMPLATES:
        if name in values:
            raise BadInput(f"{folder / _PARTS}: {name} belongs in {name}.txt.")
        # Editors disagree about how a file ends.
        values[name] = read_text(folder / f"{name}.txt").strip() + "\n"
    try:
        return PromptSet.model_validate(values)
    except ValidationError as error:
        field = error.errors()[0]["loc"][0]
        file = f"{field}.txt" if field in _TEMPLATES else _PARTS
        raise BadInput(f"{folder / file}: {explain(error)}.") from error


def write_open_prompts(folder: Path) -> list[Path]:
    sources = [OPEN_PROMPTS / name for name in (_PARTS, *(f"{t}.txt" for t in _TEMPLATES))]
    if taken := [source.name for source in sources if (folder / source.name).exists()]:
        raise BadInput(f"{folder} already holds {taken[0]}. Choose a new folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return [shutil.copyfile(source, folder / source.name) for source in sources]
    except OSError as error:
        raise BadInput(f"Cannot write {folder}: {error.strerror}.") from error
