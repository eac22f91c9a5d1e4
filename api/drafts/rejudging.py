"""Planning an evaluation that judges another's transcripts, or the book's own dialogue."""

from collections.abc import Iterable

from gca.api.opening import PathLike
from gca.api.options import Options
from gca.engine.log.plan import THE_BOOK, Design, Given, Model, Source, Variant
from gca.engine.models.endpoints import Endpoint
from gca.engine.planning.declared import declared
from gca.engine.planning.drafting import Draft, prompt_fault
from gca.engine.planning.material import load_prompts, prompts_name, with_defaults_for
from gca.engine.planning.roles import choose_model
from gca.engine.planning.settings import Settings, load_settings
from gca.engine.sessions.evaluation import Evaluation
from gca.projections.analysis.provenance import bequest
from gca.projections.tables.story import Story
from gca.projections.tables.view import View
from gca.protocol.errors import BadInput
from gca.protocol.names import Role
from gca.protocol.play.text import name_speaker
from gca.protocol.play.transcripts import book_lines
from gca.protocol.prompts import PromptSet
from gca.protocol.rules import Rules
from gca.protocol.steps import LineSpoken, Turn


def rejudge_settings(config: PathLike | None, options: Options) -> Settings:
    """A file may serve the run as well. Given directly, a run's settings must be a mistake."""
    for name, value in options.items():
        if value and (found := declared(Settings).get(name)) and found.setting.scope == "playing":
            raise BadInput(f"Judging again cannot change {name}. Start a new evaluation instead.")
    return load_settings(config, options)


def check_repeats(repeats: int) -> None:
    if not 1 <= repeats <= 1000:
        raise BadInput("repeats should be from 1 to 1000.")


def names_a_judge(settings: Settings) -> bool:
    asked = settings.of("judge")
    place = asked.base_url or asked.provider
    return bool(asked.model or asked.function or place or settings.panel or settings.simulate)


def _for_source(settings: Settings, source: Evaluation | None) -> Settings:
    """With the rules and the defaults that a run of the source's scenes has."""
    if source is None:
        return settings
    settings = with_defaults_for(source.languages.values(), settings)
    return settings.model_copy(update={"protocol": source.rules.name})


def choose_judge(
    settings: Settings, source: Evaluation | None, *, live: bool
) -> tuple[Model, Endpoint]:
    """Its endpoint comes from the settings alone: the source may be a stranger's bundle."""
    if not names_a_judge(settings):
        raise BadInput(
            "Name the judge, as it is not inherited: --panel NAME (`gca panels` lists them), or "
            "--judge MODEL and its endpoint if it has its own."
        )
    return choose_model("judge", _for_source(settings, source), live=live)


def choose_prompts(settings: Settings, source: Evaluation | None) -> tuple[PromptSet, str]:
    """Those asked for, else the source's, else a run's default; and what results call them."""
    if source and source.design.prompts and not settings.prompts:
        return source.prompts, source.design.prompts_name
    settings = _for_source(settings, source)
    wanted = settings.prompts or "coser"
    return load_prompts(wanted, settings.rules), prompts_name(wanted)


def with_speakers(turns: Iterable[Turn], rules: Rules) -> list[Turn]:
    """C16: the judge is told who speaks, though a file's lines may not say. Under H4 it is not."""
    return [
        turn.model_copy(update={"text": name_speaker(turn.text, turn.speaker)})
        if rules.names_lines and isinstance(turn, LineSpoken)
        else turn
        for turn in turns
    ]


def draft_rejudging(
    source: Evaluation, view: View, settings: Settings, repeats: int, *, original: bool, live: bool
) -> Draft:
    before = source.design
    check_repeats(repeats)
    judge, endpoint = choose_judge(settings, source, live=live)
    prompts, called = choose_prompts(settings, source)
    book: dict[Role, Model] = {"actor": Model(model=THE_BOOK, family="other")}
    design = Design(
        name=settings.name or f"{view.name}-{'original' if original else 'rejudged'}",
        protocol=before.protocol,
        transcripts="book" if original else "copied",
        critiques="judge",
        models=(book if original else before.models) | {"judge": judge},
        prompts=prompts.digest,
        prompts_name=called,
        scenes_name=before.scenes_name,
        **({} if original else before.model_dump(include={*Variant.model_fields})),
        simulation=settings.simulate,
        inherited=None if original else bequest(view),
        unmarked=before.unmarked and not original,
        source=Source(
            id=view.id,
            name=view.name,
            digest=view.digest,
            simulated=view.simulated and not original,
        ),
    )
    draft = Draft(design, {"judge": endpoint}, named=bool(settings.name))
    draft.keep(prompts.json_bytes)
    draft.languages = source.languages
    chosen = set(range(len(source.scenes))[: settings.limit])
    # A scene that is too long is refused, unless its sessions have failed already.
    sound = {source.entry(s.session).scene for s in view.sessions if s.status != "failed"}
    too_long = set()
    for position in sorted(chosen):
        if fault := prompt_fault(design, prompts, scene := source.scene(position)):
            if original or position in sound:
                raise BadInput(f"{view.name}, scene {scene.id!r}: {fault}.")
            too_long.add(position)
    if original:
        for position in sorted(chosen):
            entry = source.scenes[position]
            lines = book_lines(source.scene(position), named=source.rules.names_lines)
            runs = range(1, repeats + 1)
            draft.add(entry.id, source.store.text(entry.text), runs, Given(turns=[*lines]))
        return draft

    last_run = max((session.run for session in view.sessions), default=1)
    sessions = [s for s in view.sessions if source.entry(s.session).scene in chosen]
    played = [s for s in sessions if s.transcript and source.entry(s.session).scene not in too_long]
    if not played:
        raise BadInput(f"{view.name} has no finished transcript to judge.")
    left_out = before.left_out + len(sessions) - len(played)
    draft.design = design.model_copy(update={"left_out": left_out})
    for session in played:
        entry = source.scenes[source.entry(session.session).scene]
        turns = with_speakers(Story.said_in(source, session.session).turns, source.rules)
        runs = range(session.run, last_run * repeats + 1, last_run)
        draft.add(entry.id, source.store.text(entry.text), runs, Given(turns=turns))
    return draft
