"""`word_tokenize(text.lower())` as nltk 3.9.1 did it (C28), on any allowed nltk, with no download.

Later releases changed four patterns, which the subclasses here put back. nltk takes several
milliseconds a transcript, so plain words skip it and its answers for the rest are remembered.
"""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any

from nltk.tokenize.destructive import NLTKWordTokenizer
from nltk.tokenize.punkt import PunktLanguageVars, PunktParameters, PunktSentenceTokenizer
from punkt.data import english


class _Language(PunktLanguageVars):  # type: ignore[misc]
    """Curly quotes and guillemets are letters to Punkt."""

    re_boundary_realignment = re.compile(r"""["')\]}]+?(?:\s+|(?=--)|$)""", re.MULTILINE)
    _re_non_word_chars = r"""(?:[!?"'*:;@(){}\[\]])"""


def _plain(rules: list[tuple[Any, str]]) -> list[tuple[re.Pattern[str], str]]:
    """Later releases wrap each pattern in a slower one with a time limit."""
    return [(re.compile(pattern.pattern), replacement) for pattern, replacement in rules]


class WordTokenizer(NLTKWordTokenizer):  # type: ignore[misc]
    """An opening apostrophe splits off before a single letter only, and dashes do not split."""

    STARTING_QUOTES = (
        *_plain(NLTKWordTokenizer.STARTING_QUOTES[:-1]),
        (re.compile(r"(?i)'(?![mtsdn])(\w)\b"), r"' \1"),
    )
    PUNCTUATION = tuple(r for r in _plain(NLTKWordTokenizer.PUNCTUATION) if not r[0].match("—"))
    ENDING_QUOTES = _plain(NLTKWordTokenizer.ENDING_QUOTES)
    PARENS_BRACKETS, DOUBLE_DASHES = _plain(
        [NLTKWordTokenizer.PARENS_BRACKETS, NLTKWordTokenizer.DOUBLE_DASHES]
    )


class SentenceTokenizer(PunktSentenceTokenizer):  # type: ignore[misc]
    """Punkt with the English tables that nltk would download."""

    def __init__(self) -> None:
        tables = PunktParameters()
        tables.abbrev_types = english.ABBREV_TYPES
        tables.collocations = english.COLLOCATIONS
        tables.sent_starters = english.SENT_STARTERS
        tables.ortho_context = defaultdict(int, english.ORTHO_CONTEXT)
        super().__init__(tables, lang_vars=_Language())


_DOUBTFUL = english.ABBREV_TYPES | {first for first, _ in english.COLLOCATIONS}
_plain_ending = re.compile(r"""[("]?([a-z]{2,})[.?!](?:\s+[a-z("]|[)"])""").match


class _QuickSentenceTokenizer(SentenceTokenizer):
    def text_contains_sentbreak(self, text: str) -> bool:
        ending = _plain_ending(text)
        if ending and ending[1] not in _DOUBTFUL:
            return True
        return bool(super().text_contains_sentbreak(text))


_sentences = _QuickSentenceTokenizer().tokenize
_words = WordTokenizer().tokenize

# nltk splits these in two, though they are all letters.
_CONTRACTED = frozenset({"cannot", "gimme", "gonna", "gotta", "lemme", "wanna"})
_plain_piece = re.compile(r"(\(?)([a-z]+)([,;:!?)]?)").fullmatch
# A sentence's last full stop splits off even when closing marks and spaces follow it.
_CLOSERS = "])}>\"'»”’"


def tokenize(text: str) -> list[str]:
    tokens: list[str] = []
    for sentence in _sentences(text.lower()):
        *pieces, last = sentence.split(" ")
        while pieces and not last.replace(" ", "").strip().strip(_CLOSERS):
            last = f"{pieces.pop()} {last}"
        if not pieces:
            tokens += _piece_tokens(last, True, True)
            continue
        tokens += _piece_tokens(pieces[0], True, False)
        for piece in pieces[1:]:
            tokens += _inner_tokens(piece)
        tokens += _piece_tokens(last, False, True)
    return tokens


@lru_cache(maxsize=1 << 16)
def _inner_tokens(piece: str) -> tuple[str, ...]:
    return _piece_tokens.__wrapped__(piece, False, False)


@lru_cache(maxsize=1 << 15)
def _piece_tokens(piece: str, first: bool, last: bool) -> tuple[str, ...]:
    """The tokens of what lies between two spaces. No rule but the last stop's looks past one."""
    stop = (".",) if last and piece.endswith(".") else ()
    plain = _plain_piece(piece[:-1] if stop else piece)
    if plain and plain[2] not in _CONTRACTED and not (stop and plain[3]):
        return (*filter(None, plain.groups()), *stop)
    tokens = _words(f"{'' if first else 'x '}{piece}{'' if last else ' x'}")
    return tuple(tokens[0 if first else 1 : None if last else -1])
