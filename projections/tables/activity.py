"""Whether a process is running an evaluation. Only its lock can tell: a kill writes no event."""

from pathlib import Path
from typing import Literal

from gca.engine.log.events import RunStarted, RunStopped
from gca.engine.log.locks import is_held
from gca.projections.tables.database import Tables

State = Literal["running", "dead", "idle"]


def state_of(store: Path, tables: Tables, evaluation_id: str) -> State:
    """Ask outside a transaction, and read the figures afterwards, so that they are no older.

    The lock alone is not enough, since an export takes it too.
    """
    if not _run_is_open(tables, evaluation_id):
        return "idle"
    if is_held(store, evaluation_id):
        return "running"
    # The run may have ended in good order since the log was read.
    return "dead" if _run_is_open(tables, evaluation_id) else "idle"


def _run_is_open(tables: Tables, evaluation_id: str) -> bool:
    sql = (
        "SELECT topic FROM events WHERE originator_id = ? AND topic IN (?, ?) "
        "ORDER BY originator_version DESC LIMIT 1"
    )
    last = tables.query(sql, evaluation_id, RunStarted.TOPIC, RunStopped.TOPIC)
    return last == [(RunStarted.TOPIC,)]
