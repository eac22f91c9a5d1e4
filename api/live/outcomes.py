"""What an evaluator's calls return."""

from typing import Any

from gca.engine.log.events import RequestSent
from gca.engine.log.plan import Finding
from gca.engine.log.streams import Record
from gca.engine.sessions.codec import wire_bytes
from gca.engine.sessions.evaluation import Evaluation
from gca.projections.analysis.details import flaw_in_words, line_table
from gca.projections.analysis.findings import findings
from gca.projections.analysis.spending import spending
from gca.projections.notebook import Tabular
from gca.projections.tables import rows as tables
from gca.projections.tables.rows import FlawRow, LineRow, Rows
from gca.projections.tables.story import Story
from gca.protocol.errors import SessionFailed


class Scored(Tabular):
    id: str
    """The evaluation's."""
    session: int
    scene: str
    scores: dict[str, float]
    """By dimension, and `Average`."""
    reward: float
    """The Average with no floor or cap, and no bonus for a line without words."""
    flaws: list[FlawRow]
    lines: list[LineRow]
    cost: float | None
    findings: list[Finding]
    """What would make an evaluation of such sessions not valid, such as reasoning in the lines."""

    def brief(self) -> dict[str, object]:
        facts = {"session": self.session, "scene": self.scene, "Average": self.scores["Average"]}
        return facts | {"reward": self.reward, "findings": [found.code for found in self.findings]}

    def rows(self) -> list[dict[str, Any]]:
        return line_table(self.lines)

    def remarks(self) -> list[str]:
        return [*map(flaw_in_words, self.flaws)]


class Played(Scored):
    histories: dict[str, list[dict[str, Any]]]
    """For each character who spoke: the messages of its last request, and then its line."""


class Witnessed(Story):
    """It also keeps each character's latest request."""

    def __init__(self, evaluation: Evaluation, number: int) -> None:
        self.latest: dict[str, RequestSent] = {}
        super().__init__(evaluation, number)

    def add(self, record: Record) -> None:
        super().add(record)
        if type(event := record.event) is RequestSent and event.role == "actor":
            self.latest[event.about] = event


def outcome(evaluation: Evaluation, story: Witnessed, rows: Rows) -> Scored | SessionFailed:
    """A critique that was misread, or came from another judge, is a failure and not a score."""
    (session,), found = rows[tables.SESSIONS], findings(story.signs.counts)
    if session.average is None or session.reward is None:
        return SessionFailed(session.session, session.reason or "It was left unfinished.")
    if judges := [finding for finding in found if finding.role == "judge"]:
        return SessionFailed(session.session, f"{judges[0].why} {judges[0].remedy}")
    scored = Scored(
        id=evaluation.id,
        session=session.session,
        scene=session.scene,
        scores={row.dimension: row.score for row in rows[tables.SCORES]}
        | {"Average": session.average},
        reward=session.reward,
        flaws=rows[tables.FLAWS],
        lines=rows[tables.LINES],
        cost=spending(rows[tables.USAGE], recorded=True).usd,
        findings=found,
    )
    if evaluation.entry(story.number).given:
        return scored
    return Played(
        **dict(scored), histories={name: _history(evaluation, story, name) for name in story.latest}
    )


def _history(evaluation: Evaluation, story: Witnessed, name: str) -> list[dict[str, Any]]:
    sent, wire = story.latest[name], evaluation.codec(story.number, "actor", name).wire
    asked = wire.asked(wire_bytes(sent, evaluation.store.text(sent.prompt)))
    said = next(line.text for line in reversed(story.lines) if line.speaker == name)
    return [*map(dict, asked.messages), *[{"role": "assistant", "content": said}] * bool(said)]
