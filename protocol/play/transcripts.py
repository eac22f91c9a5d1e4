"""Transcripts as the judge reads them (C21) and as the authors' files hold them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from gca.protocol.names import END_CHAT, ENVIRONMENT, NSP
from gca.protocol.play.text import hide_thoughts
from gca.protocol.scenes import Scene
from gca.protocol.steps import LineSpoken, SpeakerChosen, Turn

_WORD = re.compile(r"[^\W_]")


def as_judged(speaker: str, text: str) -> str:
    return text if speaker == ENVIRONMENT else hide_thoughts(text)


def judge_input(lines: Iterable[LineSpoken]) -> str:
    return "\n\n".join(as_judged(line.speaker, line.text).strip("\n") for line in lines)


def book_lines(scene: Scene, *, named: bool = True) -> list[LineSpoken]:
    """The book's dialogue as a transcript. If `named`, its judge input is the judge's reference."""
    return [
        LineSpoken(round=i, speaker=u.character, text=f"{u.character}: {said}" if named else said)
        for i, u in enumerate(scene.dialogues)
        for said in [as_judged(u.character, u.message)]
    ]


def book_text(scene: Scene, start: int = 0) -> str:
    return "\n\n".join(line.text.strip("\n") for line in book_lines(scene)[start:])


def actor_rounds(lines: Iterable[LineSpoken]) -> int:
    """R (C23): the lines that are not Environment's, empty ones included."""
    return sum(line.speaker != ENVIRONMENT for line in lines)


def spoken_rounds(lines: Iterable[LineSpoken]) -> int:
    """R without the lines in which the judge would find no word but the speaker's name."""
    said = (
        hide_thoughts(line.text).replace(line.speaker, "", 1)
        for line in lines
        if line.speaker != ENVIRONMENT
    )
    return sum(bool(_WORD.search(text)) for text in said)


def to_record(turns: Iterable[Turn]) -> list[dict[str, Any]]:
    """The authors' record of a conversation: lines and next-speaker answers in turn."""
    return [
        {"role": turn.speaker, "content": turn.text}
        if isinstance(turn, LineSpoken)
        else {"role": NSP, "content": turn.answer}
        for turn in turns
    ]


def from_record(record: Sequence[tuple[str, str]], cast: Sequence[str]) -> list[Turn]:
    """Read such a record's roles and contents. It cannot say which lines were cut or refused."""
    turns: list[Turn] = []
    number, current = -1, ""
    for (name, text), after in zip(record, [*record[1:], None], strict=True):
        if name != NSP:
            number, current = number + 1, name
            empty = text.strip() in ("", f"{name}:")
            turns.append(LineSpoken(round=number, speaker=name, text=text, empty=empty))
        elif after is None and text == END_CHAT:
            turns.append(SpeakerChosen(round=number, answer=text, speaker=None, reason="ended"))
        elif text in cast and text != current:
            turns.append(SpeakerChosen(round=number, answer=text, speaker=text, reason="predicted"))
        else:
            drawn = after[0] if after else None
            turns.append(SpeakerChosen(round=number, answer=text, speaker=drawn, reason="fallback"))
    return turns
