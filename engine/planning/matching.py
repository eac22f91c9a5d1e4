"""Settings that put a candidate on its baseline's scale. No address or key is taken from it."""

import json
from collections.abc import Mapping
from typing import Any

from gca.engine.log.plan import Choices, Design, Model, Variant
from gca.engine.models.extras import split_extras
from gca.engine.models.functions import name_of_function
from gca.engine.planning.material import SELECTION, load_prompts
from gca.engine.planning.role_settings import RoleSettings, given
from gca.engine.planning.settings import Settings
from gca.engine.sessions.evaluation import rules_of
from gca.protocol.errors import BadInput
from gca.protocol.families import short_name
from gca.protocol.names import Role

HELPER_ROLES: tuple[Role, ...] = ("environment", "nsp", "judge")
OF_ANY_ROLE = ("temperature", "sampling", "max_tokens")
"""The settings that are part of a scale, even the actor's."""
_OF_A_HELPER = {*OF_ANY_ROLE, "family", "omit_temperature", "json_schema"}


def on_scale_of(baseline: Design, settings: Settings) -> Settings:
    """What the settings leave open becomes the baseline's. What they say otherwise is refused."""
    rules = baseline.model_dump(include={*Variant.model_fields, "protocol"})
    chosen = (baseline.choices or Choices()).model_dump(include=SELECTION)
    asked = given(settings, Settings) | {"simulate": bool(settings.simulate)}
    fixed = rules | chosen | {"no_judge": False, "simulate": bool(baseline.simulation)}
    if settings.scenes:
        asked["scenes"], fixed["scenes"] = settings.scenes.name, baseline.scenes_name
    _require_same(baseline, "", fixed, asked)
    wanted = settings.prompts
    if wanted and load_prompts(wanted, rules_of(baseline)).digest != baseline.prompts:
        raise _differs(baseline, "the prompt set", baseline.prompts_name, wanted)
    actor = baseline.models["actor"].model_dump(include={*OF_ANY_ROLE})
    _require_same(baseline, "the actor's ", actor, given(settings.actor, RoleSettings))
    if settings.actor.omit_temperature and actor["temperature"] is not None:
        raise _differs(baseline, "the actor's temperature", actor["temperature"], None)
    rules["actor"] = settings.actor.model_copy(update=actor)
    if settings.simulate and baseline.simulation:
        harsh = baseline.simulation.harsh
        if settings.simulate.harsh and set(settings.simulate.harsh) != set(harsh):
            raise _differs(baseline, "harsh", harsh, settings.simulate.harsh)
        rules["simulate"] = settings.simulate.model_copy(update={"harsh": harsh})
    settings = settings.model_copy(update=rules | chosen)
    helpers: dict[str, Any] = {role: _helper(baseline, role, settings) for role in HELPER_ROLES}
    return settings.model_copy(update=helpers)


def read_as_in(baseline: Design, role: Role, model: Model, settings: Settings) -> Model:
    """A helper is read as the baseline's was, also if a newer reading has come since."""
    if role not in HELPER_ROLES:
        return model
    reading = baseline.models[role].reading
    if settings.reading and not reading.startswith(settings.reading):
        raise _differs(baseline, f"the {role}'s reading", reading, settings.reading)
    return model.model_copy(update={"reading": reading})


def _helper(baseline: Design, role: Role, settings: Settings) -> RoleSettings:
    model, own = baseline.models[role], settings.of(role)
    if (function := own.function and name_of_function(own.function)) != model.function_name:
        raise _differs(baseline, f"the {role}'s function", model.function_name, function)
    named = own.model or (settings.rules.helpers.get(role) if settings.panel else None)
    if named and short_name(named) != short_name(model.model):
        raise _differs(baseline, f"the {role}", model.model, named)
    stored = model.model_dump(include=_OF_A_HELPER) | {"extra": _unrouted(json.loads(model.extra))}
    extra = _unrouted(split_extras(own.extra)[0]) or stored["extra"]
    _require_same(baseline, f"the {role}'s ", stored, given(own, RoleSettings) | {"extra": extra})
    stored["extra"] |= own.extra
    if not (named or settings.rules.pins(role, model.model)):  # A pinned one keeps its end date.
        stored["model"] = model.model
    mine: RoleSettings = getattr(settings, role)
    return mine.model_copy(update=stored)


def _unrouted(extra: Mapping[str, Any]) -> dict[str, Any]:
    """OpenRouter's choice of a route is the user's own, and no part of a scale."""
    return {name: value for name, value in extra.items() if name != "provider"}


def _require_same(
    baseline: Design, whose: str, fixed: Mapping[str, Any], asked: Mapping[str, Any]
) -> None:
    for name, was in fixed.items():
        if asked.get(name, was) != was:
            raise _differs(baseline, whose + name, was, asked[name])


def _differs(baseline: Design, what: str, was: object, asked: object) -> BadInput:
    return BadInput(
        f"A verdict needs the baseline's scenes and scale, and {what} is "
        f"{'not set' if was is None else repr(was)} in {baseline.name} but {asked!r} here. "
        "Change that setting, or run without --against."
    )
