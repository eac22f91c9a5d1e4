"""What a user asks for: the same settings as flags, as a TOML file, or from Python.

Those that are stored as they are given are declared in the base classes, in `gca.engine.log`.
"""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ValidationError,
    model_validator,
)

from gca.engine.log.limits import Bounds
from gca.engine.log.parts import Label, Positive, Setting
from gca.engine.log.plan import Choices, Simulation, Variant
from gca.engine.planning.labels import checked_name, checked_tags, tags_from
from gca.engine.planning.panels import PANELS, Panel, end_notice
from gca.engine.planning.role_settings import Place, RoleOrModel, RoleSettings, as_table, given
from gca.engine.sources.files import read_text, user_path
from gca.engine.sources.own_sets import PROMPT_SETS
from gca.protocol.errors import BadInput, explain
from gca.protocol.names import ROLES, Role
from gca.protocol.rules import Rules
from gca.protocol.versions import DEFAULT_PROTOCOL, PROTOCOLS


def _a_protocol(name: str) -> str:
    if name not in PROTOCOLS:
        raise ValueError(f"should be one of: {', '.join(PROTOCOLS)}")
    return name


def _switch(value: Any) -> Any:
    return {} if value is True else None if value is False else value


def _tag_words(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [f"{key}={text}" for key, text in checked_tags(value).items()]
    return [value] if isinstance(value, str) else value


_TAGS = "Mapping[str, str | float] | Sequence[str]"
_ROLE = "str | Function | Mapping[str, Any]"
_WHO = {"model", "function"}


class Settings(Bounds, Place, Variant, Choices, frozen=True):
    """docs/settings.md describes each field."""

    actor: Annotated[
        RoleOrModel,
        Setting("playing", "The model to evaluate, or file.py:function.", "MODEL", _ROLE),
    ] = RoleSettings()
    environment: Annotated[
        RoleOrModel, Setting("playing", "Narrates the scene.", "MODEL", _ROLE)
    ] = RoleSettings()
    nsp: Annotated[RoleOrModel, Setting("playing", "Picks the next speaker.", "MODEL", _ROLE)] = (
        RoleSettings()
    )
    judge: Annotated[RoleOrModel, Setting("judging", "Lists the flaws.", "MODEL", _ROLE)] = (
        RoleSettings()
    )

    name: Annotated[
        Annotated[Label, AfterValidator(checked_name)] | None,
        Setting("judging", "What to call the evaluation.", "NAME"),
    ] = None
    tag: Annotated[
        list[str],
        BeforeValidator(_tag_words),
        Setting("judging", "Tag the evaluation; repeat it for more.", "KEY=VALUE", _TAGS),
    ] = []
    protocol: Annotated[
        str, AfterValidator(_a_protocol), Setting("playing", "The rules.", "|".join(PROTOCOLS))
    ] = DEFAULT_PROTOCOL
    scenes: Annotated[
        Path | None,
        Setting(
            "playing", "A JSON or JSON Lines file, or gca's own.", "FILE|open|open-zh", "PathLike"
        ),
    ] = None
    prompts: Annotated[
        str | None,
        BeforeValidator(lambda value: value and str(value)),
        Setting(
            "judging",
            "The prompt set; a run's default is coser, or open-zh for Chinese scenes.",
            "coser|open|open-zh|DIR",
            "PathLike",
        ),
    ] = None
    panels: Annotated[
        dict[Label, Panel], Setting("access", None, accepts="Mapping[str, Mapping[str, Any]]")
    ] = {}
    no_judge: Annotated[bool, Setting("playing", "Leave the judging for `gca rejudge`.")] = False
    against: Annotated[
        Label | None, Setting("playing", "Stop once it is shown better or worse than this.", "EVAL")
    ] = None
    margin: Annotated[
        Positive | None,
        Setting("playing", "With --against: also stop once it is shown this close.", "POINTS"),
    ] = None
    simulate: Annotated[
        Simulation | None,
        BeforeValidator(_switch),
        Setting(
            "judging",
            "Use the simulated model for every role: offline and free.",
            accepts="bool | Mapping[str, Any]",
        ),
    ] = None

    @property
    def rules(self) -> Rules:
        return PROTOCOLS[self.protocol]

    @property
    def tags(self) -> dict[str, str]:
        return tags_from(self.tag)

    @property
    def all_panels(self) -> dict[str, Panel]:
        return PANELS | self.panels

    @property
    def chosen_panel(self) -> str:
        return self.panel or self.rules.panel

    @model_validator(mode="after")
    def _known_panel(self) -> "Settings":
        if taken := self.panels.keys() & PANELS.keys():
            raise ValueError(f"panels.{min(taken)} has the name of a panel that gca ships")
        if self.chosen_panel not in self.all_panels:
            raise ValueError(f"panel should be one of: {', '.join(self.all_panels)}")
        return self

    @model_validator(mode="after")
    def _sound_tags(self) -> "Settings":
        tags_from(self.tag)
        return self

    def _with_panel(self, role: Role) -> RoleSettings:
        own: RoleSettings = getattr(self, role)
        if role == "actor" or self.panel is None or own.function:
            return own
        return self.all_panels[self.panel].under(role, own, self)

    def has_own_place(self, role: Role) -> bool:
        return self._with_panel(role).placed

    def of(self, role: Role) -> RoleSettings:
        """A role's settings over its panel's, with the top level's place if neither names one."""
        own = self._with_panel(role)
        if own.placed or own.function:  # A key given for one endpoint never follows to another.
            return own
        return own.model_copy(update=given(self, Place) | given(own, Place))

    def end_notice(self, role: Role) -> str | None:
        """When the role's model ends, if it is the panel's. Raises `BadInput` once it has."""
        own: RoleSettings = getattr(self, role)
        if role == "actor" or own.model or own.function or self.simulate:
            return None
        return end_notice(self.chosen_panel, self.all_panels)


def load_settings(config: PathLike[str] | str | None, options: Mapping[str, Any]) -> Settings:
    """Settings from a TOML file, with `options` laid over them. None means "not given"."""
    values: dict[str, Any] = {}
    if config is not None:
        try:
            values = tomllib.loads(read_text(Path(config)))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise BadInput(f"{config} is not valid TOML: {error}.") from error
        _validated(values, f"{config}: ")
        for key in ("scenes", "prompts"):  # A file's paths start from the file.
            if values.get(key) not in (None, *PROMPT_SETS):
                values[key] = str(Path(config).parent / user_path(values[key]))
        for role in ROLES:
            if "function" in (table := as_table(values.get(role, {}))):
                values[role] = table | {
                    "function": str(Path(config).parent / user_path(table["function"]))
                }
    for key, value in options.items():
        if value is None:
            continue
        old, new = (as_table(side) if key in ROLES else side for side in (values.get(key), value))
        if isinstance(old, dict) and isinstance(new, dict):
            replaced = _WHO if key in ROLES and _WHO & new.keys() else set()
            new = {name: old[name] for name in old.keys() - replaced} | new
        values[key] = new
    return _validated(values, "The setting ")


def _validated(values: dict[str, Any], where: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise BadInput(f"{where}{explain(error)}.") from None  # The cause would quote secrets.
