"""Copying an evaluation from one store to another, or as much of it as the other lacks.

Streams only grow. So of two states of an evaluation, one holds the other, or they have diverged.
"""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from eventsourcing.persistence import StoredEvent

from gca.engine.log.sqlite import connect, store_errors
from gca.engine.log.store import Store, text_hash
from gca.engine.log.streams import GENESIS, StreamWriter, evaluation_digest, session_stream
from gca.engine.sessions.evaluation import ID, Evaluation
from gca.engine.sessions.seals import seals_of
from gca.protocol.errors import Mismatch
from gca.replay import bundles

Standing = Literal["new", "later", "same", "earlier", "diverged"]
"""Of the source's state, to the target's."""

_ENTRIES_A_COMMIT = 10_000


class Head(NamedTuple):
    stream: str
    version: int
    hash: bytes


def evaluation_ids(store: Store) -> list[str]:
    """Oldest first."""
    sql = "SELECT originator_id FROM events WHERE originator_version = 1 ORDER BY rowid"
    with store_errors(store.path), closing(connect(store.path)) as db:
        return [stream for (stream,) in db.execute(sql) if ID.fullmatch(stream)]


def standing(source: Store, target: Store, evaluation_id: str) -> Standing:
    theirs, ours = _heads(source, evaluation_id), _heads(target, evaluation_id)
    if not ours:
        return "new"
    if theirs == ours:
        return "same"
    if _holds(source, ours.values()):
        return "later"
    return "earlier" if _holds(target, theirs.values()) else "diverged"


def _heads(store: Store, evaluation_id: str) -> dict[str, Head]:
    sql = (
        "SELECT originator_id, max(originator_version), substr(state, 1, 32) FROM events "
        "WHERE originator_id BETWEEN ? AND ? GROUP BY 1"
    )
    with store_errors(store.path), closing(connect(store.path)) as db:
        rows = db.execute(sql, (evaluation_id, f"{evaluation_id}/\U0010ffff"))
        return {row[0]: Head(*row) for row in rows}


def _holds(store: Store, heads: Iterable[Head]) -> bool:
    sql = (
        "SELECT 1 FROM events "
        "WHERE originator_id = ? AND originator_version = ? AND substr(state, 1, 32) = ?"
    )
    with store_errors(store.path), closing(connect(store.path)) as db:
        return all(db.execute(sql, head).fetchone() for head in heads)


@contextmanager
def lacking(evaluation: Evaluation, target: Store) -> Iterator[Store]:
    """A temporary store of the events that `target` lacks, for it to copy in one transaction.

    The source must hold still, and be new or later. Its chains, seals and texts are checked.
    """
    entries = bundles.entries(evaluation, _sealed_digest(evaluation))
    with (
        tempfile.TemporaryDirectory(prefix="gca-merge-") as folder,
        Store(Path(folder, "lacking.db"), create=True) as staged,
    ):
        with store_errors(staged.path), closing(connect(staged.path)) as db:
            db.execute("DROP TRIGGER events_in_order")  # Its streams may lack their starts.
        packed = _packed(entries, _heads(target, evaluation.id))
        while batch := list(islice(packed, _ENTRIES_A_COMMIT)):
            texts = {text_hash(text): text for text in batch if isinstance(text, bytes)}
            staged.append([row for row in batch if not isinstance(row, bytes)], staged.pack(texts))
        yield staged


def _sealed_digest(evaluation: Evaluation) -> str:
    heads = _heads(evaluation.store, evaluation.id)
    planned = [evaluation.id, *(session_stream(evaluation.id, n) for n in evaluation.numbers)]
    if strays := heads.keys() - planned:
        raise Mismatch("sessions", f"the log holds {min(strays)}, which the plan lacks")
    seals = (
        Head(session_stream(evaluation.id, seal.session), seal.version, bytes.fromhex(seal.head))
        for own in seals_of(evaluation).values()
        for seal in own
    )
    if not _holds(evaluation.store, seals):
        raise Mismatch("seal", "a session was cut or rewritten; `gca replay` says which")
    own, *sessions = (heads[stream].hash if stream in heads else GENESIS for stream in planned)
    return evaluation_digest(own, sessions)


def _packed(
    entries: Iterable[tuple[str, str, bytes]], held: dict[str, Head]
) -> Iterator[StoredEvent | bytes]:
    """Texts, and the events past those `held`. They are packed anew, as a frame cannot be split."""
    writer, version = StreamWriter(""), 0
    for stream, topic, data in entries:
        if stream == "text":
            yield data
            continue
        if stream != writer.stream:
            writer, version = StreamWriter(stream), 0
            if stream in held:
                _, writer.version, writer.head = held[stream]
        version += 1
        if version > writer.version:
            yield writer.write_state(topic, data)
