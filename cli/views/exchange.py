"""`gca import` and `gca export`."""

from gca.api import Exported, Imported
from gca.cli.terminal import facts, say, table
from gca.cli.views.marks import print_heading
from gca.cli.views.replay import counted
from gca.cli.views.results import print_results
from gca.protocol.versions import COSER_624EFC5

_DIFFERENCES_SHOWN = 20


def print_imported(imported: Imported) -> None:
    print_results(imported.results)
    differences = imported.differences
    checked = counted({what: count for what, count in imported.checked.items() if count})
    if checked:
        say()
        differing = len(differences) + len(imported.other_rouge)
        say(f"Computed again: {checked}. {differing or 'None'} differ from the stored ones.")
    if imported.other_rouge:
        say(
            f"{len(imported.other_rouge)} of those are ROUGE-L, which is no part of a score. The "
            "likely cause: the authors' code imports `rouge`, and PyPI's package of that name "
            "gives other values than rouge-chinese, which gave the paper's. gca shows the latter."
        )
    if differences:
        table(
            ["Session", "Scene", "Measure", "Stored", "Computed"],
            [
                [str(d.session), d.scene, d.measure, repr(d.stored), repr(d.computed)]
                for d in differences[:_DIFFERENCES_SHOWN]
            ],
            left=(1, 2),
        )
    if any(d.stored == 100 < d.computed for d in differences):
        say(
            "A stored 100 for a higher score comes from the authors' cap: see upperClipped. If "
            f"their newest code made the files, import them with --protocol {COSER_624EFC5.name}."
        )


def print_exported(exported: Exported) -> None:
    print_heading(exported)
    facts([*(("Wrote", str(path)) for path in exported.files), ("Digest", exported.digest)])
