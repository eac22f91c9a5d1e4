"""Short names for evaluations, which still tell them apart."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import groupby, takewhile

_LONGEST = 30
_WORD = re.compile(r"[^\W_]{1,12}[\W_]?|.", re.DOTALL)


def labels(names: Mapping[str, str]) -> dict[str, str]:
    """Both are by id. The id is added to labels that would be the same."""
    split = [_WORD.findall(name) for name in names.values()]
    short = {key: _shortened(words, split) for key, words in zip(names, split, strict=True)}
    uses = Counter(short.values())
    return {key: f"{text} ({key})" if uses[text] > 1 else text for key, text in short.items()}


def _shortened(words: list[str], everyone: list[list[str]]) -> str:
    """Keeps the first word, and the two at each place where another name parts from it.

    Words from the end fill the room that is left, unless all names of its kind begin with them.
    """

    def spelled(kept: set[int]) -> str:
        runs = groupby(range(len(words)), kept.__contains__)
        return "".join("".join(words[i] for i in run) if keep else "…" for keep, run in runs)

    if len(whole := "".join(words)) <= _LONGEST:
        return whole
    forks = [_shared(words, other) for other in everyone]
    kept = {0, *forks, *(fork - 1 for fork in forks)}
    common = min((fork for fork in forks if 0 < fork < len(words)), default=0)
    for last in reversed(range(common, len(words))):
        if len(spelled(kept | {last})) > _LONGEST:
            break
        kept.add(last)
    return spelled(kept)


def _shared(words: list[str], other: list[str]) -> int:
    """How many words both begin with."""
    return sum(takewhile(bool, map(str.__eq__, words, other)))
