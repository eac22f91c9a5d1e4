"""Planning a calibration: one evaluation that judges a reference's transcripts again."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from gca.api.drafts.rejudging import check_repeats, choose_judge, choose_prompts, with_speakers
from gca.engine.log.plan import (
    Choices,
    Design,
    Finding,
    Given,
    Inheritance,
    Model,
    Reference,
    Variant,
)
from gca.engine.planning.drafting import Draft
from gca.engine.planning.settings import Settings
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sources.stored_runs import stored_runs
from gca.projections.analysis.provenance import IMPORTED, bequest
from gca.projections.calibration.calibration import MIXED
from gca.projections.calibration.sessions import Scoring
from gca.projections.output import grouped
from gca.projections.tables.story import Story
from gca.projections.tables.workspace import Workspace
from gca.protocol.errors import BadInput
from gca.protocol.families import short_name
from gca.protocol.names import DIMENSIONS

_AUTHORS = Reference(kind="authors", name="the judge of the authors' stored runs")
_NO_ACTORS_SCORE = Finding(
    code=MIXED,
    role="actor",
    invalidates=False,
    why="It pools a reference's transcripts to measure a judge, so its mean is no actor's score.",
    remedy="`gca calibrate` with its name shows the calibration.",
)


class _Copy(NamedTuple):
    scene_id: str
    scene: bytes
    given: Given


def draft_on_stored_runs(settings: Settings, repeats: int, *, live: bool) -> Draft:
    """The judge is chosen first, so that a wrong flag costs no download."""
    inherited = [Inheritance(off_protocol=[IMPORTED])]
    draft = _draft(settings, repeats, _AUTHORS, [], inherited, live=live)
    copies = [
        _Copy(
            session.scene.scene.id,
            session.scene.text,
            Given(
                turns=with_speakers(session.given.turns, settings.rules),
                scores={dimension: session.stored[dimension] for dimension in DIMENSIONS},
                actor=model,
            ),
        )
        for model, sessions in stored_runs().items()
        for session in sessions
    ]
    return _filled(draft, copies, settings.limit, repeats)


def draft_on(
    space: Workspace, scoring: Scoring, settings: Settings, repeats: int, *, live: bool
) -> Draft:
    sources = {view.id: Evaluation(space.store, view.id) for view in scoring.views}
    _require_alike(scoring, own_prompts=not settings.prompts)
    inherited = [bequest(view) for view in scoring.views]
    draft = _draft(settings, repeats, scoring.reference, [*sources.values()], inherited, live=live)
    copies = []
    for session, scores in scoring.by_transcript().values():
        source, number = sources[session.view.id], session.row.session
        scene = source.scenes[source.entry(number).scene]
        draft.languages[scene.id] = scene.language
        turns = with_speakers(Story.said_in(source, number).turns, source.rules)
        given = Given(turns=turns, scores=scores, actor=session.actor)
        copies.append(_Copy(scene.id, space.store.text(scene.text), given))
    return _filled(draft, copies, settings.limit, repeats)


def _require_alike(scoring: Scoring, *, own_prompts: bool) -> None:
    """One evaluation has one way to ask its judge, and one scene for each id."""
    first, digests = scoring.views[0], dict[str, str]()
    for view in scoring.views:
        for field in ["protocol", *Variant.model_fields, *["prompts"] * own_prompts]:
            if getattr(view.design, field) != getattr(first.design, field):
                raise BadInput(
                    f"{first.name} and {view.name} differ in {field}. Calibrate on each alone."
                )
        for scene, facts in view.scenes.items():
            if digests.setdefault(scene, facts.digest) != facts.digest:
                raise BadInput(f"The scene {scene!r} of {view.name} is another in the rest.")


def _draft(
    settings: Settings,
    repeats: int,
    reference: Reference,
    sources: list[Evaluation],
    inherited: list[Inheritance],
    *,
    live: bool,
) -> Draft:
    check_repeats(repeats)
    first = sources[0] if sources else None
    rules = first.rules if first else settings.rules
    judge, endpoint = choose_judge(settings, first, live=live)
    prompts, prompts_name = choose_prompts(settings, first)
    findings = [_NO_ACTORS_SCORE, *(found for part in inherited for found in part.findings)]
    reasons = [reason for part in inherited for reason in part.off_protocol]
    design = Design(
        name=settings.name or f"{short_name(judge.model)}-calibration",
        protocol=rules.name,
        transcripts="copied",
        critiques="judge",
        models={"actor": Model(model="the reference's actors", family="other"), "judge": judge},
        prompts=prompts.digest,
        prompts_name=prompts_name,
        scenes_name=first.design.scenes_name if first else "the authors' stored runs",
        **(first.design.model_dump(include={*Variant.model_fields}) if first else {}),
        choices=Choices(limit=settings.limit),
        simulation=settings.simulate,
        reference=reference,
        inherited=Inheritance(
            findings=list(dict.fromkeys(findings)), off_protocol=list(dict.fromkeys(reasons))
        ),
        unmarked=not sources or any(source.design.unmarked for source in sources),
    )
    draft = Draft(design, {"judge": endpoint}, named=bool(settings.name))
    draft.keep(prompts.json_bytes)
    return draft


def _filled(draft: Draft, copies: Iterable[_Copy], limit: int | None, repeats: int) -> Draft:
    """Scenes go in the order of their ids' hashes: a fixed shuffle, so any first N are random."""
    by_scene = grouped(copies, lambda copy: copy.scene_id)
    for scene_id in sorted(by_scene, key=lambda id: hashlib.sha256(id.encode()).digest())[:limit]:
        for position, copy in enumerate(by_scene[scene_id]):
            runs = range(position * repeats + 1, (position + 1) * repeats + 1)
            draft.add(scene_id, copy.scene, runs, copy.given)
    return draft
