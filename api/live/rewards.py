"""An evaluator as the reward of TRL's or verl's trainer. Neither library is imported.

A sample is one line: the completion, said by `character` in `scene`, after any earlier `lines`.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from gca.api.live.evaluator import Evaluator
from gca.api.opening import PathLike
from gca.api.options import Options
from gca.engine.log.plan import Model
from gca.engine.models.readings import TOLERANT
from gca.engine.planning.settings import load_settings
from gca.engine.planning.submitting import Intake
from gca.engine.sessions.evaluation import stage_of
from gca.protocol.errors import BadInput, SessionFailed
from gca.protocol.families import family_of
from gca.protocol.languages import as_read
from gca.protocol.names import ROLES
from gca.protocol.reading import Content
from gca.protocol.scenes import MAX_TEXT_CHARS
from gca.protocol.steps import LineSpoken, Message, Pump, Request

Completion = str | Sequence[Mapping[str, Any]]
_COLUMNS = "`scene`, `character` and perhaps `lines`, as `api.training_rows` gives them"
_log = logging.getLogger(__name__)


class TrainingRow(TypedDict):
    prompt: list[Message]
    scene: str
    character: str
    lines: list[dict[str, str]]


def training_rows(
    *, config: PathLike | None = None, **options: Unpack[Options]
) -> list[TrainingRow]:
    """For each scene, the first request of a run, unless that is Environment's.

    With `continue_from`, it comes after that many of the book's lines.
    """
    intake, rows = Intake(load_settings(config, options)), []
    intake.warn_of_official()
    own = intake.settings.actor
    player = Model(model=own.model or "policy", family=own.family or family_of(own.model or ""))
    design = intake.design(dict.fromkeys(ROLES, player))
    for scene, _, language, _, _ in intake.scenes.values():
        stage = stage_of(design, as_read(scene, language), intake.prompts, language)
        script, lines = Pump(stage.rules.play(stage)), []
        while (step := script.step) and not isinstance(step, Request):
            if isinstance(step, LineSpoken):
                lines.append({"speaker": step.speaker, "text": step.text})
            script.advance()
        if isinstance(step, Request) and step.role == "actor":
            first, *rest = step.history
            prompt = [Message(role=first["role"], content=step.prompt + first["content"]), *rest]
            rows.append(
                TrainingRow(prompt=prompt, scene=scene.id, character=step.about, lines=lines)
            )
    return rows


def _text(completion: Completion) -> str:
    """Of a conversation, the policy's last message, and never what a tool gave it."""
    if isinstance(completion, str):
        return completion
    own = [message for message in completion if message.get("role", "assistant") == "assistant"]
    if not isinstance(text := (own and own[-1].get("content")) or "", str):
        raise BadInput(f"A completion's content should be text, and is {type(text).__name__}.")
    return text


async def _reward(
    evaluator: Evaluator, completion: Completion, scene: str, character: str, lines: Any
) -> float:
    """The completion is read as an actor's reply is, so its reasoning never reaches the judge."""
    said = TOLERANT(Request("actor", character, 1, 0, 0, "", []), Content(_text(completion))).text
    said = said[:MAX_TEXT_CHARS]  # To refuse a runaway line would end the training.
    earlier = [] if lines is None else list(lines)
    return (await evaluator.score(scene, [*earlier, {"speaker": character, "text": said}])).reward


class TrlReward:
    """A class, so that it can be pickled. TRL leaves a sample with None out of its group."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.__name__ = "gca"
        self._evaluator = evaluator

    async def __call__(
        self, completions: Sequence[Completion], **columns: Any
    ) -> list[float | None]:
        if not columns.keys() >= {"scene", "character"}:
            raise BadInput(f"The data set needs the columns {_COLUMNS}.")
        earlier = columns.get("lines") or [None] * len(completions)
        samples = zip(completions, columns["scene"], columns["character"], earlier, strict=True)
        asked = (_reward(self._evaluator, *sample) for sample in samples)
        return _none_for_failures(await asyncio.gather(*asked, return_exceptions=True))


def _none_for_failures(rewards: Sequence[float | BaseException]) -> list[float | None]:
    failures = [reward for reward in rewards if isinstance(reward, BaseException)]
    for failure in failures:
        if not isinstance(failure, SessionFailed):
            raise failure
    if failures:
        _log.warning(
            "%d of %d samples have no reward. %s", len(failures), len(rewards), failures[0]
        )
    return [None if isinstance(reward, BaseException) else reward for reward in rewards]


def trl_reward(evaluator: Evaluator) -> TrlReward:
    """An entry for `reward_funcs`, which gives None to a sample with no score."""
    return TrlReward(evaluator)


def verl_reward(
    evaluator: Evaluator, *, on_failure: float | Literal["raise"]
) -> Callable[..., Awaitable[dict[str, float]]]:
    """A `compute_score`. verl has no missing reward, so say what a sample with no score gets."""
    if on_failure != "raise" and type(on_failure) not in (int, float):
        raise BadInput('on_failure should be a number, or "raise".')

    async def compute_score(
        data_source: object,
        solution_str: str,
        ground_truth: object,
        extra_info: Mapping[str, Any] | None = None,
        **_: object,
    ) -> dict[str, float]:
        row = extra_info or {}
        if not row.keys() >= {"scene", "character"}:
            raise BadInput(f"extra_info needs {_COLUMNS}.")
        sample = solution_str, row["scene"], row["character"], row.get("lines")
        try:
            return {"score": await _reward(evaluator, *sample), "failed": 0.0}
        except SessionFailed as failure:
            if on_failure == "raise":
                raise
            _log.warning("%s It gets %g.", failure, on_failure)
            return {"score": float(on_failure), "failed": 1.0}

    return compute_score
