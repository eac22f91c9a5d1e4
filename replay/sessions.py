"""Replaying sessions under gca's own rules: chain, seals, every event and every projected row."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from gca.engine.log.streams import GENESIS, Record, chained, decode, packed, session_stream
from gca.engine.models.providers import SIMULATED
from gca.engine.sessions.evaluation import Evaluation, in_session
from gca.engine.sessions.seals import check_seals, seals_of
from gca.engine.sessions.verification import verify_session
from gca.projections.tables import derive, rows
from gca.projections.tables.rows import Rows
from gca.projections.tables.story import Story
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import Mismatch
from gca.protocol.steps import Reply
from gca.replay.outcome import Discrepancy
from gca.replay.row_checks import cut_short, require_rows


class Verified(NamedTuple):
    """A session that has passed every check of gca's own."""

    records: list[Record]
    told: dict[int, Reply]
    """What each answer told the rules, by its event's number."""
    story: Story
    rows: Rows


Loose = Mapping[int, Sequence[tuple[str, bytes]]]
"""Events that no store holds, as a bundle gives them: each one's topic and state, by session."""


class Batch(NamedTuple):
    numbers: range
    loose: Loose = {}
    keep: bool = False
    """Whether to store the loose events even if they hold no fault to look into."""

    @property
    def has_strays(self) -> bool:
        """Sessions that the plan lacks. The check for them reads the store."""
        return any(number not in self.numbers for number in self.loose)


SessionCheck = Callable[[Evaluation, Verified], None]

COMPARED = ("sessions", "events", "requests", "responses", "lines", "judge_inputs", "scores")


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    """Those in `COMPARED`, and the `unfinished`, `discarded` and `simulated`."""
    heads: list[bytes] = field(default_factory=list)
    """Of the sessions whose chain and seals hold."""
    mismatches: list[Discrepancy] = field(default_factory=list)

    def extend(self, later: "Tally") -> None:
        self.counts.update(later.counts)
        self.heads += later.heads
        self.mismatches += later.mismatches


class SessionReplayer:
    """If the evaluation is not yet `projected`, its rows are written instead of compared."""

    def __init__(
        self,
        space: Workspace,
        evaluation: Evaluation,
        also: SessionCheck | None = None,
        *,
        projected: bool = True,
    ) -> None:
        self._space = space
        self.evaluation = evaluation
        self.also = also
        self.projected = projected
        self._seals = seals_of(evaluation)
        self._text = lru_cache(256)(space.store.text)
        if projected:
            space.projector.refresh()  # Now the tables have seen all that the seals promise.

    def run(self, batch: Batch) -> Tally:
        """Its rows are held until its end."""
        self._tally = Tally()
        self._scenes_checked: set[int] = set()
        self._unwritten: list[Rows] = []
        for number in batch.numbers:
            try:
                with in_session(number):
                    self._check(number, batch.loose)
            except Mismatch as mismatch:
                self._tally.mismatches.append(Discrepancy.of(mismatch))
        if batch.keep or self._tally.mismatches or batch.has_strays:
            self._store(batch.loose)
        self._space.projector.write(self._unwritten)
        return self._tally

    def _store(self, loose: Loose) -> None:
        if loose:
            streams = (packed(self._stream(number), states) for number, states in loose.items())
            self._space.store.append(list(chain.from_iterable(streams)))

    def _stream(self, number: int) -> str:
        return session_stream(self.evaluation.id, number)

    def _check(self, number: int, loose: Loose) -> None:
        evaluation = self.evaluation
        # The tables first: during a live run they can then only be behind the log, never ahead.
        stored = self._stored_rows(number) if self.projected else Rows()
        if number in loose:
            records = list(map(decode, chained(self._stream(number), loose[number])))
        else:
            records = evaluation.session_records(number)
        check_seals(self._seals.get(number, []), records)
        self._tally.heads.append(records[-1].hash if records else GENESIS)
        told: dict[int, Reply] = {}
        if records and verify_session(evaluation, number, records, self._text, told).ended:
            self._require_seal(number, len(records))
        story = Story(evaluation, number, records)
        derived = derive.session_rows(evaluation, story)
        if self.projected:
            self._check_rows(number, records, stored, derived)
        else:
            self._unwritten.append(derived)
        self._count(records, derived)
        if self.also:
            self.also(evaluation, Verified(records, told, story, derived))

    def _stored_rows(self, number: int) -> Rows:
        stored, tables, own = Rows(), self._space.tables, self.evaluation.id
        with tables.transaction(write=False):
            for table in rows.SESSION_TABLES:
                stored.add(table, *tables.select(table, evaluation=own, session=number))
        return stored

    def _require_seal(self, number: int, version: int) -> None:
        """A session's end and its seal are committed together, perhaps since this replay began."""
        if version in [seal.version for seal in self._seals.get(number, [])]:
            return
        now = seals_of(Evaluation(self._space.store, self.evaluation.id))
        if version not in [seal.version for seal in now.get(number, [])]:
            detail = "it ended, but the evaluation's stream has lost its seal"
            raise Mismatch("seal", detail, event=version)

    def _check_rows(self, number: int, records: list[Record], stored: Rows, derived: Rows) -> None:
        evaluation = self.evaluation
        seen = stored[rows.SESSIONS][0].version if stored[rows.SESSIONS] else 0
        if type(seen) is int and seen > len(records):
            raise cut_short(len(records), seen)
        sealed = max((seal.version for seal in self._seals.get(number, [])), default=0)
        if type(seen) is int and sealed <= seen < len(records):  # It is being played right now.
            derived = derive.session_rows(evaluation, Story(evaluation, number, records[:seen]))
        for table in reversed(rows.SESSION_TABLES):  # The scores before the average of them.
            require_rows(table, stored[table], derived[table])
        position = evaluation.entry(number).scene
        if position not in self._scenes_checked:
            self._scenes_checked.add(position)
            row = derive.scene_row(evaluation, position)
            found = self._space.tables.select(
                rows.SCENES, evaluation=evaluation.id, scene=row.scene
            )
            require_rows(rows.SCENES, found, [row])

    def _count(self, records: Sequence[Record], derived: Rows) -> None:
        calls = derived[rows.CALLS]
        self._tally.counts.update(
            sessions=1,
            events=len(records),
            requests=len(calls),
            responses=sum(call.status is not None for call in calls),
            lines=len(derived[rows.LINES]),
            judge_inputs=len(derived[rows.JUDGE_INPUTS]),
            scores=len(derived[rows.SCORES]),
            unfinished=derived[rows.SESSIONS][0].status in ("pending", "failed"),
            discarded=sum(call.outcome == "prompt cut" for call in calls),
            simulated=any(row.fingerprint == SIMULATED for row in derived[rows.USAGE]),
        )
