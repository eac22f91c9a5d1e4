"""Measuring a judge against a reference. docs/calibrating.md is the guide."""

from collections.abc import Sequence
from typing import Unpack

from gca.api.drafts.estimating import Estimate, estimate_draft
from gca.api.drafts.references import draft_on, draft_on_stored_runs
from gca.api.drafts.rejudging import names_a_judge, rejudge_settings
from gca.api.driving import OnProgress, start
from gca.api.opening import PathLike, opened
from gca.api.options import Options
from gca.api.panelling import tell_of_end
from gca.engine.log.limits import Limits
from gca.engine.planning.drafting import Draft
from gca.engine.planning.roles import choose_limits
from gca.engine.planning.settings import Settings
from gca.engine.sources.files import user_path
from gca.projections.calibration.calibration import Calibration, against, recorded
from gca.projections.calibration.labelling import scoring_from
from gca.projections.calibration.sessions import Scoring, scoring_by
from gca.projections.tables.view import View
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import BadInput

Names = str | Sequence[str]


def calibrate(
    *evaluations: str,
    reference: Names = (),
    labels: PathLike | None = None,
    repeats: int = 1,
    db: PathLike | None = None,
    config: PathLike | None = None,
    on_progress: OnProgress | None = None,
    **options: Unpack[Options],
) -> Calibration:
    """Whether a judge can stand in for the reference.

    The reference is the `labels`, else the judge of the `reference` evaluations, else the authors'
    stored runs. A judge that is named scores its transcripts, as a new evaluation.

    Nothing is sent for `evaluations`, or for labels with no judge named: those are measured by the
    scores that they have, and a calibration is shown again.
    """
    settings = rejudge_settings(config, options)
    if evaluations or (labels and not names_a_judge(settings)):
        asked = [name for name, value in options.items() if value is not None]
        if asked := asked + ["repeats"] * (repeats != 1):
            raise BadInput(
                f"Scores that exist are measured as they are, so {asked[0]} does not apply. To "
                "judge anew, name the judge and give the evaluations with --reference."
            )
        with opened(db) as space, space.reading():
            return _as_scored(space, _views(space, evaluations), reference, labels)
    draft, limits = _plan(settings, reference, labels, repeats, db, live=True)
    with opened(db, create=True) as space:
        start(space, draft, limits, on_progress, settings.tags)
        with space.reading():
            return recorded(space, space.view_of(draft.id))


def estimate_calibration(
    *,
    reference: Names = (),
    labels: PathLike | None = None,
    repeats: int = 1,
    db: PathLike | None = None,
    config: PathLike | None = None,
    **options: Unpack[Options],
) -> Estimate:
    """The calls, tokens and cost of a `calibrate` that names a judge. It is free."""
    settings = rejudge_settings(config, options)
    return estimate_draft(*_plan(settings, reference, labels, repeats, db, live=False))


def _views(space: Workspace, names: Names) -> list[View]:
    views = map(space.view, [names] if isinstance(names, str) else names)
    return list({view.id: view for view in views}.values())


def _scoring(space: Workspace, views: list[View], labels: PathLike | None) -> Scoring:
    if labels:
        return scoring_from(space, user_path(labels), views)
    return scoring_by(space, views)


def _as_scored(
    space: Workspace, views: list[View], reference: Names, labels: PathLike | None
) -> Calibration:
    if not (reference or labels):
        if len(views) > 1:
            raise BadInput("Give one calibration to show, or add --reference or --labels.")
        return recorded(space, views[0])
    scoring = _scoring(space, _views(space, reference) or views, labels)
    return against(space, views or scoring.views, scoring)


def _plan(
    settings: Settings,
    reference: Names,
    labels: PathLike | None,
    repeats: int,
    db: PathLike | None,
    *,
    live: bool,
) -> tuple[Draft, Limits]:
    if reference or labels:
        with opened(db) as space, space.reading():
            scoring = _scoring(space, _views(space, reference), labels)
            draft = draft_on(space, scoring, settings, repeats, live=live)
    else:
        draft = draft_on_stored_runs(settings, repeats, live=live)
    tell_of_end(settings, draft)
    return draft, choose_limits(settings, draft.design, draft.endpoints)
