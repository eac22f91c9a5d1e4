"""What the page knows: the projections' results and rows, as JSON. static/data.js reads it."""

import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import orjson

from gca.projections.analysis.diagnosis import MANY_FLAWS, diagnose
from gca.projections.analysis.eligibility import PENDING
from gca.projections.analysis.results import results
from gca.projections.analysis.spending import spending, usage_of
from gca.projections.output import grouped
from gca.projections.report.comparing import compared
from gca.projections.report.labels import labels
from gca.projections.report.thoughts import split_thoughts
from gca.projections.tables import rows
from gca.projections.tables.rows import Row, SceneRow, Table
from gca.projections.tables.view import View
from gca.protocol import names
from gca.protocol.play.text import well_formed
from gca.protocol.play.transcripts import as_judged

Json = dict[str, Any]

_OF_A_SESSION: tuple[Table[Any], ...] = (
    rows.LINES,
    rows.LINE_COUNTS,
    rows.SCORES,
    rows.FLAWS,
    rows.CALLS,
)
_KEY = 2  # The evaluation and the session, which a row's place in the JSON already gives.


class ReplayStatus(NamedTuple):
    compared: dict[str, int]
    mismatches: list[str]
    notes: list[str]


def content(views: Sequence[View], replays: Mapping[str, ReplayStatus], db: str) -> Json:
    scenes: dict[tuple[Any, ...], int] = {}  # Evaluations of the same scenes share their text.
    short = labels({view.id: view.name for view in views})
    evaluations = [
        _evaluation(view, replays[view.id], scenes) | {"label": short[view.id]} for view in views
    ]
    return {
        "protocol": {
            "dimensions": names.DIMENSIONS,
            "average": names.AVERAGE,
            "environment": names.ENVIRONMENT,
            "manyFlaws": MANY_FLAWS,
            "anchorPending": PENDING,
        },
        "db": shlex.quote(well_formed(db)),
        "columns": {
            rows.SCENES.name: rows.SCENES.columns[1:],
            rows.SESSIONS.name: rows.SESSIONS.columns[1:],
            **{table.name: table.columns[_KEY:] for table in _OF_A_SESSION},
        },
        "scenes": [_scene(SceneRow("", *values)) for values in scenes],
        "evaluations": evaluations,
        **compared(views, db),
    }


def script_json(value: Json) -> str:
    """JSON that cannot end its script element, or open a comment in it."""
    return orjson.dumps(value).decode().replace("<", "\\u003c")


def _evaluation(view: View, replay: ReplayStatus, scenes: dict[tuple[Any, ...], int]) -> Json:
    places = {
        row.scene: scenes.setdefault(rows.SCENES.values(row)[1:], len(scenes))
        for row in view.tables.select(rows.SCENES, evaluation=view.id)
    }
    tables = {table.name: _by_session(view, table) for table in _OF_A_SESSION}
    usage = grouped(usage_of(view), lambda row: row.session)
    return {
        "results": results(view).model_dump(mode="json"),
        "diagnosis": diagnose(view).model_dump(mode="json"),
        "formula": view.rules.formula.working,
        "namesLines": view.rules.names_lines,
        "chineseScenes": [scene for scene, facts in view.scenes.items() if facts.language],
        "replay": _replay(replay),
        "sessions": [
            {
                "row": rows.SESSIONS.values(row)[1:],
                "scene": places[row.scene],
                "cost": spending(
                    usage.get(row.session, []), recorded=view.calls_recorded
                ).model_dump(include={"usd", "known_usd", "unknown_calls"}),
                "tables": {name: found.get(row.session, []) for name, found in tables.items()},
            }
            for row in view.sessions
        ],
    }


def _scene(row: SceneRow) -> tuple[Any, ...]:
    dialogue = list(map(_in_pieces, orjson.loads(row.dialogue)))
    return tuple({**row, "dialogue": dialogue}.values())[1:]


def _by_session(view: View, table: Table[Any]) -> dict[int, list[tuple[Any, ...]]]:
    def values(row: Row) -> tuple[Any, ...]:
        return tuple(_in_pieces(row).values()) if table is rows.LINES else table.values(row)

    groups = grouped(view.tables.select(table, evaluation=view.id), lambda row: row.session)
    return {session: [values(row)[_KEY:] for row in same] for session, same in groups.items()}


def _in_pieces(line: Mapping[str, Any]) -> Json:
    """Its `text` becomes a list: what the judge reads and what it does not, in turn."""
    return {**line, "text": split_thoughts(line["text"], partial(as_judged, line["speaker"]))}


def _replay(replay: ReplayStatus) -> Json:
    # A mismatch may quote a damaged log, which can hold anything.
    return replay._asdict() | {"mismatches": list(map(well_formed, replay.mismatches))}
