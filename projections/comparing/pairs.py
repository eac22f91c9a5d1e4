"""Two evaluations, paired by scene: two actors on one scale, or two judges of one play."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gca.projections.analysis import scales
from gca.projections.comparing.caveats import caveats
from gca.projections.comparing.entrants import Side, edited_scenes
from gca.projections.output import Output
from gca.protocol.judge.scoring import mean
from gca.protocol.metrics import statistics
from gca.protocol.metrics.paired import ALPHA, FEWEST_SCENES, paired_test
from gca.protocol.metrics.statistics import Interval
from gca.protocol.names import AVERAGE, DIMENSIONS, MEASURES

_DECIMALS = 9  # Beyond these, a gap is the rounding of its sums.


class Difference(Output):
    """Without a verdict there is only the `mean`."""

    mean: float | None
    ci95: Interval | None = None
    """Those of all pairs' Averages hold together with 95%, as do those of all their dimensions."""
    confidence: float | None = None
    """That of this interval alone."""
    p: float | None = None
    corrected_p: float | None = None
    distinct: bool = False
    """Whether `ci95` leaves out 0."""


class JudgeAgreement(Output):
    severity_ratio: float | None
    """The second judge's sum of severities over the first's."""
    flaws: tuple[float, float]
    """Flaws listed for a transcript, by each judge."""
    rank_agreement: float | None
    """Spearman's rho between their scores."""


class Pair(Output):
    a: str
    """The one with the higher Average."""
    b: str
    about: Literal["actors", "judges"]
    """What the differences and the verdict tell of."""
    comparable: bool
    """Whether the two were tested on one scale, as a rank, a mark or a gate needs."""
    scenes: int
    differences: dict[str, Difference]
    """A minus B."""
    wins: int
    ties: int
    losses: int
    win_rate: float | None
    """The share of scenes in which A is ahead, with a tie as half."""
    verdict: str
    judges: dict[str, JudgeAgreement] | None
    """By dimension, when both judged the same transcripts."""
    warnings: list[str]

    def gaps_of(self, name: str) -> dict[str, Difference]:
        """This one of the two, minus the other."""
        if name == self.a:
            return self.differences
        return {measure: _negated(gap) for measure, gap in self.differences.items()}


def _negated(gap: Difference) -> Difference:
    bounds = gap.ci95 and (0 - gap.ci95[1], 0 - gap.ci95[0])  # Unlike -x, never a negative zero.
    return gap.model_copy(update={"mean": gap.mean and -gap.mean, "ci95": bounds})


def tested(gaps: NDArray[np.float64], pairs: int) -> dict[str, Difference]:
    """`gaps` has a row for each scene and a column for each measure, for one of so many `pairs`."""
    differences = {}
    for measure, column in zip(MEASURES, gaps.T, strict=True):
        tests = pairs if measure == AVERAGE else pairs * len(DIMENSIONS)
        p, corrected_p, (low, high) = paired_test(column, tests)
        differences[measure] = Difference(
            mean=mean(column.tolist()),
            ci95=(low, high),
            confidence=1 - ALPHA / tests,
            p=p,
            corrected_p=corrected_p,
            distinct=not low <= 0 <= high,
        )
    return differences


class Pairing:
    """Two sides, before it is known how many pairs are tested with them."""

    def __init__(self, a: Side, b: Side) -> None:
        first, second = (
            side.means[[scene in other.runs for scene in side.runs]]
            for side, other in ((a, b), (b, a))
        )
        if math.fsum(first[:, -1]) < math.fsum(second[:, -1]):
            a, b, first, second = b, a, second, first
        self.a, self.b = a, b
        self._gaps = (first - second).round(_DECIMALS)
        self.apart = scales.differences(a.scale, b.scale)
        self._judges = _judges(a, b)
        # An actor that is run twice at temperature 0 can say the same, and is still an actor.
        replayed = not self.apart and all(s.view.design.transcripts == "played" for s in (a, b))
        other_rules = not scales.OF_THE_RULES.isdisjoint(self.apart)
        self.of_judges = bool(self._judges) and not (replayed or other_rules)
        self.obstacle = self._obstacle()
        """Why there is no verdict."""

    def _obstacle(self) -> str | None:
        if invalid := [side.name for side in (self.a, self.b) if not side.marked.valid]:
            return f"{invalid[0]} is not valid"
        if self.apart and not self.of_judges:
            what = " and the ".join(self.apart)
            return f"{self.a.name} and {self.b.name} are not on one scale, as the {what} differ"
        if edited_scenes(self.a, self.b):
            return "some scenes have the same id but other text"
        if len(self._gaps) < FEWEST_SCENES:
            return f"it takes {FEWEST_SCENES} shared scenes, not {len(self._gaps)}"
        return None

    def pair(self, pairs: int) -> Pair:
        gaps = self._gaps
        if self.obstacle:
            verdict = f"No verdict: {self.obstacle}."
            differences = {
                measure: Difference(mean=statistics.mean_or_none(column.tolist()))
                for measure, column in zip(MEASURES, gaps.T, strict=True)
            }
        else:
            differences = tested(gaps, pairs)
            verdict = self._verdict(differences)
        # Judges that part on the same transcripts are not one scale, whatever they are called.
        parted = self.of_judges and differences[AVERAGE].distinct
        wins, losses = int((gaps[:, -1] > 0).sum()), int((gaps[:, -1] < 0).sum())
        ties = len(gaps) - wins - losses
        return Pair(
            a=self.a.name,
            b=self.b.name,
            about="judges" if self.of_judges else "actors",
            comparable=not (self.obstacle or self.apart or parted),
            scenes=len(gaps),
            differences=differences,
            wins=wins,
            ties=ties,
            losses=losses,
            win_rate=(wins + ties / 2) / len(gaps) if len(gaps) else None,
            verdict=verdict,
            judges=self._judges,
            warnings=caveats([self.a, self.b]),
        )

    def _verdict(self, differences: dict[str, Difference]) -> str:
        a, b, overall = self.a.name, self.b.name, differences[AVERAGE]
        if self.of_judges:
            verdict = "This is about the judges, not the actors: on the same transcripts, " + (
                f"the judge of {b} is harsher than that of {a}, by {overall.mean:.2f}."
                if overall.distinct
                else "neither is shown to be harsher on the Average, which is not to say that "
                "they agree."
            )
        elif overall.distinct:
            verdict = f"{a} scores higher than {b}, by {overall.mean:.2f}."
        else:
            verdict = f"{a} and {b} cannot be told apart on the Average."
        if apart := [dimension for dimension in DIMENSIONS if differences[dimension].distinct]:
            verdict += f" They differ in {', '.join(apart)}."
        return verdict


def _judges(a: Side, b: Side) -> dict[str, JudgeAgreement] | None:
    first, second = a.transcripts, b.transcripts
    shared = sorted(first.keys() & second.keys())
    # At temperature 0 two plays can come out alike, but not most of them by chance.
    if 2 * len(shared) <= min(len(first), len(second)):
        return None

    def column(index: int, field: str) -> list[list[float]]:
        """For each judge, a value for each transcript, with repeats averaged."""
        return [
            [mean([getattr(s.parts[index], field) for s in side[key]]) for key in shared]
            for side in (first, second)
        ]

    agreements = {}
    for index, dimension in enumerate(DIMENSIONS):
        before, after = map(math.fsum, column(index, "severity"))
        counts = column(index, "flaws")
        agreements[dimension] = JudgeAgreement(
            severity_ratio=after / before if before else None,
            flaws=(mean(counts[0]), mean(counts[1])),
            rank_agreement=statistics.rank_agreement(*column(index, "score")),
        )
    return agreements
