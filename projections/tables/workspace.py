"""A store together with its tables."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from gca.engine.log.store import Store
from gca.projections.tables.database import Tables
from gca.projections.tables.projector import Projector
from gca.projections.tables.rows import EVALUATIONS
from gca.projections.tables.view import View, all_evaluations, find_evaluation


class Workspace:
    def __init__(self, store: Store, tables: Tables) -> None:
        self.store = store
        self.tables = tables
        self.projector = Projector(store, tables)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Current tables, which hold still for the block even while a run writes to them."""
        self.projector.refresh()
        with self.tables.transaction(write=False):
            yield

    def view(self, wanted: str | None) -> View:
        return View(self.tables, find_evaluation(self.tables, wanted))

    def matching(self, pattern: str) -> list[View]:
        """By name, with the wildcards of a shell. A calibration's references are nobody's model."""
        rows = [row for row in all_evaluations(self.tables) if fnmatchcase(row.name, pattern)]
        views = (View(self.tables, row) for row in rows)
        return [view for view in views if not view.design.reference]

    def view_of(self, evaluation_id: str) -> View:
        return View(self.tables, *self.tables.select(EVALUATIONS, evaluation=evaluation_id))


@contextmanager
def open_workspace(path: Path, *, create: bool = False) -> Iterator[Workspace]:
    with Store(path, create=create) as store, closing(Tables(path, store.waiter)) as tables:
        yield Workspace(store, tables)
