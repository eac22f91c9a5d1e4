"""The commands that bring files in and write them out."""

from typing import Any

import click

from gca.cli.commands import command, common, evaluation_argument


@command(
    "import", "gca import audit.gca", "gca import simulation.json evaluation.json --name theirs"
)
@click.argument("source", metavar="BUNDLE|SIMULATION")
@click.argument("evaluation_file", metavar="[EVALUATION]", required=False)
@click.option("--name", metavar="NAME", help="What to call the evaluation.")
@click.option("--actor", metavar="MODEL", help="The model that played, if the files do not say.")
@click.option("--judge", metavar="MODEL", help="The model that judged, for the scale.")
@click.option("--protocol", metavar="NAME", help="The rules that the files were made under.")
@common
def import_results(as_json: bool, **arguments: Any) -> bool:
    """Add a bundle, or the authors' result files, to the store.

    Scores are computed again from the flaws, and any difference from the stored ones is reported.
    """
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import exchange

    imported = api.import_results(**arguments)
    terminal.show(imported, as_json, exchange.print_imported)
    return bool(imported.differences) or not imported.results.valid


@command(
    "export", "gca export --format bundle -o audit.gca", "gca export --format csv -o sessions.csv"
)
@evaluation_argument
@click.option(
    "--format",
    type=click.Choice(["bundle", "coser", "jsonl", "csv"]),
    required=True,
    help="An audit bundle, the authors' two files, or a row for each session.",
)
@click.option("-o", "--output", required=True, metavar="PATH", help="A file; for coser, a folder.")
@common
def export(as_json: bool, **arguments: Any) -> None:
    """Write an evaluation to a file."""
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import exchange

    terminal.show(api.export(**arguments), as_json, exchange.print_exported)


COMMANDS = (import_results, export)
