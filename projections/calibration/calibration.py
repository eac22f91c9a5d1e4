"""A calibration: of a log that holds its reference, or of any evaluations against a reference."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gca.engine.log.plan import Reference
from gca.projections.analysis.provenance import Marked, marks
from gca.projections.calibration.correcting import (
    CorrectedMean,
    against_correcting,
    corrected_means,
)
from gca.projections.calibration.labelling import same_score
from gca.projections.calibration.measuring import (
    Harshness,
    MeasureAgreement,
    Paired,
    measure_agreement,
)
from gca.projections.calibration.sessions import Scoring, judge_of, sessions_of
from gca.projections.calibration.verdict import Tally, Verdict, verdict
from gca.projections.output import Output
from gca.projections.tables.view import View
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import BadInput
from gca.protocol.names import AVERAGE, MEASURES

MIXED = "calibration"
"""The code of the finding which says that an evaluation's own figures are no actor's score."""
_MANY_ON_THE_FLOOR = 0.1


class Correction(Output):
    """Whole evaluations on the reference's scale."""

    means: dict[str, dict[str, CorrectedMean]] = {}
    """By evaluation and measure."""
    withheld: dict[str, str] = {}
    """Why an evaluation has none."""


class Calibration(Marked):
    """`id` is that of the judge's evaluation, or of the first of several."""

    judge: str
    reference: Reference
    sessions: Tally
    agreement: dict[str, MeasureAgreement]
    """By measure, for those that the reference scored."""
    corrected: Correction
    notes: list[str]
    verdict: Verdict


def recorded(space: Workspace, view: View) -> Calibration:
    """Of an evaluation that `gca calibrate` made. It needs nothing but that log."""
    if (reference := view.design.reference) is None:
        raise BadInput(
            f"{view.name} is not a calibration. Give --reference or --labels to measure its judge, "
            f"or measure another against it: gca calibrate --reference {view.id} --judge MODEL."
        )
    sources = [s.model_copy(update={"name": view.name_of(s)}) for s in reference.sources]
    reference = reference.model_copy(update={"sources": sources})
    pairs = [Paired(session, session.recorded) for session in sessions_of(space, view)]
    notes = [
        f"For all of {source.name} on this judge's scale, at no cost: "
        f"gca calibrate {source.id} --reference {view.id}"
        for source in reference.sources
        if reference.kind == "evaluations" and view.design.choices and view.design.choices.limit
    ]
    return _calibration([view], reference, pairs, Correction(), notes)


def against(space: Workspace, views: list[View], scoring: Scoring) -> Calibration:
    """Of the judge that has scored these evaluations already."""
    scorers = scoring.views if scoring.reference.kind == "evaluations" else []
    known = {transcript: scores for transcript, (_, scores) in scoring.by_transcript().items()}
    pairs, correction = [], Correction()
    for view in views:
        if not view.scored:
            raise BadInput(f"{view.name} has no scored session. Name a judge with --judge.")
        if view.id in (scorer.id for scorer in scorers):
            raise BadInput(f"{view.name} cannot be its own reference.")
        own = [Paired(s, known.get(s.transcript, {})) for s in sessions_of(space, view)]
        if not any(pair.reference for pair in own):
            raise BadInput(f"The reference scored none of the transcripts of {view.name}.")
        pairs += own
        scored = [pair for pair in own if pair.session.parts]
        if view.design.reference or all(pair.reference for pair in scored):
            continue
        if why := against_correcting(scored, scorers) if marks(view).valid else "it is not valid":
            correction.withheld[view.name] = why
        else:
            correction.means[view.name] = corrected_means(scored)
    notes = [*_unedited(scoring)] if scoring.reference.kind == "labels" else []
    if correction.means:
        notes.append("A corrected mean holds only if the reference's part was chosen at random.")
    return _calibration(views, scoring.reference, pairs, correction, notes)


def _unedited(scoring: Scoring) -> Iterator[str]:
    copies = sum(
        all(same_score(score, session.scores.get(measure)) for measure, score in scores.items())
        for session, scores in scoring.scores
    )
    if copies:
        yield (
            f"{copies} of {len(scoring.scores)} labels equal the judge's own scores. Blank the "
            "rows of an export that you did not score, or they count as agreement."
        )


def _calibration(
    views: Sequence[View],
    reference: Reference,
    pairs: Sequence[Paired],
    correction: Correction,
    notes: list[str],
) -> Calibration:
    marked, judge = [marks(view) for view in views], judge_of(views)
    valid = all(mark.valid for mark in marked)
    # A pending session has no transcript yet, so it may be one that the reference scored.
    shared = [pair for pair in pairs if pair.reference or pair.session.row.status == "pending"]
    statuses = Counter(pair.session.row.status for pair in shared)
    failed = statuses["failed"] + statuses["damaged"]
    complete = statuses["complete"]
    tally = Tally(complete=complete, failed=failed, pending=len(shared) - complete - failed)
    agreement = {
        measure: measure_agreement(measure, both, only_soften=reference.kind == "labels")
        for measure in MEASURES
        if (both := [pair for pair in shared if pair.session.parts and measure in pair.reference])
    }
    said = verdict(judge, reference.name, agreement, tally, valid)
    if AVERAGE in agreement:
        notes = [*_on_scale(agreement[AVERAGE].harshness, said), *notes]
    return Calibration(
        id=views[0].id,
        name=", ".join(view.name for view in views),
        simulated=any(view.simulated for view in views)
        or any(source.simulated for source in reference.sources),
        partial=any(view.partial for view in views),
        valid=valid,
        findings=[found for mark in marked for found in mark.findings if found.code != MIXED],
        judge=judge,
        reference=reference,
        sessions=tally,
        agreement=agreement,
        corrected=correction,
        notes=notes,
        verdict=said,
    )


def _on_scale(harshness: Harshness, said: Verdict) -> Iterator[str]:
    if harshness.floored > _MANY_ON_THE_FLOOR:
        yield (
            f"{harshness.floored:.0%} of the judge's scores are on the floor, which hides "
            "differences. `gca rebuild --scoring noFloor` scores without one."
        )
    if said.code in ("faithful", "rough") and round(harshness.shift, 1):
        yield (
            f"Adding {-harshness.shift:.1f} to the judge's Average gives the reference's on these "
            "models. A mapping fitted on other models is only a rough guide to a new one."
        )
