"""The flags that stand for settings, made from the settings' own declarations.

They are made only for the command that is run, as pydantic is too slow to import for `gca --help`.
Values stay text: the settings check them, as they do a file's.
"""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, get_origin

import click

from gca.protocol.names import ROLES

if TYPE_CHECKING:
    from gca.engine.planning.declared import Declared


def _flag(name: str, found: "Declared", *, key: str = "", hidden: bool = False) -> click.Option:
    """It is None unless it is given, so that it overrides a file only then."""
    flag, text, metavar = f"--{name.replace('_', '-')}", found.setting.help, found.setting.metavar
    switch = not (metavar or found.choices)
    if switch and found.setting.scope == "access":  # A resume may have to turn it off again.
        flag += f"/--no-{flag[2:]}"
    if found.default and isinstance(found.default, str | float | int):
        text = f"{text}  [default: {found.default}]"
    return click.Option(
        [flag, key or name],
        default=None,
        is_flag=switch or None,
        multiple=get_origin(found.type) is list,
        metavar=metavar or "|".join(found.choices) or None,
        help=text,
        hidden=hidden,
    )


def _flagged(name: str) -> dict[str, "Declared"]:
    """By the name of a class in `gca.engine.planning.settings`."""
    from gca.engine.planning import declared, settings

    every = declared.declared(getattr(settings, name))
    return {key: found for key, found in every.items() if found.setting.help}


class _WithSettings(click.Command):
    @abstractmethod
    def flags(self) -> Iterator[click.Option]: ...

    @cached_property
    def _flags(self) -> list[click.Option]:
        return list(self.flags())

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self._flags, *super().get_params(ctx)]


class Simulating(_WithSettings):
    def flags(self) -> Iterator[click.Option]:
        for name, found in _flagged("Simulation").items():
            yield _flag(name, found, key=f"sim_{name}")


class Running(_WithSettings):
    scopes: tuple[str, ...] = ("playing", "judging", "access")
    roles: tuple[str, ...] = ROLES

    def _role_settings(self) -> dict[str, "Declared"]:
        every = _flagged("RoleSettings")
        return {name: found for name, found in every.items() if found.setting.scope in self.scopes}

    def flags(self) -> Iterator[click.Option]:
        for name, found in _flagged("Settings").items():
            if found.setting.scope in self.scopes:
                yield _flag(name, found)
        for name, found in _flagged("Simulation").items():
            if found.setting.scope in self.scopes:
                yield _flag(f"sim_{name}", found)
        for name, found in self._role_settings().items():
            yield from (_flag(f"{role}_{name}", found, hidden=True) for role in self.roles)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """A flag for each role and setting would be too many to list, so they go by pattern."""
        super().format_options(ctx, formatter)
        role = self.roles[0] if len(self.roles) == 1 else "ROLE"
        with formatter.section(f"For one role alone ({', '.join(self.roles)})"):
            formatter.write_dl(
                [
                    (
                        f"--{role}-{name.replace('_', '-')} {setting.metavar or ''}",
                        setting.help or "",
                    )
                    for name, (setting, _, _) in self._role_settings().items()
                ]
            )


class Rejudging(Running):
    scopes = ("judging", "access")
    roles = ("judge",)


class Judging(Rejudging):
    def flags(self) -> Iterator[click.Option]:
        for name in ("scenes", "protocol", "continue_from"):
            yield _flag(name, _flagged("Settings")[name])
        yield from super().flags()


class Resuming(Running):
    scopes = ("access",)

    def flags(self) -> Iterator[click.Option]:
        for role in ROLES:
            text = "A role's function, again. Each role has such a flag."
            yield click.Option(
                [f"--{role}"], metavar="FILE.py:NAME", help=text, hidden=role != "actor"
            )
        yield from super().flags()


class Extending(Resuming):
    def flags(self) -> Iterator[click.Option]:
        from gca.engine.planning.extending import SIZES

        for name in SIZES:  # Each stays as it was, so none has a default.
            flag = _flag(name, _flagged("Settings")[name])
            flag.help = (flag.help or "").replace(" (the default)", "")
            yield flag
        yield from super().flags()


def options_from(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as keywords of `gca.api`."""
    from gca.engine.planning.role_settings import as_table

    options: dict[str, Any] = {}
    for key, value in flags.items():
        group, _, field = key.partition("_")
        if value is None or value == ():
            continue
        if group in ROLES:
            options.setdefault(group, {}).update({field: value} if field else as_table(value))
        elif group in ("sim", "simulate"):
            options.setdefault("simulate", {}).update({field: value} if field else {})
        else:
            options[key] = value
    return options
