"""Transcripts that were made elsewhere: from Python, or a row for each in a JSON Lines file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from gca.engine.log.plan import MAX_TURNS
from gca.engine.sources.files import json_values, read_text
from gca.protocol.errors import BadInput, explain
from gca.protocol.play.text import well_formed
from gca.protocol.scenes import MAX_NAME_CHARS, MAX_TEXT_CHARS

_WellFormed = BeforeValidator(lambda value: well_formed(value) if isinstance(value, str) else value)


class Line(BaseModel, frozen=True, from_attributes=True):
    speaker: Annotated[str, Field(max_length=MAX_NAME_CHARS), _WellFormed]
    text: Annotated[str, Field(max_length=MAX_TEXT_CHARS), _WellFormed]


class Transcript(BaseModel, frozen=True):
    """Other keys are ignored."""

    scene: str
    lines: Annotated[list[Line], Field(min_length=1, max_length=MAX_TURNS)]


def parse_transcript(value: object, where: str) -> Transcript:
    try:
        return Transcript.model_validate(value)
    except ValidationError as error:
        raise BadInput(f"{where}: {explain(error)}.") from error


def read_transcripts(path: Path) -> Iterator[tuple[Transcript, str]]:
    """Each with its place in the file. One JSON list of rows serves as well."""
    for value, line in json_values(read_text(path), path):
        if isinstance(value, list):
            rows = [(row, f"{path}, row {number}") for number, row in enumerate(value, 1)]
        else:
            rows = [(value, f"{path}, line {line}")]
        yield from ((parse_transcript(row, where), where) for row, where in rows)
