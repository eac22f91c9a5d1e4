"""One evaluation's rows, read once, for the results and analyses to share."""

import json
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from gca.engine.log.events import LookTaken
from gca.engine.log.limits import Address, Limits
from gca.engine.log.plan import Design, Source
from gca.engine.log.streams import evaluation_digest
from gca.engine.models.providers import SIMULATED
from gca.engine.sessions.evaluation import rules_of
from gca.projections.tables import rows
from gca.projections.tables.database import Tables
from gca.projections.tables.rows import EvaluationRow, ScoreRow, SessionRow
from gca.projections.tables.signs import Evidence
from gca.protocol.errors import BadInput, Mismatch
from gca.protocol.names import DIMENSIONS, Role

_REBUILD = "`gca rebuild` derives the rows again"
_TAGS = TypeAdapter(dict[str, str])


class SceneFacts(NamedTuple):
    book: str
    split: str | None
    official: bool
    digest: str
    language: str | None


class Scored(NamedTuple):
    """A complete session, with its four scores in the order of `DIMENSIONS`."""

    session: SessionRow
    parts: list[ScoreRow]

    @property
    def scores(self) -> list[float]:
        return [part.score for part in self.parts]


def all_evaluations(tables: Tables, *, removed: bool = False) -> list[EvaluationRow]:
    """Those that show, or else the `removed`. Oldest first, by arrival in this store."""
    arrival = "SELECT rowid FROM events WHERE originator_id = ? AND originator_version = 1"
    found = tables.select(rows.EVALUATIONS, removed=removed)
    return sorted(found, key=lambda row: tables.query(arrival, row.evaluation))


def find_evaluation(tables: Tables, wanted: str | None, *, removed: bool = False) -> EvaluationRow:
    """By name, else by the start of an id. None is the latest.

    A removed evaluation's name, such as `500`, is never taken for the start of another's id.
    """
    known, others = (all_evaluations(tables, removed=which) for which in (removed, not removed))
    if wanted is None:
        called = known[-1:] or others[-1:]
    else:
        every = known + others
        called = [row for row in every if row.name == wanted]
        called = called or [row for row in every if wanted and row.evaluation.startswith(wanted)]
    found = [row for row in called if row.removed == removed]
    if len(found) > 1:
        ids = ", ".join(row.evaluation for row in found)
        raise BadInput(f"{wanted!r} could be any of {ids}. Give the id.")
    if found:
        return found[0]
    if removed:
        raise BadInput(f"Nothing removed is called {wanted!r}. See `gca list --removed`.")
    if called:
        row = called[-1]
        raise BadInput(f"{row.name} was removed. `gca restore {row.evaluation}` brings it back.")
    if not known:
        raise BadInput("The store holds no evaluation yet. Start with `gca demo` or `gca run`.")
    raise BadInput(f"No evaluation is called {wanted!r}. `gca list` shows them all.")


def tags_of(row: EvaluationRow) -> dict[str, str]:
    try:
        return _TAGS.validate_json(row.tags)
    except ValidationError as error:
        raise Mismatch("evaluations.tags", f"they were changed; {_REBUILD}") from error


class View:
    def __init__(self, tables: Tables, row: EvaluationRow) -> None:
        if row.design is None:
            raise Mismatch("log", f"{row.name} cannot be read ({row.stopped})")
        self.tables = tables
        self.row = row
        self.id = row.evaluation
        self.name = row.name
        try:
            self.design = Design.model_validate_json(row.design)
        except ValidationError as error:
            raise Mismatch("evaluations.design", f"it was changed; {_REBUILD}") from error
        self.rules = rules_of(self.design)

    @cached_property
    def sessions(self) -> list[SessionRow]:
        return self.tables.select(rows.SESSIONS, evaluation=self.id)

    @cached_property
    def scenes(self) -> dict[str, SceneFacts]:
        sql = f"SELECT scene, {', '.join(SceneFacts._fields)} FROM scenes WHERE evaluation = ?"
        return {scene: SceneFacts(*facts) for scene, *facts in self.tables.query(sql, self.id)}

    @cached_property
    def scored(self) -> list[Scored]:
        scores = self.tables.select(rows.SCORES, evaluation=self.id)
        parts = {(score.session, score.dimension): score for score in scores}
        try:
            return [
                Scored(session, [parts[session.session, dimension] for dimension in DIMENSIONS])
                for session in self.sessions
                if session.status == "complete"
            ]
        except KeyError as error:
            raise Mismatch("scores", f"some are missing; {_REBUILD}") from error

    @cached_property
    def limits(self) -> Limits | None:
        return Limits.model_validate_json(self.row.limits) if self.row.limits else None

    @property
    def moves(self) -> dict[Role, Address]:
        """Where a resume has been told that a role's model now is."""
        access = self.limits.access if self.limits else {}
        return {role: way.moved_to for role, way in access.items() if way.moved_to}

    @cached_property
    def evidence(self) -> Evidence:
        return self.evidence_but_for(())

    def evidence_but_for(self, sessions: Iterable[int]) -> Evidence:
        found = self.tables.query(
            "SELECT role, sign, value, sum(count) FROM signs WHERE evaluation = ? "
            "AND session NOT IN (SELECT value FROM json_each(?)) GROUP BY 1, 2, 3",
            self.id,
            json.dumps(list(sessions)),
        )
        return Counter({(role, sign, value): count for role, sign, value, count in found})

    @cached_property
    def source(self) -> "View | None":
        """The evaluation that this one judges again, if the store holds it."""
        wanted = self.design.source.id if self.design.source else None
        for row in self.tables.select(rows.EVALUATIONS, evaluation=wanted):
            if row.design and row.created_at < self.row.created_at:
                return View(self.tables, row)
        return None

    def name_of(self, source: Source) -> str:
        """What an evaluation that this one refers to is called now, if the store holds it."""
        held = self.tables.select(rows.EVALUATIONS, evaluation=source.id)
        return held[0].name if held else source.name

    @property
    def calls_recorded(self) -> bool:
        """False for imported results, whose calls were paid for out of sight."""
        return self.design.transcripts != "imported"

    @property
    def partial(self) -> bool:
        unfinished = any(s.status not in ("complete", "unjudged") for s in self.sessions)
        return unfinished or self.design.left_out > 0

    @cached_property
    def look(self) -> LookTaken | None:
        """The latest of a test against a baseline."""
        return LookTaken.model_validate_json(self.row.look) if self.row.look else None

    @property
    def stopped_early(self) -> bool:
        """Whether a look ended the run with sessions to spare, and nobody has extended it since."""
        look = None if self.row.extensions else self.look
        return bool(look and look.verdict != "undecided" and look.sessions < len(self.sessions))

    @cached_property
    def digest(self) -> str:
        heads = (bytes.fromhex(session.head) for session in self.sessions)
        return evaluation_digest(bytes.fromhex(self.row.head), heads)

    @cached_property
    def simulated(self) -> bool:
        """Also when the simulated model was reached as any other server would be."""
        if self.design.simulated:
            return True
        sql = "SELECT 1 FROM usage WHERE evaluation = ? AND fingerprint = ? LIMIT 1"
        return bool(self.tables.query(sql, self.id, SIMULATED))


def rejudgings(tables: Tables, source: View) -> list[View]:
    """Those that judge its transcripts again. The `source` may be in another store."""
    found = (row for row in all_evaluations(tables) if source.digest in (row.design or ""))
    views = (View(tables, row) for row in found)
    return [v for v in views if v.design.source and v.design.source.digest == source.digest]
