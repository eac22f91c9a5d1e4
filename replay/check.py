"""Replaying an evaluation: its own stream, then its sessions, on several cores if it is large."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from gca.engine.log.differences import require_same
from gca.engine.log.plan import Design
from gca.engine.log.streams import evaluation_digest, session_stream
from gca.engine.models.extras import split_extras
from gca.engine.models.providers import provider_named
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sessions.housekeeping import edits, present_name
from gca.engine.sessions.seals import earlier_digests
from gca.projections.analysis.provenance import marks
from gca.projections.tables import derive, rows
from gca.projections.tables.housekept import edited
from gca.projections.tables.looking import retake_looks
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import BadInput, Mismatch
from gca.replay.outcome import Discrepancy, Replay
from gca.replay.reference.referee import Referee
from gca.replay.row_checks import cut_short, require_count, require_rows
from gca.replay.sessions import COMPARED, Loose, SessionReplayer, Tally
from gca.replay.sharing import Sharing


def replay(
    space: Workspace,
    evaluation_id: str,
    name: str,
    only: int | None = None,
    reference: Path | None = None,
    *,
    arriving: Iterator[Loose] | None = None,
    keep: bool = False,
) -> Replay:
    """With a `reference` checkout, the authors' code is run on each session that passes.

    `arriving` brings in the sessions of a bundle, as `bundles.unpacking` gives it. Their rows are
    written as they are derived, and with `keep` their events too.
    """
    try:
        evaluation = Evaluation(space.store, evaluation_id)
    except Mismatch as mismatch:
        return Replay.unreadable(evaluation_id, name, mismatch)
    name = present_name(space.store, evaluation.id, evaluation.design.name)
    tally = Tally()
    tally.counts["events"] = len(evaluation.records)
    numbers = range(only, only + 1) if only else evaluation.numbers
    with ExitStack() as stack:
        referee = None
        if reference:
            referee = stack.enter_context(closing(Referee(reference, evaluation.design)))
        also = referee.check if referee else None
        replayer = SessionReplayer(space, evaluation, also, projected=arriving is None)
        sharing = stack.enter_context(closing(Sharing(replayer, numbers)))
        sharing.take(arriving or (), keep=keep or bool(evaluation.design.against))  # For its looks.
        try:
            if arriving:
                space.projector.put_evaluation(evaluation)
            _check_own_stream(space, evaluation)
            if only is None:
                _check_nothing_is_added(space, evaluation)
        except Mismatch as mismatch:
            tally.mismatches.append(Discrepancy.of(mismatch))
        tally.extend(sharing.finish())
        confirmed = referee.summary() if referee else None
    whole = only is None and len(tally.heads) == len(numbers)
    if whole and not tally.mismatches:  # The looks rest on the sessions.
        try:
            retake_looks(evaluation)
        except Mismatch as mismatch:
            tally.mismatches.append(Discrepancy.of(mismatch))
    return Replay(
        id=evaluation.id,
        name=name,
        simulated=bool(tally.counts["simulated"]) or evaluation.design.simulated,
        digest=evaluation_digest(evaluation.records[-1].hash, tally.heads) if whole else None,
        earlier_digests=earlier_digests(evaluation) if whole else [],
        compared={what: tally.counts[what] for what in COMPARED},
        mismatches=tally.mismatches,
        notes=_renaming(evaluation.design, name)
        + _notes(evaluation.design, tally)
        + _unchecked_rules(space, evaluation)
        + _findings(space, evaluation, tally),
        reference=confirmed,
    )


def _check_own_stream(space: Workspace, evaluation: Evaluation) -> None:
    _check_models(evaluation)
    if evaluation.design.prompts:
        space.store.text(evaluation.design.prompts)
    (row,) = space.tables.select(rows.EVALUATIONS, evaluation=evaluation.id)
    if type(row.version) is not int or row.version <= len(evaluation.records):
        seen = edits(space.store, evaluation.id)[: row.edits if type(row.edits) is int else None]
        require_rows(rows.EVALUATIONS, [row], [edited(derive.evaluation_row(evaluation), seen)])
    # A live run may have moved on since the stream was read. Otherwise the log has lost its end.
    elif row.version > (length := len(space.store.records(evaluation.id))):
        raise cut_short(length, row.version)


def _check_nothing_is_added(space: Workspace, evaluation: Evaluation) -> None:
    try:
        _check_within_plan(space, evaluation)
    except Mismatch:
        # A live evaluator may have added sessions since the plan was read.
        if len(Evaluation(space.store, evaluation.id).sessions) == len(evaluation.sessions):
            raise


def _check_within_plan(space: Workspace, evaluation: Evaluation) -> None:
    planned = {session_stream(evaluation.id, number) for number in evaluation.numbers}
    if strays := set(space.store.streams_under(evaluation.id)) - planned:
        raise Mismatch("sessions", f"the log holds {min(strays)}, which the plan lacks")
    beyond = f"session NOT BETWEEN 1 AND {len(planned)} OR typeof(session) != 'integer'"
    for table in rows.SESSION_TABLES:
        require_count(table, space.tables.count(table, beyond, evaluation=evaluation.id), 0)
    scenes = space.tables.count(rows.SCENES, evaluation=evaluation.id)
    require_count(rows.SCENES, scenes, len(evaluation.scenes))


def _check_models(evaluation: Evaluation) -> None:
    """The fields that join each request must be those that the results show, and within C17.

    Those that the provider's row adds are allowed too, with the row's values.
    """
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
        added = provider_named(model.provider).fields.items()
        sent = {name: value for name, value in sent.items() if (name, value) not in added}
        require_same(role, {"fields": sent}, {"fields": allowed})


def _unchecked_rules(space: Workspace, evaluation: Evaluation) -> list[str]:
    sql = "SELECT DISTINCT rule FROM rule_scores WHERE evaluation = ?"
    rules = ", ".join(str(rule) for (rule,) in space.tables.query(sql, evaluation.id))
    return [f"The table rule_scores ({rules}) is not checked."] if rules else []


def _findings(space: Workspace, evaluation: Evaluation, tally: Tally) -> list[str]:
    """A log can replay exactly, and still not be a valid measure of its actor."""
    if tally.mismatches:
        return []
    found = marks(space.view_of(evaluation.id)).findings
    return [f"{'Not valid: ' * finding.invalidates}{finding.why}" for finding in found]


def _renaming(design: Design, name: str) -> list[str]:
    note = f"It was renamed. Its digest covers the name that it was recorded with: {design.name}."
    return [note] * (name != design.name)


def _notes(design: Design, tally: Tally) -> list[str]:
    notes = []
    if design.transcripts == "imported":
        notes.append(
            "These sessions were imported and have no recorded requests. Only their chain, "
            "judge inputs and scores could be checked."
        )
    elif design.transcripts == "copied" and design.source:
        notes.append(
            "Only the judge's requests are recorded here. The transcripts were copied from "
            f"{design.source.name}, whose digest was {design.source.digest}."
        )
    elif design.transcripts == "submitted":
        notes.append("Of a transcript that was handed in, only the judge's requests are recorded.")
    if design.against:
        notes.append(
            f"Its looks use the scores that it recorded of {design.against.source.name}, whose "
            f"digest was {design.against.source.digest}."
        )
    if count := tally.counts["unfinished"] + design.left_out:
        notes.append(f"Partial: {count} sessions are failed or pending, and have no score.")
    if count := tally.counts["discarded"]:
        notes.append(f"{count} replies were set aside, as the server had cut their prompt.")
    return notes
