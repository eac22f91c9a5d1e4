"""The commands that get scenes and prompts."""

import click

from gca.cli.commands import command, json_option

# Scripts may pass --db to every command.
_unused_db = click.option("--db", hidden=True, expose_value=False)


@command("fetch", "gca fetch", "gca fetch --from CoSER")
@click.option("--from", "checkout", metavar="CHECKOUT", help="A clone of CoSER, bare or not.")
@_unused_db
@json_option
def fetch(checkout: str | None, as_json: bool) -> None:
    """Get the official scenes and prompts.

    Each file is checked against its pinned SHA-256. GCA_CACHE_DIR moves the cache.
    """
    from gca import api
    from gca.cli import terminal

    terminal.show_files([api.fetch(checkout)], as_json, "The official files are in")


@command("prompts", "gca prompts my-prompts", "gca prompts my-prompts --from coser")
@click.argument("folder")
@click.option(
    "--from",
    "source",
    default="open",
    show_default=True,
    metavar="open|open-zh|coser",
    help="The set.",
)
@click.option("--protocol", metavar="NAME", help="With --from coser: the rules whose set it is.")
@_unused_db
@json_option
def prompts(folder: str, source: str, protocol: str | None, as_json: bool) -> None:
    """Write out a prompt set, to edit for --prompts."""
    from gca import api
    from gca.cli import terminal

    terminal.show_files(api.write_prompts(folder, source, protocol=protocol), as_json)


COMMANDS = (fetch, prompts)
