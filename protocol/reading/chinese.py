"""What the tolerant reading adds in a Chinese scene: full-width brackets, colons and names."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from gca.protocol.languages import HAN, narrow
from gca.protocol.names import ANYONE, END_CHAT

_LABEL = re.compile(
    r"^[ *]{0,4}(?:[【［「]([^\n】］」]{1,40})[】］」]\*{0,2}[:：]?|([^\n:：*]{1,40})\*{0,2}[:：])"
    r"(?:\*\*)?[ \u3000]*",
    re.MULTILINE,
)
_STRING_OR_MARK = re.compile(r'"(?:[^"\\]++|\\.)*+"?|“[^”]*+”?|([：，｛｝［］０-９])')
_WITH_A_SURNAME = (3, 4)


class Chinese:
    def __init__(self, markers: Mapping[str, Any]) -> None:
        self._words: Mapping[str, str] = markers["words"]
        self._of_choices, self._of_critiques = (
            [(re.compile(old, re.ASCII), new) for old, new in markers[key]]
            for key in ("rewrites", "critique_rewrites")
        )
        self._spellings = lru_cache(256)(self._spell)

    def plain(self, text: str) -> str:
        """A next-speaker reply in the labels and punctuation that `Speakers` knows."""
        return _rewritten(narrow(text), self._of_choices)

    def with_english_keys(self, critique: str) -> str:
        """A `narrow_json` critique with the keys and headings that the reading knows."""
        return _rewritten(critique, self._of_critiques)

    def spellings(self, cast: Sequence[str]) -> Mapping[str, str]:
        """The answer that each `plain` name stands for. One that two characters fit has none."""
        return self._spellings(tuple(cast))

    def _spell(self, cast: tuple[str, ...]) -> dict[str, str]:
        given_names = {
            name[-2:]: name
            for name in cast
            if len(HAN.findall(name)) == len(name) in _WITH_A_SURNAME
            and sum(name[-2:] in other for other in cast) == 1
        }
        whole = {self.plain(name): name for name in (*cast, ANYONE, END_CHAT)}
        return {**self._words, **given_names, **whole}

    def with_names(self, text: str, cast: Sequence[str]) -> str:
        """Each line that begins with a character's name, begun as `Name: `."""
        spellings = self.spellings(cast)

        def spelled(label: re.Match[str]) -> str:
            name = spellings.get(self.plain(label[1] or label[2]).strip())
            return f"{name}: " if name in cast and label[0].rstrip() != f"{name}:" else label[0]

        return _LABEL.sub(spelled, text)


def _rewritten(text: str, rewrites: Sequence[tuple[re.Pattern[str], str]]) -> str:
    for pattern, replacement in rewrites:
        text = pattern.sub(replacement, text)
    return text


def narrow_json(text: str) -> str:
    """The text with JSON's own punctuation and digits in ASCII, and its strings as they are."""
    return _STRING_OR_MARK.sub(lambda found: narrow(found[1]) if found[1] else found[0], text)
