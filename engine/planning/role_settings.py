"""What a user may say about one role."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from gca.engine.log.limits import RoleCaps, Tariff
from gca.engine.log.parts import Label, Setting
from gca.engine.log.plan import Shaping, from_json
from gca.engine.models.functions import IN_A_FILE
from gca.protocol.errors import BadInput
from gca.protocol.families import FamilyName


class Place(Tariff, frozen=True):
    """Where calls go. A role with no `base_url` or `provider` of its own takes the top level's."""

    base_url: Annotated[
        str | None,
        Setting("access", "The endpoint's base URL.", "URL"),
        Field(repr=False),
    ] = None
    provider: Annotated[
        str | None, Setting("access", "openai, openrouter, anthropic, vllm and so on.", "NAME")
    ] = None
    api_key_env: Annotated[
        str | None, Setting("access", "The variable that holds the key.", "VAR")
    ] = None
    headers: Annotated[
        dict[str, str], Setting("access", None, accepts="Mapping[str, str]"), Field(repr=False)
    ] = {}

    @property
    def placed(self) -> bool:
        return bool(self.base_url or self.provider)


class RoleSettings(Shaping, RoleCaps, Place, frozen=True):
    model: Label | None = None
    function: Callable[..., Any] | str | None = None
    """In a model's place; as text, `file.py:function`. `model` is then only what it is called."""
    family: Annotated[
        FamilyName | None, Setting("judging", "Overrides what the model's id suggests.", "NAME")
    ] = None
    extra: Annotated[
        dict[str, Any],
        BeforeValidator(from_json),
        Setting("judging", "More request fields.", "JSON"),
    ] = {}


def as_table(value: Any) -> Any:
    """For what a user gives. A stored name goes in a table, so that it is never run as code."""
    if callable(value) or (isinstance(value, str) and IN_A_FILE.fullmatch(value)):
        return {"function": value}
    if isinstance(value, str) and value.endswith(".py"):
        raise BadInput(f"Name the function too: {value}:FUNCTION.")
    return {"model": value} if isinstance(value, str) else value


RoleOrModel = Annotated[RoleSettings, BeforeValidator(as_table)]


def given(settings: BaseModel, part: type[BaseModel]) -> dict[str, Any]:
    """Those of a class's fields that the settings set, rather than leave at their defaults."""
    return {k: getattr(settings, k) for k in part.model_fields if k in settings.model_fields_set}
