"""Reading the files that users give, and writing the ones that they ask for."""

import io
import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from gca.engine.sources.kinds import binary_kind
from gca.protocol.errors import BadInput

MAX_FILE_BYTES = 256 * 1024 * 1024
_SPACE = re.compile(r"[ \t\n\ufeff]*")


def user_path(name: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's refuses a name like ~x)


def read_text(path: Path) -> str:
    """UTF-8, with or without a byte-order mark, and with any line endings."""
    try:
        with path.open("rb") as file:  # A pipe or a device does not say its size.
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise BadInput(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB.")
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        if kind := binary_kind(data):
            raise BadInput(f"{path} is not text: it is {kind}.") from error
        raise BadInput(f"{path} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from error
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error


def name_of(path: Path) -> str:
    """A file's name as text that can be stored. The name itself may be any bytes."""
    return os.fsencode(path.name).decode(errors="replace")


def json_values(text: str, where: object) -> Iterator[tuple[Any, int]]:
    """Each value of a JSON or JSON Lines text, with the line that it starts on."""
    decode, position, line = json.JSONDecoder().raw_decode, 0, 1
    counted = 0
    while (space := _SPACE.match(text, position)) and (start := space.end()) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, position = decode(text, start)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise BadInput(f"{where} is not valid JSON at {place}: {error.msg}.") from error
        except (ValueError, RecursionError) as error:
            raise BadInput(
                f"{where}, line {line}: a value nests too deeply or has too long a number."
            ) from error
        yield value, line


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file whole or not at all."""
    if path.exists() and not path.is_file():
        raise BadInput(f"Cannot write {path}: it is a folder or a device, not a file.")
    path = path.resolve()  # Write through a link, not over it.
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from error
