"""From a critique to a score (C24), under the protocol's rule and under others."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple


class ScoredFlaw(NamedTuple):
    type: str | None
    instance: str | None
    severity: float
    """As the protocol counts it (C23)."""


class Judgement(NamedTuple):
    """What a scoring rule is given: one dimension of one session."""

    dimension: str
    severity: float
    """S: the sum of the flaws' severities."""
    rounds: int
    """R: the number of lines that are not Environment's."""
    flaws: Sequence[ScoredFlaw] = ()


ScoringRule = Callable[[Judgement], float]


@dataclass(frozen=True)
class Formula:
    """A score is 100, less `points` for each unit of severity beyond `forgiven` a line."""

    points: float
    forgiven: float
    floor: float = -math.inf
    cap: float = math.inf

    def __call__(self, judgement: Judgement) -> float:
        score = 100 - (judgement.severity - self.forgiven * judgement.rounds) * self.points
        return float(max(self.floor, min(score, self.cap)))

    @property
    def working(self) -> str:
        """The same for a reader, with `{S}` and `{R}` to fill in."""
        text = f"100 − ({{S}} − {self.forgiven:g} × {{R}}) × {self.points:g}"
        text = f"min({text}, {self.cap:g})" if math.isfinite(self.cap) else text
        return f"max({self.floor:g}, {text})" if math.isfinite(self.floor) else text

    @cached_property
    def unbounded(self) -> "Formula":
        """For training, where a floor or a cap would tie the samples of a group."""
        return replace(self, floor=-math.inf, cap=math.inf)

    @cached_property
    def upper_clipped(self) -> "Formula":
        return self.varied("upperClipped")

    def varied(self, variant: str) -> "Formula":
        return replace(self, **VARIANTS[variant])


FORMULA = Formula(points=5, forgiven=0.3, floor=0)
"""C24: it may pass 100."""

VARIANTS: dict[str, dict[str, float]] = {
    "upperClipped": {"cap": 100},
    "noFloor": {"floor": -math.inf},
    "noLengthBonus": {"forgiven": 0},
}
"""The built-in scoring rules, each as a change to an evaluation's own formula."""


def protocol_score(judgement: Judgement) -> float:
    """The score under `coser-gca-1.1`, for a rule of one's own to start from."""
    return FORMULA(judgement)


def mean(values: Collection[float]) -> float:
    """C25. `fsum` is exact, so neither the order nor Python's version can change a mean."""
    return math.fsum(values) / len(values)
