"""The rows of data/providers.toml."""

import re
import tomllib
from typing import Any

from pydantic import BaseModel

from gca.data import FOLDER
from gca.engine.log.events import LimitField
from gca.protocol.families import short_name

SIMULATED = "simulated"
"""The provider of a simulated role, and the fingerprint on every simulated response."""
PYTHON = "python"
"""The provider of a role that a function plays."""

_REASONING_MODELS = re.compile(r"o\d|gpt-[5-9]")


class Provider(BaseModel, frozen=True, extra="forbid"):
    url: str | None = None
    host: str | None = None
    key_env: str | None = None
    key_header: str | None = None
    vendor: str = ""
    limit_field: LimitField | None = None
    fields: dict[str, Any] = {}
    router: bool = False
    vendor_tags: dict[str, list[str]] = {}
    tier_tags: list[str] = []
    wire: str = "chat-2"
    self_hosted: bool = False

    def owns(self, host: str) -> bool:
        return bool(self.host and re.fullmatch(self.host, host))

    def limit_field_for(self, model: str) -> LimitField:
        """The first guess. A server that asks for the other name gets it from then on."""
        reasons = _REASONING_MODELS.match(short_name(model))
        return self.limit_field or ("max_completion_tokens" if reasons else "max_tokens")


PROVIDERS = {
    name: Provider(**row)
    for name, row in tomllib.loads((FOLDER / "providers.toml").read_text("utf-8")).items()
}
_PLAIN = Provider()


def provider_named(name: str) -> Provider:
    return PROVIDERS.get(name, _PLAIN)
