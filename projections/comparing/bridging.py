"""The command that brings evaluations onto one scale, where only their judges differ."""

import json
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from gca.engine.models.providers import provider_named
from gca.engine.models.readings import LITERAL
from gca.engine.models.secrets import REDACTED
from gca.engine.planning.panels import PANELS
from gca.projections.analysis.provenance import marks
from gca.projections.analysis.scales import OF_THE_JUDGE, differences, scale_of
from gca.projections.comparing.entrants import Side
from gca.projections.tables.view import View


class Whereabouts(NamedTuple):
    db: str | None
    """The store, if the user named one."""
    bundles: Mapping[str, str]
    """By id, the file of each evaluation that the store does not hold."""
    rejudgings: Callable[[View], Sequence[View]] = lambda _: ()
    """The store's evaluations that judge one's transcripts again."""


class Bridge(NamedTuple):
    """One command at most."""

    rejudge: str | None = None
    compare: str | None = None
    """In its place, where the store holds the rejudges already."""


def bridge(sides: Sequence[Side], where: Whereabouts) -> Bridge:
    """It takes the judge that most of them have had, or else the newest, if it is still served.

    What that judge has already judged again is not paid for twice.
    """
    apart = {what for a, b in combinations(sides, 2) for what in differences(a.scale, b.scale)}
    if not apart or not apart <= OF_THE_JUDGE:
        return Bridge()

    def others(target: Side) -> list[Side]:
        return [side for side in sides if differences(side.scale, target.scale)]

    judged = [side for side in sides if "judge" in side.view.design.called and not _ended(side)]
    if not judged:
        return _rejudging(sides, _named_judge(sides), where)
    target = min(judged, key=lambda side: (len(others(side)), -side.view.row.created_at))
    judge = target.view.design.models["judge"]
    if judge.function_name not in (None, judge.model):  # No flag gives a function another name.
        return Bridge()
    if _has_drifted(target, judged):
        return _rejudging(sides, _flags_for(target, sides), where)
    done = {side: view for side in others(target) if (view := _judged_as(target, side, where))}
    if again := [side for side in others(target) if side not in done]:
        return _rejudging(again, _flags_for(target, again), where)
    ids = dict.fromkeys(done.get(side, side.view).id for side in sides)
    return Bridge(compare=_command(where, "compare", *(where.bundles.get(i, i) for i in ids)))


def _command(where: Whereabouts, *words: str) -> str:
    return shlex.join(["gca", *words, *(["--db", where.db] if where.db else [])])


def _rejudging(sides: Sequence[Side], flags: list[str], where: Whereabouts) -> Bridge:
    files = [where.bundles[side.view.id] for side in sides if side.view.id in where.bundles]
    commands = [_command(where, "import", file) for file in files]
    commands.append(_command(where, "rejudge", *map(_argument, sides), *flags))
    return Bridge(rejudge=" && ".join(commands))


def _named_judge(sides: Sequence[Side]) -> list[str]:
    """For imports, whose judge gca never called."""
    named = (s for s in sides if "judge" in s.scale.helpers and not _ended(s))
    judge = next((side.view.design.models["judge"].model for side in named), None)
    return ["--judge", judge] if judge else ["--panel", "NAME"]


def _flags_for(target: Side, again: Sequence[Side]) -> list[str]:
    other_prompts = any(side.scale.judge_prompts != target.scale.judge_prompts for side in again)
    return _judge_flags(target) + ["--prompts", target.view.design.prompts_name] * other_prompts


def _ended(side: Side) -> bool:
    design, rules = side.view.design, side.view.rules
    pinned = "judge" in design.models and rules.pins("judge", design.models["judge"].model)
    return pinned and not design.simulation and PANELS[rules.panel].ended


def _judged_as(target: Side, side: Side, where: Whereabouts) -> View | None:
    whole = (v for v in where.rejudgings(side.view) if len(v.scored) >= len(side.view.scored))
    fit = (v for v in whole if marks(v).valid and not differences(scale_of(v), target.scale))
    return next(fit, None)


def _has_drifted(target: Side, judged: Sequence[Side]) -> bool:
    """A name that has been served by two models may be served by either next."""
    own, judges = target.scale.helpers["judge"], (side.scale.helpers["judge"] for side in judged)
    return len({j.served for j in judges if (j.model, j.settings) == (own.model, own.settings)}) > 1


def _argument(side: Side) -> str:
    """The id, where the name could be taken for a flag, a pattern or another evaluation."""
    return side.name if re.fullmatch(r"\w[\w.:+-]*", side.name) else side.view.id


def _judge_flags(side: Side) -> list[str]:
    design, judge = side.view.design, side.scale.helpers["judge"]
    model = design.models["judge"]
    flags = ["--judge", model.model]
    if model.function_name:
        flags = ["--judge", f"FILE.py:{model.function_name}"]
    elif design.simulation:
        flags += ["--simulate", *(word for name in judge.harsh for word in ("--sim-harsh", name))]
    else:
        provider = provider_named(model.provider)
        flags += ["--judge-provider", model.provider] * (model.provider != "custom")
        url = "URL" if REDACTED in model.url else model.url
        flags += ["--judge-base-url", url] * (model.url != provider.url)
    valued = {
        "--judge-pin": model.pin,
        "--judge-family": judge.family,
        "--judge-extra": judge.extra and json.dumps(judge.extra),
        "--judge-max-tokens": judge.max_tokens,
        "--judge-temperature": judge.temperature is not None and str(judge.temperature),
        "--judge-sampling": judge.sampling and json.dumps(judge.sampling),
    }
    flags += [str(word) for flag, value in valued.items() if value for word in (flag, value)]
    flags += ["--judge-omit-temperature"] * judge.omit_temperature
    flags += ["--judge-json-schema"] * judge.json_schema
    # The default is literal only for the pinned judge, and not for Chinese scenes even then.
    if (literal := judge.reading == LITERAL) or side.view.rules.pins("judge", model.model):
        flags += ["--reading", "literal" if literal else "tolerant"]
    return flags
