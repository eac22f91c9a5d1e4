"""Audit bundles: one file with an evaluation's events, texts, claimed results and digest.

A bundle is one Zstandard frame. Inside, a line of JSON (the manifest) is followed by entries: a
line `[stream, topic, size]` or `["text", "", size]`, then that many bytes and a newline. The line
`["end", "", 0]` closes it. The evaluation's stream comes first, then its sessions' in order. Hashes
are left out, as a reader must work them out anyway. A bundle that packs too well for a reader's
limits is padded, with a frame that Zstandard skips.

A bundle is untrusted. Reading one parses it under fixed limits, and does nothing else.
"""

import io
import os
import re
import struct
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Literal

import orjson
import zstandard
from pydantic import BaseModel, Field, ValidationError

from gca.engine.log.events import RequestSent, TagKey, TagValue
from gca.engine.log.sqlite import is_database
from gca.engine.log.store import Store, text_hash
from gca.engine.log.streams import GENESIS, evaluation_digest, packed, session_stream
from gca.engine.sessions.evaluation import ID, Evaluation, in_session
from gca.engine.sessions.housekeeping import MOST_TAGS, labelling, record_edits
from gca.projections.analysis.results import Results
from gca.projections.tables.projector import SESSIONS_A_WRITE
from gca.protocol.errors import BadInput, GcaError, Mismatch
from gca.protocol.steps import Fact
from gca.replay.claims import claims
from gca.replay.sessions import Loose

FORMAT = 1
MAX_ENTRY_BYTES = 32 * 1024 * 1024
MAX_UNPACKED_BYTES = 16 * 1024**3
MAX_EXPANSION = 1000
"""Beyond its first 64 MiB, a bundle may unpack to this many times its size."""

_FREE_BYTES = 64 * 1024 * 1024
_ENTRY_WEIGHT = 1024  # What an entry counts for on top of its size, so that tiny ones are bounded.
_MAX_LINE = 64 * 1024
_WINDOW_LOG = 23
_WEIGHT_IN_HAND = 16 * 1024 * 1024
_SKIPPABLE_FRAME = 0x184D2A50
_END = ("end", "", b"")


class Manifest(BaseModel, frozen=True):
    format: Literal["gca-bundle"]
    version: int
    evaluation: str = Field(pattern=f"^{ID.pattern}$")
    name: str
    renamed: bool = False
    tags: dict[TagKey, TagValue] = Field(default={}, max_length=MOST_TAGS)
    """The digest covers neither these, nor the name of an evaluation that was `renamed`."""
    digest: str
    results: dict[str, Any]

    @property
    def labels(self) -> list[Fact]:
        try:
            return labelling(self.name if self.renamed else None, self.tags)
        except ValidationError as error:
            raise _broken("it was changed: its name is empty or too long") from error


def is_bundle(path: Path) -> bool:
    if is_database(path):
        return False
    try:
        with path.open("rb") as file:
            return file.read(4) == zstandard.FRAME_HEADER
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error


def names_a_bundle(word: str | Path) -> bool:
    """For a word that may as well be an evaluation's name, and too long for a path."""
    return os.path.isfile(word) and os.access(word, os.R_OK) and is_bundle(Path(word))  # noqa: PTH113


def write_bundle(evaluation: Evaluation, results: Results, file: BinaryIO) -> None:
    """Into a new file. Whatever this writes, `unpacking` reads."""
    settings = zstandard.ZstdCompressionParameters.from_level(
        6, window_log=_WINDOW_LOG, write_checksum=True
    )
    manifest = Manifest(
        format="gca-bundle",
        version=FORMAT,
        evaluation=evaluation.id,
        name=results.name,
        renamed=results.name != results.design.name,
        tags=results.tags,
        digest=results.digest,
        results=claims(results),
    )
    weight = 0
    with zstandard.ZstdCompressor(compression_params=settings).stream_writer(
        file, closefd=False
    ) as out:
        out.write(manifest.model_dump_json(exclude_defaults=True).encode() + b"\n")
        for stream, topic, data in chain(entries(evaluation, results.digest), [_END]):
            line = orjson.dumps([stream, topic, len(data)], option=orjson.OPT_APPEND_NEWLINE)
            weight += _weight(line, len(data))
            if len(data) > MAX_ENTRY_BYTES or weight > MAX_UNPACKED_BYTES:
                raise BadInput(
                    f"{results.name} is too large for a bundle ({MAX_ENTRY_BYTES >> 20} MiB an "
                    f"event, and {MAX_UNPACKED_BYTES >> 30} GiB in all). Hand over its store."
                )
            out.write(b"%b%b\n" % (line, data))
    if (lacking := weight - _allowance(file.tell())) > 0:
        padding = lacking // MAX_EXPANSION
        file.write(struct.pack("<II", _SKIPPABLE_FRAME, padding) + bytes(padding))


def _weight(header: bytes, size: int) -> int:
    return len(header) + size + _ENTRY_WEIGHT


def _allowance(file_size: int) -> int:
    return min(MAX_UNPACKED_BYTES, _FREE_BYTES + MAX_EXPANSION * file_size)


def entries(evaluation: Evaluation, digest: str) -> Iterator[tuple[str, str, bytes]]:
    """All of an evaluation's events and texts, each checked against its hash."""
    store, heads = evaluation.store, []
    written: set[str] = set()

    def texts(*keys: str | None) -> Iterator[tuple[str, str, bytes]]:
        for key in keys:
            if key and key not in written:
                written.add(key)
                yield "text", "", store.text(key)

    yield from texts(evaluation.design.prompts)
    for number in (None, *evaluation.numbers):
        stream, head = evaluation.id, GENESIS
        with in_session(number):
            if number:  # Each text goes beside the events that resemble it, which packs best.
                stream, entry = session_stream(evaluation.id, number), evaluation.entry(number)
                yield from texts(evaluation.scenes[entry.scene].text, entry.given)
            for link in store.links(stream):
                if link.topic == RequestSent.TOPIC:
                    yield from texts(orjson.loads(link.state.partition(b"\n")[0])["prompt"])
                yield stream, link.topic, link.state
                head = link.hash
        heads.append(head)
    if evaluation_digest(heads[0], heads[1:]) != digest:
        raise Mismatch("digest", "the tables do not reflect the log; `gca replay` says where")


@contextmanager
def unpacking(path: Path, store: Store) -> Iterator[tuple[Manifest, Iterator[Loose]]]:
    """Put a bundle's texts and own stream into a new, empty store. Nothing is yet known to be true.

    The block begins with that stream stored. Each step of the iterator gives some more sessions,
    whole. The file is read to its end whatever the block finds, since damage to the file is the
    cause to report.
    """
    decompressor = zstandard.ZstdDecompressor(max_window_size=1 << _WINDOW_LOG)
    with path.open("rb") as file:
        reader = io.BufferedReader(decompressor.stream_reader(file, read_across_frames=True))

        def read() -> Iterator[tuple[str, str, bytes]]:
            yield from _read_entries(reader, _allowance(path.stat().st_size))
            # The reader checks a checksum that it meets, but is silent if the file ends first.
            if reader.read(1):
                raise _broken("something follows its end")
            _require_whole_frame(file)

        try:
            manifest = _manifest(path, reader.readline(_MAX_LINE))
            record_edits(store, manifest.evaluation, *manifest.labels)
            arriving = _streams(read(), manifest.evaluation, store)
            store.append(packed(manifest.evaluation, next(arriving).get(0, ())))
            try:
                yield manifest, arriving
            except GcaError:
                deque(arriving, maxlen=0)
                raise
            deque(arriving, maxlen=0)
        except zstandard.ZstdError as error:
            raise _broken(f"it was changed or is damaged ({error})") from error


def _broken(detail: str) -> Mismatch:
    return Mismatch("bundle", detail)


def _require_whole_frame(file: BinaryIO) -> None:
    file.seek(0)
    unpacker = zstandard.ZstdDecompressor().decompressobj()
    while not unpacker.eof and (chunk := file.read(1024)):
        unpacker.decompress(chunk)
    if not unpacker.eof:
        raise _broken("it is cut off before its checksum")


def _manifest(path: Path, line: bytes) -> Manifest:
    if not line:
        raise _broken("it is cut off before its manifest")
    try:
        manifest = Manifest.model_validate_json(line)
    except ValidationError as error:
        raise BadInput(f"{path} is not a gca bundle, or its manifest is damaged.") from error
    if manifest.version > FORMAT:
        raise BadInput(
            f"{path} has format {manifest.version}; this gca reads up to {FORMAT}. Upgrade gca."
        )
    return manifest


def _read_entries(reader: BinaryIO, allowance: int) -> Iterator[tuple[str, str, bytes]]:
    while True:
        line = reader.readline(_MAX_LINE)
        if not line.endswith(b"\n"):
            raise _broken("it is cut off")
        try:
            stream, topic, size = orjson.loads(line)
            if not (type(stream) is type(topic) is str and type(size) is int and size >= 0):
                raise TypeError
        except (ValueError, TypeError) as error:
            raise _broken("it was changed or is damaged: an entry has no header") from error
        allowance -= _weight(line, size)
        if size > MAX_ENTRY_BYTES or allowance < 0:
            raise BadInput(
                f"The bundle unpacks past the limit ({MAX_ENTRY_BYTES >> 20} MiB an entry, and "
                f"{MAX_EXPANSION:,} times its own size in all), so it was not read. If gca 0.1.0 "
                "wrote it, have it exported again from its store."
            )
        data = reader.read(size + 1)
        if len(data) <= size:
            raise _broken("it is cut off")
        if not data.endswith(b"\n"):
            raise _broken("it was changed or is damaged: an entry has the wrong size")
        if stream == "end":
            return
        yield stream, topic, data[:-1]


def _streams(
    entries: Iterator[tuple[str, str, bytes]], evaluation: str, store: Store
) -> Iterator[Loose]:
    """A few streams at a time, once the texts before them are stored. The evaluation's own is 0.

    They must come in order, so that none can join those that have been replayed.
    """
    named = re.compile(rf"{evaluation}(?:/([1-9][0-9]{{0,8}}))?").fullmatch
    loose: dict[int, list[tuple[str, bytes]]] = {}
    texts: list[tuple[str, bytes]] = []
    current, number, text_weight, weight = "", -1, 0, 0
    for stream, topic, data in entries:
        full = False
        if stream not in ("text", current):
            if not (found := named(stream)) or int(found[1] or 0) <= number:
                raise _broken(f"it was changed: the stream {stream[:40]!r} is out of place")
            current, number = stream, int(found[1] or 0)
            first = min(loose, default=number)
            full = 0 in loose or number - first >= SESSIONS_A_WRITE or weight >= _WEIGHT_IN_HAND
        if full or text_weight >= _WEIGHT_IN_HAND:
            store.append([], texts)
            texts, text_weight = [], 0
        if full:
            yield loose
            loose, weight = {}, 0
        if stream == "text":
            texts += store.pack({text_hash(data): data})
            text_weight += len(data) + _ENTRY_WEIGHT
        else:
            loose.setdefault(number, []).append((topic, data))
            weight += len(data) + _ENTRY_WEIGHT
    store.append([], texts)
    yield loose
