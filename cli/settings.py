"""The flags that stand for settings (docs/settings.md), and their way into `gca.api.Options`."""

import json
from typing import Any

import click

from gca.cli.commands import Decorator, stack

ROLES = ("actor", "environment", "nsp", "judge")
_SIMULATION = ("latency", "faults", "errors", "harsh")


def _json_object(_: click.Context, __: click.Parameter, value: str | None) -> Any:
    try:
        parsed = None if value is None else json.loads(value)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"it is not JSON: {error}") from error
    return parsed


def flag(name: str, text: str = "", **options: Any) -> Decorator:
    """An option that is None unless it is given, so that it overrides a file only then."""
    return click.option(f"--{name}", default=None, help=text, **options)


_ACCESS: dict[str, dict[str, Any]] = {
    "base-url": {},
    "provider": {},
    "api-key-env": {},
    "price": {},
    "rpm": {"type": float},
    "concurrency": {"type": int},
}
_MEASURED: dict[str, dict[str, Any]] = {
    "family": {},
    "pin": {},
    "extra": {"callback": _json_object},
    "max-tokens": {"type": int},
    "omit-temperature": {"is_flag": True},
}


def role_flags(*roles: str, measured: bool = True) -> Decorator:
    """There are too many to list in --help, so `role_note` describes them by pattern."""
    kinds = _ACCESS | _MEASURED if measured else _ACCESS
    return stack(
        *(flag(f"{r}-{key}", hidden=True, **kind) for r in roles for key, kind in kinds.items())
    )


def role_note(*roles: str, measured: bool = True) -> str:
    role = roles[0] if len(roles) == 1 else "ROLE"
    lines = [
        f"For one role alone ({', '.join(roles)}):",
        f"  --{role}-base-url URL   --{role}-provider NAME   --{role}-api-key-env VAR",
        f"  --{role}-price IN,OUT   --{role}-rpm N   --{role}-concurrency N",
    ]
    if measured:
        lines += [
            f"  --{role}-family NAME   --{role}-extra JSON   --{role}-pin OPENROUTER_PROVIDER",
            "These mark the evaluation as off-protocol:",
            f"  --{role}-max-tokens N   --{role}-omit-temperature   --judge-json-schema",
        ]
    return "\b\n" + "\n".join(lines)


access_flags = stack(
    flag("base-url", "An OpenAI-compatible endpoint, for every role.", metavar="URL"),
    flag("provider", "openai, openrouter, anthropic, vllm, ollama and so on.", metavar="NAME"),
    flag("api-key-env", "The variable that holds the key.", metavar="VAR"),
    flag("config", "Settings from a file. Flags override it.", metavar="FILE.toml"),
    flag("concurrency", "Calls in flight at most.  [default: 16]", type=int, metavar="N"),
    flag("rpm", "Requests a minute at most, for each endpoint.", type=float, metavar="N"),
    flag("budget", "Stop before the whole evaluation costs more.", type=float, metavar="USD"),
    flag("price", "Dollars for a million tokens.", metavar="IN,OUT"),
    flag("timeout", "The limit for one request.  [default: 180]", type=float, metavar="SECONDS"),
    flag("keep-going", "Do not stop for silence, starved replies or cut prompts.", is_flag=True),
)


def simulation_flags(prefix: str) -> Decorator:
    def behaviour(name: str, text: str, **options: Any) -> Decorator:
        return click.option(f"--{prefix}{name}", f"sim_{name}", help=text, **options)

    return stack(
        behaviour("latency", "Simulated delay.", type=float, metavar="SECONDS"),
        behaviour(
            "faults", "Simulated empty, blocked and broken replies.", type=float, metavar="SHARE"
        ),
        behaviour("errors", "Simulated HTTP and transport errors.", type=float, metavar="SHARE"),
        behaviour("harsh", "Make the simulated judge harsher.", multiple=True, metavar="DIMENSION"),
    )


new_evaluation_flags = stack(
    flag("judge", "The protocol's is gpt-4o-2024-08-06.", metavar="MODEL"),
    flag("judge-json-schema", hidden=True, is_flag=True),
    flag("name", "What to call the evaluation.", metavar="NAME"),
    flag("limit", "Only the first N scenes.", type=int, metavar="N"),
    flag("prompts", "The prompt set.  [default: coser]", metavar="coser|open|DIR"),
    access_flags,
    click.option("--dry-run", is_flag=True, help="Estimate calls, tokens and cost. Send nothing."),
    flag("simulate", "Use the simulated model for every role: offline and free.", is_flag=True),
    simulation_flags("sim-"),
)


def simulation_from(flags: dict[str, Any]) -> dict[str, Any]:
    given = {name: flags.get(f"sim_{name}") for name in _SIMULATION}
    return {name: value for name, value in given.items() if value not in (None, ())}


def options_from(flags: dict[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for key, value in flags.items():
        role, _, field = key.partition("_")
        if value is None or role == "sim":
            continue
        if role in ROLES:
            options.setdefault(role, {})[field or "model"] = value
        else:
            options[key] = value
    behaviour = simulation_from(flags)
    if behaviour or options.get("simulate"):
        options["simulate"] = behaviour
    return options
