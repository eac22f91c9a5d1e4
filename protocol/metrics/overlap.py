"""BLEU (C28) and ROUGE-L (C29) of a transcript against the book, each from 0 to 1."""

import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Context, Decimal
from functools import lru_cache
from itertools import compress, count

from rapidfuzz.distance import LCSseq

from gca.protocol.metrics.tokens import tokenize

Split = Callable[[str], list[str]]

_ORDERS = (1, 2, 3, 4)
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


def _grams(tokens: list[str], order: int) -> Iterable[object]:
    return tokens if order == 1 else zip(*(tokens[i:] for i in range(order)), strict=False)


@lru_cache(maxsize=1024)
def book_tokens(book: str, split: Split) -> list[str]:
    """They take little room beside its grams, so they are kept for longer."""
    return split(book)


@lru_cache(maxsize=32)
def _book_grams(book: str, split: Split) -> tuple[int, list[Counter[object]]]:
    tokens = book_tokens(book, split)
    return len(tokens), [Counter(_grams(tokens, order)) for order in _ORDERS]


def _matches(tokens: list[str], book: list[Counter[object]]) -> Iterator[Iterable[object]]:
    """The book's grams in the tokens, for each order. A longer one starts with a shorter one."""
    yield filter(book[0].__contains__, tokens)
    starts: Sequence[int] = range(len(tokens))
    grams = list(_grams(tokens, 2))
    for order, allowed in zip(_ORDERS[1:], book[1:], strict=True):
        if order > 2:
            grams = [tuple(tokens[start : start + order]) for start in starts]
        matched = list(map(allowed.__contains__, grams))
        starts = list(compress(starts, matched))
        yield compress(grams, matched)


def bleu(book: str, transcript: str, split: Split = tokenize) -> float:
    """nltk's `sentence_bleu` with its defaults: four orders, equal weights, no smoothing."""
    book_length, book_grams = _book_grams(book, split)
    tokens = split(transcript)
    logs = []
    for order, allowed, found in zip(
        _ORDERS, book_grams, _matches(tokens, book_grams), strict=True
    ):
        shared = Counter(found)
        matches = sum(map(min, shared.values(), map(allowed.__getitem__, shared)))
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


@lru_cache(maxsize=32)
def _book_words(book: str, split: Split) -> tuple[dict[str, int], list[int]]:
    """RapidFuzz would compare words by hash. Numbers cannot collide."""
    words = split(book)
    numbers = dict(zip(words, count(1)))
    return numbers, [*map(numbers.__getitem__, words)]


def rouge_l(book: str, transcript: str, split: Split = _rouge_words) -> float:
    """As rouge-chinese 1.0.3 computes it, which is where the published values came from."""
    (numbers, wanted), given = _book_words(book, split), split(transcript)
    if not wanted or not given:
        return 0.0
    common = LCSseq.similarity(wanted, [*filter(None, map(numbers.get, given))])
    precision, recall = common / len(given), common / len(wanted)
    return 2.0 * ((precision * recall) / (precision + recall + 1e-8))
