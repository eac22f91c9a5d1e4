"""The jobs that call models: run, resume and rejudge, and the estimate that comes before them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from gca.api.drafts.against import draft_against
from gca.api.drafts.estimating import Estimate, estimate_draft
from gca.api.drafts.rejudging import draft_rejudging, rejudge_settings
from gca.api.driving import OnProgress, drive, start
from gca.api.extending import tell_of_repeat
from gca.api.opening import PathLike, opened, store_path
from gca.api.options import Options
from gca.api.panelling import tell_of_end
from gca.api.work import work_left
from gca.engine.planning import resuming
from gca.engine.planning.drafting import Draft, draft_run, run_started
from gca.engine.planning.roles import choose_limits
from gca.engine.planning.settings import Settings, load_settings
from gca.engine.sessions.bundled import WHY_FOREIGN, is_foreign
from gca.engine.sessions.evaluation import Evaluation
from gca.projections.analysis import spending
from gca.projections.analysis.results import Results, results
from gca.projections.tables.view import View
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import BadInput

_log = logging.getLogger(__name__)


def run(
    *,
    db: PathLike | None = None,
    config: PathLike | None = None,
    on_progress: OnProgress | None = None,
    **options: Unpack[Options],
) -> Results:
    """Play and judge a new evaluation.

    A run that stops early returns partial results, with the cause in `stopped`. After Ctrl-C it
    raises `Interrupted`. With `against`, it stops once it has a verdict on that baseline.
    """
    settings = load_settings(config, options)
    draft = _draft(settings, db, live=True)
    limits = choose_limits(settings, draft.design, draft.endpoints)
    with opened(db, create=True) as space:
        tell_of_end(settings, draft)
        tell_of_repeat(space, draft)
        return start(space, draft, limits, on_progress, settings.tags)


def rejudge(
    evaluation: str | None = None,
    *,
    repeats: int = 1,
    original: bool = False,
    db: PathLike | None = None,
    config: PathLike | None = None,
    on_progress: OnProgress | None = None,
    **options: Unpack[Options],
) -> Results:
    """Judge an evaluation's transcripts again, or the `original` dialogue of its scenes.

    The result is a new evaluation, which pays only for the judge.
    """
    return rejudge_all(
        [evaluation],
        repeats=repeats,
        original=original,
        db=db,
        config=config,
        on_progress=on_progress,
        **options,
    )[0]


def rejudge_all(
    evaluations: Sequence[str | None],
    *,
    repeats: int = 1,
    original: bool = False,
    db: PathLike | None = None,
    config: PathLike | None = None,
    on_progress: OnProgress | None = None,
    **options: Unpack[Options],
) -> list[Results]:
    """`rejudge` each, under one budget for them all. None is begun after one that stops early."""
    settings = rejudge_settings(config, options)
    done: list[Results] = []
    with opened(db, write=True) as space:
        drafts = _draft_rejudgings(space, evaluations, settings, repeats, original, live=True)
        limits = choose_limits(settings, drafts[0].design, drafts[0].endpoints)
        tell_of_end(settings, drafts[0])
        for draft in drafts:
            if done and done[-1].stopped:
                left = " ".join(
                    d.design.source.name for d in drafts[len(done) :] if d.design.source
                )
                _log.warning("Not begun, as the one before stopped early: %s", left)
                break
            done.append(start(space, draft, limits, on_progress, settings.tags))
            if limits.budget is not None:
                usage = spending.usage_of(space.view_of(draft.id))
                limits = limits.after(spending.against_budget(usage, {}))
    return done


def estimate(
    evaluation: str | Sequence[str] | None = None,
    *,
    rejudging: bool = False,
    repeats: int = 1,
    original: bool = False,
    db: PathLike | None = None,
    config: PathLike | None = None,
    **options: Unpack[Options],
) -> Estimate:
    """The calls, tokens and cost of a `run`, or of a `rejudge` of one or more. It is free."""
    if rejudging or evaluation:
        settings = rejudge_settings(config, options)
        wanted = [evaluation] if isinstance(evaluation, str | None) else evaluation
        with opened(db) as space:
            first, *more = _draft_rejudgings(space, wanted, settings, repeats, original, live=False)
    else:
        settings = load_settings(config, options)
        first, more = _draft(settings, db, live=False), []
        if store_path(db).is_file():
            with opened(db) as space:
                tell_of_repeat(space, first)
    limits = choose_limits(settings, first.design, first.endpoints)
    tell_of_end(settings, first)
    return estimate_draft(first, limits, *more)


def resume(
    evaluation: str | None = None,
    *,
    rerun_failed: bool = True,
    moved: bool = False,
    db: PathLike | None = None,
    config: PathLike | None = None,
    on_progress: OnProgress | None = None,
    **options: Unpack[Options],
) -> Results:
    """Finish what is unfinished, from the exact call, and then rerun what failed.

    Keys, prices and limits may change. What is measured may not, but if it has `moved`, a
    role's address may.
    """
    if options.get("name"):
        raise BadInput("A resume cannot change name. Give the evaluation to resume first.")
    if options.get("tag"):
        raise BadInput("A resume sets no tag. `gca tag` does.")
    settings = load_settings(config, options)
    with opened(db, write=True) as space:
        with space.reading():
            evaluation_id = space.view(evaluation).id
        with space.store.driving(evaluation_id):
            return _resume(space, evaluation_id, settings, rerun_failed, moved, on_progress)


def _draft(settings: Settings, db: PathLike | None, *, live: bool) -> Draft:
    if not settings.against:
        return draft_run(settings, live=live)
    with opened(db) as space, space.reading():
        view = space.view(settings.against)
        return draft_against(Evaluation(space.store, view.id), view, settings, live=live)


def _draft_rejudgings(
    space: Workspace,
    wanted: Sequence[str | None],
    settings: Settings,
    repeats: int,
    original: bool,
    live: bool,
) -> list[Draft]:
    with space.reading():
        views = {view.id: view for view in map(space.view, wanted or [None])}.values()
        if settings.name and len(views) > 1:
            raise BadInput("One name cannot serve several evaluations. Leave it out.")
        return [
            draft_rejudging(
                Evaluation(space.store, view.id),
                view,
                settings,
                repeats,
                original=original,
                live=live,
            )
            for view in views
        ]


def _without_guests(view: View, left: list[int]) -> list[int]:
    """An evaluator's functions left with their program, but what they finished can be judged."""
    stranded = {s.session for s in view.sessions if s.guest and not s.transcript}.intersection(left)
    if stranded:
        _log.warning("Sessions that need a function given to `play` are left: %d.", len(stranded))
    return [number for number in left if number not in stranded]


def _resume(
    space: Workspace,
    evaluation_id: str,
    settings: Settings,
    rerun_failed: bool,
    moved: bool,
    on_progress: OnProgress | None,
) -> Results:
    evaluation = Evaluation(space.store, evaluation_id)
    resuming.require_same_plan(settings, evaluation)
    with space.reading():
        view = space.view_of(evaluation_id)
        statuses = ["pending", *["failed"] * rerun_failed]
        left = [s.session for status in statuses for s in view.sessions if s.status == status]
        left = _without_guests(view, left)
        if not left or view.stopped_early:
            return results(view)
        if is_foreign(space.store, evaluation_id):
            raise BadInput(
                f"{view.name} cannot be resumed: {WHY_FOREIGN}. `gca rejudge` can judge its "
                "transcripts with a judge of yours."
            )
        endpoints, limits = resuming.reconnect(settings, evaluation, moved=moved)
        work = replace(work_left(evaluation, view, left, limits), rerun=rerun_failed)
    evaluation.record(run_started(limits))
    return drive(space, evaluation, endpoints, work, on_progress)
