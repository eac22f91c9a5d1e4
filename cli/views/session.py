"""`gca show`."""

import json
from collections.abc import Sequence
from typing import Any

from gca.api import SessionDetail
from gca.cli.terminal import dollars, number, plain, say, table
from gca.cli.views.marks import print_heading
from gca.engine.log.plan import Shaping
from gca.projections.tables.rows import CallRow
from gca.protocol.errors import BadInput


def _heading(detail: SessionDetail) -> None:
    row = detail.summary
    place = f", session {detail.session}: {row.scene}, run {row.run}, {row.status}"
    print_heading(detail, place)
    if row.reason:
        say(row.reason, style="red")


def print_session(detail: SessionDetail) -> None:
    _heading(detail)
    for line in detail.lines:
        # Where the transcript names no speaker (H4), the reader is still told.
        named = line.text.startswith((f"{line.speaker}:", f"{line.speaker}："))
        text = plain(("" if named else f"{line.speaker} │ ") + line.text.rstrip("\n"))
        text.highlight_regex(r"\[[^\[\]\n]*\]", "dim")
        text.highlight_regex(r"\([^()\n]*\)|（[^（）\n]*）", "italic")
        text.stylize("bold", 0, len(line.speaker))
        marks = [mark for mark in ("empty", "truncated", "refused") if line[mark]]
        marks += ["next speaker by fallback"] * (line.next_reason == "fallback")
        say()
        say(text, plain(f"  <{', '.join(marks)}>" if marks else "", "yellow"))
    for score in detail.scores:
        working = detail.formula.format(S=f"{score.severity:g}", R=score.rounds)
        say()
        say(plain(f"{score.dimension}: {number(score.score)}", "bold"), f" = {working}")
        for flaw in detail.flaws:
            if flaw.dimension == score.dimension:
                given = f" (given as {flaw.severity_given})" if flaw.severity_given else ""
                say(
                    f"  {flaw.severity:g}{given}  ",
                    f"{flaw.type or '-'}: {flaw.instance or '-'}",
                )
    if detail.scores:
        row = detail.summary
        overlap = f"   BLEU {number(row.bleu)}   ROUGE-L {number(row.rouge_l)}"
        say()
        say(plain(f"Average: {number(row.average)}", "bold"), overlap)


def print_judge_input(detail: SessionDetail) -> None:
    if detail.judge_input is None:
        raise BadInput(
            f"Session {detail.session} has no judge input: it was not played to its end."
        )
    say(detail.judge_input)


def _as_sent(call: CallRow, own: Shaping) -> tuple[str, str]:
    temperature = "none" if own.omit_temperature else f"{own.temperature_for(call.temperature):g}"
    return temperature, str(own.max_tokens or call.max_tokens)


def print_calls(detail: SessionDetail) -> None:
    _heading(detail)
    table(
        ["Event", "Role", "About", "Attempt", "Temp.", "Limit", "Seconds", "Cost", "Outcome"],
        [
            [
                str(call.event),
                "repair" if call.repair else call.role,
                call.about,
                str(call.attempt),
                *_as_sent(call, detail.settings[call.role]),
                number(call.seconds),
                "-" if call.cost is None else dollars(call.cost),
                ": ".join(filter(None, [call.outcome, call.detail])),
            ]
            for call in detail.calls
        ],
        left=(1, 2, 8),
    )
    say("--request EVENT shows all that was sent.")


def print_events(events: Sequence[dict[str, Any]]) -> None:
    hidden = ("event", "topic", "at", "hash", "prompt", "body", "body_base64")
    for event in events:
        fields = {
            key: value for key, value in event.items() if key not in hidden and value is not None
        }
        place = plain(f"{event['event']:>4} {event['hash'][:8]} ", "dim")
        say(place, plain(event["topic"], "bold"), " ", json.dumps(fields, ensure_ascii=False))
