"""What an evaluation is called, how it is tagged, and whether it is hidden.

Each evaluation has a stream for these that no digest covers.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from gca.engine.log.events import (
    EvaluationRemoved,
    EvaluationRenamed,
    EvaluationRestored,
    EvaluationTagged,
)
from gca.engine.log.store import Store
from gca.engine.log.streams import Record
from gca.protocol.errors import Mismatch
from gca.protocol.steps import Fact

HOUSEKEEPING = "housekeeping"
MOST_TAGS = 32


@dataclass
class Housekeeping:
    name: str | None = None
    """None until it is renamed."""
    given_tags: dict[str, str | None] = field(default_factory=dict)
    """None for one that was dropped."""
    removed: bool = False

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Housekeeping":
        kept = cls()
        for record in records:
            match record.event:
                case EvaluationRenamed(name=name):
                    kept.name = name
                case EvaluationTagged(tags=tags):
                    kept.given_tags |= tags
                case EvaluationRemoved() | EvaluationRestored():
                    kept.removed = isinstance(record.event, EvaluationRemoved)
        return kept

    @property
    def tags(self) -> dict[str, str]:
        return {key: value for key, value in sorted(self.given_tags.items()) if value is not None}


def edits(store: Store, evaluation_id: str) -> list[Record]:
    try:
        return store.records(f"{HOUSEKEEPING}/{evaluation_id}")
    except Mismatch as damage:
        raise Mismatch(HOUSEKEEPING, damage.detail, event=damage.event) from damage


def record_edits(store: Store, evaluation_id: str, *events: Fact) -> None:
    if events:
        earlier = edits(store, evaluation_id)
        store.record(f"{HOUSEKEEPING}/{evaluation_id}", earlier[-1] if earlier else None, *events)


def labelling(name: str | None, tags: Mapping[str, str | None]) -> list[Fact]:
    """The events that give an evaluation this name and these tags, where there are any."""
    renamed: list[Fact] = [EvaluationRenamed(name=name)] if name is not None else []
    return [*renamed, EvaluationTagged(tags=dict(tags))] if tags else renamed
