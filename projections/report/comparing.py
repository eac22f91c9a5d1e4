"""The comparison on the page, and the explanations that go with it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from gca.projections.analysis.provenance import marks
from gca.projections.comparing.bridging import Whereabouts
from gca.projections.comparing.comparison import Comparison, compare
from gca.projections.comparing.entrants import require_one_actor
from gca.projections.comparing.explanation import Explanation, explain
from gca.projections.comparing.pairs import Pair
from gca.projections.output import grouped
from gca.projections.tables.view import View, rejudgings
from gca.protocol.errors import BadInput

_FEW_PAIRS = 3


def compared(views: Sequence[View], db: str) -> dict[str, Any]:
    """One that cannot be compared is left out, and takes nothing away from the others.

    Where there is no comparison, each is explained alone.
    """
    obstacles = {view: _obstacle(view) for view in views}
    obstacles |= _on_other_scenes([view for view in views if not obstacles[view]])
    fit = [view for view in views if not obstacles[view]]
    reasons = list(filter(None, obstacles.values()))
    try:
        comparison = compare(fit, where=Whereabouts(db, {}, lambda v: rejudgings(v.tables, v)))
    except BadInput as error:
        return _as_json(None, [*reasons, str(error)], map(explain, fit))
    by_id = {view.id: view for view in fit}
    named = {entrant.name: by_id[entrant.id] for entrant in comparison.evaluations}
    pairs = _explained(comparison)
    return _as_json(comparison, reasons, (explain(named[p.a], named[p.b]) for p in pairs))


def _as_json(
    comparison: Comparison | None, reasons: list[str], explanations: Iterable[Explanation]
) -> dict[str, Any]:
    return {
        "comparison": comparison and comparison.model_dump(mode="json"),
        "uncompared": reasons,
        "explanations": [each.model_dump(mode="json", exclude={"pair"}) for each in explanations],
    }


def _obstacle(view: View) -> str | None:
    try:
        require_one_actor(view)
    except BadInput as error:
        return str(error)
    return None if view.scored else f"{view.name} has no scored session to compare."


def _on_other_scenes(views: Sequence[View]) -> dict[View, str]:
    """If no scene is common to all, those that lack the one which most of them have scored.

    `compare` itself lets one that is not valid take no scene away.
    """
    scenes = {v: dict.fromkeys(s.session.scene for s in v.scored) for v in views if marks(v).valid}
    counts = Counter(chain.from_iterable(scenes.values()))
    return {
        view: f"{view.name} is left out: with it, no scored scene is common to all."
        for commonest, count in counts.most_common(1)
        for view, own in scenes.items()
        if count > 1 and commonest not in own
    }


def _explained(comparison: Comparison) -> list[Pair]:
    """Of many pairs, each evaluation's with the highest on its scale. Twenty have 190 in all."""
    pairs = [pair for pair in comparison.pairs if pair.scenes]
    if len(pairs) <= _FEW_PAIRS:
        return pairs
    pairs.sort(key=lambda pair: not pair.comparable)
    return [first for first, *_ in grouped(pairs, lambda pair: pair.b).values()]
