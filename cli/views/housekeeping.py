"""`gca rename`, `tag`, `remove` and `restore`, and `gca import` of a store."""

import shlex

from gca.api import Merged, Summary
from gca.cli.terminal import facts, plain, say, table
from gca.cli.views.marks import marks_of, print_title
from gca.cli.views.results import tags_in_a_line


def print_labels(found: Summary) -> None:
    print_title(found.name, marks_of(found), f" ({found.id})")
    facts([("Tags", tags_in_a_line(found))])


def print_removed(found: Summary, db: str | None) -> None:
    undo = shlex.join(["gca", "restore", found.id, *(["--db", db] if db else [])])
    say(f"{found.name} is hidden, and its events are kept. To undo: ", plain(undo, "bold"))


def print_merged(merged: Merged) -> None:
    table(
        ["Id", "Name", "Outcome"],
        [[arrival.id, arrival.name, arrival.outcome] for arrival in merged.evaluations],
        left=(0, 1, 2),
    )
    facts(("Left out", plain(f"{a.name}: {a.why}", "red")) for a in merged.evaluations if a.why)
    if any(arrival.foreign for arrival in merged.evaluations):
        say(
            "Imported evaluations cannot be resumed or extended, as they name the endpoints that "
            "your keys would go to. If you ran them yourself, import the store again with --trust."
        )
