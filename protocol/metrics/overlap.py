"""BLEU (C28) and ROUGE-L (C29) of a transcript against the book, each from 0 to 1."""

import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Context, Decimal
from functools import lru_cache
from itertools import compress, count, repeat
from operator import add

from rapidfuzz.distance import LCSseq

from gca.protocol.metrics.tokens import tokenize

Split = Callable[[str], list[str]]

_ORDERS = (1, 2, 3, 4)
_NOT_IN_BOOK = "\0"
# The C library's log and exp differ between systems in the last bit. These do not.
_EXACT = Context(prec=34)

# Each pattern with marks of which a text must hold one for it to match.
_LINE_BREAKS = [
    (re.compile(r"([。！？?])([^”’])"), "。！？?"),
    (re.compile(r"(\.{6})([^”’])"), ["......"]),
    (re.compile(r"(……)([^”’])"), ["……"]),
    (re.compile(r"([。！？?][”’])([^，。！？?])"), "”’"),
]


@lru_cache(maxsize=4096)
def _log(x: float) -> float:
    return float(_EXACT.ln(Decimal(x)))


def _exp(x: float) -> float:
    return float(_EXACT.exp(Decimal(x)))


class Spelling:
    """A book with one letter for each token, so that a gram is a short string.

    Those compare exactly, unlike RapidFuzz's hashes of words, and unlike tuples they give the
    garbage collector nothing to search. No scene is long enough to use up Unicode.
    """

    def __init__(self, tokens: list[str]) -> None:
        self._letters = dict(zip(dict.fromkeys(tokens), map(chr, count(1)), strict=False))
        self.book = "".join(self.of(tokens))

    def of(self, tokens: list[str]) -> list[str]:
        return list(map(self._letters.get, tokens, repeat(_NOT_IN_BOOK)))


@lru_cache(maxsize=512)
def spelling(book: str, split: Split) -> Spelling:
    return Spelling(split(book))


@lru_cache(maxsize=32)
def _book_grams(book: Spelling) -> list[Counter[str]]:
    letters = grams = list(book.book)
    counts = [Counter(grams)]
    for order in _ORDERS[1:]:
        grams = list(map(add, grams, letters[order - 1 :]))
        counts.append(Counter(grams))
    return counts


def _matches(letters: list[str], book: list[Counter[str]]) -> Iterator[int]:
    """How many grams are the book's, for each order. A longer one starts with a shorter one."""
    grams, starts = letters, list(range(len(letters)))
    padded = [*letters, *_NOT_IN_BOOK * len(_ORDERS)]
    for order, allowed in zip(_ORDERS, book, strict=True):
        matched = list(map(allowed.__contains__, grams))
        grams, starts = list(compress(grams, matched)), list(compress(starts, matched))
        shared = Counter(grams)
        yield sum(map(min, shared.values(), map(allowed.__getitem__, shared)))
        grams = list(map(add, grams, map(padded[order:].__getitem__, starts)))


def bleu(book: str, transcript: str, split: Split = tokenize) -> float:
    """nltk's `sentence_bleu` with its defaults: four orders, equal weights, no smoothing."""
    spelt = spelling(book, split)
    book_length, tokens = len(spelt.book), spelt.of(split(transcript))
    logs = []
    for order, matches in zip(_ORDERS, _matches(tokens, _book_grams(spelt)), strict=True):
        if not matches and order == 1:
            return 0.0
        precision = matches / (len(tokens) - order + 1) if matches else sys.float_info.min
        logs.append(_log(precision) / len(_ORDERS))
    brevity = 1.0 if len(tokens) > book_length else _exp(1 - book_length / len(tokens))
    return brevity * _exp(math.fsum(logs))


def _rouge_words(text: str) -> list[str]:
    for pattern, marks in _LINE_BREAKS:
        if any(mark in text for mark in marks):
            text = pattern.sub(lambda found: f"{found[1]}\n{found[2]}", text)
    words = []
    for line in filter(None, text.rstrip().split("\n")):
        words += line.split() or [""]
    return words


def rouge_l(book: str, transcript: str, split: Split = _rouge_words) -> float:
    """As rouge-chinese 1.0.3 computes it, which is where the published values came from."""
    spelt = spelling(book, split)
    wanted, given = spelt.book, spelt.of(split(transcript))
    if not wanted or not given:
        return 0.0
    common = LCSseq.similarity(wanted, "".join(given).replace(_NOT_IN_BOOK, ""))
    precision, recall = common / len(given), common / len(wanted)
    return 2.0 * ((precision * recall) / (precision + recall + 1e-8))
