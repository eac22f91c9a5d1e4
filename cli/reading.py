"""The commands that read a store, and the replay."""

import click

from gca.cli.commands import command, common, evaluation_argument


@command("list", "gca list", "gca list --tag data=v2 --tag step")
@click.option("--tag", "tags", metavar="KEY[=VALUE]", multiple=True, help="Only those with it.")
@click.option("--removed", is_flag=True, help="Those that were removed, instead.")
@common
def list_evaluations(tags: tuple[str, ...], removed: bool, db: str | None, as_json: bool) -> None:
    """List the evaluations in the store."""
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import results

    wanted = {key: value or None for key, _, value in (tag.partition("=") for tag in tags)}
    terminal.show(api.evaluations(tags=wanted, removed=removed, db=db), as_json, results.print_list)


@command("results", "gca results my-model --json", "gca results my-model --watch")
@evaluation_argument
@click.option("--watch", is_flag=True, help="First follow its run, until that ends or dies.")
@common
def results(evaluation: str | None, watch: bool, db: str | None, as_json: bool) -> bool:
    """Show scores with intervals, counters and cost.

    EVAL is a name or the start of an id, and defaults to the latest.
    """
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import progress, results

    if watch:
        with progress.progress_bar() as on_progress:
            found = api.watch(evaluation, on_progress=on_progress, db=db)
    else:
        found = api.results(evaluation, db=db)
    terminal.show(found, as_json, results.print_results)
    return not found.succeeded


@command("show", "gca show my-model 7", "gca show my-model 7 --request 2 > request.json")
@click.argument("words", metavar="[EVAL] SESSION", nargs=-1, required=True)
@click.option("--judge-input", is_flag=True, help="The transcript as the judge read it.")
@click.option("--calls", is_flag=True, help="Each request, with its event number and outcome.")
@click.option("--events", is_flag=True, help="Every event.")
@click.option("--request", type=int, metavar="EVENT", help="A request's exact bytes.")
@click.option("--response", type=int, metavar="EVENT", help="Those of the response to it.")
@common
def show(
    words: tuple[str, ...],
    judge_input: bool,
    calls: bool,
    events: bool,
    request: int | None,
    response: int | None,
    db: str | None,
    as_json: bool,
) -> None:
    """Show one session: its transcript, flaws and scores.

    SESSION is a number from 1, or a scene's id with #RUN after it if there are several runs.
    """
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import session

    if len(words) > 2:
        raise click.UsageError("Give one session. Put quotes around a scene id that has spaces.")
    if sum([judge_input, calls, events, request is not None, response is not None]) > 1:
        raise click.UsageError(
            "Choose one of --judge-input, --calls, --events, --request, --response."
        )
    evaluation, which = words[0] if len(words) == 2 else None, words[-1]
    if request is not None:
        terminal.show_bytes(api.request_bytes(evaluation, which, request, db=db))
    elif response is not None:
        terminal.show_bytes(api.response_bytes(evaluation, which, response, db=db))
    elif events:
        terminal.show(api.events(evaluation, which, db=db), as_json, session.print_events)
    else:
        printer = session.print_calls if calls else session.print_session
        printer = session.print_judge_input if judge_input else printer
        terminal.show(api.session(evaluation, which, db=db), as_json, printer)


@command("replay", "gca replay", "gca replay audit.gca --expect DIGEST --reference CoSER")
@click.argument("target", metavar="[EVAL|BUNDLE]", required=False)
@click.option(
    "--reference", metavar="CHECKOUT", help="Also run the authors' code, from this clone."
)
@click.option("--expect", metavar="DIGEST", help="The digest that was published.")
@click.option("--session", metavar="SESSION", help="Only this session.")
@common
def replay(
    target: str | None,
    reference: str | None,
    expect: str | None,
    session: str | None,
    db: str | None,
    as_json: bool,
) -> bool:
    """Prove that requests and scores follow from the log.

    It checks the hash chain, plays every session again against its recorded responses, and compares
    each request, decision and derived row. It needs no network and no key.
    """
    from gca import api
    from gca.cli import terminal
    from gca.cli.views import replay

    proof = api.replay(target, session=session, reference=reference, expect=expect, db=db)
    terminal.show(proof, as_json, replay.print_replay)
    return not proof.matches


COMMANDS = (list_evaluations, results, show, replay)
