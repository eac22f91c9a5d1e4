"""The `coser` prompt set, read out of the authors' source files as text. Nothing is executed.

The files are pinned by hash, so a line number names a string for good.
"""

import ast
import threading
import warnings
from collections.abc import Mapping
from functools import cache
from typing import Any

from gca.protocol.prompts import PromptSet, Rubric
from gca.protocol.rules import Rules

_FILES = ("main", "agent", "prompts", "utils")
_REASONING_NSP = "later_utils"
"""H1: the one prompt that their later code changes is in this file."""

# Neither `ast.parse` (in Python 3.11.7) nor `catch_warnings` is safe in two threads at once.
_PARSING = threading.Lock()

# Our placeholder for each expression that stands in one of their f-strings.
_SLOTS = {
    "character": "name",
    "other_character": "name",
    "name": "name",
    "book_name": "book",
    "character_profile": "profile",
    "profile": "profile",
    "scenario": "scenario",
    "motivation": "motivation",
    "other_character_profiles_str": "others",
    "output_format": "format",
    "decorator": "separator",
    "random.choice(model_roles)": "identity",
    "major_characters": "major_characters",
    "all_characters": "cast",
    "args.continue_from": "count",
    "json_response": "reply",
}


def _value(node: ast.expr) -> Any:
    """A literal's value, where an f-string's value is a template."""
    match node:
        case ast.JoinedStr(values=parts):
            return "".join(map(_value, parts))
        case ast.FormattedValue(value=ast.Name(id="ENVIRONMENT")):
            return "Environment"
        case ast.FormattedValue(value=expression):
            return f"{{{_SLOTS[ast.unparse(expression)]}}}"
        case ast.List(elts=items):
            return list(map(_value, items))
        case ast.Call(args=[options]):
            return _value(options)
        case ast.BinOp(left=ast.Attribute(), right=suffix):
            return _value(suffix)
        case ast.BinOp(left=left, op=op, right=right):
            first, second = _value(left), _value(right)
            return first * second if isinstance(op, ast.Mult) else first + second
    return ast.literal_eval(node)


@cache
def _assignments(source: bytes) -> dict[int, ast.expr]:
    """What is assigned on each line."""
    with _PARSING, warnings.catch_warnings(action="ignore"):
        nodes = ast.walk(ast.parse(source))
    return {n.lineno: n.value for n in nodes if isinstance(n, ast.Assign | ast.AugAssign)}


def files_for(rules: Rules) -> list[str]:
    return [*_FILES, *[_REASONING_NSP] * rules.nsp_reasons]


def read_coser_prompts(files: Mapping[str, bytes]) -> PromptSet:
    main, agent, prompts, utils = (_assignments(files[name]) for name in _FILES)
    nsp = _assignments(files[_REASONING_NSP])[394] if _REASONING_NSP in files else utils[390]
    critic = _value(prompts[1])
    return PromptSet(
        character=_value(utils[243]) + _value(utils[248]),
        others=_value(utils[241]).replace("{others}", "{profiles}"),
        other=_value(utils[235]),
        separators=_value(utils[232]),
        motivation=_value(utils[240]),
        format=_value(utils[223]),
        format_with_example=_value(utils[226]),
        format_without_thoughts=_value(utils[221]),
        brevity=_value(agent[336]),
        own_name=_value(agent[340]),
        environment=_value(utils[368]),
        identities=_value(utils[361]),
        nsp=_value(nsp),
        judge=critic["self-play-deduct-template"],
        continued=_value(main[424]),
        dimensions={
            name: Rubric(brief=details["dimension_brief"], criteria=details["dimension_criteria"])
            for name, details in critic["dimension_details"].items()
        },
        repair=_value(utils[433]),
    )
