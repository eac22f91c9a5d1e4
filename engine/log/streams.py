"""How events become rows, and rows become checked events again.

An event's *state* is a line of JSON, then its raw `body` if it has one. Its hash covers the hash
before it, its place, its topic and its state. A row holds that hash, then the state's piece of one
Zstandard frame that runs through the stream: requests repeat their history, and so cost little.
"""

import hashlib
import time
from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import Any, NamedTuple

import orjson
import zstandard
from eventsourcing.persistence import StoredEvent
from pydantic import BaseModel, ValidationError

from gca.engine.log.events import TOPICS
from gca.engine.log.upcasting import UPCASTERS
from gca.protocol.errors import Mismatch, TooNew, explain
from gca.protocol.steps import Fact

GENESIS = bytes(32)
_UNKNOWN = ("extra_forbidden", "literal_error", "unexpected_positional_argument")
"""How pydantic refuses a field, a code or a count that a later release has added."""
# A small window: a run holds one compressor for each open session.
_COMPRESSION = zstandard.ZstdCompressionParameters.from_level(1, window_log=15, hash_log=12)


class Link(NamedTuple):
    """An event as bytes."""

    version: int
    topic: str
    state: bytes
    hash: bytes


class Record(NamedTuple):
    """An event in its place."""

    version: int
    at: float
    """Seconds since the epoch."""
    event: Fact
    hash: bytes


def session_stream(evaluation: str, session: int) -> str:
    return f"{evaluation}/{session}"


def now() -> int:
    """Milliseconds since the epoch."""
    return time.time_ns() // 1_000_000


def _chain(previous: bytes, stream: str, version: int, topic: str, state: bytes) -> bytes:
    place = f"{stream}\n{version}\n{topic}\n".encode()
    return hashlib.sha256(b"".join((previous, place, state))).digest()


def _plain(value: BaseModel | tuple[object, ...]) -> object:
    return tuple(value) if isinstance(value, tuple) else value.model_dump(round_trip=True)


class StreamWriter:
    """Turns the next events of one stream into rows."""

    def __init__(self, stream: str, after: Record | None = None) -> None:
        self.stream = stream
        self.version = after.version if after else 0
        self.head = after.hash if after else GENESIS
        compressor = zstandard.ZstdCompressor(compression_params=_COMPRESSION)
        self._packer: Any = compressor.chunker(chunk_size=4096)

    def write(self, event: Fact, at: int | None = None) -> tuple[Record, StoredEvent]:
        at = at or now()
        fields = {"at": at, **event.__dict__}
        body = fields.pop("body", b"")
        line = orjson.dumps(fields, _plain, orjson.OPT_APPEND_NEWLINE)
        row = self.write_state(event.TOPIC, line + body)
        return Record(self.version, at / 1000, event, self.head), row

    def write_state(self, topic: str, state: bytes) -> StoredEvent:
        self.version += 1
        self.head = _chain(self.head, self.stream, self.version, topic, state)
        piece = b"".join((self.head, *self._packer.compress(state), *self._packer.flush()))
        return StoredEvent(self.stream, self.version, topic, piece)


def packed(stream: str, states: Iterable[tuple[str, bytes]]) -> list[StoredEvent]:
    """A whole stream's topics and states, as rows."""
    return list(starmap(StreamWriter(stream).write_state, states))


def chained(stream: str, states: Iterable[tuple[str, bytes]]) -> Iterator[Link]:
    """The same, as `verified` would read those rows."""
    head = GENESIS
    for version, (topic, state) in enumerate(states, 1):
        head = _chain(head, stream, version, topic, state)
        yield Link(version, topic, state, head)


def verified(stream: str, rows: Iterable[StoredEvent]) -> Iterator[Link]:
    """Unpack a stream's rows, checking each against the chain."""
    head, decompressor = GENESIS, zstandard.ZstdDecompressor()
    unpacker = decompressor.decompressobj()
    for version, row in enumerate(rows, 1):
        if row.originator_version != version:
            raise Mismatch("version", "the event is missing", event=version)
        try:
            piece = row.state[32:]
            if piece.startswith(zstandard.FRAME_HEADER):  # Each process starts its own frame.
                unpacker = decompressor.decompressobj()
            state = unpacker.decompress(piece)
        except (zstandard.ZstdError, TypeError) as error:
            detail = f"the {row.topic} event was changed or moved: it does not unpack"
            raise Mismatch("hash", detail, event=version) from error
        head = _chain(head, stream, version, row.topic, state)
        if head != row.state[:32]:
            detail = f"the {row.topic} event was changed or moved: its hash breaks the chain"
            raise Mismatch("hash", detail, event=version)
        yield Link(version, row.topic, state, head)


def decode(link: Link) -> Record:
    kind = TOPICS.get(link.topic)
    if kind is None:
        raise _newer(link)
    line, _, body = link.state.partition(b"\n")
    try:
        fields = orjson.loads(line)
        if not 0 <= (at := fields.pop("at") / 1000) < 2**36:
            raise ValueError
        if "body" in kind.__pydantic_fields__:
            fields["body"] = body
        if upcast := UPCASTERS.get(link.topic):
            upcast(fields)
        event = kind.__pydantic_validator__.validate_python(fields)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        if isinstance(error, ValidationError) and error.errors()[0]["type"] in _UNKNOWN:
            raise _newer(link) from error
        detail = explain(error) if isinstance(error, ValidationError) else "it is not an event"
        raise Mismatch(link.topic, detail, event=link.version) from error
    return Record(link.version, at, event, link.hash)


def _newer(link: Link) -> TooNew:
    return TooNew(f"A {link.topic!r} event")


def evaluation_digest(head: bytes, session_heads: Iterable[bytes]) -> str:
    """One hash over the evaluation's own stream and its sessions' streams, in order."""
    return hashlib.sha256(b"".join((head, *session_heads))).hexdigest()
