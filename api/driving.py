"""Waiting for a run, while its sessions are projected as they end and its progress is reported."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from gca.api.drafts.against import EarlyStopping
from gca.api.housekeeping import naming_lock
from gca.engine.log.limits import Limits
from gca.engine.log.plan import Finding
from gca.engine.models.endpoints import Endpoint
from gca.engine.planning.drafting import Draft
from gca.engine.run.live import Progress, Work
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sessions.housekeeping import labelling, record_edits
from gca.projections.analysis.findings import Monitor
from gca.projections.analysis.provenance import expected_models, inheritance
from gca.projections.analysis.results import Results, results
from gca.projections.tables.backlog import Backlog
from gca.projections.tables.looking import retake_looks
from gca.projections.tables.story import Story
from gca.projections.tables.view import all_evaluations
from gca.projections.tables.workspace import Workspace
from gca.protocol.names import Role

OnProgress = Callable[[Progress], None]
_SECONDS_BETWEEN_REPORTS = 0.25


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a run in good order. `results` are those so far."""

    def __init__(self, so_far: Results) -> None:
        super().__init__(f"Interrupted. Resume evaluation {so_far.id} to finish it.")
        self.results = so_far


def record(
    space: Workspace, draft: Draft, limits: Limits | None, tags: Mapping[str, str] = {}
) -> Evaluation:
    with naming_lock(space):
        with space.reading():
            taken = {row.name for row in all_evaluations(space.tables)}
        evaluation = draft.record(space.store, taken, limits)
        record_edits(space.store, evaluation.id, *labelling(None, tags))
    return evaluation


def start(
    space: Workspace,
    draft: Draft,
    limits: Limits | None,
    on_progress: OnProgress | None,
    tags: Mapping[str, str] = {},
) -> Results:
    """Record a new evaluation, and drive it."""
    with space.store.driving(draft.id):
        evaluation = record(space, draft, limits, tags)
        return drive(space, evaluation, draft.endpoints, Work(evaluation.numbers), on_progress)


def drive(
    space: Workspace,
    evaluation: Evaluation,
    endpoints: Mapping[Role, Endpoint],
    work: Work,
    on_progress: OnProgress | None,
) -> Results:
    # The HTTP stack is slow to import.
    from gca.engine.run.blocking import run_blocking
    from gca.engine.run.guards.advice import ANYWAY
    from gca.engine.run.runner import Runner

    space.projector.put_evaluation(evaluation)
    position = space.projector.refresh()
    backlog = Backlog(space.projector, evaluation, work.sessions)
    reported = 0.0

    def report() -> None:
        nonlocal reported
        reported = time.monotonic()
        if on_progress:
            on_progress(replace(runner.progress, stopping=runner.halt.reason))

    def tick() -> None:
        if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            report()
        backlog.work_a_little()

    def observe(number: int) -> Story:
        on_sign = monitor.hear if watched else None
        return Story(evaluation, number, on_sign=on_sign, on_finale=backlog.played)

    def stop(found: Finding) -> None:
        halt(f"Its score would not be valid: {found.why} {found.remedy} {ANYWAY}")

    def halt(reason: str) -> None:
        runner.halt.stop(reason)

    looks = retake_looks(evaluation)
    steering = EarlyStopping(evaluation, looks, halt) if looks else None
    watched = bool(evaluation.limits and not evaluation.limits.keep_going)
    with space.tables.transaction(write=False):
        view = space.view_of(evaluation.id)
        work = replace(work, served=expected_models(view))
        runner = Runner(evaluation, endpoints, work, observe, backlog.put, steering)
        # A session that is taken up again tells all its signs again.
        monitor = Monitor(view.evidence_but_for(work.sessions), inheritance(view).findings, stop)
        if watched:
            monitor.weigh(view.evidence)
    interrupted = run_blocking(runner, tick, space.store.waiter)
    report()
    backlog.finish()
    if not interrupted:
        space.projector.skip_to(position + runner.journal.committed, evaluation.id)
    with space.reading():
        found = results(space.view_of(evaluation.id))
    if interrupted:
        raise Interrupted(found)
    return found
