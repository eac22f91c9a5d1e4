"""The readings that gca has, by the names that a log records. None is ever removed."""

import tomllib
from typing import Any

from gca.data import FOLDER
from gca.protocol.languages import CHINESE
from gca.protocol.reading import Reading
from gca.protocol.reading.literal import literal
from gca.protocol.reading.tolerant import Tolerant

LITERAL, NEWEST_TOLERANT = "literal", "tolerant-1"


def _markers(name: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / f"readings/{name}.toml").read_text("utf-8"))


TOLERANT = Tolerant(_markers(NEWEST_TOLERANT), _markers(CHINESE))
READINGS: dict[str, Reading] = {LITERAL: literal, NEWEST_TOLERANT: TOLERANT}
