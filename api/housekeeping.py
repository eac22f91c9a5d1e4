"""Keeping a store tidy. Each job adds an event, and none changes a digest."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from filelock import FileLock

from gca.api.opening import PathLike, opened
from gca.engine.log.events import EvaluationRemoved, EvaluationRestored
from gca.engine.log.locks import file_lock
from gca.engine.log.waiting import LOCK_SECONDS
from gca.engine.planning.labels import checked_name, checked_tags
from gca.engine.sessions.housekeeping import labelling, record_edits
from gca.projections.analysis.results import Summary, listed
from gca.projections.tables.rows import EVALUATIONS, EvaluationRow
from gca.projections.tables.view import View, all_evaluations, find_evaluation, tags_of
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import BadInput, GcaError
from gca.protocol.steps import Fact

_log = logging.getLogger(__name__)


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
    with _tidying(db) as space:
        row = find_evaluation(space.tables, evaluation)
        had = tags_of(row)
        if lacking := [key for key, value in tags.items() if value is None and key not in had]:
            raise BadInput(f"{row.name} has no tag {lacking[0]!r}.")
        given = {key: None if value is None else str(value) for key, value in tags.items()}
        checked_tags({key: value for key, value in (had | given).items() if value is not None})
        return _edit(space, row, *labelling(None, given))


def remove(evaluation: str, *, db: PathLike | None = None) -> Summary:
    """Hide an evaluation, and free its name. Its events stay, and `restore` shows it again."""
    with _tidying(db) as space:
        row = find_evaluation(space.tables, evaluation)
        with space.store.driving(row.evaluation):  # Nothing may be spent out of sight.
            removed = _edit(space, row, EvaluationRemoved())
        tell_of_copies(space, {row.evaluation: row.name})
        return removed


def restore(evaluation: str, *, name: str | None = None, db: PathLike | None = None) -> Summary:
    """Undo `remove`. If its name has been taken since, it needs a new `name`."""
    with _tidying(db) as space:
        row = find_evaluation(space.tables, evaluation, removed=True)
        require_free(space, name or row.name, row.evaluation, "Give this one a --name.")
        return _edit(space, row, *naming(name), EvaluationRestored())


def naming(name: str | None) -> list[Fact]:
    return [] if name is None else labelling(checked_name(name), {})


def require_free(space: Workspace, name: str, evaluation_id: str, advice: str) -> None:
    for row in all_evaluations(space.tables):
        if row.name == name and row.evaluation != evaluation_id:
            raise BadInput(f"An evaluation ({row.evaluation}) is already called {name!r}. {advice}")


def tell_of_copies(space: Workspace, removed: Mapping[str, str]) -> None:
    """Say which evaluations keep text of the `removed`, whose names are given by id."""
    with space.reading():
        rows = all_evaluations(space.tables)
    for row in rows:
        with suppress(GcaError):  # Damage to one evaluation blocks no other.
            design = View(space.tables, row).design
            sources = design.reference.sources if design.reference else [design.source]
            for key in (source.id for source in sources if source and source.id in removed):
                _log.warning(
                    "%s holds copies of scenes or transcripts from %s. To erase those, remove it "
                    "too before you import into a new store.",
                    row.name,
                    removed[key],
                )


def naming_lock(space: Workspace) -> FileLock:
    """One job at a time, so that two cannot both find a name free."""
    return file_lock(space.store.path, "naming", LOCK_SECONDS)


@contextmanager
def _tidying(db: PathLike | None) -> Iterator[Workspace]:
    with opened(db, write=True) as space, naming_lock(space):
        space.projector.refresh()
        yield space


def _edit(space: Workspace, row: EvaluationRow, *events: Fact) -> Summary:
    record_edits(space.store, row.evaluation, *events)
    with space.reading():
        return listed(space.tables, *space.tables.select(EVALUATIONS, evaluation=row.evaluation))
