"""Planning and steering a run that stops once it can be told from a baseline."""

from collections.abc import Callable, Sequence

from gca.engine.log.plan import Baseline, Playing, Source
from gca.engine.planning.drafting import Draft, choose_models, draft_played
from gca.engine.planning.matching import HELPER_ROLES, on_scale_of, read_as_in
from gca.engine.planning.settings import Settings
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sessions.looks import Looks
from gca.projections.analysis.against import other_helper
from gca.projections.analysis.provenance import marks, usual_models
from gca.projections.analysis.scales import Scale, scale_of
from gca.projections.comparing.entrants import require_one_actor
from gca.projections.output import grouped
from gca.projections.tables.derive import average_of
from gca.projections.tables.signs import Evidence
from gca.projections.tables.story import Story
from gca.projections.tables.view import View
from gca.protocol.errors import BadInput
from gca.protocol.judge.scoring import mean
from gca.protocol.metrics.paired import FEWEST_SCENES
from gca.protocol.metrics.sequential import shuffled
from gca.protocol.steps import Fact


def draft_against(source: Evaluation, view: View, settings: Settings, *, live: bool) -> Draft:
    """The scenes that the baseline has a score for, by default as many times as it played them."""
    scale = _usable_scale(view)
    by_scene = grouped(view.scored, lambda s: s.session.scene)
    scenes = [scene for scene in source.scenes if scene.id in by_scene]
    if len(scenes) < FEWEST_SCENES:
        raise BadInput(
            f"A verdict takes {FEWEST_SCENES} scenes, and {view.name} has a score for "
            f"{len(scenes)}. `gca extend` adds scenes."
        )
    before, settings = view.design, on_scale_of(view.design, settings)
    chosen = choose_models(settings, live=live)
    draft = draft_played(settings, chosen, source.prompts, before.prompts_name, before.scenes_name)
    baseline = Baseline(
        source=Source(id=view.id, name=view.name, digest=view.digest, simulated=view.simulated),
        scores=[mean([mean(s.scores) for s in by_scene[scene.id]]) for scene in scenes],
        called=Playing(
            prompts=scale.prompts,
            served={role: helper.served for role, helper in scale.helpers.items() if helper.heard},
            simulated=[role for role, helper in scale.helpers.items() if helper.simulated],
        ),
        margin=settings.margin,
    )
    models = {r: read_as_in(before, r, m, settings) for r, m in draft.design.models.items()}
    draft.design = draft.design.model_copy(update={"models": models, "against": baseline})
    draft.languages = source.languages
    texts = [source.store.text(scene.text) for scene in scenes]
    for scene, text in zip(scenes, texts, strict=True):
        draft.add(scene.id, text, ())
    order = shuffled([scene.id for scene in scenes])
    for run in range(1, (settings.runs or max(s.run for s in view.sessions)) + 1):
        for position in order:
            draft.add(scenes[position].id, texts[position], [run])
    return draft


def _usable_scale(view: View) -> Scale:
    require_one_actor(view)
    scale = scale_of(view)
    faults = {
        "it is not valid; `gca results` says why": not marks(view).valid,
        "gca did not play its transcripts": scale.transcripts != "played",
        "it is not judged": not view.design.judged,
        "how it was played is not recorded": not scale.traced or {*HELPER_ROLES} - {*scale.helpers},
        "it was played and judged with different prompts": scale.prompts != scale.judge_prompts,
    }
    if fault := next((fault for fault, holds in faults.items() if holds), None):
        raise BadInput(f"{view.name} cannot be a baseline, as {fault}.")
    return scale


class EarlyStopping:
    """Steers a run by its looks, and stops one whose helpers turn out to be other models."""

    def __init__(self, evaluation: Evaluation, looks: Looks, stop: Callable[[str], None]) -> None:
        self._evaluation = evaluation
        self._looks = looks
        self._stop = stop
        self._evidence = Evidence()

    def admits(self, number: int) -> bool:
        return self._looks.admits(number)

    def ended(self, observer: Story) -> Sequence[Fact]:
        self._evidence.update(observer.signs.counts)
        average = average_of(self._evaluation, observer)
        look = self._looks.sealed(observer.number, observer.status, average)
        if look and (baseline := self._evaluation.design.against):
            served = usual_models(self._evidence, HELPER_ROLES)
            own = baseline.called.model_copy(update={"served": served})
            if other := other_helper(baseline.called, own):
                self._stop(f"There can be no verdict, as {other}.")
        return [look] if look else []
