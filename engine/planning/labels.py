"""The names and tags that a user may give. Each is one line, so that it cannot pose as another."""

from collections.abc import Iterable, Mapping

from pydantic import TypeAdapter, ValidationError

from gca.engine.log.events import TagKey, TagValue
from gca.engine.log.parts import Label
from gca.engine.sessions.housekeeping import MOST_TAGS
from gca.protocol.errors import BadInput

_NAME = TypeAdapter(Label)
_TAGS = TypeAdapter(dict[TagKey, TagValue])


def checked_name(name: str) -> str:
    if not (_fits(_NAME, name) and _is_a_line(name)):
        raise BadInput("A name is 1 to 500 characters of text, on one line and not blank.")
    return name


def checked_tags(given: Mapping[str, object]) -> dict[str, str]:
    """A value is kept as text."""
    tags = {key: str(value) for key, value in given.items()}
    if not (_fits(_TAGS, tags) and all(map(_is_a_line, tags.values()))):
        raise BadInput(
            "A tag is KEY=VALUE, such as step=500. Its key is 1 to 50 letters, digits, _, . or -, "
            "and its value 1 to 200 characters on one line."
        )
    if len(tags) > MOST_TAGS:
        raise BadInput(f"An evaluation may have {MOST_TAGS} tags.")
    return tags


def split_tags(words: Iterable[str]) -> dict[str, str | None]:
    """From `KEY=VALUE`. A key alone has None."""
    tags: dict[str, str | None] = {}
    for key, equals, value in (word.partition("=") for word in words):
        if key in tags:
            raise BadInput(f"The tag {key!r} is given twice, and a tag has one value.")
        tags[key] = value if equals else None
    return tags


def tags_from(words: Iterable[str]) -> dict[str, str]:
    return checked_tags({key: value or "" for key, value in split_tags(words).items()})


def _fits(kind: TypeAdapter[str] | TypeAdapter[dict[str, str]], value: object) -> bool:
    try:
        kind.validate_python(value)
    except ValidationError:
        return False
    return True


def _is_a_line(text: str) -> bool:
    return text.splitlines() == [text] and not text.isspace()
