"""What the simulated model says."""

import json
import re
from functools import lru_cache
from random import Random
from typing import NamedTuple

from gca.engine.log.plan import Simulation
from gca.engine.models.identity import Identity
from gca.engine.simulator.phrases import Phrases, phrases_for
from gca.protocol.names import ANYONE, END_CHAT, NSP_LABEL

# As chat models write them. The last two end in a draw when they are read literally (H2).
_CONCLUSIONS = (
    *["2. Next Speaker: {}"] * 12,
    "2. **Next Speaker**: {}",
    "### Next Speaker\n{}",
    "So the next speaker is {}.",
    "2. **Next Speaker:** {}",
    '2. Next Speaker: "{}"',
)
_WORD = re.compile(r"(?<![\w'])[a-z]{5,12}\b|[\u4e00-\u9fff]{2}")
_NAME = re.compile(r''''(?:[^'\\\n]|\\.)*'|"[^"\n]*"''')
_NAME_LIST = re.compile(rf"\[(?:(?:{_NAME.pattern})(?:, )?)+\]")


class Said(NamedTuple):
    content: str | None
    finish: str = "stop"


def reply_to(who: Identity, model: str, texts: list[str], simulation: Simulation) -> Said:
    """`texts` are the request's messages."""
    judging = who.role in ("judge", "repair")
    # A judge's luck does not depend on its name, so two simulated judges differ only by design.
    luck = Random(f"{who[:4]}{'' if judging else model}")
    faulty = luck.random() < simulation.faults
    if judging:
        text = _critique(
            luck, phrases_for(texts[0]), who.about, texts[-1], who.about in simulation.harsh
        )
    elif who.role == "nsp":
        text = _next_speaker(luck, who, texts)
        if f"{NSP_LABEL}:" in texts[0]:  # The prompt asks for reasoning, and then this label.
            topic = luck.choice(_vocabulary(texts[0]))
            text = (
                f"1. Reasoning: The talk is of {topic}.\n{luck.choice(_CONCLUSIONS).format(text)}"
            )
    else:
        text = _line(luck, who, model, texts[0])
    return _spoiled(luck, text, judging) if faulty else Said(text)


@lru_cache(maxsize=2048)
def _vocabulary(prompt: str) -> list[str]:
    return _WORD.findall(prompt) or ["nothing"]


@lru_cache(maxsize=1024)
def cast_in(prompt: str) -> list[str]:
    lists = [found for found in _NAME_LIST.findall(prompt) if "'Environment'" in found]
    names = _NAME.findall(lists[0]) if lists else [repr(ANYONE)]
    return [re.sub(r"\\(.)", r"\1", name[1:-1]) for name in names]


def _line(luck: Random, who: Identity, model: str, prompt: str) -> str:
    def say(patterns: tuple[str, ...], count: int) -> list[str]:
        chosen = luck.sample(patterns, count)
        return [pattern.format(*luck.choices(_vocabulary(prompt), k=2)) for pattern in chosen]

    phrases = phrases_for(prompt)
    parts = [phrases.name.format(who.about)] if luck.random() < 0.9 else []
    if who.role == "environment":
        return phrases.space.join(parts + say(phrases.scenery, 2))
    parts.append(phrases.thought.format(luck.choice(phrases.thoughts)))
    parts.append(phrases.action.format(luck.choice(phrases.actions)))
    parts += say(phrases.speech, luck.randint(2, 4))
    if "novice" in model and luck.random() < 0.25:
        parts.append(phrases.out_of_character)
    return phrases.space.join(parts)


def _next_speaker(luck: Random, who: Identity, texts: list[str]) -> str:
    roll = luck.random()
    if roll < 0.008 * who.call:  # Now and then too early, which the protocol must ignore.
        return END_CHAT
    last = texts[-1].rpartition("\n\n")[2]
    others = [name for name in cast_in(texts[0]) if not last.startswith(f"{name}:")]
    return ANYONE if roll > 0.95 or not others else luck.choice(others)


def _critique(luck: Random, phrases: Phrases, dimension: str, transcript: str, harsh: bool) -> str:
    lines = transcript.split("\n\n")
    count = luck.randint(2, 5) + transcript.count(phrases.out_of_character) // 2 + 2 * harsh
    flaws = [
        {
            "instance": phrases.objection.format(luck.choice(lines)[:90]),
            "type": luck.choice(phrases.flaws),
            "severity": luck.randint(2, 4),
        }
        for _ in range(count)
    ]
    text = json.dumps({dimension: {"flaws": flaws}}, indent=2, ensure_ascii=False)
    return f"```json\n{text}\n```" if luck.random() < 0.5 else text


def _spoiled(luck: Random, text: str, judging: bool) -> Said:
    faults = [
        Said(""),
        Said(None),
        Said(None, "content_filter"),
        Said(text[: len(text) // 2], "length"),
        Said(f"<think>Let me consider.</think>\n\n{text}"),
    ]
    if judging:
        faults += [Said("No verdict yet."), Said(text.replace('"type"', "type", 1))]
    else:
        faults += [Said(text + " no, I will not go." * 6), Said(f"{text}\nA stranger: Me too.")]
    return luck.choice(faults)
