"""The rules of `coser-624efc5`, and the tolerant reading in front of them."""

import pytest

from gca.engine.models.readings import TOLERANT
from gca.engine.planning.material import load_prompts
from gca.protocol.families import FAMILIES
from gca.protocol.names import END_CHAT, ROLES
from gca.protocol.play.text import labelled_speaker
from gca.protocol.prompts import MAX_PROMPT_CHARS
from gca.protocol.reading import Content
from gca.protocol.scenes import parse_scene
from gca.protocol.stage import Stage
from gca.protocol.steps import Reply, Request, decisions
from gca.protocol.versions import COSER_624EFC5
from tests.support import open_scenes

CAST = ["Anna", "Ben", "Carl Jr.", "Environment"]
REASONING = "1. Reasoning: The next speaker should be Ben?\nWait, he has left.\n"
VECTORS = {
    "2. Next Speaker: Anna": "Anna",
    "2. **Next Speaker**: Anna": "Anna",
    "Next Speaker: *Anna*": "Anna",
    "Next Speaker: Anna.": "Anna",
    "Next Speaker:\nAnna": "Anna",
    "### Next Speaker\nAnna": "Anna",
    "The next speaker is Anna": "Anna",
    "Anna": "Anna",
    "Next Speaker: <END CHAT>": "<END CHAT>",
    "2. **Next Speaker:** Anna": ":",
    "**Next Speaker:** **Anna**": ":",
    "Next Speaker:": ":",
    "Next Speaker: **Anna**": "Next Speaker",
    "**Next Speaker**: **Anna**": "**Next Speaker**",
    'Next Speaker: "Anna"': '"Anna',
    'Next Speaker: "<END CHAT>"': '"<END CHAT>',
    "Next Speaker: Anna Jr.": "Anna Jr",
    "Next Speaker: Anna (she replies)": "Anna (she replies)",
    "Next Speaker: Anna\nShe is the next speaker because of this.": "because of this",
    "1. Reasoning: cut": "1. Reasoning",
}
"""What the authors' own parser gave."""


def read(text, **how):
    request = Request("nsp", "NSP", 1, 0, 512, "", [], cast=CAST, labelled=True)
    return TOLERANT(request, Content(text, **how))


def requests(family, nsp_reply, scene=None):
    families = dict.fromkeys(ROLES, FAMILIES[family])
    scene = parse_scene(scene or open_scenes()[0], "")
    stage, asked = Stage(COSER_624EFC5, scene, load_prompts("open"), families), []

    def answer(request):
        asked.append(request)
        return Reply(nsp_reply if request.role == "nsp" else "[Hm.] Well?")

    return asked, list(decisions(COSER_624EFC5.play(stage), answer))


def test_the_parser_gives_what_the_authors_gives():
    assert {reply: labelled_speaker(reply) for reply in VECTORS} == VECTORS


def test_a_long_run_of_whitespace_does_not_stall_the_parser():
    assert labelled_speaker("a: next speaker" + "\n" * 100_000 + "***") == "a"


def test_lines_are_heard_with_a_name_and_kept_without_one():
    asked, (line, *_) = requests("gpt", "So.\nNext Speaker: Mr. Bennet")
    assert line.text == "[Hm.] Well?"
    assert asked[1].history[-1]["content"].endswith("\n\nMrs. Bennet: Well?")


def test_the_nsp_keeps_a_valid_reply_whole_and_is_prompted_again_after_any_other():
    asked, _ = requests("gpt", "So.\nNext Speaker: Mr. Bennet")
    valid, _, invalid, after = (message["content"] for message in asked[5].history[2:])
    assert (valid, invalid) == ("So.\nNext Speaker: Mr. Bennet", "Mr. Bennet")
    assert after.startswith(f"{asked[5].prompt}\n\n")


def test_a_silent_nsp_cannot_double_its_first_message_without_end():
    asked, _ = requests("claude", "")
    assert MAX_PROMPT_CHARS / 2 < len(asked[-1].text) < MAX_PROMPT_CHARS * 1.01


def test_a_motivation_is_read_and_a_thought_is_not():
    motives = [{"name": "Mrs. Bennet", "thought": "A thought.", "motivation": "A motive."}]
    (first, *_), _ = requests("gpt", END_CHAT, open_scenes()[0] | {"key_characters": motives})
    assert "A motive." in first.prompt and "A thought." not in first.prompt


@pytest.mark.parametrize("reply", [r for r, answer in VECTORS.items() if answer in CAST])
def test_the_tolerant_reading_leaves_what_the_rules_understand(reply):
    text = REASONING + reply if ":" in reply else reply
    assert read(text) == Reply(text)


@pytest.mark.parametrize(
    ("reply", "meant"),
    [
        ("2. **Next Speaker:** Anna", "Anna"),
        ("**Next Speaker**: **Anna**", "Anna"),
        ('Next Speaker: "<END CHAT>"', END_CHAT),
        ("Next Speaker: Anna (she replies)", "Anna"),
        ("Next Speaker: Anna\nThe next speaker is likely to object.", "Anna"),
    ],
)
def test_a_mended_choice_keeps_its_reasoning(reply, meant):
    told = read(REASONING + reply)
    assert (labelled_speaker(told.text), told.mends) == (meant, ("speaker",))
    assert told.text.startswith(REASONING)


def test_a_name_that_no_label_can_give_is_told_alone():
    assert read(f"{REASONING}Next Speaker: Carl Jr.").text == "Carl Jr."


@pytest.mark.parametrize(
    ("reply", "cut"),
    [
        ("1. Reasoning: So. The next speaker should be Anna, because", True),
        (f"{REASONING}2. Next Speaker: A stranger", False),
        ("2. Next Speaker: Anna or Ben", False),
        ("2. Next Speaker: Anna\nWait, no.", False),
    ],
)
def test_a_choice_that_is_unfinished_unclear_or_taken_back_is_none(reply, cut):
    assert labelled_speaker(read(reply, truncated=cut).text) not in CAST
