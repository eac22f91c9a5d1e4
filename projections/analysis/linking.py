"""Where a flaw points: the lines that it quotes and the speakers that it names.

A link rests on words that the flaw and the transcript both have. What could fit two speakers, or is
too short to be a quotation, is left unlinked.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from gca.projections.tables.rows import LineRow
from gca.protocol.names import ENVIRONMENT
from gca.protocol.play.transcripts import as_judged

_SHORTEST_QUOTE = 15
# A single mark between two letters is an apostrophe, and neither opens nor closes.
_QUOTATION = re.compile(
    r"""["“「]([^"“”「」]++)["”」]|(?<!\w)['‘]((?:[^'‘’]|(?<=\w)['’](?=\w))++)['’]"""
)
_OMISSION = re.compile(r"\.\.\.|…")
_WORD = re.compile(r"\w+")
_TITLES_STOP = re.compile(r"\b(Mr|Mrs|Ms|Dr|St)\.")
_WORD_OR_MARK = re.compile(r"\w+|[^\w\s]")
_ARTICLES = {"The", "A", "An"}


class Link(NamedTuple):
    lines: list[int]
    """The rounds of the lines that hold words which the flaw quotes."""
    speakers: list[str]


class Linker:
    """For one session."""

    def __init__(self, lines: Sequence[LineRow]) -> None:
        self._lines = {line.round: _bare(as_judged(line.speaker, line.text)) for line in lines}
        speakers = dict.fromkeys(line.speaker for line in lines if line.speaker != ENVIRONMENT)
        self._names = {speaker: _tokens(speaker) for speaker in speakers}

    def link(self, flaw: str) -> Link:
        return Link(self._quoted(flaw), self._named(flaw))

    def _quoted(self, flaw: str) -> list[int]:
        """A flaw may also be a quotation from end to end, with no marks."""
        passages = [flaw, *(double or single for double, single in _QUOTATION.findall(flaw))]
        pieces = {_bare(piece) for passage in passages for piece in _OMISSION.split(passage)}
        quotes = [piece for piece in pieces if len(piece) >= _SHORTEST_QUOTE]
        return [number for number, line in self._lines.items() if any(q in line for q in quotes)]

    def _named(self, flaw: str) -> list[str]:
        """Each run of capitalised words is one name, so `Mrs Bennet` is not `Mr Bennet`."""
        text, named = f" {' '.join(_tokens(flaw))} ", set()
        for speaker, name in sorted(self._names.items(), key=lambda item: -len(item[1])):
            if len(name) > 1 and (whole := f" {' '.join(name)} ") in text:
                named.add(speaker)
                text = text.replace(whole, " . ")
        for capitalised, words in groupby(text.split(), key=lambda word: word[0].isupper()):
            if capitalised and (run := set(words) - _ARTICLES):
                fitting = [speaker for speaker, name in self._names.items() if run <= set(name)]
                named.update(fitting if len(fitting) == 1 else ())
        return [speaker for speaker in self._names if speaker in named]


def _bare(text: str) -> str:
    return " ".join(_WORD.findall(text.casefold()))


def _tokens(text: str) -> list[str]:
    return _WORD_OR_MARK.findall(_TITLES_STOP.sub(r"\1", text).replace("’", "'"))
