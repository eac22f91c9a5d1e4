"""What a reader of a comparison must know."""

from collections.abc import Iterator, Sequence

from gca.projections.analysis.scales import differences
from gca.projections.comparing.entrants import Side, edited_scenes
from gca.projections.output import grouped


def caveats(sides: Sequence[Side]) -> list[str]:
    own = [caveat for side in sides for caveat in _of_one(side)]
    return list(dict.fromkeys([*_of_scales(sides), *_of_scenes(sides), *own]))


def _of_scales(sides: Sequence[Side]) -> Iterator[str]:
    """Each scale is set against the first only, which keeps a long table's notes short."""
    seen = [first := sides[0]]
    for side in sides:
        if any(side.scale.id == other.scale.id for other in seen):
            continue
        seen.append(side)
        for what, (x, y) in differences(first.scale, side.scale).items():
            yield f"The {what} differ: {x} for {first.name}, {y} for {side.name}."
    imports = [side.scale for side in sides if side.scale.transcripts == "imported"]
    if sum("judge" not in scale.helpers for scale in imports) > 1:
        yield (
            "The imported results do not name their judge. A verdict among them holds only if "
            "they had the same one."
        )
    if len(imports) > 1:
        yield "Imports do not record their prompts, Environment or NSP, which are taken as alike."


def _of_scenes(sides: Sequence[Side]) -> Iterator[str]:
    first, *others = sorted(sides, key=lambda side: -len(side.runs))
    if cut := [side for side in sides if len(side.scored) < len(side.view.scored)]:
        sizes = ", ".join(
            f"{same[0].name}{f' and {len(same) - 1} more have' if same[1:] else ' has'} {size}"
            for size, same in grouped(cut, lambda side: len(side.view.scenes)).items()
        )
        alike = all(side.view.scenes.keys() == first.view.scenes.keys() for side in others)
        cause = "Some scenes lack a score" if alike else f"The scene sets differ: {sizes}"
        yield (
            f"{cause}. Only the {len(first.runs)} scored throughout are compared, so the scores "
            "are not those of `gca results`."
        )
    for side in others:
        if edited := edited_scenes(first, side):
            yield (
                f"{len(edited)} scenes have the same id but other text in {first.name} and "
                f"{side.name}, such as {edited[0]}."
            )


def _of_one(side: Side) -> Iterator[str]:
    view, actor = side.view, side.view.design.models["actor"]
    for found in side.marked.findings:
        yield f"{side.name}: {found.why} {found.remedy}"
    if view.simulated:
        yield f"{side.name} is simulated."
    if view.partial:
        missing = len(view.sessions) - len(view.scored) + view.design.left_out
        yield f"{side.name} is partial: {missing} sessions have no score."
    if side.marked.stopped_early:
        yield (
            f"{side.name} was stopped early by its own scores, so they are not a full score, and "
            "a test of them here errs more often than it says. `gca extend` completes a run."
        )
    if len(set(side.runs.values())) > 1:
        yield "Some scenes have more runs. A score weighs sessions alike, and a gap scenes."
    if actor.omit_temperature:
        yield f"{side.name}: the actor is sent no temperature."
    if not side.scale.traced:
        yield (
            f"{side.name} came without its source, so the prompts that it was played with, and "
            "what served its Environment and NSP, are not checked."
        )
