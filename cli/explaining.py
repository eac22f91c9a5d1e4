"""The command that says where the points went."""

import click

from gca.cli.commands import command, common


@command("explain", "gca explain tuned base", "gca explain tuned")
@click.argument("evaluation", metavar="[A]", required=False)
@click.argument("other", metavar="[B]", required=False)
@common
def explain(evaluation: str | None, other: str | None, db: str | None, as_json: bool) -> None:
    """Show what each kind of flaw cost A, or cost A more than B.

    The parts add up to the score, or to the gap. The books and scenes that differ most follow, and
    the heaviest flaws.
    """
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import explanation

    terminal.show(api.explain(evaluation, other, db=db), as_json, explanation.print_explanation)


COMMANDS = (explain,)
