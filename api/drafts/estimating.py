"""What a draft would cost: its real requests, answered with replies of a typical length."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain

from gca.engine.log.limits import Limits
from gca.engine.log.plan import Given
from gca.engine.models.pricing.caches import cache_of
from gca.engine.models.pricing.money import cost_of
from gca.engine.planning.drafting import Draft
from gca.engine.sessions.evaluation import stage_of
from gca.projections.output import Output, grouped
from gca.protocol.languages import Language
from gca.protocol.names import DIMENSIONS, END_CHAT, ENVIRONMENT, NSP_LABEL, Role
from gca.protocol.play.transcripts import judge_input
from gca.protocol.prompts import PromptSet
from gca.protocol.scenes import Scene
from gca.protocol.stage import Stage
from gca.protocol.steps import LineSpoken, Pump, Reply, Request, decisions

# docs/costs.md says where these come from.
LINES = 15
LINE_BYTES = 316
CRITIQUE_TOKENS = 264
BYTES_PER_TOKEN = 4.9
_ENVIRONMENT_EVERY = 5
_FILLER = " ".join(f"w{number:03}" for number in range(LINE_BYTES))
"""No word recurs, so no family's repetition cut shortens it."""


class RoleEstimate(Output):
    model: str
    provider: str
    url: str
    """Where its calls would go, without secrets. A function or a simulated model has none."""
    calls: int
    input_tokens: int
    cached_tokens: int
    written_tokens: int
    """The parts of the input that are read from the provider's cache, and written to it."""
    output_tokens: int
    usd: float | None
    price_source: str | None


class Estimate(Output):
    sessions: int
    simulated: bool
    roles: dict[str, RoleEstimate]
    usd: float | None
    """None when any role's price is unknown."""
    budget: float | None


def _tokens(text: str, language: Language | None) -> float:
    """In a Chinese scene, each character of three bytes is a token."""
    size = len(text.encode())
    wide = (size - len(text)) // 2 if language else 0
    return wide + (size - 3 * wide) / BYTES_PER_TOKEN


def _typical_reply(request: Request, cast: list[str], lines: int) -> str:
    if request.role != "nsp":
        return f"{request.about}: {_FILLER[: LINE_BYTES - len(request.about)]}"
    answer = _typical_choice(cast, lines)
    # No such reasoning has been measured, so it is taken to be as long as a line.
    reasons = request.labelled and NSP_LABEL in request.prompt
    return f"{_FILLER[:LINE_BYTES]}\n{NSP_LABEL}: {answer}" if reasons else answer


def _typical_choice(cast: list[str], lines: int) -> str:
    if lines >= LINES:
        return END_CHAT
    if lines % _ENVIRONMENT_EVERY == _ENVIRONMENT_EVERY - 1:
        return ENVIRONMENT
    characters = [name for name in cast if name != ENVIRONMENT]
    return characters[lines % len(characters)]


def _calls(stage: Stage, given: Given | None, judged: bool) -> list[tuple[Request, float]]:
    """One session's requests, each with the tokens of its reply."""
    calls: list[tuple[Request, float]] = []
    lines: list[LineSpoken] = []

    def answer(request: Request) -> Reply:
        text = _typical_reply(request, stage.scene.cast, len(lines))
        calls.append((request, len(text) / BYTES_PER_TOKEN))
        return Reply(text)

    for turn in given.turns if given else decisions(stage.rules.play(stage), answer):
        if isinstance(turn, LineSpoken):
            lines.append(turn)
    for dimension in DIMENSIONS if judged else ():
        first = Pump(stage.rules.judge(stage, dimension, judge_input(lines))).step
        if isinstance(first, Request):
            calls.append((first, CRITIQUE_TOKENS))
    return calls


def _calls_of(draft: Draft) -> Iterator[tuple[Role, dict[str, int]]]:
    """What each request adds to its role's counts, over all the sessions that make it.

    An agent reads from the cache what its own last request left there. Whether sessions or a
    session's judges gain from one another depends on timing, and is left out.
    """
    design = draft.design
    prompts = PromptSet.model_validate_json(draft.texts[design.prompts or ""])
    caches = {role: cache_of(model) for role, model in design.models.items()}
    for (position, key), alike in grouped(draft.sessions, lambda s: (s.scene, s.given)).items():
        entry = draft.scenes[position]
        scene = Scene.model_validate(json.loads(draft.texts[entry.text]))
        given = Given.model_validate_json(draft.texts[key]) if key else None
        kept: dict[tuple[Role, str], float] = {}
        for request, reply in _calls(stage_of(design, scene, prompts), given, design.judged):
            role, tokens = request.role, _tokens(request.text, entry.language)
            asker, cache = (role, request.about), caches[role]
            read, kept[asker] = kept.get(asker, 0), cache.kept(role, tokens) if cache else 0
            once = {
                "calls": 1,
                "input_tokens": tokens,
                "cached_tokens": read,
                "written_tokens": kept[asker] - read,
                "output_tokens": reply,
            }
            yield role, {name: round(count * len(alike)) for name, count in once.items()}


def estimate_draft(draft: Draft, limits: Limits, *more: Draft) -> Estimate:
    """`more` are further drafts with the same models."""
    design, drafts = draft.design, (draft, *more)
    counts: defaultdict[Role, Counter[str]] = defaultdict(Counter)
    for role, added in chain.from_iterable(map(_calls_of, drafts)):
        counts[role].update(added)
    roles: dict[str, RoleEstimate] = {}
    for role in design.called:
        price, total = limits.access[role].price, counts[role]
        tokens_in, tokens_out = total["input_tokens"], total["output_tokens"]
        cached, written = total["cached_tokens"], total["written_tokens"]
        model = limits.access[role].whereabouts(design.models[role])
        roles[role] = RoleEstimate(
            model=model.model,
            provider=model.provider,
            url=model.url,
            calls=total["calls"],
            input_tokens=tokens_in,
            cached_tokens=cached,
            written_tokens=written,
            output_tokens=tokens_out,
            usd=cost_of(price, tokens_in, tokens_out, cached, written) if price else None,
            price_source=price.source if price else None,
        )
    costs = [role.usd for role in roles.values() if role.usd is not None]
    return Estimate(
        sessions=sum(len(each.sessions) for each in drafts),
        simulated=design.simulation is not None,
        roles=roles,
        budget=limits.budget,
        usd=sum(costs) if len(costs) == len(roles) else None,
    )
