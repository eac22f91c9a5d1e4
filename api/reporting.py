"""The HTML report."""

from collections.abc import Sequence
from pathlib import Path

from gca.api.opening import PathLike, opened, output_path, store_path
from gca.engine.sources.files import replacing
from gca.projections.tables.view import View, all_evaluations
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import Mismatch
from gca.replay import check
from gca.replay.outcome import Replay


def report(
    evaluations: Sequence[str] | str = (),
    output: PathLike = "gca-report.html",
    *,
    db: PathLike | None = None,
) -> Path:
    """Write one self-contained HTML page about the evaluations, replaying each first.

    Each may be a name, an id or a glob. If one does not replay, the page is still written and
    says so, and `Mismatch` is raised.
    """
    path, proofs = replay_and_report(evaluations, output, db)
    if failed := next((proof for proof in proofs if not proof.matches), None):
        detail = f"it does not replay ({failed.mismatches[0]}). {path} was written, and says so."
        raise Mismatch(failed.name, detail)
    return path


def replay_and_report(
    evaluations: Sequence[str] | str, output: PathLike, db: PathLike | None
) -> tuple[Path, list[Replay]]:
    from gca.projections.report import ReplayStatus, render

    path = output_path(output, db)
    names = [evaluations] if isinstance(evaluations, str) else evaluations
    with opened(db) as space:
        with space.reading():
            views = [view for name in names for view in _views(space, name)] or [space.view(None)]
            chosen = {view.id: view.name for view in views}
        proofs = [check.replay(space, *named) for named in chosen.items()]
        statuses = {
            proof.id: ReplayStatus(proof.compared, list(map(str, proof.mismatches)), proof.notes)
            for proof in proofs
        }
        with space.reading():
            page = render(list(map(space.view_of, chosen)), statuses, str(store_path(db)))
    with replacing(path) as file:
        file.write(page.encode())
    return path, proofs


def _views(space: Workspace, wanted: str) -> list[View]:
    """A name comes first, then a pattern, then the start of an id."""
    named = any(row.name == wanted for row in all_evaluations(space.tables))
    return ([] if named else space.matching(wanted)) or [space.view(wanted)]
