"""`word_tokenize(text.lower())` as nltk 3.9.1 did it (C28), in linear time, with no download.

nltk takes several milliseconds a transcript, so plain words skip it and its answers for the rest
are remembered.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby

from punkt.data import english

from gca.protocol.metrics.probes import check_nltk
from gca.protocol.metrics.tokenizers import SentenceTokenizer, WordTokenizer


def _not_after(words: Iterable[str]) -> str:
    """A pattern for just past a full stop. Each look behind must have one width."""
    by_length = groupby(sorted(words, key=len), len)
    return "".join(rf"(?<!(?<![a-z])(?:{'|'.join(alike)})\.)" for _, alike in by_length)


_DOUBTFUL = english.ABBREV_TYPES | {first for first, _ in english.COLLOCATIONS}
_LAST_LETTERS = {found[0] for word in _DOUBTFUL if (found := re.search("[a-z]{2,}$", word))}
# A mark that Punkt takes for an end, whatever word follows.
_ENDING = rf"[.?!](?:(?<!\.)|(?<=[a-z'][a-z]\.){_not_after(_LAST_LETTERS)})"
_holds_an_end = re.compile(rf"""{_ENDING}(?:\s+[^\s.]|[)"'\]])""").search
_sure_ends = re.compile(rf"""({_ENDING}[)"'\]]*+)[ \n]++(?=["']?[\w\[(*“])""").finditer
_mark = re.compile("[.?!]").search


class _QuickSentenceTokenizer(SentenceTokenizer):
    def __init__(self) -> None:
        super().__init__()
        self._ask_punkt = lru_cache(1 << 12)(super().text_contains_sentbreak)

    def text_contains_sentbreak(self, text: str) -> bool:
        """`text` is a word, the mark after it, and what comes next."""
        return bool(_holds_an_end(text) or self._ask_punkt(text))


_punkt = _QuickSentenceTokenizer().sentences


def _sentences(text: str) -> Iterator[str]:
    """Punkt looks no further than the next word, so it is asked only between the sure ends."""
    start = 0
    for end in _sure_ends(text):
        stretch = text[start : end.end(1)]
        if _mark(text, start, end.start()):
            yield from _punkt(f"{stretch} x")[:-1]
        else:
            yield stretch
        start = end.end()
    yield from _punkt(text[start:])


_words = WordTokenizer().tokenize

# A piece is plain if its only marks are ones that always stand alone, a clitic, one stop, and
# double quotes at its ends.
_ALONE = r"«“‘„»”’;@#$%&?!*()\[\]{}<>"
_plain_piece = re.compile(
    r"""(")?([^"'`.,:]*?)((?<=[a-z])(?:'[sdm]|'ll|'re|'ve|n't))?((?<=\S)[.,:])?"""
    r"""((?<=[a-z.,?!])")?([)\]”’]*)"""
).fullmatch
_plain_tokens = re.compile(rf"[{_ALONE}]|[^\s{_ALONE}]+").findall
_splits_inside = re.compile(r"(?i)--|cannot|gimme|gonna|gotta|lemme|wanna").search
# A sentence's last full stop splits off even when closing marks and spaces follow it.
_only_closers = re.compile(r"""[\])}>"'»”’\s]*""").fullmatch


def tokenize(text: str) -> list[str]:
    check_nltk()
    parts: list[tuple[str, ...]] = []
    for sentence in _sentences(text.lower()):
        pieces = sentence.split(" ")
        end = len(pieces) - 1
        while end and _only_closers(pieces[end]):
            end -= 1
        last, *closers = pieces[end:]
        if closers:  # One space does for a run, on which 3.9.1's last-stop rule is quadratic.
            last = " ".join([last, *filter(None, closers)])
        if end:
            parts.append(_edge_tokens(pieces[0], True, False))
            parts += map(_inner_tokens, pieces[1:end])
        parts.append(_edge_tokens(last, not end, True))
    return list(chain.from_iterable(parts))


def _piece_tokens(piece: str, first: bool = False, last: bool = False) -> tuple[str, ...]:
    """The tokens of what lies between two spaces. No rule but the last stop's looks past one."""
    plain = len(piece) < 100 and not _splits_inside(piece) and _plain_piece(piece)
    if plain and (last or plain[4] != "."):
        opening, words, clitic, stop, closing, closers = plain.groups()
        found = (opening and "``", *_plain_tokens(words), clitic, stop, closing and "''", *closers)
        return tuple(filter(None, found))
    tokens = _words(f"{'' if first else 'x '}{piece}{'' if last else ' x'}")
    return tuple(tokens[0 if first else 1 : None if last else -1])


class _Remembered(dict[str, tuple[str, ...]]):
    """Twice as quick to ask as `lru_cache`, and it is asked about every word."""

    def __missing__(self, piece: str) -> tuple[str, ...]:
        if len(self) >= 1 << 16:
            self.clear()
        tokens = self[piece] = _piece_tokens(piece)
        return tokens


_inner_tokens = _Remembered().__getitem__
_edge_tokens = lru_cache(1 << 14)(_piece_tokens)
