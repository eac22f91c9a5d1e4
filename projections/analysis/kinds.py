"""Kinds of flaw. A judge spells one kind in many ways, or puts a description in its place."""

import re
from collections import Counter
from collections.abc import Iterable

from gca.projections.output import grouped

OTHER = "Other kinds"
RUBRIC = {
    "Storyline Consistency": ("Storyline Consistency",),
    "Anthropomorphism": (
        "Self-identity",
        "Emotional Depth",
        "Persona Coherence",
        "Social Interaction",
    ),
    "Character Fidelity": (
        "Character Language",
        "Knowledge & Background",
        "Personality & Behavior",
        "Relationship & Social Status",
    ),
    "Storyline Quality": ("Flow & Progression", "Logical Consistency"),
}

_RECURRING_SHARE = 0.05
_RECURRING_COUNT = 3
_LABEL = re.compile(r"^\W*type\W*:")
_NOT_A_LETTER = re.compile(r"[\W_]+")


def _key(spelling: str | None) -> str:
    text = _LABEL.sub("", (spelling or "").casefold())
    return _NOT_A_LETTER.sub("", text.replace("&", "and").replace("behaviour", "behavior"))


def kinds_of(dimension: str, types: Iterable[str | None]) -> dict[str | None, str]:
    """The kind of each of the `types` that a dimension's flaws were given.

    Spellings merge if they differ only in case, punctuation or a leading `Type:`. A kind that the
    rubric lacks, as prompts of one's own have, keeps its name if it recurs. The rest are `OTHER`,
    unless the rubric has only one kind for them to be.
    """
    counts = Counter(types)
    rubric = {_key(kind): kind for kind in RUBRIC[dimension]}
    rest = RUBRIC[dimension][0] if len(rubric) == 1 else OTHER
    enough = max(_RECURRING_COUNT, _RECURRING_SHARE * counts.total())
    kinds: dict[str | None, str] = {}
    for key, spellings in grouped(counts, _key).items():
        usual = min(spellings, key=lambda spelling: (-counts[spelling], spelling or ""))
        recurs = key and sum(counts[spelling] for spelling in spellings) >= enough
        kinds |= dict.fromkeys(spellings, rubric.get(key) or (usual if usual and recurs else rest))
    return kinds
