"""A new run of an old evaluation. Keys, prices and limits may change. What is measured may not."""

import logging
from collections.abc import Mapping
from typing import Any

from gca.engine.log.limits import Access, Address, Limits
from gca.engine.log.plan import Baseline, Model, Variant
from gca.engine.models.endpoints import Endpoint, find_endpoint
from gca.engine.models.providers import PYTHON, SIMULATED
from gca.engine.models.secrets import REDACTED, Known, redact_url
from gca.engine.planning.material import prompts_name
from gca.engine.planning.role_settings import RoleSettings, given
from gca.engine.planning.roles import choose_limits, whose, work_out_model
from gca.engine.planning.screening import known_from
from gca.engine.planning.settings import Settings
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sources.files import name_of
from gca.protocol.errors import BadInput
from gca.protocol.names import Role

_NOT_CHOSEN = ("dropped", "fields", "wire", "reading")
"""Fields of a `Model` that gca works out. A resume uses them as they were stored."""
_MID_SESSION = (
    "Sessions go on from the call where they stopped, so a function that keeps state must rebuild "
    "it from call.messages when it meets a call.session that it does not know."
)
_ADVICE = "Resume without that setting, or start a new evaluation."


def require_same_plan(settings: Settings, evaluation: Evaluation) -> None:
    """A settings file may serve a run and its resume, so long as the two agree."""
    design, asked = evaluation.design, given(settings, Settings)
    fixed: dict[str, object] = {"prompts": design.prompts_name}
    if not design.simulation:
        fixed["simulate"] = None
    if design.transcripts == "played":  # A rejudge takes no notice of a file's other settings.
        runs = max(session.run for session in evaluation.sessions)
        fixed |= design.model_dump(include={*Variant.model_fields, "protocol"})
        fixed |= dict(design.choices or ())
        fixed |= {"no_judge": not design.judged, "scenes": design.scenes_name, "runs": runs}
        fixed |= _of_test(design.against, settings.against)
        if not design.choices and not settings.runs:  # A preset then shows only in the runs.
            fixed["preset"] = "full" if runs >= evaluation.rules.ranked_runs else "quick"
    if settings.scenes:
        asked["scenes"] = name_of(settings.scenes)
    if settings.prompts:
        asked["prompts"] = prompts_name(settings.prompts)
    for name, was in fixed.items():
        if asked.get(name, was) != was:
            raise _cannot_change(name, was)


def _of_test(baseline: Baseline | None, wanted: str | None) -> dict[str, object]:
    if baseline is None:
        return {"against": None, "margin": None}
    by_id = wanted and baseline.source.id.startswith(wanted)
    return {"against": wanted if by_id else baseline.source.name, "margin": baseline.margin}


def _cannot_change(what: str, was: object) -> BadInput:
    shown = "not set" if was is None else repr(was)
    return BadInput(f"A resume cannot change {what}, which is {shown}. {_ADVICE}")


def reconnect(
    settings: Settings, evaluation: Evaluation, *, moved: bool, live: bool = True
) -> tuple[dict[Role, Endpoint], Limits]:
    """If it has `moved`, a role may be given another address, which the limits then record."""
    design, before = evaluation.design, evaluation.limits or Limits()
    access = {role: before.access.get(role, Access()) for role in design.called}
    models = {role: access[role].whereabouts(design.models[role]) for role in design.called}
    known = known_from(settings, (model.model for model in design.models.values()))
    settings = _confine(settings, models, known, moved=moved)
    endpoints = {}
    for role, model in models.items():
        own, stays = settings.of(role), True
        if model.function_name and not own.function:
            raise BadInput(
                f"The {role} is the function {model.function_name}, and a store never makes gca "
                f"import one. Give it again: --{role} FILE.py:{model.function_name}. {_MID_SESSION}"
            )
        if moved and own.placed and not design.simulation:
            asked = find_endpoint(role, own, model.model, need_key=False, known=known)
            stays = asked.was_stored_as(model.url)
        stored = model.model_dump(include=set(RoleSettings.model_fields) - {"provider"})
        stored |= _way_back(role, own, model, access[role]) if stays else {}
        alone = {role: stored | given(own, RoleSettings), "protocol": design.protocol}
        again, endpoints[role] = work_out_model(
            role,
            Settings.model_validate(alone | {"simulate": design.simulation}),
            known,
            live=live,
            wire=model.wire,
        )
        if stays and not endpoints[role].was_stored_as(model.url):
            # An earlier version may have stored a secret in it, so it is not quoted as it is.
            raise BadInput(
                f"A resume cannot change the {role}'s url, which is "
                f"{redact_url(model.url, known)[0]!r}. If the same model has moved, add --moved."
            )
        _require_same_model(role, model, again, stays=stays)
        if not stays:
            access[role] = _after_move(role, again, endpoints[role], access[role])
    if live and any(model.function_name for model in models.values()):
        logging.getLogger(__name__).warning(_MID_SESSION)
    before = before.model_copy(update={"access": access})
    return endpoints, choose_limits(settings, design, endpoints, before)


def _confine(
    settings: Settings, models: Mapping[Role, Model], known: Known, *, moved: bool
) -> Settings:
    """Keep a top-level address, key, header or price to the endpoint that it is meant for."""
    shared = sorted(settings.model_fields_set & {"api_key_env", "headers", "price"})
    served = {role: model for role, model in models.items() if not model.function_name}
    heirs = {role: model for role, model in served.items() if not settings.has_own_place(role)}
    several = len({model.url for model in heirs.values()}) > 1
    if settings.base_url or settings.provider:
        top = find_endpoint("actor", settings, "", need_key=False, known=known)
        others = {role: model for role, model in heirs.items() if not top.was_stored_as(model.url)}
        if len(others) < len(heirs):
            own: dict[str, Any] = {
                r: getattr(settings, r).model_copy(update={"provider": m.provider})
                for r, m in others.items()
            }
            return settings.model_copy(update=own)
        if moved and several:
            raise BadInput("The roles use different endpoints. Say whose moved: --ROLE-base-url.")
    elif shared and several:
        raise whose(shared[0])
    return settings


def _way_back(role: Role, own: RoleSettings, model: Model, before: Access) -> dict[str, object]:
    """The settings that lead to a role's endpoint, so far as they were stored."""
    if REDACTED in model.url and not own.base_url:
        raise BadInput(f"The {role}'s URL held a secret, which was not stored. Give it again.")
    if missing := {*before.headers} - {name.lower() for name in own.headers}:
        raise BadInput(f"The {role}'s header {min(missing)} was not stored. Give --config again.")
    provider = None if model.provider in (SIMULATED, PYTHON) else model.provider
    return {"base_url": model.url or None, "provider": provider, "api_key_env": before.key_env}


def _require_same_model(role: Role, model: Model, again: Model, *, stays: bool) -> None:
    if again.function_name != model.function_name:
        raise _cannot_change(f"the {role}'s function", model.function_name)
    if again.extra != model.extra:  # They may hold a secret that an earlier version let in.
        raise BadInput(f"A resume cannot change the {role}'s extra fields. {_ADVICE}")
    free = ("url", *_NOT_CHOSEN) if stays else ("url", "provider", *_NOT_CHOSEN)
    for field, was in model:
        if field not in free and getattr(again, field) != was:
            raise _cannot_change(f"the {role}'s {field}", was)


def _after_move(role: Role, model: Model, endpoint: Endpoint, before: Access) -> Access:
    """A key was given for the old address, so it follows only if it is given again."""
    if before.key_env and not endpoint.key_env:
        raise BadInput(
            f"The {role}'s key was given for its old address. Name the key for the new one with "
            f"--{role}-api-key-env."
        )
    own_price = before.price if before.price and before.price.source == "user" else None
    moved_to = Address(url=model.url, provider=model.provider)
    return before.model_copy(update={"moved_to": moved_to, "price": own_price})
