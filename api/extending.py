"""More runs or scenes for an evaluation, paying only for what is new."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from gca.api.drafts.estimating import Estimate, estimate_draft
from gca.api.driving import OnProgress, drive
from gca.api.opening import PathLike, opened
from gca.api.options import Options
from gca.api.work import work_left
from gca.engine.log.plan import Design, Variant
from gca.engine.models.endpoints import Endpoint
from gca.engine.planning.drafting import Draft, run_started
from gca.engine.planning.extending import SIZES, Extension, why_not_extensible
from gca.engine.planning.panels import PANELS
from gca.engine.planning.resuming import reconnect
from gca.engine.planning.settings import Settings, load_settings
from gca.engine.sessions.evaluation import Evaluation
from gca.projections.analysis.results import Results, results
from gca.projections.tables.view import View, all_evaluations
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import BadInput, GcaError
from gca.protocol.names import Role

_END_WITH_THE_PANEL = ("openai", "openrouter")
_log = logging.getLogger(__name__)


def extend(
    evaluation: str | None = None,
    *,
    moved: bool = False,
    db: PathLike | None = None,
    config: PathLike | None = None,
    on_progress: OnProgress | None = None,
    **options: Unpack[Options],
) -> Results:
    """Grow an evaluation to a `preset`, or to so many `runs` in all, and play what it lacks.

    That also completes one that a verdict stopped early. Keys, limits and `moved` are as for
    `resume`, and the budget covers the whole evaluation.
    """
    settings = _settings(config, options)
    with opened(db, write=True) as space:
        with space.reading():
            evaluation_id = space.view(evaluation).id
        with space.store.driving(evaluation_id):
            old = Evaluation(space.store, evaluation_id)
            with space.reading():
                view = space.view_of(evaluation_id)
                extension, left = _plan(old, view, settings)
                if not (extension.sessions or left):
                    _log.warning("%s has that size already.", view.name)
                    return results(view)
                endpoints, limits = reconnect(settings, old, moved=moved)
                _require_still_served(old, endpoints)
                work = work_left(old, view, left, limits)
            old.record(run_started(limits))  # First, so that a kill cannot lose a new budget.
            extension.record(old)
            work = replace(work, sessions=[*left, *old.numbers[len(view.sessions) :]])
            return drive(space, old, endpoints, work, on_progress)


def estimate_extension(
    evaluation: str | None = None,
    *,
    moved: bool = False,
    db: PathLike | None = None,
    config: PathLike | None = None,
    **options: Unpack[Options],
) -> Estimate:
    """What `extend` would play, and what is left of the budget for it. It is free."""
    settings = _settings(config, options)
    with opened(db) as space, space.reading():
        view = space.view(evaluation)
        old = Evaluation(space.store, view.id)
        extension, left = _plan(old, view, settings)
        endpoints, limits = reconnect(settings, old, moved=moved, live=False)
        _require_still_served(old, endpoints)
        limits = limits.after(work_left(old, view, left, limits).spent)
        unpaid = Draft(old.design, endpoints, named=False)
        unpaid.keep(old.prompts.json_bytes)
        scenes = [*old.scenes, *extension.scenes]
        for session in (*map(old.entry, left), *extension.sessions):
            scene = scenes[session.scene]
            text = extension.texts.get(scene.text) or space.store.text(scene.text)
            unpaid.add(scene.id, text, [session.run])
    return estimate_draft(unpaid, limits)


def _settings(config: PathLike | None, options: Options) -> Settings:
    if options.get("name"):
        raise BadInput("An extension cannot change name. Give the evaluation to extend first.")
    if options.get("tag"):
        raise BadInput("An extension sets no tag. `gca tag` does.")
    return load_settings(config, options)


def _plan(evaluation: Evaluation, view: View, settings: Settings) -> tuple[Extension, list[int]]:
    """The sessions to add, and those that are planned but not played to their end."""
    extension = Extension(evaluation, settings)
    left = [session.session for session in view.sessions if session.status == "pending"]
    if not (left or settings.model_fields_set & {*SIZES}):
        raise BadInput(f"Say how far to extend {view.name}: --preset full, or --runs N in all.")
    return extension, left


def _require_still_served(evaluation: Evaluation, endpoints: Mapping[Role, Endpoint]) -> None:
    """Sessions that nobody can play would leave a whole evaluation partial for good."""
    rules, models = evaluation.rules, evaluation.design.models
    for role, endpoint in endpoints.items() if PANELS[rules.panel].ended else ():
        if endpoint.provider in _END_WITH_THE_PANEL and rules.pins(role, models[role].model):
            raise BadInput(
                f"The {role}, {models[role].model}, was shut down on {PANELS[rules.panel].ends}. "
                "If it is still served elsewhere, as on Azure, give that address with --moved."
            )


def tell_of_repeat(space: Workspace, draft: Draft) -> None:
    """Say that the store has sessions which a new run would pay for again."""
    scenes, set_up = {scene.text for scene in draft.scenes}, _set_up(draft.design)
    with space.reading():
        rows = all_evaluations(space.tables)
    if draft.named and draft.design.name in {row.name for row in rows}:
        return  # The run is about to be refused.
    for row in reversed(rows):
        try:
            if _set_up(View(space.tables, row).design) != set_up:
                continue
            old = Evaluation(space.store, row.evaluation)
        except GcaError:  # Damage to one evaluation blocks no other.
            continue
        if {scene.text for scene in old.scenes} & scenes and not why_not_extensible(old):
            _log.warning(
                "This repeats the set-up of %s. `gca extend %s`, with --runs N or --preset full, "
                "adds to it and pays only for what is new.",
                row.name,
                row.evaluation,
            )
            return


def _set_up(design: Design) -> dict[str, Any]:
    """All but its size. A dry run does not look up a router's pin, so that is left out too."""
    measured = {*Variant.model_fields, "protocol", "transcripts", "prompts", "simulation", "models"}
    return design.model_dump(include=measured, exclude={"models": {"__all__": {"pin", "fields"}}})
