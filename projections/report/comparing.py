"""The comparison on the page, and the explanations that go with it."""

from collections.abc import Iterable, Sequence
from typing import Any

from gca.projections.comparing.bridging import Whereabouts
from gca.projections.comparing.comparison import Comparison, compare
from gca.projections.comparing.entrants import require_one_actor
from gca.projections.comparing.explanation import Explanation, explain
from gca.projections.comparing.pairs import Pair
from gca.projections.output import grouped
from gca.projections.tables.view import View
from gca.protocol.errors import BadInput

_FEW_PAIRS = 3


def compared(views: Sequence[View], db: str) -> dict[str, Any]:
    """One that cannot be compared is left out, and takes nothing away from the others.

    Where there is no comparison, each is explained alone.
    """
    obstacles = {view: _obstacle(view) for view in views}
    fit = [view for view in views if not obstacles[view]]
    reasons = list(filter(None, obstacles.values()))
    try:
        comparison = compare(fit, where=Whereabouts(db, {}))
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


def _explained(comparison: Comparison) -> list[Pair]:
    """Of many pairs, each evaluation's with the highest on its scale. Twenty have 190 in all."""
    pairs = [pair for pair in comparison.pairs if pair.scenes]
    if len(pairs) <= _FEW_PAIRS:
        return pairs
    pairs.sort(key=lambda pair: not pair.comparable)
    return [first for first, *_ in grouped(pairs, lambda pair: pair.b).values()]
