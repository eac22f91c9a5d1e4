"""A Python function in a model's place: what it is given, what it returns, and how it is named."""

import importlib.util
import re
import sys
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from gca.engine.log.parts import Count, Dollars
from gca.protocol.errors import BadInput
from gca.protocol.steps import Message

IN_A_FILE = re.compile(r"(.+\.py):([^\W\d][\w.]*)")
_folders: set[Path] = set()
"""Of the files that have been loaded."""


@dataclass(frozen=True)
class Call:
    """One request. `messages` is all that a model would get, and is the function's to change."""

    messages: list[Message]
    temperature: float | None
    max_tokens: int
    role: Literal["actor", "environment", "nsp", "judge"]
    scene: str
    """Its id."""
    character: str
    """Who is to speak. For the other roles: `Environment`, `NSP`, or the dimension to judge."""
    round: int
    """How many lines have been spoken."""
    session: str
    """The same for all of a session's calls, also after a resume, and for no other's."""


class Answer(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """A function's text, with what it used."""

    text: str
    input_tokens: Count = 0
    output_tokens: Count = 0
    cost: Dollars | None = None
    truncated: bool = False
    """Whether the text was cut off at `max_tokens`."""


Function = Callable[[Call], str | Answer | Awaitable[str | Answer]]


def name_of_function(function: Callable[..., Any] | str) -> str:
    """The same whether it is given as an object or as `file.py:function`."""
    if isinstance(function, str):
        return re.split("[:.]", function)[-1]
    if isinstance(function, partial):
        return name_of_function(function.func)
    return str(getattr(function, "__name__", type(function).__name__))


def load_function(given: str) -> Function:
    """Run the file of `file.py:function`. Only what a user has just typed may come here."""
    if not (found := IN_A_FILE.fullmatch(given)):
        raise BadInput(f"{given!r} should look like file.py:function.")
    value = _module(Path(found[1]).expanduser().resolve())
    for name in found[2].split("."):
        if not hasattr(value, name):
            raise BadInput(f"{found[1]} has no {found[2]}.")
        value = getattr(value, name)
    if not callable(value) or isinstance(value, type):
        raise BadInput(f"{found[2]} in {found[1]} is not a function or a callable object.")
    function: Function = value
    return function


@cache
def _module(path: Path) -> Any:
    """It may import its neighbours.

    It has its own name if that is free, so that they, and processes that it spawns, can import it.
    """
    if not path.is_file():
        raise BadInput(f"There is no file {path}.")
    _refuse_namesakes(path)
    _folders.add(path.parent)
    sys.path.append(str(path.parent))
    importlib.invalidate_caches()
    try:
        if _file_of(path.stem) == path:
            return importlib.import_module(path.stem)
        spec = importlib.util.spec_from_file_location(f"_gca_{len(sys.modules)}", path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        own = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename == str(path)
        ]
        line = f", line {own[-1].lineno}" if own else ""
        raise BadInput(f"Cannot load {path}{line}: {type(error).__name__}: {error}") from error
    return module


def _file_of(module: str) -> Path | None:
    """What an import of that name would give."""
    if module in sys.modules:
        file = getattr(sys.modules[module], "__file__", None)
    else:
        spec = importlib.util.find_spec(module) if module.isidentifier() else None
        file = spec and spec.origin
    return Path(file).resolve() if file else None


def _refuse_namesakes(path: Path) -> None:
    """A process has one module of a name, so one agent would silently run on another's code."""
    for folder in sorted(_folders - {path.parent}):
        if shared := (_names_in(folder) & _names_in(path.parent)) - {path.stem}:
            raise BadInput(
                f"{path.parent} and {folder} both have a module {min(shared)}, and their functions "
                "would get the same one. Rename one, or use a process for each."
            )


def _names_in(folder: Path) -> set[str]:
    packages = {file.parent.name for file in folder.glob("*/__init__.py")}
    return packages | ({file.stem for file in folder.glob("*.py")} - {"__init__", "__main__"})
