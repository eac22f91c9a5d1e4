"""Replay under gca's own rules: the chain, the seals, every event, and every projected row."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any

from gca.engine.differences import require_same
from gca.engine.evaluation import Evaluation, in_session
from gca.engine.extras import split_extras
from gca.engine.follow import follow
from gca.engine.providers import SIMULATED
from gca.engine.seals import check_seals, seals_of
from gca.engine.streams import Record, evaluation_digest, session_stream
from gca.projections import derive, rows
from gca.projections.rows import Rows, Table
from gca.projections.story import Story
from gca.projections.workspace import Workspace
from gca.protocol.errors import BadInput, Mismatch
from gca.replay.findings import Finding, Replay

SessionCheck = Callable[[Evaluation, int, list[Record], Rows], None]

_SIDES = ("the table", "the events give")
_COUNTED = {
    "requests": rows.CALLS,
    "lines": rows.LINES,
    "judge_inputs": rows.JUDGE_INPUTS,
    "scores": rows.SCORES,
}


def replay(
    space: Workspace,
    evaluation_id: str,
    name: str,
    only: int | None = None,
    also: SessionCheck | None = None,
    *,
    projected: bool = True,
) -> Replay:
    """`also` is a further check on each session that passes.

    If the evaluation is not yet `projected`, its rows are written as they are derived.
    """
    try:
        evaluation = Evaluation(space.store, evaluation_id)
    except Mismatch as mismatch:
        return Replay.unreadable(evaluation_id, name, mismatch)
    if projected:
        space.projector.refresh()  # Now the tables have seen at least what the seals promise.
    return _Replayer(space, evaluation, also, projected).run(only)


class _Replayer:
    def __init__(
        self, space: Workspace, evaluation: Evaluation, also: SessionCheck | None, projected: bool
    ) -> None:
        self._space = space
        self._evaluation = evaluation
        self._also = also
        self._projected = projected
        self._seals = seals_of(evaluation)
        self._text = lru_cache(256)(space.store.text)
        self._compared = Counter(dict.fromkeys(["sessions", "events", "responses", *_COUNTED], 0))
        self._statuses: Counter[str] = Counter()
        self._discarded = 0
        self._simulated = False
        self._findings: list[Finding] = []
        self._heads: list[bytes] = []
        self._scenes_checked: set[int] = set()

    def run(self, only: int | None) -> Replay:
        evaluation, design = self._evaluation, self._evaluation.design
        numbers = [only] if only else evaluation.numbers
        self._attempt(self._check_evaluation, only is None)
        for number in numbers:
            self._attempt(self._check_session, number)
        whole = only is None and len(self._heads) == len(numbers)
        return Replay(
            id=evaluation.id,
            name=design.name,
            simulated=self._simulated or design.simulated,
            digest=evaluation_digest(evaluation.records[-1].hash, self._heads) if whole else None,
            compared=dict(self._compared),
            mismatches=self._findings,
            notes=self._notes(),
        )

    def _attempt(self, check: Callable[[Any], None], argument: Any) -> None:
        try:
            check(argument)
        except Mismatch as mismatch:
            self._findings.append(Finding.of(mismatch))

    def _check_evaluation(self, whole: bool) -> None:
        evaluation, space = self._evaluation, self._space
        self._compared["events"] += len(evaluation.records)
        _check_models(evaluation)
        if evaluation.design.prompts:
            self._text(evaluation.design.prompts)
        if not self._projected:
            space.projector.put_evaluation(evaluation)
        (row,) = space.tables.select(rows.EVALUATIONS, evaluation=evaluation.id)
        if row.version > len(evaluation.records):
            # A live run may have moved on. Otherwise the log has lost its end.
            if row.version > len(evaluation_now := space.store.records(evaluation.id)):
                raise _cut_short(len(evaluation_now), row.version)
        else:
            _compare(rows.EVALUATIONS, [row], [derive.evaluation_row(evaluation)])
        if whole:
            planned = {session_stream(evaluation.id, n) for n in evaluation.numbers}
            if strays := set(space.store.streams_under(evaluation.id)) - planned:
                raise Mismatch("sessions", f"the log holds {min(strays)}, which the plan lacks")
            for table, count in [
                (rows.SESSIONS, len(planned)),
                (rows.SCENES, len(evaluation.plan.scenes)),
            ]:
                sql = f"SELECT count(*) FROM {table.name} WHERE evaluation = ?"
                (found,) = space.tables.query(sql, evaluation.id)[0]
                require_same(table.name, {"rows": found}, {"rows": count}, _SIDES)

    def _check_session(self, number: int) -> None:
        evaluation, tables = self._evaluation, self._space.tables
        # The tables first: during a live run they can then only be behind the log, never ahead.
        with tables.transaction(write=False):
            stored = {
                table: tables.select(table, evaluation=evaluation.id, session=number)
                for table in rows.SESSION_TABLES
            }
        with in_session(number):
            records = evaluation.session_records(number)
            seals = self._seals.get(number, [])
            check_seals(seals, records)
            self._heads.append(records[-1].hash if records else bytes(32))
            session = follow(evaluation, number, records, self._text)
            if session.ended and not any(seal.version == len(records) for seal in seals):
                self._require_sealed_since(number, records)
            derived = derive.session_rows(evaluation, Story(evaluation.id, number, records))
            if self._projected:
                self._check_rows(number, records, stored, derived)
            else:
                self._space.projector.write([derived])
        self._count(records, derived)
        if self._also:
            self._also(evaluation, number, records, derived)

    def _require_sealed_since(self, number: int, records: Sequence[Record]) -> None:
        """A session's end and its seal are committed together."""
        sealed_now = seals_of(Evaluation(self._space.store, self._evaluation.id)).get(number, [])
        if not any(seal.version == len(records) for seal in sealed_now):
            raise Mismatch(
                "seal",
                "it ended, but the evaluation's stream has lost its seal",
                event=len(records),
            )

    def _check_rows(self, number: int, records: list[Record], stored: Rows, derived: Rows) -> None:
        evaluation = self._evaluation
        seen = stored[rows.SESSIONS][0].version if stored[rows.SESSIONS] else 0
        if type(seen) is int and seen > len(records):
            raise _cut_short(len(records), seen)
        sealed = max((seal.version for seal in self._seals.get(number, [])), default=0)
        if type(seen) is int and sealed <= seen < len(records):  # It is being played right now.
            derived = derive.session_rows(evaluation, Story(evaluation.id, number, records[:seen]))
        for table in reversed(rows.SESSION_TABLES):  # The scores before the average of them.
            _compare(table, stored[table], derived.get(table, []))
        position = evaluation.entry(number).scene
        if position not in self._scenes_checked:
            self._scenes_checked.add(position)
            scene = derive.scene_row(evaluation, position)
            found = self._space.tables.select(
                rows.SCENES, evaluation=evaluation.id, scene=scene.scene
            )
            _compare(rows.SCENES, found, [scene])

    def _count(self, records: Sequence[Record], derived: Rows) -> None:
        calls = derived.get(rows.CALLS, [])
        self._compared.update(
            {name: len(derived.get(table, ())) for name, table in _COUNTED.items()}
        )
        self._compared["sessions"] += 1
        self._compared["events"] += len(records)
        self._compared["responses"] += sum(call.status is not None for call in calls)
        self._statuses[derived[rows.SESSIONS][0].status] += 1
        self._discarded += sum(call.outcome == "prompt cut" for call in calls)
        self._simulated |= any(row.fingerprint == SIMULATED for row in derived.get(rows.USAGE, ()))

    def _notes(self) -> list[str]:
        design, notes = self._evaluation.design, []
        if design.kind == "import":
            notes.append(
                "These sessions were imported and have no recorded requests. Only their chain, "
                "judge inputs and scores could be checked."
            )
        elif design.kind == "rejudge" and design.source:
            notes.append(
                f"Only the judge's requests are recorded here. The transcripts were copied from "
                f"{design.source.name}, whose digest was {design.source.digest}."
            )
        if unfinished := self._statuses["pending"] + self._statuses["failed"]:
            notes.append(
                f"Partial: {unfinished} sessions are failed or pending, and have no score."
            )
        if self._discarded:
            notes.append(
                f"{self._discarded} replies were set aside, as the server had cut their prompt."
            )
        return notes


def _cut_short(length: int, seen: int) -> Mismatch:
    return Mismatch(
        "version", f"the event is missing: the tables have seen {seen}", event=length + 1
    )


def _check_models(evaluation: Evaluation) -> None:
    """The fields that join each request must be those that the results show, and within C17."""
    for role, model in evaluation.design.models.items():
        try:
            shown, sent = (
                {k: v for k, v in json.loads(text).items() if k not in ("provider", "plugins")}
                for text in (model.extra, model.fields)
            )
            allowed = split_extras(shown)[0]
        except (ValueError, AttributeError, RecursionError, BadInput) as error:
            raise Mismatch(
                f"{role}.fields", "they are not valid request fields", event=1
            ) from error
        require_same(role, {"fields": sent}, {"fields": allowed})


def _compare(table: Table, stored: Sequence[Any], derived: Sequence[Any]) -> None:
    if table.unique:
        derived = sorted(derived, key=lambda row: row[: table.key])
    if stored == derived:
        return
    for was, now in zip_longest(stored, derived):
        if was is None or now is None:
            require_same(table.name, {"rows": len(stored)}, {"rows": len(derived)}, _SIDES)
        label = f"{table.name}[{now[2]}]" if table.key == 3 or table is rows.FLAWS else table.name
        require_same(label, was._asdict(), now._asdict(), _SIDES)
