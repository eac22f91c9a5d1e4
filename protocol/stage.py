"""A scene made ready to play: the finished prompt of every agent and judge (C08 to C12, C20)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from gca.protocol.families import Family
from gca.protocol.languages import Language
from gca.protocol.names import DIMENSIONS, ENVIRONMENT, NSP, Role
from gca.protocol.play.transcripts import book_text
from gca.protocol.prompts import JUDGE_SLOTS, PromptSet, fill, require_room
from gca.protocol.rules import Rules
from gca.protocol.scenes import Scene


def role_of(agent: str) -> Role:
    return "nsp" if agent == NSP else "environment" if agent == ENVIRONMENT else "actor"


def _in_turn(text: str, slots: Sequence[str], values: Sequence[str]) -> str:
    for slot, value in zip(slots, values, strict=True):
        pieces = text.split(f"{{{slot}}}")
        require_room(len(text) + (len(pieces) - 1) * len(value))
        text = value.join(pieces)
    return text


@dataclass(frozen=True)
class Stage:
    rules: Rules
    scene: Scene
    prompts: PromptSet
    families: Mapping[Role, Family]
    continue_from: int = 0
    wo_thought: bool = False
    language: Language | None = None

    @cached_property
    def agent_prompts(self) -> dict[str, str]:
        """By agent: each character, Environment and NSP."""
        return {agent: self._agent_prompt(agent) for agent in (*self.scene.cast, NSP)}

    @cached_property
    def judge_prompts(self) -> dict[str, str]:
        """By dimension."""
        scene, prompts = self.scene, self.prompts
        count = self.continue_from
        shared = (
            scene.book,
            scene.plot.summary,
            scene.scenario,
            "\n\n".join(f"### {name}\n\n{text}" for name, text in scene.profiles.items()),
            book_text(scene),
            ", ".join(scene.major_characters),
            fill(prompts.continued, count=str(count)) if count else "",
        )
        # C20: a slot inside the rubric comes too late to be filled, and is sent as it is.
        common = _in_turn(prompts.judge, JUDGE_SLOTS[: len(shared)], shared)
        return {
            name: _in_turn(
                common, JUDGE_SLOTS[len(shared) :], (name, rubric.brief, rubric.criteria)
            )
            for name in DIMENSIONS
            for rubric in [prompts.dimensions[name]]
        }

    def _agent_prompt(self, agent: str) -> str:
        scene, prompts = self.scene, self.prompts
        if agent == NSP:
            text = fill(prompts.nsp, cast=repr(scene.cast), scenario=scene.scenario).strip("\n")
        elif agent == ENVIRONMENT:
            text = fill(
                prompts.environment,
                identity=self.rules.draw(scene.id, "environment", prompts.identities),
                major_characters=repr([n for n in scene.major_characters if n != ENVIRONMENT]),
                scenario=scene.scenario,
            ).strip("\n")
        else:
            text = self._character_prompt(agent).strip("\n") + prompts.brevity
        if self.families[role_of(agent)].own_name:
            text += fill(prompts.own_name, name=agent)
        return text

    def _character_prompt(self, name: str) -> str:
        scene, prompts = self.scene, self.prompts
        separator = self.rules.draw(scene.id, f"separator:{name}", prompts.separators)
        others = "".join(
            fill(prompts.other, separator=separator, name=other, profile=profile)
            for other, profile in scene.profiles.items()
            if other != name
        )
        motivation = scene.motivation(name, thoughts=self.rules.reads_thoughts)
        if self.wo_thought:
            output_format = prompts.format_without_thoughts
        elif self.families["actor"].output_example:
            output_format = prompts.format_with_example
        else:
            output_format = prompts.format
        return fill(
            prompts.character,
            name=name,
            book=scene.book,
            profile=scene.profiles.get(name, ""),
            scenario=scene.scenario,
            others=others and fill(prompts.others, profiles=others),
            motivation=motivation and fill(prompts.motivation, motivation=motivation),
            format=output_format,
        )
