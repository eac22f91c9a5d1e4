"""The benchmark's vocabulary, which every version of its rules shares."""

from typing import Final, Literal, get_args

Role = Literal["actor", "environment", "nsp", "judge"]
ROLES: Final[tuple[Role, ...]] = get_args(Role)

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
NSP_LABEL: Final = "Next Speaker"
"""What an NSP that reasons is asked to put before its answer (H1)."""

# What the next-speaker model may answer in place of a name.
END_CHAT: Final = "<END CHAT>"
ANYONE: Final = "random"
