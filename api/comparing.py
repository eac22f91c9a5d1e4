"""Comparing evaluations, from the store and from bundles."""

import glob
import math
import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from gca.api.auditing import checked_bundle
from gca.api.opening import PathLike, opened, store_path
from gca.engine.sources.files import user_path
from gca.projections.comparing import comparison
from gca.projections.comparing.bridging import Whereabouts
from gca.projections.export.typesetting import FORMATS
from gca.projections.tables.view import View, all_evaluations, rejudgings
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import BadInput, Mismatch
from gca.replay.bundles import names_a_bundle


def compare(
    *evaluations: PathLike | Sequence[PathLike],
    baseline: PathLike | None = None,
    format: str | None = None,
    fail_if_worse: float | None = None,
    db: PathLike | None = None,
) -> comparison.Comparison:
    """Test every pair, scene by scene. Each may be a name, an id, a bundle file or a glob.

    `baseline` joins them, and the others are marked against it. `format` fills the result's
    `table` with `markdown`, `latex` or `csv`. `fail_if_worse` fills its `gate`, which says whether
    the first of two is more than that many points worse than the second, or than the `baseline`.
    """
    if format is not None and format not in FORMATS:
        raise BadInput(f"There is no format {format!r}. Use {', '.join(FORMATS)}.")
    if fail_if_worse is not None and not 0 <= fail_if_worse < math.inf:
        raise BadInput("--fail-if-worse takes a number of points, 0 or more.")
    wanted = [
        os.fspath(one)
        for given in evaluations
        for one in ([given] if isinstance(given, str | os.PathLike) else given)
    ]
    with ExitStack() as stack:
        finder = _Finder(stack, db)
        found = [finder.find(one) for one in wanted]
        base = None if baseline is None else _only(finder.find(os.fspath(baseline)), "--baseline")
        views = list(dict.fromkeys([*(v for some in found for v in some), *filter(None, [base])]))
        if fail_if_worse is not None:
            if len(views) != 2:
                raise BadInput("--fail-if-worse takes two different evaluations: NEW, then BASE.")
            base = base or _only(found[-1], "BASE")
        where = Whereabouts(os.fspath(db) if db else None, finder.bundles, finder.rejudgings)
        compared = comparison.compare(views, base, where)
    if fail_if_worse is not None:
        new, old = sorted(compared.evaluations, key=lambda e: e.name == compared.baseline)
        compared = compared.model_copy(update={"gate": comparison.gate(new, old, fail_if_worse)})
    return compared.model_copy(update={"table": FORMATS[format](compared)}) if format else compared


def _only(views: list[View], what: str) -> View:
    if len(views) > 1:
        raise BadInput(f"{what} must be one evaluation, and its pattern matches {len(views)}.")
    return views[0]


class _Finder:
    """Gives one view of each evaluation, however often it is named. Bundles need no store."""

    def __init__(self, stack: ExitStack, db: PathLike | None) -> None:
        self._stack = stack
        self._db = db
        self._views: dict[str, View] = {}
        self._files: dict[Path, View] = {}
        self.bundles: dict[str, str] = {}

    @cached_property
    def _space(self) -> Workspace:
        space = self._stack.enter_context(opened(self._db))
        self._stack.enter_context(space.reading())
        return space

    @cached_property
    def _names(self) -> dict[str, str]:
        """By id."""
        rows = all_evaluations(self._space.tables) if store_path(self._db).exists() else []
        return {row.evaluation: row.name for row in rows}

    def find(self, wanted: str) -> list[View]:
        """A bundle's path comes first, then a name, then a pattern, then the start of an id."""
        path = user_path(wanted)
        if names_a_bundle(path):
            return [self._unpack(path)]
        if wanted not in self._names.values():
            if glob.escape(wanted) != wanted:
                return self._matching(wanted, path)
            if path.suffix == ".gca":
                return [self._unpack(path)]
        return [self._once(self._space.view(wanted))]

    def rejudgings(self, view: View) -> list[View]:
        return rejudgings(self._space.tables, view) if self._names else []

    def _matching(self, pattern: str, path: Path) -> list[View]:
        files = map(Path, sorted(glob.glob(str(path))))  # noqa: PTH207 (it may be absolute)
        views = list(map(self._once, self._space.matching(pattern))) if self._names else []
        views = views or [self._unpack(file) for file in files if names_a_bundle(file)]
        if not views:
            raise BadInput(f"No evaluation or bundle matches {pattern!r}.")
        return views

    def _unpack(self, path: Path) -> View:
        if path not in self._files:
            proof, space = self._stack.enter_context(checked_bundle(path))
            if proof.mismatches:
                raise Mismatch(str(path), f"it does not replay: {proof.mismatches[0]}")
            self._files[path] = self._once(space.view_of(proof.id))
            if proof.id not in self._names:
                self.bundles[proof.id] = str(path)
        return self._files[path]

    def _once(self, view: View) -> View:
        first = self._views.setdefault(view.id, view)
        if first is not view and first.digest != view.digest:
            raise BadInput(f"Two states of {view.name} ({view.id}) were given. Choose one.")
        return first
