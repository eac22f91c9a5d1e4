"""The rules seam: everything that a protocol fixes, as one value. `versions.py` holds each."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from gca.protocol.families import short_name
from gca.protocol.judge.scoring import Formula
from gca.protocol.names import Role
from gca.protocol.steps import Script

if TYPE_CHECKING:
    from gca.protocol.stage import Stage

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Rules:
    name: str
    """What a log records. Once released, the rules of that name never change."""

    play: Callable[["Stage"], Script[None]]
    judge: Callable[["Stage", str, str], Script[None]]
    """Given the stage, a dimension and the transcript."""
    formula: Formula

    opening: str
    """The first user message of every agent."""
    max_rounds: int
    first_ending_round: int
    """The first round, counted from 0, after which the NSP may end the scene."""
    temperatures: tuple[int, ...]
    """One for each attempt at a line, a speaker or a critique."""
    line_tokens: int
    judge_tokens: int
    transport_tries: int
    """How often one request may be sent before its session fails."""
    seed: str

    reads_thoughts: bool
    """Whether a character's `thought` is its motivation (C07)."""
    nsp_reasons: bool
    """Whether the official prompts ask the NSP to reason first (H1)."""
    nsp_labelled: bool
    """Whether its answer is found by a label (H2), and not before the first colon (C13)."""
    nsp_keeps_replies: bool
    """Whether its history takes a valid reply whole, and its prompt again after any other (H3)."""
    names_lines: bool
    """Whether a line is given its speaker's name (C16), or is left as it came (H4)."""

    helpers: Mapping[Role, str]
    """The pinned model of each role but the actor."""
    panel: str
    """The row of data/panels.toml that says where, and until when, those are served."""
    official_prompts: str
    """The digest of the authors' prompt set."""
    official_scenes: int
    ranked_runs: int
    reference: Mapping[str, str]
    """The authors' modules that implement these rules, each with its name in data/pins.toml."""
    departures: tuple[str, ...]
    """Where these rules differ from those modules on purpose, as docs/protocol.md lists it."""

    def pins(self, role: Role, model: str) -> bool:
        """Whether this is the role's pinned model, under any vendor's prefix."""
        return role in self.helpers and short_name(model) == short_name(self.helpers[role])

    def draw(self, scene_id: str, purpose: str, options: Sequence[T]) -> T:
        """C11: a choice that depends on the scene and the purpose, never on the model or run."""
        digest = hashlib.sha256(f"{self.seed}\n{scene_id}\n{purpose}".encode()).digest()
        return options[int.from_bytes(digest[:8], "big") % len(options)]
