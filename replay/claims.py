"""The results that a bundle claims, which its events must give."""

import math
from collections.abc import Mapping
from typing import Any

from gca.engine.log.differences import require_same
from gca.projections.analysis.results import Results

SIDES = "the bundle's claim", "its events give"

_FIGURES: dict[str, Any] = {
    **dict.fromkeys(["simulated", "scores", "upper_clipped", "bleu", "rouge_l"], True),
    "sessions": {"complete", "failed", "pending", "unjudged"},
    "gca": {"lines": {"total", "empty", "truncated", "refused"}},
    "cost": {"usd", "calls"},
}
"""Each is named, so that what is added to the results later is not asked of an old bundle."""
_OF_A_TEST: dict[str, Any] = {"stopped_early": True, "against": {"sessions", "gap"}}
_OPINIONS: dict[str, Any] = dict.fromkeys(["protocol", "valid", "findings"], True)
"""For whoever opens the file. A later release may know better, so a replay forms its own."""
_FIRST_RELEASES_BLEU = 0.01


def claims(results: Results) -> dict[str, Any]:
    of_test = _OF_A_TEST if results.against else {}
    return results.model_dump(mode="json", include=_FIGURES | _OPINIONS | of_test)


def disputed(claimed: Mapping[str, Any], results: Results) -> list[str]:
    """A note of what else it says that this release would not. No wording is compared."""
    own = _gist(claims(results))
    others = sorted(key for key, said in _gist(claimed).items() if said != own.get(key, ...))
    names = ", ".join(repr(key[:40]) for key in others[:5])
    note = (
        f"The bundle's claim of {names} is not what its events give here: it was edited, or "
        "another release wrote it. Go by `gca results`, after an import."
    )
    return [note] * bool(others)


def _gist(said: Mapping[str, Any]) -> dict[str, Any]:
    gist = {key: value for key, value in said.items() if key not in _FIGURES}
    if isinstance(findings := gist.get("findings"), list):
        gist["findings"] = [each.get("code") if type(each) is dict else each for each in findings]
    return gist


def check_claims(claimed: Mapping[str, Any], results: Results) -> None:
    derived = results.model_dump(mode="json", include=_FIGURES)
    if "valid" not in claimed:  # The first release wrote it.
        if results.design.unmarked:  # It gave 0 for the counts that an import cannot know.
            del derived["gca"]
        # Under nltk 3.10 it split a few rare characters otherwise than 3.9.1 does.
        bleu = claimed.get("bleu")
        if type(bleu) is float and math.isclose(
            bleu, results.bleu or 0, rel_tol=_FIRST_RELEASES_BLEU
        ):
            del derived["bleu"]
    if results.against:
        derived |= results.model_dump(mode="json", include=_OF_A_TEST)
    require_same("results", claimed, derived, SIDES)
