"""Model families (C19): the authors' code treats a model according to its name."""

import re
from typing import Literal, NamedTuple

FamilyName = Literal["coser", "claude", "o1", "gpt", "llama", "step", "other"]


class Family(NamedTuple):
    pattern: str
    """Matched at the start of the model id's last segment, in lower case."""
    agent_role: str = "system"
    judge_role: str = "system"
    own_name: bool = False
    cut_repetition: bool = True
    output_example: bool = True


_LLAMA = r"(meta-)?llama-?v?3[.p]1[-:](8|70)b-instruct|llama3\.1(:8b|:70b)?$"

FAMILIES: dict[FamilyName, Family] = {
    "coser": Family(r".*coser", output_example=False),
    "claude": Family(r"claude", agent_role="user", judge_role="user", cut_repetition=False),
    "o1": Family(r"o1(-|$)", agent_role="user"),
    "gpt": Family(r"gpt", cut_repetition=False),
    "llama": Family(_LLAMA, own_name=True),
    "step": Family(r"step", own_name=True),
    "other": Family(r""),
}


def short_name(model: str) -> str:
    """A model id without its vendor."""
    return model.rpartition("/")[2].lower()


def family_of(model: str) -> FamilyName:
    return next(name for name, f in FAMILIES.items() if re.match(f.pattern, short_name(model)))
