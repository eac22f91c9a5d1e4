"""Why an evaluation scores as it does, or why one scores less than another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gca.projections.analysis.linking import Link, Linker
from gca.projections.analysis.provenance import Marked, marks
from gca.projections.comparing.entrants import Side, require_one_actor, sides_of
from gca.projections.comparing.pairs import Pair, Pairing
from gca.projections.comparing.points import Account, Amount, Dimension, Part, Sample, break_down
from gca.projections.output import Output, grouped, mean_scores
from gca.projections.tables.rows import LINES, FlawRow
from gca.projections.tables.view import Scored, View
from gca.protocol.errors import BadInput
from gca.protocol.judge.scoring import mean
from gca.protocol.names import AVERAGE, DIMENSIONS

_PLACES = 5
_KINDS = 3
_EXAMPLES_A_KIND = 2


class Linked(Output):
    """How many flaws point to something in their transcript."""

    flaws: int
    to_line: int
    to_speaker: int
    to_either: int


class Explained(Marked):
    sessions: int
    linked: Linked


class Place(Output):
    """A book or a scene."""

    name: str
    scenes: int
    averages: list[float]
    """Like `sessions`, for each evaluation."""
    gap: float | None
    sessions: list[list[int]]


class Example(Output):
    evaluation: str
    """Its id."""
    session: int
    scene: str
    dimension: str
    position: int
    kind: str
    severity: float
    text: str
    lines: list[int]
    """The rounds of the lines that it quotes."""
    speakers: list[str]


class Explanation(Output):
    evaluations: list[Explained]
    """One or two, in the order given. Every gap is the first minus the second."""
    scenes: int
    pair: Pair | None
    """As `compare` gives it, with its verdict and warnings."""
    reason: str | None
    """The weightiest kinds, in a sentence. Of two, only if they compare as actors."""
    average: Amount
    dimensions: list[Dimension]
    books: list[Place]
    """Those that add most to the gap, either way. Of one evaluation, those that pull it down."""
    worst_scenes: list[Place]
    """Chosen as the `books` are."""
    examples: list[Example]
    """The heaviest flaws of the weightiest kinds, each from the side that the kind costs more."""


class _Kind(NamedTuple):
    account: Account
    part: Part


Links = Mapping[tuple[int, str, int], Link]
"""By session, dimension and position."""


def explain(first: View, second: View | None = None) -> Explanation:
    """One evaluation's figures are those of `results`. The gaps of two are those of `compare`."""
    pair, gaps = None, {}
    if second is None:
        samples, marked = [_whole(first)], [marks(first)]
    else:
        sides = sides_of([first, second])
        samples, marked = list(map(_by_scene, sides)), [side.marked for side in sides]
        pair = Pairing(*sides).pair(1)
        gaps = {measure: gap.mean for measure, gap in pair.gaps_of(sides[0].name).items()}
    of_actors = bool(pair and pair.comparable and pair.about == "actors")
    accounts = [Account(dimension, samples) for dimension in DIMENSIONS]
    average, dimensions = break_down(accounts, samples, gaps, tested=of_actors)
    kinds = _weightiest(accounts, dimensions, average)
    links = list(map(_links, samples))
    return Explanation(
        evaluations=[
            Explained(**dict(own), sessions=len(sample.sessions), linked=_linked(found))
            for own, sample, found in zip(marked, samples, links, strict=True)
        ],
        scenes=len({session.scene for session in samples[0].sessions.values()}),
        pair=pair,
        reason=_reason(marked, kinds) if of_actors or not pair else None,
        average=average,
        dimensions=dimensions,
        books=_places(samples, lambda scene: first.scenes[scene].book),
        worst_scenes=_places(samples, lambda scene: scene),
        examples=[example for kind in kinds for example in _examples(kind, samples, links)],
    )


def _whole(view: View) -> Sample:
    require_one_actor(view)
    if not view.scored:
        raise BadInput(f"{view.name} has no scored session to explain.")
    return Sample(view, [[s] for s in view.scored], mean_scores(s.scores for s in view.scored))


def _by_scene(side: Side) -> Sample:
    runs = grouped(side.scored, lambda s: s.session.scene)
    scores = mean_scores(side.means[:, : len(DIMENSIONS)].tolist())
    return Sample(side.view, [runs[scene] for scene in side.runs], scores)


def _weightiest(accounts: list[Account], dimensions: list[Dimension], total: Amount) -> list[_Kind]:
    """The kinds that cost most: one evaluation, or the lower of two beyond the higher."""
    sign = 1 if total.gap and total.gap.exact > 0 else -1
    kinds = [
        _Kind(account, part)
        for account, dimension in zip(accounts, dimensions, strict=True)
        for part in dimension.parts
        if part.cause == "flaw" and sign * part.on_average.exact > 0
    ]
    return sorted(kinds, key=lambda kind: -abs(kind.part.on_average.exact))[:_KINDS]


def _loser(part: Part) -> int:
    return int(part.on_average.exact > 0)


def _reason(marked: Sequence[Marked], kinds: Sequence[_Kind]) -> str | None:
    """It names no kind whose gap could be noise, and no fault of a result that is not valid."""
    parts = [kind.part for kind in kinds if kind.part.distinct or not kind.part.gap]
    if not parts or not marked[0].valid:
        return None
    loser, *other = marked[:: -1 if _loser(parts[0]) else 1]
    how = f"more than {other[0].name}" if other else "most"
    listed = ", ".join(f"{p.name} ({abs((p.gap or p.points[0]).rounded):.2f})" for p in parts)
    return f"{loser.name} loses {how} on {listed}, in points of each one's dimension."


def _places(samples: Sequence[Sample], place_of: Callable[[str], str]) -> list[Place]:
    def place(name: str, sides: list[list[Sequence[Scored]]]) -> Place:
        averages = [mean([mean([mean(s.scores) for s in g]) for g in groups]) for groups in sides]
        return Place(
            name=name,
            scenes=len({group[0].session.scene for group in sides[0]}),
            averages=averages,
            gap=averages[0] - averages[1] if len(averages) > 1 else None,
            sessions=[[s.session.session for g in groups for s in g] for groups in sides],
        )

    def weight(place: Place) -> float:
        below = (samples[0].scores[AVERAGE] or 0) - place.averages[0]
        return place.scenes * (below if place.gap is None else abs(place.gap))

    groups = [grouped(s.groups, lambda g: place_of(g[0].session.scene)) for s in samples]
    places = [place(name, [own[name] for own in groups]) for name in sorted(groups[0])]
    return sorted((p for p in places if weight(p) > 0), key=weight, reverse=True)[:_PLACES]


def _key(flaw: FlawRow) -> tuple[int, str, int]:
    return flaw.session, flaw.dimension, flaw.position


def _links(sample: Sample) -> Links:
    view = sample.view
    links: dict[tuple[int, str, int], Link] = {}
    for session, flaws in grouped(sample.flaws, lambda flaw: flaw.session).items():
        linker = Linker(view.tables.select(LINES, evaluation=view.id, session=session))
        links |= {_key(flaw): linker.link(flaw.instance or "") for flaw in flaws}
    return links


def _linked(links: Links) -> Linked:
    return Linked(
        flaws=len(links),
        to_line=sum(bool(link.lines) for link in links.values()),
        to_speaker=sum(bool(link.speakers) for link in links.values()),
        to_either=sum(any(link) for link in links.values()),
    )


def _examples(kind: _Kind, samples: Sequence[Sample], links: Sequence[Links]) -> Iterator[Example]:
    """Each is of another scene. Of two that are as heavy, one that quotes a line comes first."""
    account, part = kind
    sample, found = samples[_loser(part)], links[_loser(part)]
    flaws = [
        flaw
        for flaw in sample.flaws
        if flaw.dimension == account.dimension and account.kinds[flaw.type] == part.name
    ]
    flaws.sort(key=lambda flaw: (-flaw.severity, not found[_key(flaw)].lines))
    by_scene = grouped(flaws, lambda flaw: sample.sessions[flaw.session].scene)
    for scene, (flaw, *_) in list(by_scene.items())[:_EXAMPLES_A_KIND]:
        yield Example(
            evaluation=sample.view.id,
            session=flaw.session,
            scene=scene,
            dimension=flaw.dimension,
            position=flaw.position,
            kind=part.name,
            severity=flaw.severity,
            text=flaw.instance or "",
            **found[_key(flaw)]._asdict(),
        )
