"""What every command shares: its example, --db, --json, and errors as one line."""

import functools
import logging
import shlex
import sys
from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Any], Any]
_TAKE_BUNDLES = ("replay", "compare", "import")


def stack(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda f, d: d(f), reversed(decorators), function)


def _bundle_hint(name: str, arguments: dict[str, Any]) -> str:
    """For a bundle that was given in place of an evaluation in the store."""
    from gca.replay.bundles import names_a_bundle

    params = click.get_current_context().command.params
    names = [p.name or "" for p in params if isinstance(p, click.Argument)]
    given = map(arguments.get, [*names, "against"])
    words = [word for each in given for word in (each if isinstance(each, tuple) else [each])]
    for word in () if name in _TAKE_BUNDLES else filter(None, words):
        if names_a_bundle(word):
            return f" {word} is a bundle: `gca import {shlex.quote(word)}` puts it in the store."
    return ""


def command(
    name: str, *examples: str, cls: type[click.Command] = click.Command
) -> Callable[[Any], click.Command]:
    """Declare a command whose function returns True for exit code 1."""

    def declare(function: Callable[..., bool | None]) -> click.Command:
        @functools.wraps(function)
        def guarded(**arguments: Any) -> None:
            from gca.cli.terminal import NOTICES, complain
            from gca.protocol.errors import BadInput, GcaError

            logging.getLogger("gca").addHandler(NOTICES)
            try:
                sys.exit(int(function(**arguments) or 0))
            except BrokenPipeError:
                raise
            except (GcaError, OSError) as error:
                hint = _bundle_hint(name, arguments) if isinstance(error, BadInput) else ""
                complain(f"{error}{hint}")
                sys.exit(2 if isinstance(error, BadInput | OSError) else 1)

        lines = "".join(f"\n  {example}" for example in examples)
        return click.command(name, cls=cls, epilog=f"\b\nExample:{lines}")(guarded)

    return declare


db_option = click.option("--db", metavar="PATH", help="The store.  [default: $GCA_DB, or gca.db]")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
common = stack(db_option, json_option)
evaluation_argument = click.argument("evaluation", metavar="[EVAL]", required=False)
