"""Finding whom a next-speaker reply names.

An answer is what a label introduces, or else a name that begins the reply or is its last line.
Names that are only talked about count for nothing, and answers that differ are no answer.
Nor is one that is taken back.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gca.protocol.names import ANYONE, END_CHAT
from gca.protocol.reading.letters import lower

_LONGEST = 400
"""Of a line, only so many characters can bear on the answer."""
_WORD = re.compile(r"""[^\s*_`"“”«»「」【】\[\](){}<>#.,。\\-]+""", re.ASCII)
_DECORATION = r"""[ \t*_`"'#>{(\[-]{0,12}"""
_ASIDE = re.compile(r'[:：（]| \(| [-–—] |",|,? (?:because|since|as) |\. (?=S?[Hh]e |This )')
_STATED = re.compile("next.*:")
_ALTERNATIVES = (("or",), ("and",))

Words = tuple[str, ...]


def understood(answer: str, cast: Sequence[str]) -> bool:
    """Whether the answer that the rules found is a name, `random` or `<END CHAT>`."""
    return answer in cast or answer in (ANYONE, END_CHAT)


def _words(text: str) -> Words:
    """What is left of a name without its case, emphasis, quotation marks and article."""
    plain = lower(text).replace("’", "'").replace("‘", "'")
    words = tuple(filter(None, (word.strip("'") for word in _WORD.findall(plain))))
    return words[1:] if words[:1] == ("the",) else words


def _options(cast: Sequence[str]) -> dict[str, Words]:
    return {name: _words(name) for name in (*cast, ANYONE, END_CHAT)}


def _only(answers: Iterable[str | None]) -> str | None:
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else None


class Speakers:
    def __init__(self, markers: Mapping[str, Any]) -> None:
        labels, lead_ins, verbs, sequels, retractions, markup = (
            "|".join(markers[key])
            for key in ("labels", "lead_ins", "verbs", "sequels", "retractions", "markup")
        )
        self._labelled = re.compile(
            rf'(?:^|(?<=[.!?] )|(?<=", )|(?<=。)){_DECORATION}(?:[0-9]\) {_DECORATION})?'
            rf"(?:(?:{lead_ins}),? ){{0,3}}{_DECORATION}"
            rf"(?:(?:{labels}){_DECORATION}[:：]|(?=next)(?:{labels}) (?:{verbs})[: ])"
            rf"[\s*]{{0,20}}(?=([^\n]{{0,{_LONGEST}}}))",
            re.ASCII | re.MULTILINE | re.IGNORECASE,
        )
        self._sequel = re.compile(rf" (?:{sequels})\.?$")
        self._retraction = re.compile(rf"\n{_DECORATION}(?:{retractions})")
        self._markup = re.compile(markup)
        self._titles = frozenset(markers["titles"])

    def answer(self, text: str, cast: Sequence[str], *, cut: bool = False) -> str | None:
        """A name in the cast, `random` or `<END CHAT>`; or None, if there is no clear answer."""
        options = _options(cast)
        text = self._markup.sub("", text)
        if labelled := [*self._labelled.finditer(text)]:
            if self._retraction.search(lower(text), labelled[-1].end()):
                return None
            return _only(self._leading(value, options) for value in {m[1] for m in labelled})
        lines = [line.strip()[:_LONGEST] for line in text.split("\n") if _WORD.search(line)]
        if not lines:
            return None
        first = self._leading(lines[0], options)
        alone = {self._name(line, options) for line in set(lines[1:])} - {None}
        if first is None:
            return _only(alone) if not cut and self._name(lines[-1], options) else None
        return None if self._retraction.search(lower(text)) else _only({first, *alone})

    def conclusion(self, text: str, cast: Sequence[str], *, cut: bool = False) -> str | None:
        """The same for a reply that is meant to reason first, so that only its last label counts.

        One with "next" and a colon outranks the rest, which may be the reasoning's own words.
        """
        labelled = [*self._labelled.finditer(self._markup.sub("", text))]
        if not labelled:
            return self.answer(text, cast, cut=cut)
        stated = [label for label in labelled if _STATED.search(lower(label[0]))]
        if self.takes_back(text) or (cut and not stated):
            return None
        return self._leading((stated or labelled)[-1][1], _options(cast))

    def takes_back(self, text: str) -> bool:
        """Whether a retraction follows the last label."""
        ends = [label.end() for label in self._labelled.finditer(text)]
        return bool(ends and self._retraction.search(lower(text), ends[-1]))

    def _leading(self, line: str, options: Mapping[str, Words]) -> str | None:
        """The name that is the whole line, or that an aside follows."""
        if name := self._name(line, options):
            return name
        if not (aside := _ASIDE.search(line)):
            return None
        name, rest = self._name(line[: aside.start()], options), line[aside.end() :]
        spoken = aside[0] in ":："
        rival = _words(rest)[:1] in _ALTERNATIVES or self._name(rest, options) not in (None, name)
        return None if rival and not spoken else name

    def _name(self, text: str, options: Mapping[str, Words]) -> str | None:
        """The one option that the text spells: exactly, or else loosely, or else in part."""
        if text in options:
            return text
        if not (words := _words(self._sequel.sub("", text))):
            return None
        if whole := [name for name, spelling in options.items() if spelling == words]:
            return _only(whole)
        if self._titles.issuperset(words):
            return None
        sharing = [name for name, spelling in options.items() if set(words) <= set(spelling)]
        name = _only(sharing)
        return name if name and name != END_CHAT and _shortens(words, options[name]) else None


def _shortens(words: Words, name: Words) -> bool:
    """Whether the words begin or end a name. The Queen is not the Maid of the Queen."""
    return words == name[: len(words)] or (words == name[-len(words) :] and "of" not in name)
