"""The banners above every view. Each is said once, with all the evaluations that it holds for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gca.projections.analysis.results import UNNAMED_LINES
from gca.projections.output import grouped
from gca.projections.report.content import Json


class Notice(NamedTuple):
    tone: str
    heading: str
    text: str


_MARKS = {
    "simulated": Notice("warn", "Simulated", "The figures say nothing about any real model."),
    "partial": Notice(
        "warn", "Partial", "Some sessions are unfinished, and the scores cover only the others."
    ),
    "stopped_early": Notice(
        "warn",
        "Stopped early",
        "It ended at a verdict, so its mean is no full score. `gca extend` completes it.",
    ),
}


def notices(evaluations: Sequence[Json]) -> list[tuple[Notice, list[str]]]:
    """The gravest first, each with the labels of its evaluations."""
    found = [(notice, each["label"]) for each in evaluations for notice in _of_one(each)]
    found.sort(key=lambda pair: pair[0].tone != "bad")
    groups = grouped(found, lambda pair: pair[0])
    return [(notice, [label for _, label in same]) for notice, same in groups.items()]


def _of_one(evaluation: Json) -> Iterator[Notice]:
    results = evaluation["results"]
    if evaluation["replay"]["mismatches"]:
        yield Notice("bad", "Replay did not match", "Do not rely on these figures.")
    for finding in results["findings"]:
        tone, heading = ("bad", "Not valid") if finding["invalidates"] else ("warn", "Note")
        yield Notice(tone, heading, f"{finding['why']} {finding['remedy']}")
    if not evaluation["namesLines"]:
        yield Notice("warn", "Unnamed lines", UNNAMED_LINES.format(results["design"]["protocol"]))
    yield from (notice for mark, notice in _MARKS.items() if results[mark])
