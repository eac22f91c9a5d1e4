"""One session, whole."""

from typing import Any

from gca.engine.log.plan import Shaping
from gca.engine.planning.role_settings import given
from gca.projections.analysis.provenance import Marked, marks
from gca.projections.analysis.spending import Spending, spending
from gca.projections.notebook import Tabular
from gca.projections.tables import rows
from gca.projections.tables.rows import CallRow, FlawRow, LineRow, R, ScoreRow, SessionRow, Table
from gca.projections.tables.view import View
from gca.protocol.errors import BadInput
from gca.protocol.names import DIMENSIONS


class SessionDetail(Marked, Tabular):
    """Its rows are those of the tables (docs/tables.md)."""

    session: int
    book: str
    split: str | None
    summary: SessionRow
    lines: list[LineRow]
    judge_input: str | None
    flaws: list[FlawRow]
    scores: list[ScoreRow]
    formula: str
    """How a score follows from `{S}` and `{R}`."""
    calls: list[CallRow]
    settings: dict[str, Shaping]
    """By role: what was sent in place of the rules' temperature and limit, which `calls` have."""
    cost: Spending

    def brief(self) -> dict[str, object]:
        own = self.summary
        facts = {
            "name": self.name,
            "session": self.session,
            "scene": own.scene,
            "status": own.status,
        }
        return facts | {"Average": own.average, "marks": self.labels}

    def rows(self) -> list[dict[str, Any]]:
        return line_table(self.lines)

    def remarks(self) -> list[str]:
        return [*filter(None, [self.summary.reason]), *map(flaw_in_words, self.flaws)]


def line_table(lines: list[LineRow]) -> list[dict[str, Any]]:
    return [{"round": line.round, "speaker": line.speaker, "text": line.text} for line in lines]


def flaw_in_words(flaw: FlawRow) -> str:
    return f"{flaw.dimension}, {flaw.type}, severity {flaw.severity:g}: {flaw.instance}"


def find_session(view: View, wanted: int | str) -> SessionRow:
    """By number, or by scene id (or the start of one) with `#RUN` after it if there are several."""
    text = str(wanted)
    if text.isdecimal() and len(text) < 10:
        found = view.tables.select(rows.SESSIONS, evaluation=view.id, session=int(text))
    else:
        scene, mark, run = text.rpartition("#")
        if not (mark and run.isdecimal()):
            scene, run = text, ""
        among = [session for session in view.sessions if run in ("", str(session.run))]
        found = [session for session in among if session.scene == scene]
        found = found or [session for session in among if session.scene.startswith(scene)]
    if not found:
        raise BadInput(
            f"{view.name} has no session {text!r}. They run from 1 to {len(view.sessions)}."
        )
    if len(found) > 1:
        some = "; ".join(f"{s.session} ({s.scene}#{s.run})" for s in found[:4])
        raise BadInput(f"{text!r} fits {len(found)} sessions: {some}. Give a number.")
    return found[0]


def session_detail(view: View, session: SessionRow) -> SessionDetail:
    def select(table: Table[R]) -> list[R]:
        return view.tables.select(table, evaluation=view.id, session=session.session)

    scene = view.scenes[session.scene]
    return SessionDetail(
        **dict(marks(view)),
        session=session.session,
        book=scene.book,
        split=scene.split,
        summary=session,
        lines=select(rows.LINES),
        judge_input=next((row.text for row in select(rows.JUDGE_INPUTS)), None),
        flaws=select(rows.FLAWS),
        scores=sorted(select(rows.SCORES), key=lambda row: DIMENSIONS.index(row.dimension)),
        formula=view.rules.formula.working,
        calls=select(rows.CALLS),
        settings={
            role: Shaping(**given(model, Shaping)) for role, model in view.design.models.items()
        },
        cost=spending(select(rows.USAGE), recorded=view.calls_recorded),
    )
