"""Adding another store's evaluations to this one."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from gca.api.housekeeping import naming
from gca.api.opening import PathLike, opened, snapshot, store_path
from gca.engine.log.store import Store
from gca.engine.sessions.bundled import IMPORTS, is_bundled, mark_merged
from gca.engine.sessions.evaluation import Evaluation, label_of
from gca.engine.sessions.housekeeping import MOST_TAGS, Housekeeping, edits, labelling, record_edits
from gca.engine.sources.files import user_path
from gca.projections.output import Output
from gca.projections.tables.rows import EVALUATIONS, EvaluationRow
from gca.protocol.errors import BadInput, Mismatch, TooNew
from gca.replay import merging
from gca.replay.merging import Standing

_log = logging.getLogger(__name__)

Outcome = Literal[
    "added",
    "updated",
    "already here",
    "later here",
    "removed there",
    "removed here",
    "diverged",
    "failed",
]
_OUTCOMES: dict[Standing, Outcome] = {
    "new": "added",
    "later": "updated",
    "same": "already here",
    "earlier": "later here",
    "diverged": "diverged",
}
_DIVERGED = "each store has events of it that the other lacks. This store's state stays."


class Arrival(Output):
    id: str
    name: str
    outcome: Outcome
    why: str | None = None
    """What kept it out, if it has `diverged` or `failed`."""
    foreign: bool = False
    """Whether it calls models and came without `trust`, so cannot be resumed or extended."""


class Merged(Output):
    evaluations: list[Arrival]
    """Each of the other store's, oldest first."""

    @property
    def succeeded(self) -> bool:
        return not any(arrival.why for arrival in self.evaluations)


class _Offer(NamedTuple):
    id: str
    name: str
    kept: Housekeeping
    fault: str | None = None


def import_store(
    source: PathLike,
    *,
    name: str | Sequence[str] = (),
    trust: bool = False,
    db: PathLike | None = None,
) -> Merged:
    """Add another store's evaluations, but for those that were removed. That store is only read.

    One that both hold ends in the later of its two states. Where names clash nothing is added,
    unless each has a `name`: `OLD=NEW`, or for one clash `NEW`. Only with `trust` may what arrives
    be resumed or extended, which sends keys to the endpoints that it names.
    """
    path = user_path(source)
    if path.resolve() == store_path(db).resolve():
        raise BadInput(f"{path} is the store itself. Name the one to import into with --db.")
    with snapshot(path) as other, opened(db, create=True) as space, space.store.driving(IMPORTS):
        with space.reading():
            held = {row.evaluation: row for row in space.tables.select(EVALUATIONS)}
        offers = [_offer(other, key) for key in merging.evaluation_ids(other)]
        names = _names(offers, held, [name] if isinstance(name, str) else name)
        arrivals = [
            _take(other, space.store, offer, names[offer.id], held.get(offer.id), trust=trust)
            for offer in offers
        ]
        space.projector.refresh()
    return Merged(evaluations=arrivals)


def _offer(other: Store, evaluation_id: str) -> _Offer:
    """From the log alone: its tables may be another release's, or behind."""
    recorded, _ = label_of(other, evaluation_id)
    try:
        kept = Housekeeping.of(edits(other, evaluation_id))
    except (Mismatch, TooNew) as error:
        return _Offer(evaluation_id, recorded, Housekeeping(), str(error))
    return _Offer(evaluation_id, kept.name or recorded, kept)


def _names(
    offers: list[_Offer], held: dict[str, EvaluationRow], given: Sequence[str]
) -> dict[str, str]:
    """What each is to be called, by id. One that this store holds keeps its name."""
    new = [offer for offer in offers if offer.id not in held and not offer.kept.removed]
    chosen, bare = _chosen(offers, given)
    names = {offer.id: offer.name for offer in offers} | chosen
    names |= {key: row.name for key, row in held.items()}

    def clashes() -> list[str]:
        owners = {row.name: key for key, row in held.items() if not row.removed}
        return [o.id for o in new if owners.setdefault(names[o.id], o.id) != o.id]

    if len(bare) == len(clashes()) == 1:
        names[clashes()[0]] = bare[0]
    elif bare and not clashes():
        _log.warning("No name clashes, so --name %s is not used.", bare[0])
    if left := clashes():
        taken = ", ".join(repr(names[key]) for key in left)
        flags = " ".join(f"--name {key}=NAME" for key in left)
        raise BadInput(f"Nothing was imported, as names are taken: {taken}. Add {flags}.")
    return names


def _chosen(offers: list[_Offer], given: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The new names that say whose they are, by id, and those that do not."""
    ids = {key: o.id for o in offers if not o.kept.removed for key in (o.name, o.id)}
    chosen, bare = {}, []
    for text in given:
        old = max((key for key in ids if text.startswith(f"{key}=")), key=len, default=None)
        name = text if old is None else text.removeprefix(f"{old}=")
        naming(name)  # A bad one is refused before anything is added.
        if old is None:
            bare.append(name)
        else:
            chosen[ids[old]] = name
    return chosen, bare


def _take(
    other: Store, store: Store, offer: _Offer, name: str, row: EvaluationRow | None, *, trust: bool
) -> Arrival:
    """A fault of one evaluation blocks no other."""
    arrival = partial(Arrival, id=offer.id, name=name)
    if offer.kept.removed or (row and row.removed):
        return arrival(outcome="removed there" if offer.kept.removed else "removed here")
    if offer.fault:  # It may have been removed.
        return arrival(outcome="failed", why=offer.fault)
    standing = merging.standing(other, store, offer.id)
    if standing == "diverged":
        return arrival(outcome=standing, why=_DIVERGED)
    foreign = False
    try:
        if standing in ("new", "later"):
            evaluation = Evaluation(other, offer.id)
            _copy(evaluation, store, None if row else offer._replace(name=name))
            foreign = bool(evaluation.design.called) and not trust
        if trust and standing != "earlier" and not is_bundled(other, offer.id):
            mark_merged(store, offer.id, trusted=True)
        if row:
            _add_tags(store, offer)
    except (Mismatch, BadInput) as error:
        return arrival(outcome="failed", why=str(error))
    return arrival(outcome=_OUTCOMES[standing], foreign=foreign)


def _copy(evaluation: Evaluation, store: Store, new: _Offer | None) -> None:
    """A `new` one gets its name and tags in the same commit, without their history."""
    with store.driving(evaluation.id), merging.lacking(evaluation, store) as staged:
        if new:
            renamed = None if new.name == evaluation.design.name else new.name
            record_edits(staged, new.id, *labelling(renamed, new.kept.tags))
        mark_merged(store, evaluation.id, trusted=False)  # First, so that no event is without it.
        store.copy_from(staged, ())


def _add_tags(store: Store, offer: _Offer) -> None:
    """A tag that this store has set or dropped stays so."""
    kept = Housekeeping.of(edits(store, offer.id))
    tags = [(key, value) for key, value in offer.kept.tags.items() if key not in kept.given_tags]
    record_edits(store, offer.id, *labelling(None, dict(tags[: MOST_TAGS - len(kept.tags)])))
