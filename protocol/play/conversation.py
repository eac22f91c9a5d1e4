"""Playing a scene (C09, C13 to C19, H2 to H4): a round is a line, then a choice of speaker."""

from collections.abc import Sequence

from gca.protocol.names import END_CHAT, ENVIRONMENT, NSP
from gca.protocol.play.repetition import cut_repetition
from gca.protocol.play.text import (
    hide_thoughts,
    labelled_speaker,
    name_speaker,
    named_speaker,
    own_part,
)
from gca.protocol.prompts import MAX_PROMPT_CHARS
from gca.protocol.rules import Rules
from gca.protocol.stage import Stage, role_of
from gca.protocol.steps import (
    ConversationEnded,
    LineSpoken,
    Message,
    Reply,
    Request,
    Script,
    SpeakerChosen,
    Turn,
)


class _Agent:
    """A character, Environment or NSP, with a history of its own."""

    def __init__(self, stage: Stage, name: str) -> None:
        self.stage = stage
        self.name = name
        self.role = role_of(name)
        self.family = stage.families[self.role]
        self.prompt = stage.agent_prompts[name]
        self.history = [Message(role=self.family.agent_role, content="")]
        self.remember("user", stage.rules.opening)

    def remember(self, role: str, text: str) -> None:
        """C09: an empty message is left out, and one in the last one's role is joined to it."""
        if not text:
            return
        if self.history[-1]["role"] == role:
            text = f"{self.history.pop()['content']}\n\n{text}"
        self.history.append({"role": role, "content": text})

    def remind(self) -> None:
        """H3: the first message again, with all that has been joined to it.

        While that is the only message, this doubles it. So it stops at the limit on a prompt.
        """
        first = self.prompt + self.history[0]["content"]
        if len(first) + sum(len(said["content"]) for said in self.history) <= MAX_PROMPT_CHARS:
            self.remember("user", first)

    def ask(self) -> Script[Reply]:
        """C18: the first reply that is not empty; else an empty one, blocked if any was."""
        blocked = False
        stage, rules, history = self.stage, self.stage.rules, self.history.copy()
        for attempt, temperature in enumerate(rules.temperatures, 1):
            sent = self.role, self.name, attempt, temperature, rules.line_tokens, self.prompt
            reply = yield Request(
                *sent,
                history,
                cast=stage.scene.cast,
                labelled=rules.nsp_labelled,
                language=stage.language,
            )
            if reply.text:
                return reply
            blocked |= reply.blocked
        return Reply("", reply.truncated, blocked)

    def speak(self) -> Script[Reply]:
        reply = yield from self.ask()
        text = own_part(reply.text, self.name) if self.family.own_name else reply.text
        if self.family.cut_repetition:
            text = cut_repetition(text)
        return Reply(text, reply.truncated, reply.blocked)


def play(stage: Stage) -> Script[None]:
    scene, rules = stage.scene, stage.rules
    agents = {name: _Agent(stage, name) for name in stage.agent_prompts}
    nsp, speaker = agents[NSP], scene.cast[0]
    for number in range(rules.max_rounds):
        given = number < stage.continue_from
        if given:
            reply = Reply(scene.dialogues[number].message)
        else:
            reply = yield from agents[speaker].speak()
        line = name_speaker(reply.text, speaker) if rules.names_lines else reply.text
        yield LineSpoken(
            round=number,
            speaker=speaker,
            text=line,
            empty=not reply.text,
            truncated=reply.truncated,
            refused=reply.blocked,
        )
        heard = hide_thoughts(line)
        if not rules.names_lines:
            heard = name_speaker(heard, speaker)
        for name, agent in agents.items():
            if name == speaker:
                agent.remember("assistant", line)
            else:
                agent.remember("user", heard)

        # C15: this call is made after the last line too, though nothing can come of it.
        said = scene.dialogues[number + 1].character if given else (yield from nsp.ask()).text
        answer = labelled_speaker(said) if rules.nsp_labelled else named_speaker(said)
        choice = _choose(stage, number, speaker, answer)
        if not rules.nsp_keeps_replies:
            nsp.remember("assistant", answer)  # C14: the answer, not the outcome.
        elif choice.reason == "fallback":
            nsp.remember("assistant", answer)
            nsp.remind()
        else:
            nsp.remember("assistant", said)
        yield choice
        if choice.speaker is None:
            break
        speaker = choice.speaker
    yield ConversationEnded(early=number < rules.max_rounds - 1)


def _choose(stage: Stage, number: int, current: str, answer: str) -> SpeakerChosen:
    """C15: the NSP's answer if it is allowed, and otherwise a draw."""
    scene, rules = stage.scene, stage.rules
    if answer == END_CHAT and number >= rules.first_ending_round:
        return SpeakerChosen(round=number, answer=answer, speaker=None, reason="ended")
    if answer in scene.cast and answer != current:
        return SpeakerChosen(round=number, answer=answer, speaker=answer, reason="predicted")
    preferred = dict.fromkeys([*scene.major_characters, ENVIRONMENT])
    options = [n for n in preferred if n != current] or [n for n in scene.cast if n != current]
    speaker = rules.draw(scene.id, f"fallback:{number}", options)
    return SpeakerChosen(round=number, answer=answer, speaker=speaker, reason="fallback")


def recite(rules: Rules, turns: Sequence[Turn]) -> Script[None]:
    """Go through a conversation that was played elsewhere."""
    for turn in turns:  # noqa: UP028 (a list's iterator cannot be sent a value)
        yield turn
    last = turns[-1]
    ended = isinstance(last, SpeakerChosen) and last.reason == "ended"
    yield ConversationEnded(early=ended and last.round < rules.max_rounds - 1)
