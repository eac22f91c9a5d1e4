"""What is wrong with an evaluation. Every result, export, report and early stop asks here.

An evaluation is not valid when something other than the acting shapes its score more than
negligibly: when one of the signs in `gca.projections.tables.signs` passes its allowed share.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from gca.engine.log.plan import Finding
from gca.engine.models.secrets import served_name
from gca.projections.tables.signs import Evidence, Key
from gca.protocol.names import ROLES, Role

NEGLIGIBLE = 0.02

# To stop a run, the share must be passed beyond doubt: it is looked at after every sign.
_FEWEST_TO_STOP = 4
_Z_TO_STOP = 3

_ANEW = "Start a new evaluation"
_AGAIN = "`gca rejudge` can judge the transcripts again"


class _Check(NamedTuple):
    code: str
    count: Callable[[Counter[str]], int]
    among: str
    allowed: float
    why: str
    remedy: str


_CHECKS = (
    _Check(
        "misread_critiques",
        lambda n: n["misread_critique"],
        "critique",
        NEGLIGIBLE,
        "critiques were not scored as the judge meant them, or had severities that are not whole "
        "numbers from 0 to 10",
        f"{_AGAIN}, with --reading tolerant.",
    ),
    _Check(
        "negative_severities",
        lambda n: n["negative_critique"],
        "critique",
        0,
        "critiques had severities that add points",
        f"{_AGAIN}, with --reading tolerant.",
    ),
    _Check(
        "nsp_not_understood",
        lambda n: n["unclear_choice"],
        "choice",
        0.25,  # The authors' own runs draw up to 5.3% of their speakers.
        "answers of the nsp were not understood, so the speaker was drawn",
        f"{_ANEW}: with a higher --nsp-max-tokens if `gca show --calls` has them as truncated, "
        "with --reading tolerant if they were read literally, or else with another --nsp.",
    ),
    _Check(
        "reasoning_in_lines",
        lambda n: n["reasoning_line"] + n["cut_unclosed"] * bool(n["closed_unopened"]),
        "line",
        NEGLIGIBLE,
        "lines of the {role} hold its reasoning, which the judge takes for speech",
        f"{_ANEW} with --reading tolerant, and reasoning turned off by --{{role}}-extra.",
    ),
    _Check(
        "empty_lines",
        lambda n: n["silent_line"],
        "line",
        0.2,  # The authors' own runs have up to 1.9%.
        "lines of the {role} are empty, as its server gave no text in any attempt",
        f"Check the server, and that reasoning is not using up the token limit. {_ANEW}.",
    ),
    _Check(
        "cut_prompts",
        lambda n: n["cut_prompt"],
        "served",
        NEGLIGIBLE,
        "replies of the {role} were used though the server had cut their prompt",
        "Give the server a longer context. {anew}.",
    ),
    _Check(
        "fallback_model",
        lambda n: n["stood_in"],
        "served",
        NEGLIGIBLE,
        "replies of the {role} came from a gateway's fallback, not from the model",
        "Turn the gateway's fallbacks off. {anew}.",
    ),
    _Check(
        "served_model_changed",
        lambda n: n["served_by_another"],
        "served",
        NEGLIGIBLE,
        "replies of the {role} came from another model than the rest",
        "Name a fixed snapshot, with no fallback. {anew}.",
    ),
)


def served_models(evidence: Evidence, role: Role) -> Counter[str]:
    """By the responses' own account, without their vendors, where no mask hides them."""
    names: Counter[str] = Counter()
    for (whose, sign, value), count in evidence.items():
        if (whose, sign) == (role, "served") and (name := served_name(value)):
            names[name] += count
    return names


def findings(
    evidence: Evidence, inherited: Iterable[Finding] = (), *, beyond_doubt: bool = False
) -> list[Finding]:
    """With `beyond_doubt`, only those that more sessions would hardly take back."""
    roles = filter({role for role, _, _ in evidence}.__contains__, ROLES)
    own = [found for role in roles for found in _of_role(evidence, role, beyond_doubt)]
    known = {(found.code, found.role) for found in own}
    return own + [found for found in inherited if (found.code, found.role) not in known]


def _of_role(evidence: Evidence, role: Role, beyond_doubt: bool) -> Iterator[Finding]:
    counts: Counter[str] = Counter()
    for (whose, sign, _), count in evidence.items():
        counts[sign] += count * (whose == role)
    names = served_models(evidence, role)
    counts["served_by_another"] = names.total() - max(names.values(), default=0)
    for check in _CHECKS:
        among = counts[check.among]
        count = min(check.count(counts), among)
        if count > check.allowed * among and (not beyond_doubt or _sure(count, among, check)):
            yield Finding(
                code=check.code,
                role=role,
                invalidates=True,
                why=f"{count:,} of {among:,} {check.why.format(role=role)}.",
                remedy=check.remedy.format(role=role, anew=_AGAIN if role == "judge" else _ANEW),
            )
    if other := counts["other_score"]:
        yield Finding(
            code="stored_scores_differ",
            role=role,
            invalidates=False,
            why=f"{other:,} scores in the imported file are not those that its flaws give.",
            remedy="gca shows those that the flaws give. Check --protocol; if the file caps them, "
            "see upperClipped.",
        )


def _sure(count: int, among: int, check: _Check) -> bool:
    """A score test of the share. None is needed where one sign is too many."""
    spread = math.sqrt(among * check.allowed * (1 - check.allowed))
    beyond = count - among * check.allowed > _Z_TO_STOP * spread
    return beyond and (count >= _FEWEST_TO_STOP or not check.allowed)


class Monitor:
    """Hears each sign of a live run, and stops the run once it is beyond doubt not valid."""

    def __init__(
        self, earlier: Evidence, inherited: list[Finding], stop: Callable[[Finding], None]
    ) -> None:
        self._evidence = earlier
        self._inherited = inherited
        self._stop = stop
        served = [(count, key) for key, count in earlier.items() if key[1] == "served"]
        self._usual = {role: value for _, (role, _, value) in sorted(served)}

    def hear(self, key: Key) -> None:
        self._evidence[key] += 1
        role, sign, value = key
        if sign == "served" and self._usual.setdefault(role, value) == value:
            return
        if sign not in ("line", "choice", "critique", "mended", "closed_unopened"):
            self.weigh(self._evidence)

    def weigh(self, evidence: Evidence) -> None:
        for found in findings(evidence, self._inherited, beyond_doubt=True):
            if found.invalidates:
                self._stop(found)
