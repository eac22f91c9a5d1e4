"""The commands that derive something from the log."""

import sys
from typing import Any

import click

from gca.cli.commands import command, common, evaluation_argument


@command("rebuild", "gca rebuild", "gca rebuild --scoring upperClipped")
@evaluation_argument
@click.option(
    "--scoring",
    metavar="RULE",
    help="Add this rule's scores beside the protocol's, for EVAL or for all: upperClipped, "
    "noFloor, noLengthBonus, or module:function.",
)
@common
def rebuild(evaluation: str | None, scoring: str | None, db: str | None, as_json: bool) -> bool:
    """Derive the tables again, or score under another rule.

    No model is called and no event changes.
    """
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import rebuild

    if scoring is not None:
        terminal.show(api.rescore(scoring, evaluation, db=db), as_json, rebuild.print_rescorings)
        return False
    if evaluation:
        raise click.UsageError("EVAL goes with --scoring. A plain rebuild covers the whole store.")
    rebuilt = api.rebuild(db=db)
    terminal.show(rebuilt, as_json, rebuild.print_rebuilt)
    return bool(rebuilt.damage)


@command(
    "compare",
    "gca compare tuned base",
    "gca compare 'step-*' theirs.gca --baseline base --format latex",
    "gca compare tuned base --fail-if-worse 2",
)
@click.argument("evaluations", metavar="A B [C...]", nargs=-1, required=True)
@click.option("--baseline", metavar="EVAL", help="Mark each gap to this one.")
@click.option(
    "--format", type=click.Choice(["markdown", "latex", "csv"]), help="Print a table for a paper."
)
@click.option(
    "--fail-if-worse",
    type=float,
    metavar="POINTS",
    help="Exit 0 if A is shown to be no more than POINTS worse than B, 1 if it is shown to be "
    "more, and 3 if gca cannot tell.",
)
@common
def compare(evaluations: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Tell a real difference from noise, scene by scene.

    Each evaluation is a name, an id, a bundle file or a glob. Three or more make a leaderboard.
    """
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import comparison

    compared = api.compare(*evaluations, **options)
    terminal.show(compared, as_json, comparison.print_comparison)
    if compared.gate:
        sys.exit({"no worse": 0, "worse": 1, "undecided": 3}[compared.gate.outcome])


@command("diagnose", "gca diagnose my-model")
@evaluation_argument
@common
def diagnose(evaluation: str | None, db: str | None, as_json: bool) -> None:
    """Show how far the scores can be leaned on."""
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import diagnosis

    terminal.show(api.diagnose(evaluation, db=db), as_json, diagnosis.print_diagnosis)


@command("anchor", "gca anchor gpt-4o-2024-08-06")
@evaluation_argument
@common
def anchor(evaluation: str | None, db: str | None, as_json: bool) -> None:
    """Test whether GPT-4o scores as it does in the paper.

    EVAL must be a complete `--preset full` run of gpt-4o-2024-08-06 with the default helpers.
    """
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import diagnosis

    terminal.show(api.anchor(evaluation, db=db), as_json, diagnosis.print_anchoring)


@command("report", "gca report my-model their-model -o report.html --open", "gca report 'step-*'")
@click.argument("evaluations", metavar="[EVAL...]", nargs=-1)
@click.option("-o", "--output", default="gca-report.html", metavar="FILE.html", show_default=True)
@click.option("--open", "show", is_flag=True, help="Show it in the browser.")
@common
def report(
    evaluations: tuple[str, ...], output: str, show: bool, db: str | None, as_json: bool
) -> None:
    """Write one HTML page that opens offline.

    Each evaluation is a name, an id or a glob, and is replayed first. If one does not match, the
    page says so and the exit code is 1.
    """
    import webbrowser

    from gca import api
    from gca.cli import terminal

    path = api.report(evaluations, output, db=db)
    terminal.show_files([path], as_json)
    if show:
        webbrowser.open(path.resolve().as_uri())


COMMANDS = (rebuild, compare, diagnose, anchor, report)
