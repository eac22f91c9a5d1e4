"""One self-contained HTML page about one or more evaluations."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gca.projections.view import View


class ReplayStatus(NamedTuple):
    compared: dict[str, int]
    mismatches: list[str]
    notes: list[str]


def render(views: Sequence[View], replays: Mapping[str, ReplayStatus]) -> str:
    return ""
