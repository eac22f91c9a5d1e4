"""The protocols that gca runs, by the name that a log records."""

from dataclasses import replace

from gca.protocol.judge import judging, scoring
from gca.protocol.play import conversation
from gca.protocol.rules import Rules

COSER_GCA_1_1 = Rules(
    name="coser-gca-1.1",
    play=conversation.play,
    judge=judging.judge,
    formula=scoring.FORMULA,
    opening="===Conversation Start===\n\n",  # C09
    max_rounds=20,  # C15
    first_ending_round=5,  # C15
    temperatures=(0, 1, 1, 1, 1, 1),  # C18: only the first attempt is greedy.
    line_tokens=512,  # C17
    judge_tokens=8196,  # C20: not 8192.
    transport_tries=10,  # C18
    seed="coser-gca-1.1",  # C11
    reads_thoughts=True,
    nsp_reasons=False,
    nsp_labelled=False,
    nsp_keeps_replies=False,
    names_lines=True,
    helpers={  # C03 to C05
        "environment": "openai/gpt-4o-2024-08-06",
        "nsp": "openai/gpt-4o-mini-2024-07-18",
        "judge": "openai/gpt-4o-2024-08-06",
    },
    panel="gpt-4o",
    official_prompts="857bc9493b56c543ac6ba9519545066bd466bd1f732355fa4997758ada9c1d46",
    official_scenes=200,  # C01
    ranked_runs=3,  # C31
    reference={name: name for name in ("main", "agent", "prompts", "utils", "later_utils")},
    departures=("C07", "C11", "C17a", "C18", "C19", "C21", "C22", "C24", "no cache"),
)

# It keeps the seed, so a scene's draws are the same under both.
COSER_624EFC5 = replace(
    COSER_GCA_1_1,
    name="coser-624efc5",
    formula=scoring.FORMULA.varied("upperClipped"),
    reads_thoughts=False,
    nsp_reasons=True,
    nsp_labelled=True,
    nsp_keeps_replies=True,
    names_lines=False,
    official_prompts="31f0ba17d51bcdde132c2b60a8a922e84cc90d949b6c8805caf4efe0505a23e2",
    reference={
        "main": "later_main",
        "agent": "agent",
        "prompts": "prompts",
        "utils": "later_utils",
    },
    departures=("C11", "C17a", "C18", "C19", "C22", "no cache"),
)

PROTOCOLS = {rules.name: rules for rules in (COSER_GCA_1_1, COSER_624EFC5)}
DEFAULT_PROTOCOL = COSER_GCA_1_1.name
