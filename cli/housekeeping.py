"""The commands that keep a store tidy."""

import click

from gca.cli.commands import command, common

_evaluation = click.argument("evaluation", metavar="EVAL")


@command("rename", "gca rename my-model-2 tuned")
@_evaluation
@click.argument("name")
@common
def rename(evaluation: str, name: str, db: str | None, as_json: bool) -> None:
    """Call an evaluation by another name. Its digest stays."""
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import housekeeping

    terminal.show(api.rename(evaluation, name, db=db), as_json, housekeeping.print_labels)


@command("tag", "gca tag tuned step=500 data=v2", "gca tag tuned --drop data")
@_evaluation
@click.argument("tags", metavar="[KEY=VALUE...]", nargs=-1)
@click.option("--drop", metavar="KEY", multiple=True, help="Take this tag off.")
@common
def tag(
    evaluation: str, tags: tuple[str, ...], drop: tuple[str, ...], db: str | None, as_json: bool
) -> None:
    """Tag an evaluation, for `gca list --tag` and for charts."""
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import housekeeping

    if any("=" not in given for given in tags):
        raise click.UsageError("A tag is KEY=VALUE, such as step=500.")
    changes = dict.fromkeys(drop) | dict(given.split("=", 1) for given in tags)
    terminal.show(api.tag(evaluation, changes, db=db), as_json, housekeeping.print_labels)


@command("remove", "gca remove first-try")
@_evaluation
@common
def remove(evaluation: str, db: str | None, as_json: bool) -> None:
    """Hide an evaluation. `gca restore` undoes it.

    Its events stay in the file. To erase them, import this store into a new one.
    """
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import housekeeping

    removed = api.remove(evaluation, db=db)
    terminal.show(removed, as_json, lambda found: housekeeping.print_removed(found, db))


@command("restore", "gca restore first-try")
@_evaluation
@click.option("--name", metavar="NAME", help="A new name, if its own has been taken.")
@common
def restore(evaluation: str, name: str | None, db: str | None, as_json: bool) -> None:
    """Bring back an evaluation that was removed."""
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import housekeeping

    terminal.show(api.restore(evaluation, name=name, db=db), as_json, housekeeping.print_labels)


COMMANDS = (rename, tag, remove, restore)
