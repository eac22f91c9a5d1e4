"""Keeping a store tidy. Each job adds an event, and none changes a digest."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pydantic import ValidationError

from gca.api.opening import PathLike, opened
from gca.engine.log.events import EvaluationRemoved, EvaluationRestored
from gca.engine.log.locks import file_lock
from gca.engine.log.waiting import LOCK_SECONDS
from gca.engine.sessions.housekeeping import HOUSEKEEPING, MOST_TAGS, labelling, record_edits
from gca.projections.analysis.results import Summary, listed
from gca.projections.tables.rows import EVALUATIONS, EvaluationRow
from gca.projections.tables.view import all_evaluations, find_evaluation, tags_of
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import BadInput
from gca.protocol.steps import Fact


def rename(evaluation: str, name: str, *, db: PathLike | None = None) -> Summary:
    """Call an evaluation by another name. Its `design` keeps the one that it was recorded with."""
    with _tidying(db) as space:
        row = find_evaluation(space.tables, evaluation)
        require_free(space, name, row.evaluation, "Choose another.")
        return _edit(space, row, *naming(name))


def tag(
    evaluation: str, tags: Mapping[str, str | float | None], *, db: PathLike | None = None
) -> Summary:
    """Set tags, such as `{"step": 500}`. A value is kept as text, and None drops the tag."""
    given = {key: None if value is None else str(value) for key, value in tags.items()}
    try:
        events = labelling(None, given)
    except ValidationError as error:
        raise BadInput(
            "A tag's key is 1 to 50 letters, digits, _, . or -, and its value 1 to 200 characters."
        ) from error
    with _tidying(db) as space:
        row = find_evaluation(space.tables, evaluation)
        had = tags_of(row)
        if lacking := [key for key, value in given.items() if value is None and key not in had]:
            raise BadInput(f"{row.name} has no tag {lacking[0]!r}.")
        if sum(value is not None for value in (had | given).values()) > MOST_TAGS:
            raise BadInput(f"An evaluation may have {MOST_TAGS} tags.")
        return _edit(space, row, *events)


def remove(evaluation: str, *, db: PathLike | None = None) -> Summary:
    """Hide an evaluation, and free its name. Its events stay, and `restore` shows it again."""
    with _tidying(db) as space:
        row = find_evaluation(space.tables, evaluation)
        with space.store.driving(row.evaluation):  # Nothing may be spent out of sight.
            return _edit(space, row, EvaluationRemoved())


def restore(evaluation: str, *, name: str | None = None, db: PathLike | None = None) -> Summary:
    """Undo `remove`. If its name has been taken since, it needs a new `name`."""
    with _tidying(db) as space:
        row = find_evaluation(space.tables, evaluation, removed=True)
        require_free(space, name or row.name, row.evaluation, "Give this one a --name.")
        return _edit(space, row, *naming(name), EvaluationRestored())


def naming(name: str | None) -> list[Fact]:
    try:
        return labelling(name, {})
    except ValidationError as error:
        raise BadInput("A name is 1 to 500 characters of text.") from error


def require_free(space: Workspace, name: str, evaluation_id: str, advice: str) -> None:
    for row in all_evaluations(space.tables):
        if row.name == name and row.evaluation != evaluation_id:
            raise BadInput(f"An evaluation ({row.evaluation}) is already called {name!r}. {advice}")


@contextmanager
def _tidying(db: PathLike | None) -> Iterator[Workspace]:
    """One job at a time, so that two cannot both find a name free."""
    with opened(db, write=True) as space, file_lock(space.store.path, HOUSEKEEPING, LOCK_SECONDS):
        space.projector.refresh()
        yield space


def _edit(space: Workspace, row: EvaluationRow, *events: Fact) -> Summary:
    record_edits(space.store, row.evaluation, *events)
    with space.reading():
        return listed(space.tables, *space.tables.select(EVALUATIONS, evaluation=row.evaluation))
