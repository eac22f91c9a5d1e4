"""A score, or the gap between two, as a sum: the start, each kind of flaw, the bonus, the floor."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from gca.projections.analysis.kinds import kinds_of
from gca.projections.output import Output, Scores, grouped
from gca.projections.tables.rows import FLAWS, FlawRow, ScoreRow
from gca.projections.tables.view import Scored, View
from gca.protocol.judge.scoring import Formula, mean
from gca.protocol.metrics.paired import paired_test
from gca.protocol.metrics.statistics import Interval
from gca.protocol.names import AVERAGE, DIMENSIONS

Cause = Literal["start", "flaw", "bonus", "floor", "cap"]
_NAMES: dict[Cause, str] = {
    "start": "Start",
    "bonus": "Length bonus",
    "floor": "Floor",
    "cap": "Cap",
}
_DECIMALS = 9  # Beyond these, a gap is the rounding of its sums.


class Figure(Output):
    exact: float
    rounded: float
    """To two decimals, up or down, so that the rounded parts add up to their rounded sum."""


class Amount(Output):
    name: str
    points: list[Figure]
    """For each evaluation, what a session gets in the dimension. A cost is negative."""
    gap: Figure | None
    """The first minus the second."""
    on_average: Figure
    """What it adds to the gap in the Average, or with one evaluation, to the Average."""


class Part(Amount):
    cause: Cause
    spellings: list[str]
    """The judge's own words for this kind, the commonest first."""
    ci95: Interval | None
    """Of the gap, if there is a verdict. Those of all the parts hold together with 95%."""
    distinct: bool
    """Whether `ci95` leaves out 0."""


class Dimension(Amount):
    parts: list[Part]


class Term(NamedTuple):
    cause: Cause
    name: str


class Sample:
    """The sessions of an evaluation that are explained, in groups that weigh alike."""

    def __init__(self, view: View, groups: Sequence[Sequence[Scored]], scores: Scores) -> None:
        self.view = view
        self.groups = groups
        self.scores = scores
        self.sessions = {s.session.session: s.session for group in groups for s in group}
        flaws = view.tables.select(FLAWS, evaluation=view.id)
        self.flaws = [flaw for flaw in flaws if flaw.session in self.sessions]


class Account:
    """One dimension of one sample, or of two whose groups are paired."""

    def __init__(self, dimension: str, samples: Sequence[Sample]) -> None:
        self.dimension = dimension
        self._samples = samples
        flaws = [[f for f in sample.flaws if f.dimension == dimension] for sample in samples]
        self._types = Counter(flaw.type for own in flaws for flaw in own)
        self.kinds = kinds_of(dimension, self._types.elements())
        groups = [self._groups(*given) for given in zip(samples, flaws, strict=True)]
        self._values: dict[Term, NDArray[np.float64]] = {
            term: np.array([[group.get(term, 0) for group in own] for own in groups], np.float64)
            for term in {term for own in groups for group in own for term in group}
        }
        """A row for each sample, and a column for each group."""
        self.terms = sorted(self._values, key=self._place)

    def _groups(self, sample: Sample, flaws: list[FlawRow]) -> list[dict[Term, float]]:
        by_session, index = grouped(flaws, lambda f: f.session), DIMENSIONS.index(self.dimension)
        formula, groups = sample.view.rules.formula, []
        for group in sample.groups:
            sums: dict[Term, float] = defaultdict(float)
            for session, scores in group:
                for term, points in _beside_flaws(formula, scores[index]).items():
                    sums[term] += points
                for flaw in by_session.get(session.session, ()):
                    sums[Term("flaw", self.kinds[flaw.type])] -= formula.points * flaw.severity
            groups.append({term: points / len(group) for term, points in sums.items()})
        return groups

    def _net(self, term: Term) -> NDArray[np.float64]:
        """By group: the gap, or one sample's own points."""
        values = self._values[term]
        net: NDArray[np.float64] = values[0] - values[1:].sum(axis=0)
        return net.round(_DECIMALS)

    def _place(self, term: Term) -> tuple[int, float, str]:
        """The weightiest kinds come first."""
        return get_args(Cause).index(term.cause), -abs(self._net(term).sum()), term.name

    def summed(self, gap: float | None, on_average: Figure, tests: int) -> Dimension:
        """The parts, rounded to fit the dimension's own figures. With no `tests`, no intervals."""
        terms, scores = self.terms, [_alone(s.scores[self.dimension]) for s in self._samples]
        points = [
            apportion([mean(self._values[term][i].tolist()) for term in terms], score)
            for i, score in enumerate(scores)
        ]
        nets, total = [mean(self._net(term).tolist()) for term in terms], _alone(gap)
        gaps = None if gap is None else apportion(nets, total)
        shares = apportion([net / len(DIMENSIONS) for net in nets], on_average)
        parts = []
        for i, term in enumerate(terms):
            bounds = paired_test(self._net(term), tests).interval if tests else None
            parts.append(
                Part(
                    **term._asdict(),
                    points=[column[i] for column in points],
                    gap=gaps[i] if gaps else None,
                    on_average=shares[i],
                    spellings=self._spellings(term),
                    ci95=bounds,
                    distinct=bool(bounds and not bounds[0] <= 0 <= bounds[1]),
                )
            )
        return Dimension(
            name=self.dimension,
            points=scores,
            gap=total if gaps else None,
            on_average=on_average,
            parts=parts,
        )

    def _spellings(self, term: Term) -> list[str]:
        types = (given for given, _ in self._types.most_common())
        return [given for given in types if given and term == ("flaw", self.kinds[given])]


def _beside_flaws(formula: Formula, score: ScoreRow) -> dict[Term, float]:
    unbounded = replace(formula, floor=-math.inf, cap=math.inf)(score.judgement)
    points: dict[Cause, float] = {
        "start": 100,
        "bonus": formula.points * formula.forgiven * score.rounds,
    }
    if math.isfinite(formula.floor):
        points["floor"] = max(0, formula.floor - unbounded)
    if math.isfinite(formula.cap):
        points["cap"] = min(0, formula.cap - unbounded)
    return {Term(cause, _NAMES[cause]): amount for cause, amount in points.items()}


def break_down(
    accounts: Sequence[Account], samples: Sequence[Sample], gaps: Scores, *, tested: bool
) -> tuple[Amount, list[Dimension]]:
    """The Average, and the dimensions that add up to it. One sample has no `gaps`."""
    nets = gaps or samples[0].scores
    overall = _alone(nets[AVERAGE])
    shares = apportion([(nets[name] or 0) / len(DIMENSIONS) for name in DIMENSIONS], overall)
    tests = tested * sum(term.cause != "start" for account in accounts for term in account.terms)
    average = Amount(
        name=AVERAGE,
        points=[_alone(sample.scores[AVERAGE]) for sample in samples],
        gap=overall if gaps else None,
        on_average=overall,
    )
    return average, [
        account.summed(gaps.get(account.dimension), share, tests)
        for account, share in zip(accounts, shares, strict=True)
    ]


def _alone(value: float | None) -> Figure:
    return Figure(exact=value or 0, rounded=round(value or 0, 2) + 0)  # Adding 0 clears -0.0.


def apportion(parts: Sequence[float], total: Figure) -> list[Figure]:
    """Round each part. If their sum then misses, those that were nearest a tie go the other way."""
    cents = [round(part * 100) for part in parts]
    short = round(total.rounded * 100) - sum(cents)
    step = 1 if short > 0 else -1
    nearest = sorted(range(len(parts)), key=lambda i: step * (cents[i] - parts[i] * 100))
    for i in nearest[: abs(short)]:
        cents[i] += step
    return [Figure(exact=part, rounded=c / 100) for part, c in zip(parts, cents, strict=True)]
