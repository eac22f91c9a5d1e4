"""The authors' result files: a simulation, and its evaluation in either of their two layouts."""

import json
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from gca.engine.log.parts import Count
from gca.engine.log.plan import MAX_SESSIONS, MAX_TURNS, Finding, Given, Shaping, Variant
from gca.engine.sources.files import json_values, read_text
from gca.engine.sources.kinds import SIMULATION, json_kind
from gca.engine.sources.scene_files import LoadedScene, load_scene
from gca.protocol.errors import BadInput, explain
from gca.protocol.judge.critiques import Unscorable, parse_flaws
from gca.protocol.languages import Language
from gca.protocol.names import DIMENSIONS, NSP, Role
from gca.protocol.play.text import well_formed
from gca.protocol.play.transcripts import from_record, judge_input
from gca.protocol.scenes import Name, Text
from gca.protocol.steps import LineSpoken


class _Entry(BaseModel):
    role: Name
    content: Annotated[Text, BeforeValidator(lambda v: well_formed(v) if type(v) is str else v)]


class Marks(Variant, frozen=True, extra="ignore"):
    """What `gca export --format coser` adds."""

    protocol: Annotated[str, Field(max_length=500)] | None = None
    language: Language | None = None
    actor: Annotated[str, Field(max_length=500)] | None = None
    judge: Annotated[str, Field(max_length=500)] | None = None
    settings: dict[Role, Shaping] = {}
    """The actor's and the judge's, where they are not the protocol's."""
    prompts: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    """The digest of those that the scenes were played with, if they are not the official ones."""
    simulated: bool = False
    stopped_early: bool = False
    findings: Annotated[list[Finding], Field(max_length=100)] = []
    left_out: Count = 0
    run: Annotated[int, Field(ge=1, le=MAX_SESSIONS)] | None = None
    truncated: set[int] = set()
    refused: set[int] = set()


class _Played(BaseModel):
    circumstance: dict[str, Any]
    simulation: Annotated[list[_Entry], Field(min_length=1, max_length=MAX_TURNS)]
    gca: Marks = Marks()


class ImportedSession(NamedTuple):
    scene: LoadedScene
    run: int
    given: Given
    stored: dict[str, Any]
    """The file's own scores, by dimension, and its `bleu` and `rouge_l` if it has them."""
    language: Language | None
    """The authors' code reads every scene as English, so only gca's own files have one."""


class ImportedResults(NamedTuple):
    sessions: list[ImportedSession]
    marks: Marks
    actor: str | None


def case_key(scene_id: str, run: int) -> str:
    """The authors keep a file for each run. Ours holds them all."""
    return scene_id if run == 1 else f"{scene_id}#{run}"


def read_results(simulation: Path, evaluation: Path | None, actor: str | None) -> ImportedResults:
    entries = [value for value, _ in json_values(read_text(simulation), simulation)]
    if len(entries) == 1 and isinstance(entries[0], list):
        entries = entries[0]
    if not entries:
        raise BadInput(f"{simulation} holds no sessions.")
    if isinstance(entries[0], dict) and "cases" in entries[0]:
        raise BadInput(f"{simulation} is an evaluation file. Give the simulation file first.")
    if (kind := json_kind(entries[0])) not in (None, SIMULATION):
        raise BadInput(f"{simulation} is {kind}. It holds no played sessions to import.")
    cases, named = _cases(evaluation, actor) if evaluation else (None, None)
    sessions: dict[str, ImportedSession] = {}
    scenes: dict[str, LoadedScene] = {}
    seen: Counter[str] = Counter()
    overall = Marks()
    for position, entry in enumerate(entries, 1):
        where = f"{simulation}, session {position}"
        try:
            played = _Played.model_validate(entry)
        except ValidationError as error:
            raise BadInput(f"{where}: {explain(error)}.") from error
        loaded = load_scene(played.circumstance, f"{where}, circumstance")
        scene, marks = loaded.scene, played.gca
        overall = marks if position == 1 else _combined(overall, marks, where)
        seen[scene.id] += 1
        run = marks.run or seen[scene.id]
        key = case_key(scene.id, run)
        if key in sessions or scenes.setdefault(scene.id, loaded).scene.digest != scene.digest:
            raise BadInput(f"{where}: an earlier session has the id {key!r} too.")
        record = [(entry.role, entry.content) for entry in played.simulation]
        roles = [NSP, *(role for role, _ in record)]
        if (NSP, NSP) in pairwise(roles):
            raise BadInput(f"{where}: an NSP record in its simulation does not follow a line.")
        turns = [
            turn.model_copy(
                update={f: turn.round in getattr(marks, f) for f in ("truncated", "refused")}
            )
            if isinstance(turn, LineSpoken)
            else turn
            for turn in from_record(record, scene.cast)
        ]
        critiques: dict[str, str] = {}
        stored: dict[str, Any] = {}
        if cases is not None:
            text = judge_input(turn for turn in turns if isinstance(turn, LineSpoken))
            critiques, stored = _case(cases.get(key), text, f"{evaluation}, case {key!r}")
        given = Given(turns=turns, critiques=critiques)
        sessions[key] = ImportedSession(scenes[scene.id], run, given, stored, marks.language)
    if cases and (strays := cases.keys() - sessions.keys()):
        raise BadInput(f"{evaluation} has the case {min(strays)!r}, which {simulation} lacks.")
    return ImportedResults(list(sessions.values()), overall, actor or overall.actor or named)


def _combined(earlier: Marks, marks: Marks, where: str) -> Marks:
    alike = ("protocol", "settings", "prompts", *Variant.model_fields)
    if any(getattr(earlier, field) != getattr(marks, field) for field in alike):
        raise BadInput(f"{where}: it was played under another variant than the sessions before it.")
    if earlier.judge != marks.judge:
        raise BadInput(f"{where}: it had another judge than the sessions before it.")
    together = {
        "simulated": earlier.simulated or marks.simulated,
        "stopped_early": earlier.stopped_early or marks.stopped_early,
        "findings": list(dict.fromkeys(earlier.findings + marks.findings)),
        "left_out": max(earlier.left_out, marks.left_out),
    }
    return earlier.model_copy(update=together)


def _cases(path: Path, actor: str | None) -> tuple[dict[str, Any], str | None]:
    """The cases by scene, and the model's name if the layout gives it."""
    document = next(json_values(read_text(path), path), [None])[0]
    cases = document.get("cases") if isinstance(document, dict) else None
    if not isinstance(cases, dict) or not all(isinstance(case, dict) for case in cases.values()):
        raise BadInput(f"{path} is not one of CoSER's evaluation files: it has no cases.")
    if not cases or any("critique" in case for case in cases.values()):
        return cases, None
    # The older layout groups cases by model, beside a `groundtruth` whose scores are placeholders.
    models = [name for name in cases if name != "groundtruth"]
    if actor not in models and len(models) != 1:
        raise BadInput(
            f"{path} holds {len(models)} models. Choose with --actor: {', '.join(models)}."
        )
    name = actor if actor in models else models[0]
    return cases[name], well_formed(name or "")


def _case(case: Any, transcript: str, where: str) -> tuple[dict[str, str], dict[str, Any]]:
    if not isinstance(case, dict) or not isinstance(critique := case.get("critique"), dict):
        raise BadInput(f"{where}: it is missing, or has no critique. Are the two files a pair?")
    judged = case.get("simulation_str", case.get("simulation_text"))
    # Versions of their code differ in whitespace and in which thoughts they hide, not in wording.
    if isinstance(judged, str) and not _alike(judged, transcript):
        raise BadInput(f"{where}: it judges another transcript. Are the two files a pair?")
    flaws, stored = {}, {name: critique.get(name) for name in ("bleu", "rouge_l")}
    for dimension in DIMENSIONS:
        part = critique.get(dimension)
        if not isinstance(part, dict):
            raise BadInput(f"{where}: critique has no {dimension}.")
        try:
            flaws[dimension] = json.dumps(parse_flaws(dimension, json.dumps(part.get("flaws"))))
        except (Unscorable, RecursionError) as error:
            raise BadInput(f"{where}, {dimension}: {error}.") from error
        stored[dimension] = part.get("score")
    return flaws, stored


def _alike(first: str, second: str) -> bool:
    a, b = set(first.split()), set(second.split())
    return len(a & b) >= 0.8 * min(len(a), len(b))
