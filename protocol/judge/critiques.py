"""Reading a judge's reply (C22, C23).

This uses Python's `json`, as the authors do: it accepts NaN, lone surrogates and huge integers,
which orjson refuses.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

from gca.protocol.names import DIMENSIONS
from gca.protocol.steps import JudgingFault

Flaw = dict[str, Any]

MAX_NESTING = 100
MAX_SEVERITY_DIGITS = 100
OUR_LIMITS: tuple[JudgingFault, ...] = ("deep_nesting", "long_severity")
"""The authors' code has no such limits, and would go on."""

# Also matches a string that never closes, so that no character is scanned twice.
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+("?)')
_VALUE_START = re.compile(
    r'\{(?=[ \t\n\r]*+["}])|\[(?=[ \t\n\r]*+[-\[\]{"0-9tfnNI])'
    r'|["0-9]|-[0-9]|-?Infinity|true|false|null|NaN'
)
_BRACKET = re.compile(r"[\[\]{}]")
_STRING_OR_BRACKET = re.compile(f"{_STRING.pattern}|{_BRACKET.pattern}")
_decode = json.JSONDecoder().raw_decode


class Unscorable(Exception):
    """A reply of the kind on which the authors' code crashes, or one past `OUR_LIMITS`."""

    def __init__(self, code: JudgingFault, message: str) -> None:
        super().__init__(message)
        self.code = code


def find_json(reply: str) -> Any:
    """The longest JSON value in a reply, or None. A reply that is one value is that value."""
    with suppress(ValueError, RecursionError):  # Most are one object, which needs no search.
        if isinstance(value := json.loads(unfenced(reply)), dict):
            _check_nesting(reply)
            return value
    text = _STRING.sub(lambda s: s[0].replace("\n", "\\\\n") if s[1] else s[0], reply)
    try:
        values = list(_values(_Unlined(text)))
    except RecursionError as error:
        raise _too_deep() from error
    except ValueError as error:  # Python refuses to read an integer of thousands of digits.
        raise Unscorable(
            "long_number", "the judge's reply holds a number too long to read"
        ) from error
    if len(values) == 1:
        return values[0]
    return max(values, key=lambda value: len(json.dumps(value)), default=None)


def unfenced(reply: str) -> str:
    return reply.removeprefix("```json").removeprefix("```").removesuffix("```")


class _Unlined(str):
    """A `JSONDecodeError` searches all the text before it for its line. This spares it that."""

    def count(self, *_: object) -> int:
        return 0

    def rfind(self, *_: object) -> int:
        return -1


def _values(text: _Unlined) -> Iterator[Any]:
    """What trying each position in turn would find, without the tries that are bound to fail."""
    position = broken_until = 0
    unclosed: set[int] = set()
    while found := _VALUE_START.search(text, position):
        start = found.start()
        position = start + 1
        # An escaped quote in a broken string, or a bracket left open in a broken value, would
        # break at the same place.
        if start in unclosed or (found[0] == '"' and start < broken_until):
            continue
        try:
            value, position = _decode(text, start)
        except json.JSONDecodeError as error:
            if found[0] == '"':
                # The error of a string that never closes points at its opening quote.
                broken_until = len(text) if error.pos == start else error.pos
            else:
                _check_nesting(text[start : error.pos])
                unclosed.update(_left_open(text, position, error.pos))
        else:
            if found[0] in "[{":
                _check_nesting(text[start:position])
            yield value


def _left_open(text: str, start: int, end: int) -> list[int]:
    """Where the brackets are that a stretch of valid JSON opens and does not close."""
    opened = []
    for token in _STRING_OR_BRACKET.finditer(text, start, end):
        if token[0] in "[{":
            opened.append(token.start())
        elif token[0] in "]}":
            opened.pop()
    return opened


def _check_nesting(valid: str) -> None:
    """Python's own limit varies with its version. A replay needs one that does not."""
    if valid.count("[") + valid.count("{") > MAX_NESTING:
        brackets = _BRACKET.findall(_STRING.sub("", valid))
        if max(accumulate(1 if b in "[{" else -1 for b in brackets), default=0) > MAX_NESTING:
            raise _too_deep()


def _too_deep() -> Unscorable:
    return Unscorable(
        "deep_nesting", f"the judge's reply nests more than {MAX_NESTING} levels deep"
    )


def is_critique(value: object) -> bool:
    return isinstance(value, dict) and all(
        key in DIMENSIONS and isinstance(part, dict) and _lists_flaws(part.get("flaws"))
        for key, part in value.items()
    )


def _lists_flaws(flaws: object) -> bool:
    # The authors only iterate, so "" and {} pass as lists of no flaws.
    return isinstance(flaws, list | str | dict) and all(isinstance(f, dict) for f in flaws)


def flaws_in(critique: dict[str, Any], dimension: str) -> list[Flaw]:
    if dimension not in critique:
        raise Unscorable(
            "other_dimension", f"the judge was asked about {dimension} and answered about another"
        )
    flaws = list(critique[dimension]["flaws"])
    if any(abs(counted_severity(flaw)) >= 10**MAX_SEVERITY_DIGITS for flaw in flaws):
        raise Unscorable(
            "long_severity", f"the judge gave a severity of more than {MAX_SEVERITY_DIGITS} digits"
        )
    return flaws


def counted_severity(flaw: Flaw) -> int:
    """C23: only Python integers count, `true` among them, and no severity counts as 1."""
    severity = flaw.get("severity")
    return 1 if severity is None else int(severity) if isinstance(severity, int) else 0


def severity_sum(flaws: Iterable[Flaw]) -> int:
    """S (C23): the sum of the severities as they count, with no range check."""
    return sum(map(counted_severity, flaws))


def parse_flaws(dimension: str, text: str) -> list[Flaw]:
    """Read flaws that were stored as JSON, perhaps by someone else, under the same limits."""
    try:
        critique = {dimension: {"flaws": json.loads(text)}}
    except (ValueError, RecursionError) as error:
        raise Unscorable("not_flaws", "the flaws are not JSON") from error
    _check_nesting(text)
    if not is_critique(critique):
        raise Unscorable("not_flaws", "the flaws are not a list of objects")
    return flaws_in(critique, dimension)
