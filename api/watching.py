"""Following a run that another process drives."""

import time
from dataclasses import replace

from gca.api.driving import OnProgress
from gca.api.opening import PathLike, opened, store_path, viewing
from gca.api.reading import results
from gca.engine.run.live import Progress
from gca.projections.analysis.results import Results
from gca.projections.analysis.spending import spending, usage_of
from gca.projections.tables.activity import state_of
from gca.projections.tables.view import View

_SECONDS_BETWEEN_LOOKS = 0.5
_REST_TO_WORK = 4  # A look derives the sessions under way, and must not slow the run.


def watch(
    evaluation: str | None = None,
    *,
    on_progress: OnProgress | None = None,
    db: PathLike | None = None,
) -> Results:
    """Wait until an evaluation's run ends or dies, and give its `results`.

    The progress counts all of its sessions and their cost, and the calls since the watch began.
    """
    with viewing(db, evaluation) as view:
        evaluation_id, calls_before = view.id, _progress(view).calls
    while True:
        began = time.process_time()
        with opened(db) as space:
            if state_of(store_path(db), space.tables, evaluation_id) != "running":
                return results(evaluation_id, db=db)
            with space.reading():
                progress = _progress(space.view_of(evaluation_id))
        if on_progress:
            on_progress(replace(progress, calls=progress.calls - calls_before))
        time.sleep(max(_SECONDS_BETWEEN_LOOKS, _REST_TO_WORK * (time.process_time() - began)))


def _progress(view: View) -> Progress:
    spent = spending(usage_of(view))
    return Progress(
        sessions=len(view.sessions),
        ended=sum(session.status != "pending" for session in view.sessions),
        failed=sum(session.status == "failed" for session in view.sessions),
        calls=spent.calls,
        retries=sum(session.retries for session in view.sessions),
        cost=spent.known_usd or None,
    )
