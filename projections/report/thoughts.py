"""Where a line's thoughts are, found by asking the protocol's rule what it leaves of the line."""

import re
from collections.abc import Callable
from itertools import groupby

import regex

# All that could open or close a thought. Whether it does is for the rule to say.
_DELIMITER = regex.compile(r"(</?[\w\s]*+>|[\p{Ps}\p{Pe}])")
_FLAG = "\ud800"  # No stored text holds a lone surrogate.
_FLAGGED = re.compile(rf"{_FLAG}(\d+){_FLAG}")


def split_thoughts(text: str, hide: Callable[[str], str]) -> list[str]:
    """The whole text, as what `hide` keeps and what it removes in turn. What it keeps is first.

    Each stretch between two delimiters gets a numbered flag, and is a thought if its flag is lost.
    """
    pieces = _DELIMITER.split(text)
    stretches = range(0, len(pieces), 2)
    flagged = pieces.copy()
    flagged[::2] = (f"{_FLAG}{i}{_FLAG}{pieces[i]}" for i in stretches)
    lost = set(stretches).difference(map(int, _FLAGGED.findall(hide("".join(flagged)))))
    hidden = {i + side for i in lost for side in (-1, 0, 1)}
    runs = groupby(range(len(pieces)), hidden.__contains__)
    return ["".join([pieces[i] for i in run]) for _, run in runs]
