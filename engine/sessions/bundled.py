"""The stream that lists the evaluations which came from elsewhere, and so cannot be resumed."""

from collections.abc import Sequence

from gca.engine.log.events import BundleImported, StoreImported
from gca.engine.log.store import Store

IMPORTS = "imports"


def add_bundled(store: Store, unpacked: Store, evaluation_id: str, derived: Sequence[str]) -> None:
    """The mark goes first, so that the evaluation is never in the store without it."""
    _mark(store, BundleImported(evaluation=evaluation_id))
    store.copy_from(unpacked, derived)


def mark_merged(store: Store, evaluation_id: str, *, trusted: bool) -> None:
    """Only a change is recorded."""
    if is_bundled(store, evaluation_id) == trusted:
        _mark(store, StoreImported(evaluation=evaluation_id, trusted=trusted))


def is_bundled(store: Store, evaluation_id: str) -> bool:
    """Whether it last came from a bundle, or from a store that the user did not trust."""
    for _, _, mark, _ in reversed(store.records(IMPORTS)):
        if isinstance(mark, BundleImported | StoreImported) and mark.evaluation == evaluation_id:
            return not (isinstance(mark, StoreImported) and mark.trusted)
    return False


def _mark(store: Store, mark: BundleImported | StoreImported) -> None:
    earlier = store.records(IMPORTS)
    store.record(IMPORTS, earlier[-1] if earlier else None, mark)
