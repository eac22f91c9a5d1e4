"""`gca compare`."""

import sys

from rich.text import Text

from gca.api import Comparison
from gca.cli.terminal import number, plain, say, table
from gca.cli.views.results import reasons_in_a_line
from gca.projections.comparing.pairs import Pair
from gca.projections.export import leaderboard
from gca.projections.export.leaderboard import figure, span
from gca.protocol.names import AVERAGE, DIMENSIONS


def print_comparison(comparison: Comparison) -> None:
    if comparison.table:
        sys.stdout.write(comparison.table)
    else:
        if len(comparison.pairs) == 1:
            print_pair(comparison)
            lines = leaderboard.scales(comparison)
        else:
            _print_leaderboard(comparison)
            lines = leaderboard.legend(comparison)
        for line in lines:
            say(line, style="dim")
        if comparison.unranked:
            say(f"Not an official ranking (C31): {reasons_in_a_line(comparison.unranked)}.")
        for note in comparison.notes:
            say(plain("Note: ", "yellow"), note)
    aside = bool(comparison.table)  # Standard output then holds the table alone.
    if comparison.rejudge:
        say(
            "Only the judges differ. For a verdict, run this, and compare what it makes:",
            stderr=aside,
        )
        say("  ", comparison.rejudge, stderr=aside)
    if comparison.compare_instead:
        say("Only the judges differ, and the store holds rejudges on one scale:", stderr=aside)
        say("  ", comparison.compare_instead, stderr=aside)
    if comparison.gate:
        say(comparison.gate.verdict, style="bold", stderr=aside)


def print_pair(comparison: Comparison) -> None:
    """Against a baseline, the gaps are the other's, whichever is higher."""
    (pair,) = comparison.pairs
    a, b = sorted(
        comparison.evaluations, key=lambda e: (e.name == comparison.baseline, e.name == pair.b)
    )
    table(
        ["", a.name, b.name, "Difference", "Interval"],
        [
            [
                measure,
                number(a.scores[measure]),
                number(b.scores[measure]),
                plain(figure(gap.mean, signed=True), "bold" if gap.distinct else ""),
                span(gap.ci95, signed=True) or "-",
            ]
            for measure, gap in pair.gaps_of(a.name).items()
        ],
    )
    say()
    if pair.about == "judges":
        _print_judges(pair)
    elif pair.comparable:
        say(
            f"{pair.a} wins {pair.wins} of {pair.scenes} scenes and ties {pair.ties}: "
            f"a win rate of {pair.win_rate:.0%}."
        )
    if comparison.tested:
        overall, each = (pair.differences[m].confidence for m in (AVERAGE, DIMENSIONS[0]))
        say(f"The Average's interval is {overall:.0%}, and each dimension's {each:.2%}.")
    say(pair.verdict, style="bold" if comparison.tested else "")


def _print_judges(pair: Pair) -> None:
    say(f"Both judged the same transcripts. The ratio is {pair.b}'s severities over {pair.a}'s.")
    table(
        ["", "Severity ratio", "Flaws a session", "Rank agreement"],
        [
            [
                dimension,
                number(judges.severity_ratio),
                " and ".join(map(number, judges.flaws)),
                number(judges.rank_agreement),
            ]
            for dimension, judges in (pair.judges or {}).items()
        ],
    )
    say()


def _print_leaderboard(comparison: Comparison) -> None:
    for headers, rows in leaderboard.grids(comparison):
        stacked = [headers[0], *("\n".join(leaderboard.stacked(h)) for h in headers[1:])]
        table(stacked, [list(map(_cell, row)) for row in rows])
        say()
    for entrant in comparison.evaluations:
        behind = [
            f"{pair.b} ({span(gap.ci95, signed=True)})"
            for pair in comparison.pairs
            if (pair.a, pair.about) == (entrant.name, "actors")
            and (gap := pair.differences[AVERAGE]).distinct
        ]
        if behind:
            say(f"{entrant.name} scores higher than {', '.join(behind)}.")
    of_actors = [pair for pair in comparison.pairs if pair.comparable and pair.about == "actors"]
    if level := sum(not pair.differences[AVERAGE].distinct for pair in of_actors):
        say(f"{level} of {len(of_actors)} pairs cannot be told apart on the Average.")
    if judged := sum(pair.about == "judges" for pair in comparison.pairs):
        say(f"Pairs that judged the same transcripts: {judged}. Compare each alone to see how.")
    say()


def _cell(cell: leaderboard.Cell) -> Text:
    text = plain(f"{cell.text} {cell.mark}".rstrip(), "bold" if cell.bold else "")
    return Text.assemble(text, plain(f"\n{cell.below}".rstrip(), "dim"))
