"""Keeps the tables level with the log: as sessions end, before a read, or from nothing.

It reads eventsourcing's notification log to see which streams have grown, and tracks how far it has
read. A session's rows are written whole, and only over older ones, so to read twice does no harm.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from eventsourcing.persistence import IntegrityError, Tracking
from eventsourcing.sqlite import SQLiteTrackingRecorder

from gca.data import FOLDER
from gca.engine.log.sqlite import store_errors
from gca.engine.log.store import Store
from gca.engine.sessions.evaluation import ID, Evaluation, in_session, label_of
from gca.engine.sessions.housekeeping import HOUSEKEEPING
from gca.projections.tables import derive
from gca.projections.tables.database import Tables
from gca.projections.tables.housekept import put_edits
from gca.projections.tables.rows import (
    EVALUATIONS,
    REBUILT_TABLES,
    RULE_SCORES,
    SCENES,
    SESSION_TABLES,
    SESSIONS,
    EvaluationRow,
    Rows,
)
from gca.projections.tables.story import Story
from gca.protocol.errors import BadInput, Mismatch

SESSIONS_A_WRITE = 25
_STATE = "projection_state"
_TRACKED_AS = "tables"
_DERIVING_FOLDERS = ("data", "protocol", "engine", "projections/tables")


@cache
def code_digest() -> str:
    """It covers whole layers, as a list of the modules that rows depend on would go stale."""
    files = (file for name in _DERIVING_FOLDERS for file in (FOLDER.parent / name).rglob("*"))
    sources = sorted(file for file in files if file.suffix in (".py", ".toml", ".txt"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()


class Projector:
    def __init__(self, store: Store, tables: Tables) -> None:
        self._store = store
        self._tables = tables
        self._tracker = SQLiteTrackingRecorder(store.datastore)

    def refresh(self) -> int:
        """Rebuild if a table is missing or was written by other code. Otherwise catch up.

        Returns the position in the log that the tables have reached.
        """
        if not self._sound():
            self.rebuild(unless_sound=True)
        with store_errors(self._store.path):
            reached = self._tracker.max_tracking_id(_TRACKED_AS) or 0
        if (position := self._store.position()) > reached:
            self._catch_up(reached, position)
            self._track(position)
        return position

    def skip_to(self, position: int, evaluation_id: str) -> None:
        """For a run that has written its sessions' rows, and knows where its events alone lead.

        If the log ends just there, nobody else has written, and its events need not be read.
        """
        if self._store.position() == position:
            self.put_evaluation(Evaluation(self._store, evaluation_id))
            self._track(position)

    def rebuild(self, *, unless_sound: bool = False) -> None:
        """In one transaction, so that an interruption leaves the old tables."""
        tables = self._tables
        with tables.transaction(write=True):
            if unless_sound and self._sound():  # Another process rebuilt while this one waited.
                return
            for table in REBUILT_TABLES:
                tables.create(table)
            if RULE_SCORES.name not in tables.names():  # A user's rule cannot be run from here.
                tables.create(RULE_SCORES)
            tables.utils.create_table(_STATE, {"code": str}, replace=True).insert(
                {"code": code_digest()}
            )
            for statement in self._tracker.create_table_statements:
                tables.utils.execute(statement)
            tables.utils.table("tracking").delete_where("application_name = ?", [_TRACKED_AS])
            position = self._store.position()
            self._catch_up(0, position)
        self._track(position)

    def _sound(self) -> bool:
        needed = {_STATE, "tracking", *(table.name for table in (*REBUILT_TABLES, RULE_SCORES))}
        present = self._tables.names() >= needed
        return present and self._tables.query(f"SELECT code FROM {_STATE}") == [(code_digest(),)]

    def _track(self, position: int) -> None:
        """Only once the rows are committed. Another process may have got further meanwhile."""
        if position and not self._tables.in_transaction:
            reached = Tracking(_TRACKED_AS, position)
            with store_errors(self._store.path), suppress(IntegrityError):
                self._store.waiter.when_free(lambda: self._tracker.insert_tracking(reached))

    def _catch_up(self, after: int, until: int) -> None:
        notifications = self._store.notifications(after, until)
        streams = {str(n.originator_id): n.originator_version for n in notifications}
        grown: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for stream, version in streams.items():
            evaluation_id, _, session = stream.partition("/")
            grown[evaluation_id][session] = version
        for evaluation_id, versions in grown.items():
            if ID.fullmatch(evaluation_id):
                self._catch_up_with(evaluation_id, versions)
        for evaluation_id in grown[HOUSEKEEPING]:
            put_edits(self._store, self._tables, evaluation_id)

    def _catch_up_with(self, evaluation_id: str, versions: dict[str, int]) -> None:
        # Damage is written into the tables, so that it blocks no other evaluation in the store.
        try:
            evaluation = Evaluation(self._store, evaluation_id)
            self.put_evaluation(evaluation)
        except (Mismatch, BadInput) as damage:
            name, created = label_of(self._store, evaluation_id)
            row = EvaluationRow(evaluation_id, name, created, None, None, str(damage), 0, "")
            self._tables.replace(EVALUATIONS, [row], evaluation=evaluation_id)
            put_edits(self._store, self._tables, evaluation_id)
            return
        projected = self._versions(evaluation_id)
        behind = [n for n in evaluation.numbers if versions.get(str(n), 0) > projected.get(n, 0)]
        for start in range(0, len(behind), SESSIONS_A_WRITE):
            batch = behind[start : start + SESSIONS_A_WRITE]
            self.write([self._read(evaluation, n, versions[str(n)]) for n in batch])

    def _versions(self, evaluation_id: str) -> dict[int, int]:
        sql = "SELECT session, version FROM sessions WHERE evaluation = ?"
        return dict(self._tables.query(sql, evaluation_id))

    def _read(self, evaluation: Evaluation, number: int, version: int) -> Rows:
        try:
            with in_session(number):
                return derive.session_rows(evaluation, Story.of(evaluation, number))
        except (Mismatch, BadInput) as damage:
            row = derive.pending_row(evaluation, number)
            return Rows().add(
                SESSIONS, replace(row, status="damaged", reason=str(damage), version=version)
            )

    def put_evaluation(self, evaluation: Evaluation) -> None:
        """Its own row, and rows for the scenes and sessions that have joined its plan."""
        tables, row = self._tables, derive.evaluation_row(evaluation)
        with tables.transaction(write=True):
            known = tables.select(EVALUATIONS, evaluation=evaluation.id)
            if known and known[0].version >= row.version:
                return
            joined = Rows().add(EVALUATIONS, row)
            tables.query("DELETE FROM evaluations WHERE evaluation = ?", evaluation.id)
            self.put_scenes(evaluation, len(evaluation.scenes))
            projected = self._versions(evaluation.id)
            for number in evaluation.numbers:
                if number not in projected:
                    joined.add(SESSIONS, derive.pending_row(evaluation, number))
            tables.insert(joined)
            put_edits(self._store, tables, evaluation.id)

    def put_scenes(self, evaluation: Evaluation, count: int) -> None:
        """Rows for its first so many, where there are none."""
        with self._tables.transaction(write=True):
            sql = "SELECT count(*) FROM scenes WHERE evaluation = ?"
            lacking = range(self._tables.query(sql, evaluation.id)[0][0], count)
            rows = (derive.scene_row(evaluation, position) for position in lacking)
            self._tables.insert(Rows().add(SCENES, *rows))

    def write(self, sessions: Sequence[Rows]) -> None:
        """Replace these sessions' rows, unless another process has written newer ones."""
        if not sessions:
            return
        tables, merged = self._tables, Rows()
        evaluation_id = sessions[0][SESSIONS][0].evaluation

        def among(batch: Sequence[Rows]) -> str:
            numbers = ",".join(str(rows[SESSIONS][0].session) for rows in batch)
            return f"WHERE evaluation = ? AND session IN ({numbers})"

        with tables.transaction(write=True):
            sql = f"SELECT session, version FROM sessions {among(sessions)}"
            known = dict(tables.query(sql, evaluation_id))
            newer = [r for r in sessions if (s := r[SESSIONS][0]).version > known.get(s.session, 0)]
            for rows in newer:
                for table, batch in rows:
                    merged.add(table, *batch)
            for table in SESSION_TABLES:
                tables.query(f"DELETE FROM {table.name} {among(newer)}", evaluation_id)
            tables.insert(merged)
