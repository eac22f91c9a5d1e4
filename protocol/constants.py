"""The protocol's fixed names and numbers."""

from typing import Final, Literal

PROTOCOL: Final = "coser-gca-1.1"

Role = Literal["actor", "environment", "nsp", "judge"]
ROLES: Final[tuple[Role, ...]] = ("actor", "environment", "nsp", "judge")

# C03 to C05
PINNED_MODELS: Final[dict[Role, str]] = {
    "environment": "openai/gpt-4o-2024-08-06",
    "nsp": "openai/gpt-4o-mini-2024-07-18",
    "judge": "openai/gpt-4o-2024-08-06",
}

DIMENSIONS: Final = (
    "Storyline Consistency",
    "Anthropomorphism",
    "Character Fidelity",
    "Storyline Quality",
)
AVERAGE: Final = "Average"
MEASURES: Final = (*DIMENSIONS, AVERAGE)

ENVIRONMENT: Final = "Environment"
NSP: Final = "NSP"
OPENING: Final = "===Conversation Start===\n\n"
END_CHAT: Final = "<END CHAT>"

MAX_ROUNDS: Final = 20  # C15
FIRST_ENDING_ROUND: Final = 5  # C15, counted from 0
TEMPERATURES: Final = (0, 1, 1, 1, 1, 1)  # C18: six attempts, and only the first is greedy.
LINE_TOKENS: Final = 512  # C17
JUDGE_TOKENS: Final = 8196  # C20: not 8192.
DEADLINE_SECONDS: Final = 180.0  # C17
TRANSPORT_TRIES: Final = 10  # C18

OFFICIAL_SCENES: Final = 200  # C01
RANKED_RUNS: Final = 3  # C31
