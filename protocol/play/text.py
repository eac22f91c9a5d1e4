"""Who says a line, and what others hear of it (C13, C16, C19, C21, H2).

Each rule takes time in proportion to its text, whatever a model writes.
"""

import re

_THOUGHT = re.compile(r"\[[^\]]*\]")
_HIDDEN_BLOCKS = [
    (re.compile(rf"<{name}think(?:ing)?\s*+>"), re.compile(rf"</{name}think(?:ing)?\s*+>"))
    for name in (r"\s*+system[_\s]++", r"\s*+role[_\s]++", r"[_\s]++")
]
# Each run of whitespace belongs to the mark before it, so there is one way to give it back.
_LABELLED = re.compile(
    r"next\s++speaker\s*(?:(?:\*\*|#)\s*)?(?:(?:[-:]|\bis\b)\s*)?\*?([^\n*]+)", re.IGNORECASE
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no request, file or database can hold, with U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def hide_thoughts(text: str) -> str:
    """C16, C21: a line as the others hear it."""
    kept = []
    for line in text.split("\n"):
        if end := line.rfind("]") + 1:  # No span can open after the last bracket.
            line = _THOUGHT.sub("", line[:end]) + line[end:]
        if line := line.strip():
            kept.append(line)
    text = "\n".join(kept)
    if "</" in text:
        for opening, closing in _HIDDEN_BLOCKS:
            text = _without_blocks(text, opening, closing)
    return text


def _without_blocks(text: str, opening: re.Pattern[str], closing: re.Pattern[str]) -> str:
    pieces, position = [], 0
    while (start := opening.search(text, position)) and (end := closing.search(text, start.end())):
        pieces.append(text[position : start.start()].strip())
        position = end.end()
    return "".join(pieces) + text[position:].strip()


def name_speaker(text: str, speaker: str) -> str:
    """C16: put the speaker's name in front, unless some line of the text starts with it."""
    marks = (f"{speaker}:", f"{speaker}：")
    if any(line.strip().startswith(marks) for line in text.split("\n")):
        return text
    return f"{speaker}: {text}"


def own_part(text: str, speaker: str) -> str:
    """C19: the first run of lines that belongs to the speaker. Any colon names an owner."""
    kept: list[str] = []
    owner = None
    for line in text.split("\n"):
        name, colon, _ = line.partition(":")
        if colon:
            owner = name.strip()
        if owner == speaker:
            kept.append(line + "\n")
        elif kept:
            break
    return "".join(kept)


def named_speaker(reply: str) -> str:
    """C13: the answer in a next-speaker reply."""
    name, colon, _ = reply.partition(":")
    return name.strip() if colon else reply


def labelled_speaker(reply: str) -> str:
    """H2: what follows a reply's last label, less its closing marks; or else C13's answer."""
    values: list[str] = _LABELLED.findall(reply) or [""]
    return values[-1].strip().rstrip(".,!\"'") or named_speaker(reply)
