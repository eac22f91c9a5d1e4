"""The exception tree. Each message says what happened, where, and what to do next.

GcaError
├── BadInput      a file, option or name that the user can correct
│   └── TooNew    a log that only a later gca can read
├── StoreError    the database could not be read or written
├── Mismatch      the log disagrees with its hashes, the rules or the tables
├── SessionFailed one call to an evaluator has no score
└── Stopped       an evaluator takes no more calls
"""

from collections.abc import Mapping
from typing import TypeVar

from pydantic import ValidationError

T = TypeVar("T")


class GcaError(Exception):
    """Base of every error that gca raises on purpose."""


class BadInput(GcaError):
    """A file, option or name that the user can correct."""


class TooNew(BadInput):
    """A log names an event, field, protocol, wire or reading that this gca does not have."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.what = what

    def __str__(self) -> str:
        return f"{self.what} comes from a newer gca. Upgrade to read it."


class StoreError(GcaError):
    """The database could not be read or written."""


class Mismatch(GcaError):
    """The first place where a log differs from what it should be."""

    def __init__(
        self, field: str, detail: str, *, session: int | None = None, event: int | None = None
    ) -> None:
        super().__init__(field, detail)
        self.field = field
        self.detail = detail
        self.session = session
        self.event = event

    def __str__(self) -> str:
        place = "evaluation" if self.session is None else f"session {self.session}"
        event = "" if self.event is None else f", event {self.event}"
        return f"{place}{event}, {self.field}: {self.detail}"


class SessionFailed(GcaError):
    """One call to an evaluator has no score. Its other calls go on."""

    def __init__(self, session: int, reason: str) -> None:
        super().__init__(session, reason)
        self.session = session
        self.reason = reason

    def __str__(self) -> str:
        return f"Session {self.session} has no score. {self.reason}"


class Stopped(GcaError):
    """An evaluator takes no more calls: it is closed, or has met its budget or an error."""


def known(registry: Mapping[str, T], kind: str, name: str) -> T:
    """The protocol, wire or reading that a log names."""
    if name not in registry:
        raise TooNew(f"The {kind} {name!r}")
    return registry[name]


def explain(error: ValidationError) -> str:
    """One line for the first fault that pydantic found. It never quotes the value."""
    first = error.errors(include_input=False, include_url=False)[0]
    path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"]).lstrip(".")
    message = {
        "missing": "is missing",
        "extra_forbidden": "is not a known setting",
        "model_type": "should be an object",
        "too_short": f"should hold at least {first.get('ctx', {}).get('min_length')}",
        "too_long": f"should hold at most {first.get('ctx', {}).get('max_length')}",
    }.get(first["type"], first["msg"].removeprefix("Value error, ").removeprefix("Input "))
    return f"{path} {message}" if path else message
