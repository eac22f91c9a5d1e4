"""Evaluations side by side: their scores, every pair, ranges of ranks, and a gate for CI."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, Literal

from gca.projections.analysis import spending
from gca.projections.analysis.provenance import Marked
from gca.projections.analysis.results import intervals, ranking
from gca.projections.analysis.scales import Scale, differences
from gca.projections.comparing.bridging import Whereabouts, rejudge_command
from gca.projections.comparing.caveats import caveats
from gca.projections.comparing.entrants import Side, sides_of
from gca.projections.comparing.pairs import Difference, Pair, Pairing
from gca.projections.notebook import Tabular
from gca.projections.output import Output, Scores
from gca.projections.tables.view import View
from gca.protocol.metrics.statistics import Interval
from gca.protocol.names import AVERAGE

_IN_THE_STORE = Whereabouts(None, {})


class Entrant(Marked):
    """Its `name` has the id added if another has the same."""

    digest: str
    scale: Scale
    sessions: int
    scores: Scores
    """As `results` gives them, over the sessions of the shared scenes."""
    ci95: dict[str, Interval | None]
    ranks: tuple[int, int] | None
    """The best and worst that the verdicts on the Average leave open."""
    against_baseline: dict[str, Difference] | None
    """This one minus the baseline, if the two are comparable."""


class Gate(Output):
    points: float
    outcome: Literal["no worse", "worse", "undecided"]
    verdict: str


class Comparison(Tabular):
    scenes: int
    """Those that every valid evaluation has a score for. Nothing else enters."""
    evaluations: list[Entrant]
    """Two stay in the order given. More go by scale and then by Average, those not valid last."""
    pairs: list[Pair]
    """Every pair, the higher first."""
    tested: int
    """How many pairs have a verdict. The tests are corrected for this number."""
    baseline: str | None
    notes: list[str]
    rejudge: str | None
    """The command that brings them onto one scale, where only the judges differ."""
    unranked: list[str]
    """Every reason why this is no official ranking (C31)."""
    gate: Gate | None = None
    table: str | None = None
    """The leaderboard, in the format that was asked for."""

    def brief(self) -> dict[str, object]:
        verdict = self.pairs[0].verdict if len(self.pairs) == 1 else None
        return {"evaluations": len(self.evaluations), "scenes": self.scenes, "verdict": verdict}

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"name": each.name, **each.scores}
            | dict(zip(("low", "high"), each.ci95[AVERAGE] or (None, None), strict=True))
            | dict(zip(("rank_best", "rank_worst"), each.ranks or (None, None), strict=True))
            | {"scale": each.scale.id, "marks": ", ".join(each.labels)}
            for each in self.evaluations
        ]

    def remarks(self) -> list[str]:
        return self.notes


def compare(
    views: Sequence[View], baseline: View | None = None, where: Whereabouts = _IN_THE_STORE
) -> Comparison:
    """The `baseline` is one of the `views`."""
    sides = sides_of(views)
    if len(sides) > 2:
        sides = _in_order(sides)
    pairings = [Pairing(a, b) for a, b in combinations(sides, 2)]
    tested = sum(not pairing.obstacle for pairing in pairings)
    pairs = [pairing.pair(tested) for pairing in pairings]
    valid = [side for side in sides if side.marked.valid]
    ranks = _ranks([side.name for side in valid], pairs)
    base = next((side.name for side in sides if side.view is baseline), None)
    against = {
        name: pair.gaps_of(name)
        for pair in pairs
        for name, other in ((pair.a, pair.b), (pair.b, pair.a))
        if other == base and pair.comparable
    }
    unbridged = any(pairing.apart and not pairing.of_judges for pairing in pairings)
    return Comparison(
        scenes=max(len(side.runs) for side in sides),
        evaluations=[
            Entrant(
                **dict(side.marked),
                digest=side.view.digest,
                scale=side.scale,
                sessions=len(side.scored),
                scores=side.scores,
                ci95=intervals(side.scored),
                ranks=ranks.get(side.name),
                against_baseline=against.get(side.name),
            )
            for side in sides
        ],
        pairs=pairs,
        tested=tested,
        baseline=base,
        notes=caveats(sides),
        rejudge=rejudge_command(valid, where) if unbridged else None,
        unranked=list(dict.fromkeys(reason for side in sides for reason in _unranked(side.view))),
    )


def _in_order(sides: list[Side]) -> list[Side]:
    """Scales keep the order in which they were given, as their scores do not compare."""

    def place(side: Side) -> tuple[bool, int, float, str]:
        scale = [differences(side.scale, other.scale) for other in sides].index({})
        average = side.scores[AVERAGE]
        return not side.marked.valid, scale, math.inf if average is None else -average, side.name

    return sorted(sides, key=place)


def _ranks(valid: list[str], pairs: list[Pair]) -> dict[str, tuple[int, int]]:
    """Nobody has a rank unless all who are valid can be compared."""
    among = [pair for pair in pairs if pair.a in valid and pair.b in valid]
    if not among or not all(pair.comparable for pair in among):
        return {}
    clear = [pair for pair in among if pair.differences[AVERAGE].distinct]
    return {
        name: (1 + sum(p.b == name for p in clear), len(valid) - sum(p.a == name for p in clear))
        for name in valid
    }


def _unranked(view: View) -> list[str]:
    return ranking(view, spending.served(spending.usage_of(view))).reasons


def gate(new: Entrant, base: Entrant, points: float) -> Gate:
    """Whether the interval of the Average's gap lies wholly on one side of `-points`."""
    bounds = new.against_baseline and new.against_baseline[AVERAGE].ci95
    margin = f"{points:g} point{'s' * (points != 1)}"
    cause = "It takes more scenes or runs." if bounds else "There is no verdict on the actors."
    if early := next((e for e in (new, base) if e.stopped_early), None):
        bounds, cause = None, f"{early.name} was stopped early, which biases its mean."
    if bounds and bounds[0] >= -points:
        verdict = f"{new.name} is shown to be no more than {margin} worse than {base.name}."
        return Gate(points=points, outcome="no worse", verdict=verdict)
    if bounds and bounds[1] < -points:
        verdict = f"{new.name} is shown to be more than {margin} worse than {base.name}."
        return Gate(points=points, outcome="worse", verdict=verdict)
    verdict = f"Cannot tell if {new.name} is more than {margin} worse than {base.name}. {cause}"
    return Gate(points=points, outcome="undecided", verdict=verdict)
