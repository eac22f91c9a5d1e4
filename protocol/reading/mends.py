"""The kinds of change that the tolerant reading makes. Logs store these codes."""

from typing import Literal

Mend = Literal[
    "reasoning",
    "start_token",
    "end_token",
    "brackets",
    "name",
    "speaker",
    "syntax",
    "shape",
    "key_case",
    "severity",
    "unusable",
]
