"""`gca explain`."""

from gca.api import Explanation
from gca.cli.terminal import Cell, facts, number, plain, say, table
from gca.cli.views.marks import print_heading
from gca.projections.comparing.explanation import Example, Explained, Place
from gca.projections.comparing.points import Amount, Part

_EXAMPLE_WIDTH = 400
_SESSIONS_SHOWN = 3


def print_explanation(found: Explanation) -> None:
    letters = "AB" if found.pair else ""
    for letter, evaluation in zip(letters or [""], found.evaluations, strict=True):
        sessions = f"{evaluation.sessions} session{'s' * (evaluation.sessions != 1)}"
        print_heading(evaluation, f"{letter and f' ({letter})'}, {sessions}")
    if found.pair:
        say(found.pair.verdict, style="bold")
        facts(("Note", warning) for warning in found.pair.warnings)
    if found.reason:
        say(found.reason, style="bold")
    say()
    _print_parts(found)
    _print_places(found, "Book", found.books)
    _print_places(found, "Scene", found.worst_scenes)
    names = {evaluation.id: evaluation.name for evaluation in found.evaluations}
    for example in found.examples:
        say()
        _print_example(example, names[example.evaluation])
    say()
    for evaluation in found.evaluations:
        say(_linked(evaluation), style="dim")


def _print_parts(found: Explanation) -> None:
    signed = "+.2f" if found.pair else ".2f"

    def row(amount: Amount) -> list[Cell]:
        is_part = isinstance(amount, Part)
        cells = [
            "  " * is_part + amount.name,
            *(number(figure.rounded) for figure in amount.points),
            *([number(amount.gap.rounded, signed)] if amount.gap else []),
            number(amount.on_average.rounded, signed),
            "*" * (isinstance(amount, Part) and amount.distinct),
        ]
        return [plain(cell, "" if is_part else "bold") for cell in cells]

    amounts = [amount for d in found.dimensions for amount in (d, *d.parts)]
    headers = ["A", "B", "A - B"] if found.pair else ["Points"]
    table(["Points a session", *headers, "On the Average", ""], map(row, [*amounts, found.average]))
    say("Each dimension is the sum of its parts, and a quarter of the Average.", style="dim")
    if any(part.ci95 for part in found.dimensions[0].parts):
        say("* More than noise, at 95% over all the parts together.", style="dim")


def _print_places(found: Explanation, what: str, places: list[Place]) -> None:
    if not places:
        return
    headers = (
        ["A", "B", "A - B", "Session no. in A", "in B"]
        if found.pair
        else ["Average", "Session no."]
    )
    say()
    table(
        [f"{what}s that {'differ most' if found.pair else 'pull it down most'}", *headers],
        [
            [
                place.name,
                *map(number, place.averages),
                *([] if place.gap is None else [number(place.gap, "+.2f")]),
                *map(_some, place.sessions),
            ]
            for place in places
        ],
    )


def _some(numbers: list[int]) -> str:
    more = ["..."] * (len(numbers) > _SESSIONS_SHOWN)
    return ", ".join([*map(str, numbers[:_SESSIONS_SHOWN]), *more])


def _print_example(example: Example, name: str) -> None:
    place = f"{name}, session {example.session} ({example.scene})"
    say(plain(f"{example.kind}, severity {example.severity:g}", "bold"), f": {place}")
    text = " ".join(example.text.split()) or "(The judge gave no text.)"
    say("  ", text[:_EXAMPLE_WIDTH], " ..." * (len(text) > _EXAMPLE_WIDTH))
    links = {
        "Quotes line": _some([n + 1 for n in example.lines]),
        "Names": ", ".join(example.speakers),
    }
    if said := " ".join(
        f"{verb} {what}{'.' * (what[-3:] != '...')}" for verb, what in links.items() if what
    ):
        say("  ", said, style="dim")


def _linked(evaluation: Explained) -> str:
    linked = evaluation.linked
    if not linked.flaws:
        return f"{evaluation.name} has no flaws."
    either, line, speaker = (
        f"{count / linked.flaws:.0%}"
        for count in (linked.to_either, linked.to_line, linked.to_speaker)
    )
    return (
        f"Of {evaluation.name}'s {linked.flaws:,} flaws, {either} could be linked: {line} quote a "
        f"line, and {speaker} name a speaker."
    )
