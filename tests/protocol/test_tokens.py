import json
import re
from pathlib import Path

import nltk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize.punkt import PunktSentenceTokenizer

from gca.protocol.errors import GcaError
from gca.protocol.metrics.probes import check_nltk
from gca.protocol.metrics.tokenizers import WordTokenizer, nltk_tokens
from gca.protocol.metrics.tokens import tokenize

FROZEN = Path(__file__).parents[1] / "fixtures" / "tokens.jsonl"
CORPUS = [json.loads(line) for line in FROZEN.read_bytes().splitlines()]
WORDS = "a i go Mr dr well cannot wanna t s n is was n't 's 'll 3 4.5 é 好 u.s d ye"
PIECES = [
    *WORDS.split(),
    *"'\"`...,:;?!()[]<-—“”’«。*_\n\t\xa0",
    *["''", "...", "--", ". ", ". . .", "\n\n"],
    *["go. ", "no.] ", 'so?" ', "it's.\n", "prof. ", "ph.d. ", "x-st. "],
    *[" "] * 8,
]


@pytest.mark.parametrize("split", [tokenize, nltk_tokens])
def test_tokens_are_those_of_nltk_3_9_1(split):
    assert [split(row["text"]) for row in CORPUS] == [row["tokens"].split() for row in CORPUS]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=16).map("".join))
def test_the_short_cuts_agree_with_nltk(text):
    assert tokenize(text) == nltk_tokens(text)


def test_long_runs_after_the_last_word_do_not_stall():
    """In quadratic time, each of these takes minutes."""
    assert tokenize("a" + ") " * 150_000) == ["a", *")" * 150_000]
    assert tokenize("mr. go. " * 20_000) == ["mr.", "go", "."] * 20_000
    assert tokenize("mr." + " " * 1_000_000 + ")\t)") == ["mr.", ")", ")"]


@pytest.fixture
def changed(monkeypatch):
    """Changes nltk, as a new release might, in a process that has not checked it yet."""
    check_nltk.cache_clear()
    return monkeypatch.setattr


def test_an_nltk_that_splits_at_a_new_mark_is_refused(changed):
    changed(WordTokenizer, "DOUBLE_DASHES", (re.compile("--|…"), r" \g<0> "))
    changed(nltk, "__version__", "3.99")
    for _ in range(2):
        with pytest.raises(GcaError, match=r'nltk 3\.99 would change BLEU.*pip install "nltk==3'):
            tokenize("plain words")


def test_an_nltk_that_ends_sentences_elsewhere_is_refused(changed):
    changed(PunktSentenceTokenizer, "text_contains_sentbreak", lambda self, text: True)
    with pytest.raises(GcaError, match="would change BLEU"):
        tokenize("plain words")


@pytest.mark.parametrize(
    "name", ["STARTING_QUOTES", "PUNCTUATION", "ENDING_QUOTES", "CONTRACTIONS2", "CONTRACTIONS3"]
)
def test_the_check_notices_a_lost_rule_that_changes_the_corpus(changed, name):
    rules = getattr(WordTokenizer, name)
    for lost in rules:
        changed(WordTokenizer, name, [rule for rule in rules if rule is not lost])
        check_nltk.cache_clear()
        try:
            check_nltk()
        except GcaError:
            continue
        assert all(nltk_tokens(row["text"]) == row["tokens"].split() for row in CORPUS), lost
