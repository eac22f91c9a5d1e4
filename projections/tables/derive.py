"""Events in, rows out. These functions are all that a rebuild, a live run and a replay use."""

import hashlib
import json
from collections.abc import Sequence

import orjson

from gca.engine.log import events
from gca.engine.log.events import ANSWERED
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sources.pins import official_scenes
from gca.projections.tables import rows as tables
from gca.projections.tables.rows import (
    EvaluationRow,
    FlawRow,
    JudgeInputRow,
    LineCountRow,
    LineRow,
    Rows,
    SceneRow,
    ScoreRow,
    SessionRow,
    SignRow,
)
from gca.projections.tables.signs import Evidence
from gca.projections.tables.story import Story
from gca.protocol import steps
from gca.protocol.errors import Mismatch
from gca.protocol.judge.critiques import Flaw, counted_severity, severity_sum
from gca.protocol.judge.scoring import Formula, Judgement
from gca.protocol.languages import characters
from gca.protocol.metrics.statistics import mean_or_none
from gca.protocol.names import DIMENSIONS
from gca.protocol.play.text import well_formed
from gca.protocol.play.transcripts import actor_rounds, judge_input, spoken_rounds
from gca.protocol.rules import Rules


def evaluation_row(evaluation: Evaluation) -> EvaluationRow:
    first, last = evaluation.records[0], evaluation.records[-1]
    stopped = last.event.reason if isinstance(last.event, events.RunStopped) else None
    design = evaluation.design
    looks = [r.event for r in evaluation.records if type(r.event) is events.LookTaken]
    return EvaluationRow(
        evaluation.id,
        design.name,
        first.at,
        design.model_dump_json(round_trip=True),
        evaluation.limits.model_dump_json() if evaluation.limits else None,
        stopped,
        last.version,
        last.hash.hex(),
        looks[-1].model_dump_json() if looks else None,
        sum(type(record.event) is events.PlanExtended for record in evaluation.records),
    )


def scene_row(evaluation: Evaluation, position: int) -> SceneRow:
    scene = evaluation.scene(position)
    digest = scene.digest if evaluation.rules.reads_thoughts else scene.digest_without_thoughts
    official_split = official_scenes().get(digest)
    dialogue = [{"speaker": line.character, "text": line.message} for line in scene.dialogues]
    return SceneRow(
        evaluation.id,
        scene.id,
        scene.book,
        official_split or scene.tag,
        official_split is not None,
        digest,
        evaluation.scenes[position].language,
        scene.topic,
        scene.scenario,
        orjson.dumps(dialogue).decode(),
    )


def pending_row(evaluation: Evaluation, number: int) -> SessionRow:
    entry = evaluation.entry(number)
    scene, guest = (
        evaluation.scenes[entry.scene].id,
        entry.guest.model.model if entry.guest else None,
    )
    return SessionRow(evaluation.id, number, scene, entry.run, guest=guest)


def session_rows(evaluation: Evaluation, story: Story) -> Rows:
    key, session = (evaluation.id, story.number), pending_row(evaluation, story.number)
    rows = Rows().add(tables.SESSIONS, session)
    if not story.version:
        return rows
    rows.add(tables.SCORES, *_score_rows(evaluation, story))
    calls, usage = story.ledger.rows()
    marked = not evaluation.design.unmarked
    lines = _line_rows(key, story.turns, marked=marked)
    counts = LineCountRow(
        *key,
        total=len(lines),
        empty=sum(line.empty for line in lines),
        truncated=sum(line.truncated for line in story.lines) if marked else None,
        refused=sum(line.refused for line in story.lines) if marked else None,
    )
    rows.add(tables.CALLS, *calls).add(tables.USAGE, *usage)
    rows.add(tables.LINES, *lines).add(tables.LINE_COUNTS, counts)
    for dimension in DIMENSIONS:
        for position, flaw in enumerate(story.critiques.get(dimension, ()), 1):
            rows.add(tables.FLAWS, _flaw_row(key, dimension, position, flaw))

    session.status, session.reason = story.status, story.ended.reason if story.ended else None
    session.version, session.head, session.reruns = story.version, story.head.hex(), story.reruns
    session.retries = sum(c.wait is not None or c.attempt > 1 or c.repair for c in calls)
    session.cut_prompts = sum(c.code == "prompt_cut" and c.outcome in ANSWERED for c in calls)
    session.rounds = actor_rounds(story.lines)
    session.choices = sum(line.next_reason is not None for line in lines)
    session.fallbacks = sum(line.next_reason == "fallback" for line in lines)
    if story.finale:
        text = judge_input(story.lines)
        rows.add(tables.JUDGE_INPUTS, JudgeInputRow(*key, text))
        session.transcript = hashlib.sha256(text.encode()).hexdigest()[:16]
        session.ended_early = story.finale.early
        if story.status in ("complete", "unjudged"):
            session.bleu, session.rouge_l = story.overlap or overlap(evaluation, story, text)
    session.average = mean_or_none([row.score for row in rows[tables.SCORES]])
    session.reward = _reward(evaluation.rules, story, rows[tables.SCORES])
    signs = story.signs.counts
    if evaluation.design.critiques == "imported" and (given := evaluation.given(story.number)):
        other = sum(given.scores.get(r.dimension, r.score) != r.score for r in rows[tables.SCORES])
        signs = signs + Evidence({("judge", "other_score", ""): other})
    return rows.add(tables.SIGNS, *(SignRow(*key, *sign, count) for sign, count in signs.items()))


def average_of(evaluation: Evaluation, story: Story) -> float | None:
    """A session's Average, without the cost of its other rows."""
    return mean_or_none([row.score for row in _score_rows(evaluation, story)])


def _score_rows(evaluation: Evaluation, story: Story) -> list[ScoreRow]:
    if story.status != "complete":
        return []
    if set(story.critiques) != set(DIMENSIONS):
        raise Mismatch("session_ended", "it is complete without its four critiques")
    key, rounds, rows = (evaluation.id, story.number), actor_rounds(story.lines), []
    for dimension in DIMENSIONS:
        flaws = story.critiques[dimension]
        judgement = Judgement(dimension, float(severity_sum(flaws)), rounds)
        rows.append(_score_row(key, evaluation.rules.formula, judgement, flaws))
    return rows


def _reward(rules: Rules, story: Story, scores: Sequence[ScoreRow]) -> float | None:
    """Only lines with words earn the length bonus, and no more of them than a scene can have."""
    rounds, formula = min(spoken_rounds(story.lines), rules.max_rounds), rules.formula.unbounded
    return mean_or_none([formula(Judgement(s.dimension, s.severity, rounds)) for s in scores])


def prepare(evaluation: Evaluation, position: int) -> None:
    """Do now what the rows of a scene's sessions will need, and does not depend on them."""
    from gca.protocol.metrics.overlap import spelling  # nltk is slow to import.
    from gca.protocol.metrics.tokens import tokenize

    book = evaluation.book(position)
    spelling(book, characters if evaluation.scenes[position].language else tokenize)


def overlap(evaluation: Evaluation, story: Story, text: str | None = None) -> tuple[float, float]:
    """BLEU and ROUGE-L of a finished conversation, which keeps them. `text` is its judge input."""
    from gca.protocol.metrics.overlap import bleu, rouge_l  # nltk is slow to import.

    start, position = evaluation.design.continue_from, evaluation.entry(story.number).scene
    book = evaluation.book(position)
    played = judge_input(story.lines[start:]) if start or text is None else text
    split = (characters,) if evaluation.scenes[position].language else ()
    story.overlap = bleu(book, played, *split) * 100, rouge_l(book, played, *split) * 100
    return story.overlap


def _line_rows(key: tuple[str, int], turns: Sequence[steps.Turn], *, marked: bool) -> list[LineRow]:
    otherwise = False if marked else None
    rows: list[LineRow] = []
    for turn in turns:
        if isinstance(turn, steps.LineSpoken):
            cut, refused = turn.truncated or otherwise, turn.refused or otherwise
            rows.append(LineRow(*key, len(rows), turn.speaker, turn.text, turn.empty, cut, refused))
        elif rows:
            line = rows[-1]
            line.nsp_answer, line.next_speaker, line.next_reason = (
                turn.answer,
                turn.speaker,
                turn.reason,
            )
    return rows


def _as_text(value: object) -> str | None:
    """A judge may put any JSON where text belongs."""
    if value is None:
        return None
    return well_formed(value) if isinstance(value, str) else json.dumps(value)


def _flaw_row(key: tuple[str, int], dimension: str, position: int, flaw: Flaw) -> FlawRow:
    given = flaw.get("severity")
    return FlawRow(
        *key,
        dimension,
        position,
        _as_text(flaw.get("type")),
        _as_text(flaw.get("instance")),
        float(counted_severity(flaw)),  # SQLite's integers end at 64 bits. A judge's do not.
        None if type(given) is int and abs(given) < 2**53 else json.dumps(given),
    )


def _score_row(
    key: tuple[str, int], formula: Formula, judgement: Judgement, flaws: list[Flaw]
) -> ScoreRow:
    return ScoreRow(
        *key,
        dimension=judgement.dimension,
        flaws=len(flaws),
        uncounted=sum(not isinstance(flaw.get("severity"), int | None) for flaw in flaws),
        severity=judgement.severity,
        rounds=judgement.rounds,
        score=formula(judgement),
        upper_clipped=formula.upper_clipped(judgement),
    )
