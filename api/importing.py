"""Adding a bundle, or the authors' result files, to a store."""

from pathlib import Path

from gca.api.auditing import checked_bundle
from gca.api.housekeeping import naming, require_free
from gca.api.opening import PathLike, opened
from gca.api.result_files import Imported, import_files
from gca.engine.log.sqlite import is_database
from gca.engine.sessions.bundled import IMPORTS, add_bundled
from gca.engine.sessions.housekeeping import record_edits
from gca.engine.sources.files import user_path
from gca.projections.analysis.results import results
from gca.projections.tables.rows import EVALUATIONS, REBUILT_TABLES
from gca.projections.tables.view import View
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import BadInput, Mismatch
from gca.replay import bundles
from gca.replay.outcome import Replay


def import_results(
    source: PathLike,
    evaluation_file: PathLike | None = None,
    *,
    name: str | None = None,
    actor: str | None = None,
    judge: str | None = None,
    protocol: str | None = None,
    db: PathLike | None = None,
) -> Imported:
    """Add a bundle to the store, or the authors' simulation file and, if given, its evaluation.

    Scores are computed again from the flaws. `judge` names the model that listed them, which
    puts the evaluation on that judge's scale. A bundle that does not replay raises `Mismatch`.
    """
    path = user_path(source)
    if bundles.is_bundle(path):
        if evaluation_file or actor or judge or protocol:
            raise BadInput("A bundle is imported alone and as it is. Only its name can be chosen.")
        return _import_bundle(path, name, db)
    if is_database(path):
        raise BadInput(f"{path} is a store, which `import_store` takes.")
    return import_files(
        path, evaluation_file, name=name, actor=actor, judge=judge, protocol=protocol, db=db
    )


def _import_bundle(path: Path, name: str | None, db: PathLike | None) -> Imported:
    renaming = naming(name)
    with checked_bundle(path, keep=True) as (proof, unpacked):
        if proof.mismatches:
            raise Mismatch(**dict(proof.mismatches[0]))
        with opened(db, create=True) as space, space.store.driving(IMPORTS):
            with space.reading():
                _require_new(space, proof)
                require_free(space, name or proof.name, proof.id, "Give this one a --name.")
            record_edits(unpacked.store, proof.id, *renaming)
            # With the rows that the replay derived, the projector finds no session to read again.
            derived = [table.name for table in REBUILT_TABLES]
            add_bundled(space.store, unpacked.store, proof.id, derived)
            with space.reading():
                found = results(space.view_of(proof.id))
    return Imported(results=found, checked={"scores": proof.compared["scores"]}, differences=[])


def _require_new(space: Workspace, proof: Replay) -> None:
    for row in space.tables.select(EVALUATIONS, evaluation=proof.id):
        held = f"This store already holds evaluation {proof.id}"
        if row.removed:
            raise BadInput(f"{held}, removed. `gca restore {proof.id}` brings it back.")
        if row.design and View(space.tables, row).digest in proof.earlier_digests:
            raise BadInput(
                f"{held}, in an earlier state: the bundle's has been resumed or extended since. "
                "Import it into another store, with --db."
            )
        raise BadInput(f"{held}.")
