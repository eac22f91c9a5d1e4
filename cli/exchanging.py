"""The commands that bring files in and write them out."""

from typing import Any

import click

from gca.cli.commands import command, common, evaluation_argument


@command(
    "import",
    "gca import audit.gca",
    "gca import other.db --name base=their-base",
    "gca import simulation.json evaluation.json --name theirs",
)
@click.argument("source", metavar="BUNDLE|STORE|SIMULATION")
@click.argument("evaluation_file", metavar="[EVALUATION]", required=False)
@click.option(
    "--name",
    "names",
    metavar="NAME",
    multiple=True,
    help="What to call the evaluation. For a store, OLD=NEW for each name that is taken.",
)
@click.option("--trust", is_flag=True, help="Let a store's evaluations be resumed and extended.")
@click.option("--actor", metavar="MODEL", help="The model that played, if the files do not say.")
@click.option("--judge", metavar="MODEL", help="The model that judged, for the scale.")
@click.option("--protocol", metavar="NAME", help="The rules that the files were made under.")
@common
def import_results(
    source: str, names: tuple[str, ...], trust: bool, db: str | None, as_json: bool, **of_files: Any
) -> bool:
    """Add a bundle, another store, or the authors' result files.

    Scores are computed again from the flaws, and any difference from the stored ones is reported.
    Of a store, what was removed is left out.
    """
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import exchange, housekeeping
    from gca.engine.log.sqlite import is_database
    from gca.engine.sources.files import user_path

    if is_database(user_path(source)):
        if any(of_files.values()):
            raise click.UsageError("A store is imported alone, with only --name and --trust.")
        merged = api.import_store(source, name=names, trust=trust, db=db)
        terminal.show(merged, as_json, housekeeping.print_merged)
        return not merged.succeeded
    if trust or len(names) > 1:
        raise click.UsageError("Only a store takes --trust, or more than one --name.")
    imported = api.import_results(source, name=names[0] if names else None, db=db, **of_files)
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
