"""From the settings to each role's model, endpoint and limits."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import orjson

from gca.engine.log.limits import Access, Bounds, Limits, Price, RoleCaps
from gca.engine.log.plan import Design, Model, Shaping
from gca.engine.models.endpoints import Endpoint, find_endpoint
from gca.engine.models.extras import split_extras
from gca.engine.models.functions import Function, load_function, name_of_function
from gca.engine.models.pricing.money import library_price
from gca.engine.models.providers import PYTHON, SIMULATED, Provider, provider_named
from gca.engine.models.readings import LITERAL, NEWEST_TOLERANT
from gca.engine.models.secrets import Known
from gca.engine.models.wires.function import PYTHON_CALL
from gca.engine.models.wires.registry import table_of
from gca.engine.planning.role_settings import RoleSettings, given
from gca.engine.planning.screening import known_from, refuse_secrets
from gca.engine.planning.settings import Settings
from gca.protocol.errors import BadInput
from gca.protocol.families import family_of
from gca.protocol.names import ROLES, Role

_FREE = Price(input=0, output=0, source="simulated")
_OF_SERVERS = (
    "sampling",
    "base_url",
    "provider",
    "api_key_env",
    "headers",
    "pin",
    "extra",
    "json_schema",
)
_SIMULATED_LIMITS = Limits(backoff=0.01)


def choose_model(role: Role, settings: Settings, *, live: bool) -> tuple[Model, Endpoint]:
    """For a new evaluation. Unless it is `live`, this needs no key and sends nothing."""
    settings.end_notice(role)
    extra, dropped = split_extras(settings.of(role).extra)
    names = dict.fromkeys([*dropped, *settings.of(role).sampling])
    stored, known = [orjson.loads(_json(extra, role)), names], known_from(settings)
    refuse_secrets(role, settings, stored, known)
    return work_out_model(role, settings, known, live=live)


def work_out_model(
    role: Role, settings: Settings, known: Known, *, live: bool, wire: str = ""
) -> tuple[Model, Endpoint]:
    """This looks for no secret in the settings, so what is already stored can always resume."""
    own = settings.of(role)
    if own.json_schema and role != "judge":
        raise BadInput(f"json_schema is a setting of the judge, not of the {role}.")
    if own.omit_temperature and own.temperature is not None:
        raise BadInput(f"The {role} has both temperature and omit_temperature. Give one.")
    if own.function:
        return _function(role, own.function, settings, known, live=live)
    stand_in = SIMULATED if settings.simulate else None
    name = own.model or settings.rules.helpers.get(role) or stand_in
    if name is None:
        raise BadInput("Name the model to evaluate with --actor, or try gca with --simulate.")
    if settings.price and not own.placed and any(map(settings.has_own_place, ROLES)):
        raise whose("price")
    if settings.simulate:
        endpoint = Endpoint(SIMULATED, "")
    else:
        endpoint = find_endpoint(role, own, name, need_key=live, known=known, wire=wire)
        if live:
            from gca.engine.models.backends.network import way_to

            way_to(endpoint.base)  # Refuse a proxy or certificates before anything is stored.
    provider = provider_named(endpoint.provider)
    name, wire = _as_called(name, provider), wire or provider.wire
    if own.pin and not (provider.router or settings.simulate):
        raise BadInput(f"pin is for OpenRouter, and the {role}'s provider is {endpoint.provider}.")

    extra, dropped = split_extras(own.extra, table_of(wire).reserved)
    fields, pin = extra | provider.fields, None
    if provider.router:
        from gca.engine.models import routers

        needs = {"max_tokens"} if own.omit_temperature else {"max_tokens", "temperature"}
        needs |= own.sampling.keys()
        pin = own.pin or routers.evident_pin(name, extra, settings.rules)
        if pin is None and live:
            pin = routers.choose_pin(role, name, needs, endpoint)
        fields = routers.pinned(fields, pin) if pin else fields
    model = Model(
        **given(own.model_copy(update={"pin": pin}), Shaping),
        model=name,
        family=own.family or family_of(name),
        provider=endpoint.provider,
        url=endpoint.public_url,
        extra=_json(extra, role),
        dropped=dropped,
        fields=_json(fields, role),
        wire=wire,
        reading=_reading(role, name, settings),
    )
    return model, endpoint


def _function(
    role: Role, function: Function | str, settings: Settings, known: Known, *, live: bool
) -> tuple[Model, Endpoint]:
    """Its own name does not choose its family, as one that the user gives it does."""
    own, name = settings.of(role), name_of_function(function)
    if given_too := [setting for setting in _OF_SERVERS if getattr(own, setting)]:
        raise BadInput(f"The {role} is a function, so it takes no {given_too[0]}.")
    model = Model(
        **given(own, Shaping),
        model=own.model or name,
        family=own.family or family_of(own.model or ""),
        provider=PYTHON,
        wire=PYTHON_CALL,
        reading=_reading(role, "", settings),
        function_name=name,
    )
    loaded: Function | None
    if not isinstance(function, str):
        loaded = function
    else:
        loaded = load_function(function) if live else None
    return model, Endpoint(PYTHON, "", secrets=list(known.secrets), function=loaded)


def _reading(role: Role, model: str, settings: Settings) -> str:
    """The rules define what the replies of their own helpers mean."""
    literal = (
        settings.reading == "literal" if settings.reading else settings.rules.pins(role, model)
    )
    return LITERAL if literal else NEWEST_TOLERANT


def _as_called(name: str, provider: Provider) -> str:
    if provider.router and "/" not in name and family_of(name) in ("gpt", "o1"):
        return f"openai/{name}"
    return name.removeprefix(provider.vendor)


def _json(fields: Mapping[str, Any], role: Role) -> str:
    try:
        return orjson.dumps(fields).decode()
    except orjson.JSONEncodeError as error:
        raise BadInput(f"The {role}'s extra fields cannot be sent as JSON: {error}.") from error


def whose(setting: str) -> BadInput:
    flag = setting.replace("_", "-")
    return BadInput(
        f"The roles use different endpoints, so it is unclear which one {setting} is for. "
        f"Give it with that endpoint's --base-url or --provider, or for each role: --ROLE-{flag}."
    )


def _access(own: RoleSettings, model: Model, endpoint: Endpoint, before: Access) -> Access:
    price, model = own.price or before.price, before.whereabouts(model)
    if price is None and model.provider == SIMULATED:
        price = _FREE
    elif price is None and provider_named(model.provider).owns(urlsplit(model.url).hostname or ""):
        price = library_price(model.model, model.url, model.fields)
    headers = sorted(name.lower() for name in own.headers) if model.url else []
    known = {"price": price, "key_env": endpoint.key_env, "headers": headers}
    return before.model_copy(update=given(own, RoleCaps) | known)


def choose_limits(
    settings: Settings,
    design: Design,
    endpoints: Mapping[Role, Endpoint],
    before: Limits | None = None,
) -> Limits:
    """What the settings leave open stays as it was in the run `before`, the budget included."""
    before = before or (_SIMULATED_LIMITS if design.simulation else Limits())
    access = {
        role: _access(
            settings.of(role),
            design.models[role],
            endpoints[role],
            before.access.get(role, Access()),
        )
        for role in design.called
    }
    limits = before.model_copy(update=given(settings, Bounds) | {"access": access})
    unpriced = [role for role, access in limits.access.items() if access.price is None]
    if limits.budget is not None and unpriced:
        roles = ", ".join(f"the {role} ({design.models[role].model})" for role in unpriced)
        flags = ", ".join(f"--{role}-price" for role in unpriced)
        shared = len(unpriced) > 1 and len({each.place for each in endpoints.values()}) == 1
        raise BadInput(
            f"A budget needs a price for {roles}. Give {flags}{' or one --price' * shared}: "
            "INPUT,OUTPUT in dollars a million tokens, or 0,0 if it is free."
        )
    return limits
