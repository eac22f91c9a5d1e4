"""Adding the authors' result files to a store, and checking the figures that they hold."""

from pathlib import Path

from gca.api.driving import start
from gca.api.opening import PathLike, opened
from gca.engine.log.plan import Design, Inheritance, Model, Playing, Simulation, Variant
from gca.engine.planning.drafting import Draft
from gca.engine.planning.settings import load_settings
from gca.engine.sources.coser_results import ImportedSession, read_results
from gca.engine.sources.files import name_of, user_path
from gca.projections.analysis.results import Results
from gca.projections.output import Output
from gca.projections.tables.view import View
from gca.protocol.errors import BadInput
from gca.protocol.families import family_of, short_name
from gca.protocol.names import DIMENSIONS, ROLES

_SAME_OVERLAP = 1e-12  # The authors' BLEU depends on their system's log and exp in its last bits.


class StoredDifference(Output):
    session: int
    scene: str
    measure: str
    stored: float
    computed: float


class Imported(Output):
    results: Results
    checked: dict[str, int]
    """How many stored `scores`, `bleu` and `rouge_l` values were computed again."""
    differences: list[StoredDifference]
    other_rouge: list[StoredDifference] = []
    """ROUGE-L values that differ. Libraries disagree on it, so these fail no import."""


def import_files(
    path: Path,
    evaluation_file: PathLike | None,
    *,
    name: str | None,
    actor: str | None,
    judge: str | None,
    protocol: str | None,
    db: PathLike | None,
) -> Imported:
    if judge and not evaluation_file:
        raise BadInput(
            "--judge names the judge of an evaluation file. To judge, use `gca rejudge`."
        )
    read = read_results(path, user_path(evaluation_file) if evaluation_file else None, actor)
    marks = read.marks
    if judge and marks.judge and short_name(judge) != short_name(marks.judge):
        raise BadInput(f"{path} says that its judge was {marks.judge}, not {judge}.")
    if protocol and marks.protocol and protocol != marks.protocol:
        raise BadInput(f"{path} says that its protocol was {marks.protocol}, not {protocol}.")
    protocol = protocol or marks.protocol
    actor = read.actor or name or Path(name_of(path)).stem
    judge = (judge or marks.judge) if evaluation_file else None
    settings = load_settings(
        None,
        {"name": name, "actor": {"model": actor}, "judge": {"model": judge}, "protocol": protocol},
    )
    named = {role: model for role in ROLES if (model := settings.of(role).model)}
    # The judge's faults do not come with its transcripts alone.
    findings = [found for found in marks.findings if evaluation_file or found.role != "judge"]
    played = Playing(prompts=marks.prompts, served={}, simulated=[]) if marks.prompts else None
    design = Design(
        name=settings.name or named["actor"],
        protocol=settings.protocol,
        transcripts="imported",
        critiques="imported" if evaluation_file else "none",
        models={
            role: Model(**dict(marks.settings.get(role, {})), model=model, family=family_of(model))
            for role, model in named.items()
        },
        prompts=None,
        prompts_name="not recorded",
        scenes_name=name_of(path),
        **marks.model_dump(include={*Variant.model_fields}),
        simulation=Simulation() if marks.simulated else None,
        unmarked="truncated" not in marks.model_fields_set,
        left_out=marks.left_out,
        inherited=Inheritance(findings=findings, playing=played, stopped_early=marks.stopped_early),
    )
    draft = Draft(design, {}, named=bool(name))
    draft.languages = {session.scene.scene.id: session.language for session in read.sessions}
    for session in read.sessions:
        scores = {name: n for name, n in _stored(session).items() if name in DIMENSIONS}
        given = session.given.model_copy(update={"scores": scores})
        draft.add(session.scene.scene.id, session.scene.text, [session.run], given)
    with opened(db, create=True) as space:
        found = start(space, draft, None, None)
        with space.reading():
            return _against_stored(found, space.view_of(found.id), read.sessions)


def _stored(session: ImportedSession) -> dict[str, float]:
    """The file's own figures, where they are numbers."""
    figures = session.stored.items()
    return {name: float(n) for name, n in figures if type(n) in (int, float) and abs(n) < 1e300}


def _against_stored(found: Results, view: View, sessions: list[ImportedSession]) -> Imported:
    checked, differences = dict.fromkeys(["scores", "bleu", "rouge_l"], 0), []
    for row, parts in view.scored:
        computed = {part.dimension: part.score for part in parts}
        computed |= {"bleu": (row.bleu or 0) / 100, "rouge_l": (row.rouge_l or 0) / 100}
        for measure, stored in _stored(sessions[row.session - 1]).items():
            checked[measure if measure in checked else "scores"] += 1
            if abs(stored - computed[measure]) > (_SAME_OVERLAP if measure in checked else 0):
                differences.append(
                    StoredDifference(
                        session=row.session,
                        scene=row.scene,
                        measure=measure,
                        stored=stored,
                        computed=computed[measure],
                    )
                )
    return Imported(
        results=found,
        checked=checked,
        differences=[each for each in differences if each.measure != "rouge_l"],
        other_rouge=[each for each in differences if each.measure == "rouge_l"],
    )
