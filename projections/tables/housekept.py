"""The columns of an evaluation's row that follow its housekeeping stream."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from gca.engine.log.store import Store
from gca.engine.log.streams import Record
from gca.engine.sessions.housekeeping import Housekeeping, edits
from gca.projections.tables.database import Tables
from gca.projections.tables.rows import EVALUATIONS, EvaluationRow, Rows
from gca.protocol.errors import Mismatch, TooNew


def edited(row: EvaluationRow, records: Sequence[Record]) -> EvaluationRow:
    kept = Housekeeping.of(records)
    tags = json.dumps(kept.tags, ensure_ascii=False)
    return replace(
        row, name=kept.name or row.name, tags=tags, removed=kept.removed, edits=len(records)
    )


def put_edits(store: Store, tables: Tables, evaluation_id: str) -> None:
    """The stream is read under the write lock, so an older state never replaces a newer.

    Damage to it hides no score: the row stays as it is, and a replay reports the damage.
    """
    with tables.transaction(write=True), suppress(Mismatch, TooNew):
        records = edits(store, evaluation_id)
        for row in tables.select(EVALUATIONS, evaluation=evaluation_id) if records else ():
            tables.query("DELETE FROM evaluations WHERE evaluation = ?", evaluation_id)
            tables.insert(Rows().add(EVALUATIONS, edited(row, records)))
