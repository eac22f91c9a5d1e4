"""Whether an evaluation could be ranked (C31)."""

from urllib.parse import urlsplit

from gca.engine.log.plan import Model
from gca.engine.models.providers import PROVIDERS
from gca.projections.analysis.provenance import marks, off_protocol
from gca.projections.analysis.spending import Served, distinct
from gca.projections.tables.view import View
from gca.protocol.families import family_of
from gca.protocol.versions import COSER_GCA_1_1

PENDING = "anchorPending: the anchor test (V09) has not been passed, so nothing ranks"
_NOT_PLAYED = {
    "copied": "the transcripts come from another evaluation",
    "book": "the book's own dialogue was judged",
    "submitted": "its sessions were submitted, and may be a selection",
}


def served_by_openai(model: Model) -> bool:
    host = urlsplit(model.url).hostname or ""
    routed = PROVIDERS["openrouter"].owns(host) and model.pin == "openai"
    return routed or PROVIDERS["openai"].owns(host)


def against_ranking(view: View, served: dict[str, list[Served]]) -> list[str]:
    """Every reason of the evaluation's own. `PENDING` is not one of them."""
    design, rules = view.design, view.rules
    reasons = ["the models are simulated"] if view.simulated else []
    reasons += ["it is not valid"] * (not marks(view).valid)
    reasons += ["it was stopped early"] * view.stopped_early
    if design.protocol != COSER_GCA_1_1.name:
        reasons.append(f"its protocol is not {COSER_GCA_1_1.name}, which the anchor is for")
    reasons += off_protocol(view)
    if design.transcripts in _NOT_PLAYED:
        reasons.append(_NOT_PLAYED[design.transcripts])
    official = len({scene.digest for scene in view.scenes.values() if scene.official})
    if official < rules.official_scenes:
        reasons.append(f"it has {official} of the {rules.official_scenes} official scenes")
    runs = len(view.sessions) // max(1, len(view.scenes))
    if runs < rules.ranked_runs:
        reasons.append(f"it has {runs} of the {rules.ranked_runs} runs needed")
    for role, pinned in rules.helpers.items():
        if role not in design.called or not rules.pins(role, (model := design.models[role]).model):
            continue
        if not served_by_openai(model) or role in view.moves:
            reasons.append(f"the {role} is not served by OpenAI")
        elif model.extra != "{}" or model.family != family_of(pinned):
            reasons.append(f"the {role} has settings of the user's own")
    if len(distinct(served.get("actor", []), "provider")) > 1:
        reasons.append("more than one provider served the actor")
    if unfinished := sum(session.status != "complete" for session in view.sessions):
        reasons.append(f"{unfinished} of its {len(view.sessions)} sessions have no score")
    return reasons
