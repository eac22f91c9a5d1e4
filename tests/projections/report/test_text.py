"""What the report works out about names and lines before a browser sees them."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gca.projections.report.labels import labels
from gca.projections.report.thoughts import split_thoughts
from gca.protocol.play.text import hide_thoughts

PIECES = [*"[]()【】<> \n", "I", "好", "<role_think>", "</role_think>", "<think>", "</think>"]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
@example("[I hate you] I love you")
@example("<role_think>a [b]\nc</role_think> [d][e] [left\nopen]")
def test_a_lines_pieces_are_all_of_it_and_every_second_is_what_the_judge_misses(line):
    pieces = split_thoughts(line, hide_thoughts)
    assert "".join(pieces) == line
    assert "".join("".join(pieces[::2]).split()) == "".join(hide_thoughts(line).split())


def test_what_is_a_thought_is_up_to_the_rule():
    line = "【想】[说]（做）"
    assert split_thoughts(line, hide_thoughts) == ["【想】", "[说]", "（做）"]
    assert split_thoughts(line, lambda text: re.sub("【.*?】", "", text)) == [
        "",
        "【想】",
        "[说]（做）",
    ]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["gpt-4o", "gpt-4o"], ["gpt-4o (0)", "gpt-4o (1)"]),
        (
            [f"acme-roleplay-qwen3-32b-sft-checkpoint-{step}" for step in (1000, 10000)],
            ["acme-…checkpoint-1000", "acme-…checkpoint-10000"],
        ),
        (
            [f"acme-roleplay-lr-{lr}-qwen3-32b-mixture-step-{n}" for lr in "15" for n in "12"],
            [f"acme-…lr-{lr}-…32b-mixture-step-{n}" for lr in "15" for n in "12"],
        ),
        (["org/Llama-3.1-Nemotron-70B-Instruct", "b"], ["org/…3.1-Nemotron-70B-Instruct", "b"]),
    ],
)
def test_long_names_keep_what_tells_them_apart(names, expected):
    assert list(labels({str(i): name for i, name in enumerate(names)}).values()) == expected
