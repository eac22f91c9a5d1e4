"""Judging a file of transcripts that were made elsewhere."""

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Unpack

from gca.api.drafts.estimating import Estimate, estimate_draft
from gca.api.driving import OnProgress, start
from gca.api.opening import PathLike, opened
from gca.api.options import Options
from gca.api.panelling import tell_of_end
from gca.engine.log.limits import Limits
from gca.engine.planning.drafting import Draft
from gca.engine.planning.roles import choose_limits
from gca.engine.planning.settings import load_settings
from gca.engine.planning.submitting import Intake
from gca.engine.sources.files import name_of, user_path
from gca.engine.sources.transcript_files import read_transcripts
from gca.projections.analysis.results import Results
from gca.protocol.errors import BadInput


def judge(
    file: PathLike,
    *,
    db: PathLike | None = None,
    config: PathLike | None = None,
    on_progress: OnProgress | None = None,
    **options: Unpack[Options],
) -> Results:
    """Judge each row of a file, as a session of a new evaluation. All are checked first."""
    draft, limits = _draft(user_path(file), config, options, live=True)
    with opened(db, create=True) as space:
        return start(space, draft, limits, on_progress)


def estimate_judging(
    file: PathLike,
    *,
    db: PathLike | None = None,
    config: PathLike | None = None,
    **options: Unpack[Options],
) -> Estimate:
    """What `judge` would call and cost. It is free."""
    return estimate_draft(*_draft(user_path(file), config, options, live=False))


def _draft(
    path: Path, config: PathLike | None, options: Options, *, live: bool
) -> tuple[Draft, Limits]:
    settings = load_settings(config, options)
    # `limit` counts rows here, as a row may name any scene.
    name = settings.name or Path(name_of(path)).stem
    intake = Intake(settings.model_copy(update={"name": name, "limit": None, "preset": None}))
    draft, runs = intake.draft(live=live, named=bool(settings.name)), Counter[str]()
    for transcript, where in islice(read_transcripts(path), settings.limit):
        try:
            submission = intake.to_judge(transcript)
            intake.require_prompts(draft.design, submission)
            runs[scene := submission.scene.id] += 1
            draft.add(scene, submission.text, [runs[scene]], submission.given)
        except BadInput as error:
            raise BadInput(f"{where}: {error}") from error
    if not runs:
        raise BadInput(f"{path} holds no transcript.")
    tell_of_end(intake.settings, draft)
    return draft, choose_limits(intake.settings, draft.design, draft.endpoints)
