"""Replaying an evaluation in a store, or a bundle with nothing else."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gca.api.opening import PathLike, opened, store_path
from gca.engine.log.differences import require_same
from gca.engine.sources.files import user_path
from gca.projections.analysis.details import find_session
from gca.projections.analysis.results import results
from gca.projections.tables.view import View, all_evaluations, find_evaluation
from gca.projections.tables.workspace import Workspace, open_workspace
from gca.protocol.errors import BadInput, Mismatch
from gca.replay import bundles, check
from gca.replay.claims import SIDES, check_claims, disputed
from gca.replay.outcome import Discrepancy, Replay


def replay(
    target: PathLike | None = None,
    *,
    session: int | str | None = None,
    reference: PathLike | None = None,
    expect: str | None = None,
    db: PathLike | None = None,
) -> Replay:
    """Re-execute an evaluation, or the bundle at a path, and compare everything with its log.

    `reference` is a CoSER checkout whose code is run as well. `expect` is a published digest.
    A difference is not an exception: it is listed in the result's `mismatches`.
    """
    if session is not None and expect is not None:
        raise BadInput("A digest covers a whole evaluation, so --expect cannot go with --session.")
    checkout = None if reference is None else user_path(reference)
    if target is not None and _names_a_file(target, db):
        if session is not None:
            raise BadInput("A bundle is checked whole. Import it to replay one session.")
        with checked_bundle(Path(target), checkout) as (proof, _):
            pass
    else:
        with opened(db) as space:
            proof = _replay_stored(
                space, None if target is None else str(target), session, checkout
            )
    if expect is not None and proof.digest != (
        wanted := expect.strip().lower().removeprefix("sha256:")
    ):
        if wanted in proof.earlier_digests:
            note = (
                f"{wanted} is the digest of an earlier state, which the log holds unchanged. It "
                "has been resumed or extended since, so its figures may now be others."
            )
            return proof.model_copy(update={"notes": [*proof.notes, note]})
        if any(known.startswith(wanted) for known in (proof.digest or "", *proof.earlier_digests)):
            raise BadInput("The start of a digest proves little. Give --expect all 64 digits.")
        detail = (
            f"the log has {proof.digest or 'none, as it is damaged'}, and {expect!r} was expected"
        )
        proof = _with(proof, Mismatch("digest", detail))
    return proof


def _names_a_file(target: PathLike, db: PathLike | None) -> bool:
    """A file comes before an evaluation of the same name only if it is a bundle."""
    path = Path(target)
    if bundles.names_a_bundle(path):
        return True
    if not store_path(db).exists():
        return True
    with opened(db) as space, space.reading():
        named = any(row.name == target for row in all_evaluations(space.tables))
    return not named and (os.path.isfile(path) or path.suffix == ".gca" or len(path.parts) > 1)  # noqa: PTH113


def _with(proof: Replay, mismatch: Mismatch) -> Replay:
    return proof.model_copy(update={"mismatches": [*proof.mismatches, Discrepancy.of(mismatch)]})


def _replay_stored(
    space: Workspace, wanted: str | None, session: int | str | None, checkout: Path | None
) -> Replay:
    with space.reading():
        row = find_evaluation(space.tables, wanted)
        only = None
        if row.design and session is not None:
            only = find_session(View(space.tables, row), session).session
    return check.replay(space, row.evaluation, row.name, only, checkout)


@contextmanager
def checked_bundle(
    path: Path, checkout: Path | None = None, *, keep: bool = False
) -> Iterator[tuple[Replay, Workspace]]:
    """Replay a bundle, and test what it claims.

    A temporary store then has its tables, and with `keep` all its events.
    """
    if not bundles.is_bundle(path):
        raise BadInput(f"{path} is not a gca bundle. `gca export --format bundle` writes one.")
    with (
        tempfile.TemporaryDirectory(prefix="gca-bundle-") as folder,
        open_workspace(Path(folder, "bundle.db"), create=True) as space,
    ):
        space.projector.refresh()
        try:
            with bundles.unpacking(path, space.store) as (manifest, arriving):
                which = manifest.evaluation, manifest.name
                proof = check.replay(space, *which, None, checkout, arriving=arriving, keep=keep)
        except Mismatch as mismatch:
            proof = Replay.unreadable("", path.name, mismatch)
        else:
            if proof.matches:
                proof = _test_claims(space, manifest, proof)
        yield proof, space


def _test_claims(space: Workspace, manifest: bundles.Manifest, proof: Replay) -> Replay:
    try:
        require_same(
            "manifest", dict(manifest), {"digest": proof.digest, "name": proof.name}, SIDES
        )
        check_claims(manifest.results, found := results(space.view_of(manifest.evaluation)))
    except Mismatch as mismatch:
        return _with(proof, mismatch)
    return proof.model_copy(update={"notes": [*proof.notes, *disputed(manifest.results, found)]})
