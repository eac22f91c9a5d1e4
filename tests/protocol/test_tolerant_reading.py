"""The tolerant reading, seen through the rules that it speaks to."""

import json
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gca.data import FOLDER
from gca.engine.models.readings import TOLERANT
from gca.protocol.families import FAMILIES
from gca.protocol.judge import judging
from gca.protocol.names import ANYONE, END_CHAT, ROLES
from gca.protocol.play.text import named_speaker
from gca.protocol.reading import Content
from gca.protocol.reading.literal import literal
from gca.protocol.steps import CritiqueAccepted, Reply, Request, decisions
from gca.protocol.versions import COSER_GCA_1_1
from tests.habits import HABITS, dress, wear

MARKERS = tomllib.loads((FOLDER / "readings/tolerant-1.toml").read_text("utf-8"))
BLOCKS = [block for block in MARKERS["reasoning"] if not block.get("patterns")]
REPLIES = (Path(__file__).parents[1] / "fixtures/replies.jsonl").read_text("utf-8").splitlines()
CAST = ["Ada", "Adam Reed", "Ben Jr.", "Mrs. Reed", "Maid of the Queen", "Environment"]
QUALITY = "Storyline Quality"
quick = settings(max_examples=150, deadline=None)


def request(role, cast=CAST):
    return Request(role, QUALITY if role == "judge" else "Ada", 1, 0, 512, "", [], cast=cast)


def read(role, text, **how):
    return TOLERANT(request(role), Content(text, **how))


def speaker(text, cast=CAST, **how):
    answer = named_speaker(TOLERANT(request("nsp", cast), Content(text, **how)).text)
    return answer if answer in (*cast, ANYONE, END_CHAT) else None


def flaws(text, **how):
    """What the rules accept, or None if they use every attempt. They never ask for a repair."""
    stage = SimpleNamespace(
        rules=COSER_GCA_1_1,
        judge_prompts={QUALITY: ""},
        families={"judge": FAMILIES["gpt"]},
        language=None,
    )
    reply = read("judge", text, **how)

    def answer(asked):
        assert not asked.repair
        return reply

    *_, last = decisions(judging.judge(stage, QUALITY, "Ada: It is late."), answer)
    if isinstance(last, CritiqueAccepted):
        return json.loads(last.flaws)
    assert (last.code, reply.mends) == ("attempts_used", ("unusable",))
    return None


def severities(text, **how):
    accepted = flaws(text, **how)
    assert all(type(flaw["severity"]) is int for flaw in accepted or [])
    return accepted and [flaw["severity"] for flaw in accepted]


def meaning(role, text, **how):
    if role in ("actor", "environment"):
        return read(role, text, **how).text
    return speaker(text, **how) if role == "nsp" else severities(text, **how)


def critique(*ratings, instance="Ben gives in", dimension=QUALITY):
    listed = [{"instance": instance, "type": "Flow", "severity": rating} for rating in ratings]
    return json.dumps({dimension: {"flaws": listed}})


@pytest.mark.parametrize("case", [*map(json.loads, REPLIES)], ids=lambda case: case["reply"][:40])
def test_each_known_reply_means_what_its_writer_meant(case):
    role, text, cut = case["role"], case["reply"], case.get("finish") == "length"
    if role == "nsp":
        assert speaker(text, case["cast"]) == case["means"]
    else:
        assert meaning(role, text, truncated=cut) == case["means"]
    assert read(role, text, truncated=cut).starved == (case["means"] == "")


@pytest.mark.parametrize(
    "text",
    [
        "<system_think>Plan.</system_think><role_think>He lies.</role_think>No.",
        "[think] (She waits.) No.",
        "[THINK] No.",
        "analysis is not my trade.",
        "finally, the boat.",
        "Here is my thought process: we row.",
        "Here is my response: no.",
        'The sign says "</thought>" and <|im_end|> in red.',
        "I <s>love</s> hate you.",
        "Ada: <thought> is what the sign says.",
        "<think>Plan.</think> No.",
        "<inner_thinking>He lies.</inner_thinking> <thinks> <I think so> No.",
        "*Thinking...*\n\nNo.",
        "Thinking...\nNo.",
        "(She reads.)\n```\nCome at once.\n```\n<details>No.</details>",
        "assistant or not, no.",
    ],
)
def test_what_an_actor_meant_is_not_eaten(text):
    assert read("actor", text) == literal(request("actor"), Content(text))


@pytest.mark.parametrize(
    ("text", "line", "mends"),
    [
        ("Ada: <think>Plan.</think> No.", "Ada: No.", ("reasoning",)),
        ("Ada: <think>Plan.</think>Ada: No.", "Ada: No.", ("reasoning",)),
        ("<think>Plan.</think>More.</think>No.", "No.", ("reasoning",)),
        ("[THINK]Not </think> yet.[/THINK]No.</s>", "No.", ("reasoning", "end_token")),
        ("No.\n<think>Plan.</think>", "No.", ("reasoning",)),
        ("finalNo.", "No.", ("start_token",)),
        ("No.<|im_end|>\n<|im_start|>user\nWhy?", "No.", ("end_token",)),
    ],
)
def test_a_line_lists_its_mends(text, line, mends):
    assert read("actor", text) == Reply(line, mends=mends)


@pytest.mark.parametrize("role", ROLES)
def test_reasoning_that_is_cut_off_is_starved(role):
    plain = {"judge": critique(4), "nsp": "Ada"}.get(role, "No.")
    nothing = "" if role in ("actor", "environment") else None
    openers = [opener for block in BLOCKS for opener in block["open"]]
    openers += ["<seed:think>", "<Reasoning>", "*Thinking...*\n\n> "]
    for text, opened in [(plain, True), *((f"{opener}So {plain}", False) for opener in openers)]:
        assert meaning(role, text, truncated=True, opened=opened) == nothing
        assert read(role, text, truncated=True, opened=opened).starved


def test_an_opened_template_costs_no_finished_line_and_none_after_a_close():
    assert read("actor", "No.", opened=True) == Reply("No.")
    assert read("actor", "Plan.</think>No, I", truncated=True, opened=True).text == "No, I"
    assert read("actor", "No, I", truncated=True) == Reply("No, I", truncated=True)


def test_only_an_unopened_close_is_evidence_of_a_template():
    closes = TOLERANT.markers.closes_unopened
    assert all(map(closes, ["Plan.</think>No.", "Plan.</seed:think>No."]))
    assert not any(map(closes, ["No.", "<think>Plan.</think>No.", "No.</think>", "No.</s>"]))


def test_reasoning_is_found_in_stored_lines():
    has = TOLERANT.markers.has_reasoning
    assert all(
        map(has, ["Ada: [THINK]Plan", "Ada: analysisPlan.", "<thought>A</thought>\nAda: No"])
    )
    assert not any(map(has, ["Ada: No.", "Ada: No.</s>", "Ada: No. <thought> is on the sign."]))


@pytest.mark.parametrize(
    "text",
    [
        "Thinking Process:\n\n1. **Analyze the Request:** Be brief.\n\nNo.",
        "## Thinking\n\nBe brief.\n\nNo.",
        "No. <think>Be brief.</think> Go.",
        "No.\n<think>Be brief.",
    ],
)
def test_reasoning_with_no_plain_bounds_stays_and_is_found(text):
    assert read("actor", text) == Reply(text)
    assert TOLERANT.markers.has_reasoning(f"Ada: {text}")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Adam", "Adam Reed"),
        ("the environment", "Environment"),
        ("END_CHAT", END_CHAT),
        ("Ada (to answer Adam Reed)", "Ada"),
        ("Ada should speak next.", "Ada"),
        ("The next speaker is Mrs. Reed. She was asked.", "Mrs. Reed"),
        ("Ada: has just spoken.\nNext speaker: Adam Reed", "Adam Reed"),
        ("Last speaker: Ada\n\n**Adam Reed**", "Adam Reed"),
        ("Ada has spoken. So the next speaker is Mrs. Reed.", "Mrs. Reed"),
        ("Ada\nNo one else was asked.", "Ada"),
        ("Mrs. Reed?\nWait, no.\nNext speaker: Ada", "Ada"),
        ("Environment\nWait, no. Ada should speak.", None),
        ("Next speaker: Ada\nActually, Adam Reed was asked.", None),
        ("Reed", None),
        ("The Queen", None),
        ("Ada (or Adam Reed)", None),
        ("Ada\nAdam Reed", None),
        ("Ada, what is wrong?", None),
        ("I doubt the next speaker is Ada.", None),
        ("Ada: has just spoken.\nNext speaker: the ferryman", None),
        ("Next speaker: Ada\nNext speaker: Adam Reed", None),
    ],
)
def test_a_speaker_is_matched_only_when_clear(text, name):
    assert speaker(text) == name


FOUR, TWO, NONE = critique(4), critique(2, 2), critique()


@pytest.mark.parametrize(
    ("text", "means", "mends"),
    [
        (f"One flaw (severity: 4).\n{FOUR}\nThat is all.", [4], ()),
        (f"The format is {NONE}. Mine is {FOUR}<|im_end|>", [4], ()),
        ("See: " + critique(4, instance="says <thought>x</thought>y</seed:think>"), [4], ()),
        (critique(4, instance="leaks</think>"), [4], ("syntax",)),
        (f"Well. <thinking>{TWO}</thinking>{FOUR}", [4], ("reasoning",)),
        (f"{critique(5, 5, dimension='Anthropomorphism')}\n{FOUR}", [4], ("syntax",)),
        (f"For example, Ben yields. In that format:\n{FOUR}\n- Its severity is 4.", [4], ()),
        (f"{FOUR}\nTotal severity: 4", [4], ()),
        (f"```json\n{NONE}\n```", [], ()),
        (json.dumps(FOUR), [4], ("syntax",)),
        (f'{{"evaluation": {FOUR}}}', [4], ("shape",)),
        (FOUR[:-1], [4], ("syntax",)),
        (TWO.replace("}, {", "} {"), [2, 2], ("syntax",)),
        ('{flaws: [{severity: "4"}]}', [4], ("syntax", "shape", "severity")),
        ('{"storyline_quality": [{"severity": 4}], "total": 4}', [4], ("shape", "key_case")),
    ],
)
def test_a_critique_lists_its_mends(text, means, mends):
    assert (severities(text), read("judge", text).mends) == (means, mends)


@pytest.mark.parametrize("instance", ['said "no", and "go" twice', '"No"', "a\nb\tc", r"C:\docs"])
def test_an_unescaped_instance_keeps_its_text(instance):
    assert flaws(FOUR.replace("Ben gives in", instance))[0]["instance"] == instance


@pytest.mark.parametrize(
    "text",
    [
        f"{TWO} or {FOUR}",
        f"{FOUR} On reflection: {NONE}",
        f"{NONE} {FOUR[:-9]}",
        f"{FOUR[:-3]}",
        f"{critique(None)} {NONE}",
        f'{FOUR}, {{"severity": 3}}]}}}}',
        f"<thinking>{FOUR}</thinking>I would rather not.",
        f"I cannot assess this. {NONE}",
        f"Please provide the conversation. I will use the format {NONE}",
        f"{NONE}\n1. Ben gives in.",
        NONE.replace("[]", '[], "note": "No conversation was provided."'),
        NONE.replace("[]", "[\n// flaws go here\n]"),
        f"Draft: {FOUR}\nToo harsh.",
        f"{FOUR}\nThe final flaws are:\n- a: 3\n- b: 4",
        f"{FOUR}\n```yaml\nflaws:\n- instance: a\n  severity: 3\n```",
        critique(1, instance="<what is wrong>").replace("Flow", "<its kind>"),
        FOUR.replace("}]", '}], "additional_flaws": [{"severity": 3}]'),
        FOUR.replace("}]}", '}]}, "additional_flaws": [{"severity": 3}]'),
        FOUR.replace("4}", '4, "flaws": [{"severity": 3}]}'),
        critique(4, dimension="Anthropomorphism"),
        critique(4.5),
        critique(11),
        critique([4]),
        'Anthropomorphism: {"flaws": [{"severity": 4}]}',
        '{"dimension": "Anthropomorphism", "flaws": []}',
        '{"Storyline Quality": {"flaws": [], "issues": [{"severity": 4}]}}',
        FOUR.replace("4}", '4, "Severity": 1}'),
        TWO.replace('"Flow",', '"Flow"', 1),
        TWO.replace('"Flow", "severity":', '"Flow", "severity"', 1).replace('in",', 'in"'),
        TWO.replace('severity": 2}, {"', "severity: 2},\n{"),
        FOUR.replace('"Flow"', "9" * 5000),
        FOUR.replace('"Flow"', "[" * 200 + "]" * 200),
    ],
    ids=lambda text: text[-50:],
)
def test_a_doubtful_critique_is_an_unusable_attempt(text):
    assert flaws(text) is None


def test_a_reply_that_is_cut_off_counts_only_as_a_whole_critique_alone():
    assert severities(FOUR + "\n" * 500, truncated=True) == [4]
    assert flaws(f"Perhaps {FOUR} but", truncated=True) is None
    assert flaws(NONE, truncated=True) is None


WORDS = ["Ada:", "No.", "[I think.]", "(sighs)", '"Go"', "analysis", "final", "\n", "晚了", "a < b"]
LINES = st.lists(st.sampled_from(WORDS), min_size=1).map(" ".join).map(str.strip).filter(bool)
CRITIQUES = st.builds(
    lambda ratings, instance: critique(*ratings, instance=instance),
    st.lists(st.integers(0, 10), max_size=4),
    st.text() | LINES,
)
PLAIN = st.one_of(
    st.tuples(st.sampled_from(["actor", "environment"]), LINES),
    st.tuples(st.just("nsp"), st.sampled_from([*CAST, ANYONE, END_CHAT])),
    st.tuples(st.just("judge"), CRITIQUES),
)
PIECES = [
    *(marker for block in BLOCKS for marker in block["open"] + block["close"]),
    *"{}[]\"'“”:,\\\n \ud800",
    *("Ada", "Next speaker: ", "</s>", "//", "/*", '{"flaws": [', '"severity": 4', FOUR, NONE),
]


@quick
@given(PLAIN)
def test_a_well_formed_reply_passes_unchanged(plain):
    assert read(*plain) == Reply(plain[1])


@quick
@given(PLAIN, st.randoms(use_true_random=True))
def test_no_mixture_of_habits_changes_a_reply(plain, luck):
    role, text = plain
    assert meaning(role, dress(role, text, luck, cast=CAST)) == meaning(role, text)


@pytest.mark.parametrize("habit", HABITS, ids=lambda habit: habit.name)
def test_no_habit_changes_a_reply(habit):
    for role in habit.roles:
        for text in {"nsp": [*CAST, END_CHAT], "judge": [TWO, NONE]}.get(role, ["[Hm.] No."]):
            assert meaning(role, wear(habit, role, text)) == meaning(role, text)


@quick
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join), st.booleans())
def test_any_text_is_read_and_no_severity_is_off_the_scale(text, cut):
    for role in ("actor", "nsp"):
        assert read(role, text, truncated=cut).text.encode() is not None
    assert set(severities(text, truncated=cut) or []) <= set(range(11))


@pytest.mark.parametrize(
    "unit",
    [
        *("{", '{"a":', '{a:"', '", “', '"//', "{/*", " ", "<thought>", " </thought> a", "next "),
        *("<a_", "\n", "\n- ", "\ndraft: "),
    ],
)
def test_a_long_repetition_is_read_in_linear_time(unit):
    """Quadratic work on so much text would take minutes."""
    text = f'{FOUR} {{"a": "{unit * (200_000 // len(unit))}.'
    assert read("actor", text).text == text.strip()
    assert speaker(text) is None
    assert severities(text) == [4]
