"""What a gateway's headers say of a response, by data/gateways.toml."""

import re
import tomllib
from collections.abc import Mapping

from gca.data import FOLDER

_TABLE = tomllib.loads((FOLDER / "gateways.toml").read_text("utf-8"))
_FALLBACKS: dict[str, str] = _TABLE["fallback_headers"]


def fell_back(headers: Mapping[str, str]) -> bool:
    """Whether another model stood in. The headers' names are in lower case."""
    present = _FALLBACKS.keys() & headers
    return bool(present) and any(re.fullmatch(_FALLBACKS[name], headers[name]) for name in present)
