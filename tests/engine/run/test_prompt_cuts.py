"""Which token counts show that a server cut a prompt."""

import pytest

from gca.engine.log.plan import Model
from gca.engine.run.guards.prompt_cuts import CutDetector, Growth
from gca.engine.sessions.codec import Codec
from gca.protocol.steps import Request

MODEL = Model(model="m", family="other", provider="ollama")
# Model-written, each with the fewest tokens that o200k_base or cl100k_base makes of it.
ENGLISH = "Ada didn't answer; she turned the lamp down, and listened to the rain.\n", 16
CHINESE = "她没有回答，只是把灯调暗了一些，静静地听着窗外的雨声。\n", 23
LANGUAGES = pytest.mark.parametrize("language", [ENGLISH, CHINESE], ids=["English", "Chinese"])


def detector(earlier_counts=()):
    cuts = CutDetector([(MODEL.model, count) for count in earlier_counts])

    def evidence(language, tokens, counted):
        line, line_tokens = language
        prompt = line * (tokens // line_tokens)
        request = Request("judge", "Anthropomorphism", 1, 0, 8196, prompt, [{"content": ""}])
        sent, stored = Codec(MODEL).encode(request, 1, "max_tokens", None)
        return cuts.evidence(MODEL, request, sent, len(stored + sent.body), counted, Growth())

    return evidence


@LANGUAGES
@pytest.mark.parametrize("window", [2048, 4096, 16384])
@pytest.mark.parametrize("kept", [4, 5, 25])
def test_a_cut_to_half_a_window_shows_at_once(language, window, kept):
    assert detector()(language, window + 30, window - (window - kept) // 2)


@LANGUAGES
def test_a_deep_cut_to_a_window_shows_at_once(language):
    assert detector()(language, 7500, 4095)


@LANGUAGES
def test_a_slight_cut_to_a_window_shows_by_the_third_prompt(language):
    evidence = detector()
    assert [bool(evidence(language, n, 4096)) for n in (4120, 4200, 4160)] == [False, False, True]


def test_a_cut_to_half_of_any_window_shows_once_the_counts_are_believed():
    assert not detector()(ENGLISH, 6100, 3002)
    assert detector([700, 800, 900, 950])(ENGLISH, 6100, 3002)


@LANGUAGES
def test_honest_counts_are_no_evidence_even_at_a_window(language):
    evidence = detector()
    sizes = [*range(240, 290), *range(2030, 2080), 4096, 4096, 4096, 4096, 9000]
    assert not any(evidence(language, tokens, tokens) for tokens in sizes)
