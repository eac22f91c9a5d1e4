"""A prompt set in a folder: five templates, and parts.toml for the short pieces."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from gca.engine.sources.files import read_text
from gca.engine.sources.own_sets import PROMPT_SETS
from gca.protocol.errors import BadInput, explain
from gca.protocol.prompts import PromptSet

_TEMPLATES = ("character", "environment", "nsp", "judge", "repair")
_PARTS = "parts.toml"
_HEADING = """\
# The short pieces of a prompt set. `gca prompts` on the open set writes a comment on each.
# [edges] has the whitespace before and after each .txt file, which an editor may not keep.

"""


class _Layout(BaseModel):
    edges: dict[str, tuple[str, str]] = {}


def _file(template: str) -> str:
    return f"{template}.txt"


def read_prompt_folder(folder: Path) -> PromptSet:
    if not folder.is_dir():
        sets = ", ".join(PROMPT_SETS)
        raise BadInput(f"--prompts takes {sets} or a folder, and {folder} is no folder.")
    try:
        values = tomllib.loads(read_text(folder / _PARTS))
        edges = _Layout(edges=values.pop("edges", {})).edges
    except ValidationError as error:
        raise BadInput(f"{folder / _PARTS}: {explain(error)}.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(f"{folder / _PARTS} is not valid TOML: {error}.") from error
    for name in _TEMPLATES:
        if name in values:
            raise BadInput(f"{folder / _PARTS}: {name} belongs in {_file(name)}.")
        # Editors disagree about how a file ends.
        before, after = edges.get(name, ("", "\n"))
        values[name] = before + read_text(folder / _file(name)).strip() + after
    try:
        return PromptSet.model_validate(values)
    except ValidationError as error:
        field = error.errors()[0]["loc"][0]
        file = _file(str(field)) if field in _TEMPLATES else _PARTS
        raise BadInput(f"{folder / file}: {explain(error)}.") from error


def files_in(folder: Path) -> dict[str, bytes]:
    """A set of gca's own as it is, with its comments."""
    return {name: (folder / name).read_bytes() for name in (_PARTS, *map(_file, _TEMPLATES))}


def files_of(prompts: PromptSet) -> dict[str, bytes]:
    """The files that are read back as this very set."""
    import tomli_w

    parts = prompts.model_dump()
    templates: dict[str, str] = {name: parts.pop(name) for name in _TEMPLATES}
    parts["edges"] = {name: text.partition(text.strip())[::2] for name, text in templates.items()}
    texts = {_PARTS: _HEADING + tomli_w.dumps(parts, multiline_strings=True)}
    texts |= {_file(name): f"{text.strip()}\n" for name, text in templates.items()}
    return {name: text.encode() for name, text in texts.items()}


def write_prompt_folder(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    if taken := [name for name in files if (folder / name).exists()]:
        raise BadInput(f"{folder} already holds {taken[0]}. Choose a new folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            (folder / name).write_bytes(data)
    except OSError as error:
        raise BadInput(f"Cannot write {folder}: {error.strerror}.") from error
    return [folder / name for name in files]
