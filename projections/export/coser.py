"""An evaluation as the authors' two result files, in their newer layout."""

from functools import cache
from typing import Any

from gca.engine.log.plan import Shaping, Variant
from gca.engine.sessions.evaluation import Evaluation
from gca.engine.sources.coser_results import case_key
from gca.projections.analysis import provenance
from gca.projections.output import mean_scores
from gca.projections.tables.story import Story
from gca.projections.tables.view import View
from gca.protocol.metrics.statistics import mean_or_none
from gca.protocol.names import AVERAGE
from gca.protocol.play.transcripts import as_judged, judge_input, to_record

_SETTINGS = {*Shaping.model_fields} - {"pin"}  # A route is no part of a scale.


def coser_files(evaluation: Evaluation, view: View) -> tuple[list[Any], dict[str, Any]]:
    """The simulation and the evaluation. They have no place for a session that is unfinished."""
    design = view.design
    finished = [s for s in view.sessions if s.status in ("complete", "unjudged")]
    parts = {s.session.session: s.parts for s in view.scored}
    # What their format cannot say, under a key that their code ignores.
    marked, played = provenance.marks(view), provenance.playing(view)
    prompts = played.prompts if played else None
    marks = {
        "actor": design.models["actor"].model,
        "judge": design.models["judge"].model if "judge" in design.models else None,
        "settings": {
            role: varied
            for role, model in design.models.items()
            if role in ("actor", "judge")
            and (varied := model.model_dump(include=_SETTINGS, exclude_defaults=True))
        },
        "prompts": None if prompts == view.rules.official_prompts else prompts,
        "simulated": view.simulated,
        "stopped_early": marked.stopped_early,
        "valid": marked.valid,
        "findings": [finding.model_dump() for finding in marked.findings],
        "left_out": len(view.sessions) - len(finished) + design.left_out,
        **design.model_dump(include={"protocol", *Variant.model_fields}),
    }
    scene_json = cache(evaluation.scene_json)  # The runs of a scene share one copy.
    simulation = []
    cases: dict[str, Any] = {}
    for session in finished:
        position = evaluation.entry(session.session).scene
        scene, story = evaluation.scene(position), Story.said_in(evaluation, session.session)
        flags = {
            f: [x.round for x in story.lines if getattr(x, f)]
            for f in ("truncated", "refused")
            if not design.unmarked
        }
        simulation.append(
            {
                "book_title": scene.book,
                "i_p": scene.plot.i_p,
                "i_c": scene.i_c,
                "circumstance": scene_json(position),
                "simulation": to_record(story.turns),
                "involved_character_profiles": scene.profiles,
                "gca": marks
                | flags
                | {"run": session.run, "language": evaluation.scenes[position].language},
            }
        )
        if session.session in parts:
            critique: dict[str, Any] = {
                part.dimension: {"flaws": story.critiques[part.dimension], "score": part.score}
                for part in parts[session.session]
            }
            overlap = {"bleu": (session.bleu or 0) / 100, "rouge_l": (session.rouge_l or 0) / 100}
            cases[case_key(scene.id, session.run)] = {
                "simulation": [
                    {"role": line.speaker, "content": as_judged(line.speaker, line.text)}
                    for line in story.lines
                ],
                "simulation_str": judge_input(story.lines),
                "score": session.average,
                "critique": critique | overlap,
            }
    scores = mean_scores(s.scores for s in view.scored)
    scores["avg"] = scores.pop(AVERAGE)
    for metric in ("bleu", "rouge_l"):
        scores[metric] = mean_or_none([case["critique"][metric] for case in cases.values()])
    return simulation, {"scores": scores, "cases": cases, "gca": marks}
