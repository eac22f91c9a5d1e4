"""A row for each session, as JSON Lines or CSV."""

import csv
import io
from typing import Any, BinaryIO

import orjson

from gca.projections.analysis.provenance import marks, protocol_label
from gca.projections.analysis.spending import spending, usage_of
from gca.projections.output import grouped
from gca.projections.tables import rows
from gca.projections.tables.view import View
from gca.protocol.names import DIMENSIONS

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_SUFFIXES = {
    "score": "",
    "upper_clipped": "_upper_clipped",
    "severity": "_severity",
    "flaws": "_flaws",
}


def session_table(view: View) -> list[dict[str, Any]]:
    """Every session has every column. One with no score has None there, never 0."""
    design, tables = view.design, view.tables
    judge, marked = design.models.get("judge"), marks(view)
    shared = {
        "evaluation": view.id,
        "name": view.name,
        "protocol": protocol_label(view),
        "simulated": view.simulated,
        "valid": marked.valid,
        "findings": " ".join(dict.fromkeys(finding.code for finding in marked.findings)),
        "actor": design.models["actor"].model,
        "judge": judge.model if judge else None,
    }
    scores = {s.session.session: s.parts for s in view.scored}
    counts = {row.session: row for row in tables.select(rows.LINE_COUNTS, evaluation=view.id)}
    texts = {row.session: row.text for row in tables.select(rows.JUDGE_INPUTS, evaluation=view.id)}
    usage = grouped(usage_of(view), lambda row: row.session)
    table = []
    for session in view.sessions:
        number, scene = session.session, view.scenes[session.scene]
        row = shared | {"session": number, "scene": session.scene, "book": scene.book}
        row |= {"actor": session.guest or shared["actor"]}
        row |= {"split": scene.split, "run": session.run, "status": session.status}
        row |= {"reason": session.reason, "average": session.average}
        for field, suffix in _SUFFIXES.items():
            for index, dimension in enumerate(DIMENSIONS):
                value = getattr(scores[number][index], field) if number in scores else None
                row[dimension.lower().replace(" ", "_") + suffix] = value
        for field in ("bleu", "rouge_l", "rounds", "fallbacks", "retries", "ended_early"):
            row[field] = getattr(session, field)
        for field in ("total", "empty", "truncated", "refused"):
            row[f"lines_{field}"] = getattr(counts.get(number), field, 0)
        spent = spending(usage.get(number, []), recorded=view.calls_recorded)
        row |= {"calls": spent.calls, "cost": spent.usd, "judge_input": texts.get(number)}
        table.append(row | {"reward": session.reward})
    return table


def write_jsonl(view: View, file: BinaryIO) -> None:
    file.writelines(orjson.dumps(row) + b"\n" for row in session_table(view))


def write_csv(view: View, file: BinaryIO) -> None:
    table = session_table(view)
    # The byte-order mark makes Excel read UTF-8. pandas skips it.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    writer = csv.writer(text)
    writer.writerows([list(table[0])] if table else [])
    writer.writerows(map(inert, row.values()) for row in table)
    text.detach()


def inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str) and (value[:1].isspace() or value.startswith(_FORMULA_STARTS)):
        return f"'{value}"
    return value
