"""Finding the one critique that a judge meant, with every severity a whole number from 0 to 10."""

import json
import re
from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple

from gca.protocol.judge.critiques import (
    MAX_NESTING,
    Flaw,
    Unscorable,
    find_json,
    is_critique,
    unfenced,
)
from gca.protocol.names import DIMENSIONS
from gca.protocol.reading import loose_json
from gca.protocol.reading.letters import lower
from gca.protocol.reading.mends import Mend

MAX_SEVERITY = 10
_MAX_SCANNED = 100_000
"""The literal rules can take quadratic time, so they are told no longer text with prose in it."""

_FLAW_KEYS = {key: key for key in ("instance", "type", "severity")}
_NESTED = (dict, list)
_SEPARATORS = re.compile(r"[ _*-]")
_NUMERAL = re.compile(r" *([0-9]{1,2})(?:\.0+)? *")
_KEY = r"""(?:["'“‘]{0}["'”’]|[{{,]\s{{0,40}}{0}(?=\s*+:\s*+{1}))\s*+:"""
_PUNCTUATION = re.compile(r"""[\s{}\[\]:,"'“”‘’`#]|json|flaws""", re.ASCII)
_FLAWS_KEY = re.compile(_KEY.format("flaws", r"\["), re.ASCII)
_SEVERITY_KEY = re.compile(_KEY.format("severity", r"[0-9]+\s*+[,}]"), re.ASCII)
_RATING = re.compile(rf"""{_SEVERITY_KEY.pattern}\s*+["']?[0-9]""", re.ASCII)


class Critique(NamedTuple):
    flaws: list[Flaw]
    mends: frozenset[Mend] = frozenset()
    before: str = ""
    after: str = ""
    """With `before`, the rest of the text."""


def plain(text: str, dimension: str) -> Critique | None:
    """The quick case: one faultless critique, in a code fence or not, and nothing else."""
    body = unfenced(text)
    if body.count("{") + body.count("[") >= MAX_NESTING:
        return None
    value = loose_json.strict(body)
    critique = _critique(value, dimension) if isinstance(value, dict) else None
    return critique if critique and not critique.mends else None


def find(text: str, dimension: str) -> Critique | None:
    """The critique that the text gives, if there is no doubt about it.

    The format may be echoed ahead of the answer, empty or with placeholders. Any other rival, even
    one that cannot be read, leaves no telling which was meant.
    """
    if text.startswith('"') and isinstance(encoded := loose_json.strict(text), str):
        text = encoded
    critiques: list[Critique] = []
    gaps, position = [], 0
    for value, start, end in loose_json.objects(text):
        if critique := _critique(value, dimension):
            if loose_json.strict(text[start:end]) is None:
                critique = critique._replace(mends=critique.mends | {"syntax"})
            critiques.append(critique)
        elif not (value and is_critique(value) and dimension not in value):
            continue
        gaps.append(text[position:start])
        position = end
    if not critiques:
        return None
    *earlier, last = critiques
    before, after = " ".join(gaps), text[position:]
    if any(rival.flaws and rival.flaws != last.flaws for rival in earlier):
        return None
    if _in_doubt(last, lower(before), lower(after), dimension):
        return None
    return last._replace(before=before, after=after)


def says_no_more(text: str, dimension: str) -> bool:
    """Whether a text has no words but those of an empty critique."""
    return _PUNCTUATION.sub("", _folded(text)) in ("", _folded(dimension))


def taken_literally(text: str, dimension: str, flaws: Sequence[Flaw]) -> bool:
    """Whether the literal rules take these very flaws from the text."""
    try:
        value = find_json(text) if len(text) <= _MAX_SCANNED else None
    except Unscorable:
        return False
    if not (value and is_critique(value) and dimension in value):
        return False
    return json.dumps(value[dimension]["flaws"]) == json.dumps(flaws)


def _in_doubt(critique: Critique, before: str, after: str, dimension: str) -> bool:
    """Whether the text around a critique holds the remains of another, or of more of this one."""
    if _FLAWS_KEY.search(after) or _SEVERITY_KEY.search(after):
        return True
    reshaped = "shape" in critique.mends
    if reshaped and any(lower(other) in before for other in DIMENSIONS if other != dimension):
        return True
    listed, rated = bool(_FLAWS_KEY.search(before)), bool(_RATING.search(before))
    return (listed or rated) if reshaped else (listed and rated)


def _critique(value: dict[str, Any], dimension: str) -> Critique | None:
    mends: set[Mend] = set()
    try:
        flaws = [_flaw(flaw, mends) for flaw in _listed(value, dimension, mends)]
    except ValueError:
        return None
    return Critique(flaws, frozenset(mends))


def _listed(value: dict[str, Any], dimension: str, mends: set[Mend]) -> list[Any]:
    """The dimension's list of flaws, with or without each of its two wrappers."""
    value = _respelled(_unwrapped(value, dimension, mends), _OUTER_KEYS, mends)
    _check_unrated(value, but=_OUTER_KEYS.values())
    if dimension in value and "flaws" not in value:
        part = value[dimension]
    elif _names_only(value, dimension):
        part = value
    else:
        raise ValueError("not about this dimension alone")
    if isinstance(part, dict):
        part = _respelled(part, _OUTER_KEYS, mends)
        value = value | {dimension: part}
        _check_unrated(part, but=["flaws"])
        part = part.get("flaws")
    if not isinstance(part, list):
        raise ValueError("no list of flaws")
    if not is_critique(value):
        mends.add("shape")
    return part


def _unwrapped(value: dict[str, Any], dimension: str, mends: set[Mend]) -> dict[str, Any]:
    """An object less a lone key, such as `evaluation`, around the dimension."""
    match [*value.items()]:
        case [(key, dict(inner))] if dimension in inner and _folded(key) not in _OUTER_KEYS:
            mends.add("shape")
            return inner
    return value


def _names_only(value: dict[str, Any], dimension: str) -> bool:
    """Whether an object with no wrapper is about no other dimension, and has no rival inside."""
    named = {_OUTER_KEYS.get(_folded(text)) for text in value.values() if isinstance(text, str)}
    return named.isdisjoint(set(DIMENSIONS) - {dimension}) and value.keys().isdisjoint(DIMENSIONS)


def _check_unrated(value: dict[str, Any], but: Container[str] = ()) -> None:
    for key, part in value.items():
        if type(part) in _NESTED and key not in but and _RATING.search(lower(json.dumps(part))):
            raise ValueError("a severity stands outside the list that is scored")


def _flaw(flaw: object, mends: set[Mend]) -> Flaw:
    if not isinstance(flaw, dict):
        raise ValueError("a flaw is no object")
    fields = _respelled(flaw, _FLAW_KEYS, mends)
    _check_unrated(fields)
    severity = fields.get("severity", "")
    if isinstance(severity, str) and (numeral := _NUMERAL.fullmatch(severity)):
        severity = int(numeral[1])
    if isinstance(severity, bool) or severity not in range(MAX_SEVERITY + 1):
        raise ValueError("no severity on the scale")
    if isinstance(fields["severity"], int):
        return fields
    mends.add("severity")
    return fields | {"severity": int(severity)}


def _respelled(value: dict[str, Any], keys: Mapping[str, str], mends: set[Mend]) -> dict[str, Any]:
    """An object with the keys that matter spelled as the rules spell them."""
    if value.keys() <= {*keys.values()}:
        return value
    respelled = loose_json.unique((keys.get(_folded(key), key), v) for key, v in value.items())
    if respelled.keys() != value.keys():
        mends.add("key_case")
    return respelled


def _folded(key: str) -> str:
    return _SEPARATORS.sub("", lower(key))


_OUTER_KEYS = {_folded(key): key for key in (*DIMENSIONS, "flaws")}
