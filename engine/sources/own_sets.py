"""gca's own scenes and prompts, which go by the same names."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from gca.data import FOLDER
from gca.protocol.errors import BadInput


class OwnSet(NamedTuple):
    scenes: Path
    prompts: Path


IN_CHINESE = "open-zh"
OWN_SETS = {
    "open": OwnSet(FOLDER / "scenes.json", FOLDER / "prompts/open"),
    IN_CHINESE: OwnSet(FOLDER / "scenes-zh.json", FOLDER / "prompts/open-zh"),
}
PROMPT_SETS = ("coser", *OWN_SETS)


def refuse_misspelt(path: Path, setting: str, names: Collection[str]) -> None:
    """A path that leads nowhere may be the name of a set, in other letters."""
    meant = path.name.lower().replace("_", "-")
    if meant in names and meant != path.name and not path.exists():
        raise BadInput(f"{path} does not exist. For the {setting} of that name, write {meant}.")
