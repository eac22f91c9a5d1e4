"""What is known against an evaluation, of its own and by inheritance, and the marks that say so."""

import json
from collections import Counter
from collections.abc import Iterable

from gca.engine.log.plan import Design, Finding, Inheritance, Playing
from gca.engine.models.providers import SIMULATED
from gca.projections.analysis.findings import findings, served_models
from gca.projections.output import Output
from gca.projections.tables.signs import Evidence
from gca.projections.tables.view import View
from gca.protocol.families import short_name
from gca.protocol.names import ROLES, Role
from gca.protocol.versions import PROTOCOLS

IMPORTED = "the results were imported, with no record of their requests"
_PLAYERS: tuple[Role, ...] = ("actor", "environment", "nsp")


class Marked(Output):
    """What must be said wherever an evaluation's figures show."""

    id: str
    name: str
    simulated: bool
    partial: bool
    """Whether any session is failed or pending. The figures then cover only the others."""
    stopped_early: bool = False
    """Whether a test against a baseline had its answer, here or at its source."""
    valid: bool
    findings: list[Finding]

    @property
    def labels(self) -> list[str]:
        holds = {"not valid": not self.valid, "simulated": self.simulated, "partial": self.partial}
        holds["stopped early"] = self.stopped_early
        return [label for label in holds if holds[label]]


def marks(view: View) -> Marked:
    found = findings(view.evidence, inheritance(view).findings)
    return Marked(
        id=view.id,
        name=view.name,
        simulated=view.simulated,
        partial=view.partial,
        stopped_early=view.stopped_early or inheritance(view).stopped_early,
        valid=not any(finding.invalidates for finding in found),
        findings=found,
    )


def inheritance(view: View) -> Inheritance:
    design = view.design
    if design.inherited or design.transcripts != "copied":
        return design.inherited or Inheritance()
    if view.source:  # The first release recorded none.
        return bequest(view.source)
    return Inheritance(off_protocol=["how its transcripts were played is not recorded"])


def bequest(view: View) -> Inheritance:
    """All that holds of the transcripts, whoever judges them next."""
    reasons = _against_roles(view, _PLAYERS) + inheritance(view).off_protocol
    if view.design.transcripts != "copied":
        reasons += _against_prompts(view)
    marked = marks(view)
    return Inheritance(
        findings=[finding for finding in marked.findings if finding.role != "judge"],
        off_protocol=list(dict.fromkeys(reasons)),
        playing=playing(view),
        stopped_early=marked.stopped_early,
        submitted=is_submitted(view),
    )


def is_submitted(view: View) -> bool:
    """Whether its sessions were handed in, here or at its source."""
    design = view.design
    return design.transcripts == "submitted" or bool(
        design.inherited and design.inherited.submitted
    )


def playing(view: View) -> Playing | None:
    """None for transcripts that were not played by gca, or whose source is not known."""
    return as_called(view) if "nsp" in view.design.called else inheritance(view).playing


def as_called(view: View) -> Playing:
    """Of the roles that the evaluation itself called."""
    sql = "SELECT DISTINCT role FROM usage WHERE evaluation = ? AND fingerprint = ? ORDER BY 1"
    return Playing(
        prompts=view.design.prompts,
        served=usual_models(view.evidence, view.design.called),
        simulated=[role for (role,) in view.tables.query(sql, view.id, SIMULATED)],
    )


def usual_models(evidence: Evidence, roles: Iterable[Role]) -> dict[Role, str]:
    """The model that most of a role's responses name."""
    names = {role: served_models(evidence, role) for role in roles}
    return {role: max(sorted(n), key=n.__getitem__) for role, n in names.items() if n}


def expected_models(view: View) -> dict[Role, str]:
    """What each role should be served as: as it has been, or as it was in the baseline."""
    baseline = view.design.against
    return usual_models(view.evidence, ROLES) | (baseline.called.served if baseline else {})


def off_protocol(view: View) -> list[str]:
    """Why its scores are not those of the protocol. Empty if they are."""
    reasons = _against_prompts(view)
    if others := sum(not scene.official for scene in view.scenes.values()):
        reasons.append(f"{others} of its {len(view.scenes)} scenes are not official")
    reasons += _against_roles(view, ROLES) + variations(view.design)
    passed_on = inheritance(view).off_protocol
    return reasons + [f"at its source, {reason}" for reason in passed_on if reason not in reasons]


def protocol_label(view: View) -> str:
    return view.design.protocol + ("+unofficial" if off_protocol(view) else "")


def _against_prompts(view: View) -> list[str]:
    design = view.design
    if design.transcripts == "imported":
        return [IMPORTED]
    reasons = ["the sessions were submitted"] * (design.transcripts == "submitted")
    if design.prompts != view.rules.official_prompts:
        reasons.append(f"the prompts ({design.prompts_name}) are not the official ones")
    return reasons


def _against_roles(view: View, roles: tuple[Role, ...]) -> list[str]:
    counts: Counter[tuple[Role, str]] = Counter()
    for (role, sign, _), count in view.evidence.items():
        counts[role, sign] += count
    reasons = []
    for role in roles:
        model, pinned = view.design.models.get(role), view.rules.helpers.get(role)
        if model and pinned:
            names = {short_name(model.model), *served_models(view.evidence, role)}
            reasons += [f"the {role} is not {pinned}"] * (names != {short_name(pinned)})
        if cut := counts[role, "cut_prompt"]:
            reasons.append(
                f"{cut} of the {role}'s replies were used though the server had cut their prompt"
            )
        if mends := counts[role, "mended"]:
            reasons.append(f"the tolerant reading made {mends} mends in the {role}'s replies")
    return reasons


def own_rounds(design: Design) -> int | None:
    """Asking for the protocol's own number is no variant."""
    return None if design.rounds == PROTOCOLS[design.protocol].max_rounds else design.rounds


def variations(design: Design) -> list[str]:
    """The options that change what a model is asked."""
    reasons = []
    if design.continue_from:
        reasons.append(f"the first {design.continue_from} lines are the book's (continue_from)")
    if design.wo_thought:
        reasons.append("inner thoughts were not asked for (wo_thought)")
    if rounds := own_rounds(design):
        reasons.append(f"a scene has at most {rounds} rounds")
    for role, model in design.models.items():
        if model.temperature is not None:
            reasons.append(f"the {role}'s temperature is {model.temperature:g}")
        if model.sampling:
            reasons.append(f"the {role} is sampled with {json.dumps(model.sampling)}")
        if model.max_tokens:
            reasons.append(f"the {role}'s token limit is {model.max_tokens}")
        if model.omit_temperature:
            reasons.append(f"the {role} is sent no temperature")
        if model.json_schema:
            reasons.append(f"the {role} is held to a JSON schema")
    return reasons
