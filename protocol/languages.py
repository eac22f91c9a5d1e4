"""Scenes in Chinese: knowing one, and its brackets and tokens.

A log names the treatment of each scene, and none for one that is read as English. A released
treatment never changes, but `language_of` may: a replay does not ask it.
"""

import re
from typing import Final, Literal

from gca.protocol.names import ENVIRONMENT
from gca.protocol.scenes import Scene, Utterance

Language = Literal["zh-1"]
CHINESE: Final = "zh-1"

HAN = re.compile("[\u3400-\u9fff]")
_OTHER_WORD = re.compile("[A-Za-z]+|[\u3040-\u30ff]")
"""Each kana is one, as Japanese has about as many of them as of Han characters, or more."""
_HAN_FOR_EACH_OTHER = 2
_TOKEN = re.compile(r"[a-z0-9]+|\S", re.ASCII)

_SQUARE = str.maketrans("【】［］", "[][]")
_NARROW = {0x3000: 0x20} | {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_FOLDED = {code: chr(_NARROW.get(code, code)).lower() for code in (*_NARROW, *range(0x41, 0x5B))}


def language_of(scene: Scene) -> Language | None:
    said = " ".join(line.message for line in scene.dialogues)
    han = len(HAN.findall(said))
    return CHINESE if han and han > _HAN_FOR_EACH_OTHER * len(_OTHER_WORD.findall(said)) else None


def narrow(text: str) -> str:
    """The text with ASCII in place of its full-width forms."""
    return text.translate(_NARROW)


def square_brackets(speaker: str, text: str) -> str:
    """A line with its thoughts in the brackets that the rules hide. Environment has no thoughts."""
    return text if speaker == ENVIRONMENT else text.translate(_SQUARE)


def as_read(scene: Scene, language: Language | None) -> Scene:
    """The scene with the book's thoughts marked as the rules know them."""
    if language is None:
        return scene
    dialogues = [
        Utterance(character=line.character, message=square_brackets(line.character, line.message))
        for line in scene.dialogues
    ]
    return Scene.model_validate(scene.model_dump(by_alias=True) | {"dialogues": dialogues})


def characters(text: str) -> list[str]:
    """Tokens for BLEU and ROUGE-L: each character, but a Latin word or a number whole."""
    return _TOKEN.findall(text.translate(_FOLDED))
