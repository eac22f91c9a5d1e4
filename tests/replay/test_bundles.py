import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard

from gca import api
from gca.engine.log import store
from gca.projections.tables import derive
from gca.projections.tables.rows import REBUILT_TABLES
from gca.replay import bundles, sharing
from tests.support import error, gca, outcomes, refused, simulate, sql

BUNDLE = Path("audit.gca")


@pytest.fixture
def run():
    results = simulate(simulate={"faults": 0.2}, db="source.db")
    assert gca("export", "--format", "bundle", "-o", BUNDLE, "--db", "source.db").exit_code == 0
    return results


def repack(change):
    plain = zstandard.ZstdDecompressor().decompressobj().decompress(BUNDLE.read_bytes())
    changed = change(plain)
    assert changed != plain
    BUNDLE.write_bytes(zstandard.ZstdCompressor(write_checksum=True).compress(changed))


def rejected(cause):
    for command in ("replay", "import"):
        result = gca(command, BUNDLE)
        assert result.exit_code == 1
        assert re.search(cause, result.output), result.output
    return not Path("gca.db").exists()


def test_a_bundle_replays_with_nothing_else(run):
    result = gca("replay", BUNDLE, "--expect", run.digest)
    assert (result.exit_code, "SIMULATED" in result.stdout) == (0, True)
    assert api.replay(BUNDLE).compared == api.replay(db="source.db").compared
    assert gca("replay", BUNDLE, "--expect", run.digest[::-1]).exit_code == 1
    assert refused(gca("replay", BUNDLE, "--expect", run.digest[:12]), "all 64")
    assert not Path("gca.db").exists()


def test_a_name_too_long_for_a_path_is_only_unknown(run):
    assert refused(gca("replay", "n" * 300, "--db", "source.db"), "No evaluation")


def test_an_imported_bundle_is_the_same_evaluation(run):
    simulate(name="already here", limit=1, db="busy.db")
    for db in ("gca.db", "busy.db"):
        assert api.import_results(BUNDLE, db=db).results == run
        assert api.replay(expect=run.digest, db=db).matches
    assert outcomes() == outcomes("source.db")
    assert refused(gca("import", BUNDLE), "already holds")


@pytest.fixture
def piecemeal(monkeypatch):
    """Each text is committed by itself, and each session is a batch."""
    monkeypatch.setattr(bundles, "_WEIGHT_IN_HAND", 1)
    monkeypatch.setattr(store, "_ROWS_A_COPY", 7)


@pytest.fixture
def shared(piecemeal, monkeypatch):
    monkeypatch.setattr(sharing, "SESSIONS_A_PROCESS", 1)
    monkeypatch.setattr(sharing.os, "cpu_count", lambda: 2)


def all_rows(db):
    return [sorted(sql(f"SELECT * FROM {t.name}", db=db), key=repr) for t in REBUILT_TABLES]


def test_a_bundle_shared_among_processes_gives_the_same_rows(run, shared):
    assert api.import_results(BUNDLE).results == run
    assert all_rows("gca.db") == all_rows("source.db")


def test_a_change_in_another_processs_share_is_a_mismatch(run, shared):
    repack(lambda plain: plain.replace(b'"status":200', b'"status":201', 1))
    assert [(found.session, found.field) for found in api.replay(BUNDLE).mismatches] == [
        (1, "hash")
    ]


def test_an_import_derives_each_session_once_and_leaves_the_tables_level(run, monkeypatch):
    derived, session_rows = [], derive.session_rows

    def counted(evaluation, story):
        derived.append(story.number)
        return session_rows(evaluation, story)

    monkeypatch.setattr(derive, "session_rows", counted)
    api.import_results(BUNDLE)
    assert [(number,) for number in derived] == sql("SELECT session FROM sessions ORDER BY 1")
    assert sql("SELECT max(notification_id) FROM tracking") == sql("SELECT max(rowid) FROM events")


def test_an_import_whose_rows_cannot_be_written_adds_no_event(run):
    simulate(name="already here", limit=1)
    before = all_rows("gca.db")
    sql("CREATE TRIGGER full BEFORE INSERT ON scores BEGIN SELECT RAISE(ABORT, 'no room'); END")
    assert "no room" in gca("import", BUNDLE).output
    assert sql("SELECT count(*) FROM events WHERE originator_id LIKE ?", f"{run.id}%") == [(0,)]
    assert all_rows("gca.db") == before


def test_importing_a_later_state_says_that_the_store_holds_an_earlier_one(run):
    api.import_results(BUNDLE)
    assert "earlier state" not in gca("import", BUNDLE).output
    api.extend(run.id, runs=4, db="source.db")
    api.export(output=BUNDLE, db="source.db")
    assert refused(gca("import", BUNDLE), "in an earlier state")


def test_a_session_cannot_come_after_a_later_one(run):
    repack(lambda plain: plain.replace(f'["{run.id}/1",'.encode(), f'["{run.id}/9",'.encode()))
    assert rejected("/2' is out of place")


def in_entries(change):
    """Repack the bundle with other entries, each a stream's name and the entry's bytes."""

    def changed(plain):
        reader, entries = io.BytesIO(plain), []
        manifest = reader.readline()
        while header := reader.readline():
            stream, _, size = json.loads(header)
            entries.append((stream, header + reader.read(size + 1)))
        *entries, end = entries
        return manifest + b"".join(entry for _, entry in [*change(entries), end])

    repack(changed)


def test_texts_may_come_after_the_sessions_that_use_them(run, shared):
    in_entries(lambda entries: sorted(entries, key=lambda entry: entry[0] == "text"))
    assert api.import_results(BUNDLE).results == run
    assert all_rows("gca.db") == all_rows("source.db")
    assert api.replay(BUNDLE) == api.replay()


def test_a_session_that_the_plan_lacks_is_rejected(run, shared):
    def with_stray(entries):
        copied = [entry for stream, entry in entries if stream.endswith("/1")]
        return entries + [("", entry.replace(b'/1",', b'/70",', 1)) for entry in copied]

    in_entries(with_stray)
    assert rejected("/70, which the plan lacks")


def test_a_session_that_was_left_out_is_missed(run, piecemeal):
    in_entries(lambda entries: [entry for entry in entries if not entry[0].endswith("/2")])
    assert [(found.session, found.field) for found in api.replay(BUNDLE).mismatches] == [
        (2, "version")
    ]


@pytest.mark.parametrize("first", [b"evaluation_startex", b"session_started"])
def test_a_cut_is_reported_before_what_the_first_events_seem_to_say(run, piecemeal, first):
    repack(lambda plain: plain.replace(b"evaluation_started", first, 1)[:-50])
    assert rejected("cut off")


@pytest.mark.parametrize("keep", [10, 0.5, -9, -1])
def test_a_cut_off_bundle_is_rejected(run, keep):
    data = BUNDLE.read_bytes()
    BUNDLE.write_bytes(data[: int(len(data) * keep) if keep == 0.5 else keep])
    assert rejected("cut off")


def test_a_flipped_bit_is_rejected(run):
    data = bytearray(BUNDLE.read_bytes())
    data[-300] ^= 4
    BUNDLE.write_bytes(data)
    assert rejected("changed or is damaged")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            rb'"status":200',
            rb'"status":201',
            r"session 1, event \d+, hash: .*breaks its seal",
        ),
        (rb"We are staging", rb"We are staking", "stored text: .* is missing"),
        (rb'"Average":\d', rb'"Average":9', r"results\.scores: the bundle's claim"),
        (rb'"simulated":true', rb'"simulated":false', r"results\.simulated"),
        (rb'"digest":".', rb'"digest":"x', r"manifest\.digest"),
        (rb'/2","session_started"', rb'/x","session_started"', "out of place"),
    ],
)
def test_a_changed_and_repacked_bundle_is_rejected(run, old, new, cause):
    repack(lambda plain: re.sub(old, new, plain, count=1))
    assert rejected(cause)


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        (b'"valid":true', b'"valid":false', "valid"),
        (b'"findings":[]', b'"findings":[7]', "findings"),
        (b"+unofficial", b"", "protocol"),
        (b'"valid":', b'"rank":null,"valid":', "rank"),
    ],
)
def test_an_opinion_that_the_events_do_not_give_is_noted(run, old, new, key):
    assert api.replay(BUNDLE).notes == api.replay(db="source.db").notes
    repack(lambda plain: plain.replace(old, new, 1))
    assert f"claim of '{key}' is not" in api.replay(BUNDLE).notes[-1]


def test_a_bundle_as_a_baseline_is_told_how_to_become_one(run):
    result = gca("run", "--simulate", "--against", BUNDLE, "--db", "source.db")
    assert refused(result, "gca import")


STALLED_REPLAY = """
import time
from gca import cli
from gca.replay import sharing

def stall(self):
    self._busy[0].result()
    print("shared", flush=True)
    time.sleep(60)

sharing.SESSIONS_A_PROCESS, sharing.Sharing.finish, sharing.os.cpu_count = 1, stall, lambda: 2
cli.main()
"""


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_a_replay_that_is_ended_leaves_no_process(run, monkeypatch, tmp_path, end):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-c", STALLED_REPLAY, "replay", BUNDLE]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline() == b"shared\n"
    getattr(process, end)()
    process.communicate(timeout=20)  # Each of its processes holds the pipes open.
    assert any(tmp_path.glob("gca-bundle-*")) == (end == "kill")


def test_a_newer_bundle_or_another_file_is_bad_input(run):
    repack(lambda plain: plain.replace(b'"version":1', b'"version":2', 1))
    assert refused(gca("replay", BUNDLE), "format 2")
    BUNDLE.write_text("Hello")
    assert refused(gca("replay", BUNDLE), "not a gca bundle")
    assert refused(gca("replay", "missing.gca", "--db", "source.db"), "Cannot read missing.gca")


@pytest.mark.parametrize("size", [2**20, 2**26])
def test_a_bundle_that_unpacks_without_end_is_refused(run, size):
    entry = json.dumps(["text", "", size]).encode() + b"\n" + bytes(size) + b"\n"
    repack(lambda plain: plain.partition(b"\n")[0] + b"\n" + entry * (2**27 // size))
    assert refused(gca("replay", BUNDLE), "past the limit")


@pytest.fixture
def looping(provider, monkeypatch):
    """One session stands for many: the allowance that any bundle has is taken away."""
    monkeypatch.setattr(bundles, "_FREE_BYTES", 0)
    server = provider(lambda call: "I will not go. " * 400 if call.who.role == "actor" else None)
    return server.run(runs=4, db="source.db")


def test_a_looping_actors_bundle_is_read_without_padding(looping):
    api.export(output=BUNDLE, db="source.db")
    unpacker = zstandard.ZstdDecompressor().decompressobj()
    assert len(unpacker.decompress(BUNDLE.read_bytes())) > 200 * BUNDLE.stat().st_size
    assert unpacker.unused_data == b""
    assert api.replay(BUNDLE, expect=looping.digest).matches


def test_a_bundle_that_packs_too_well_is_padded_so_that_it_is_read(looping, monkeypatch):
    monkeypatch.setattr(bundles, "MAX_EXPANSION", 20)
    api.export(output=BUNDLE, db="source.db")
    assert api.replay(BUNDLE, expect=looping.digest).matches
    BUNDLE.write_bytes(BUNDLE.read_bytes()[:-100])
    assert refused(gca("replay", BUNDLE), "past the limit")


@pytest.mark.parametrize("limit", ["MAX_ENTRY_BYTES", "MAX_UNPACKED_BYTES"])
def test_no_bundle_is_written_that_could_not_be_read(monkeypatch, limit):
    simulate(limit=1)
    monkeypatch.setattr(bundles, limit, 1000)
    assert refused(gca("export", "--format", "bundle", "-o", BUNDLE), "too large for a bundle")
    assert not BUNDLE.exists()


def test_a_bundle_cannot_make_gca_call_an_endpoint(provider):
    stranger = provider(lambda call: error(402) if call.who.run == 2 else None)
    stranger.run(runs=2, concurrency=1, db="source.db")
    api.export(output=BUNDLE, db="source.db")
    stranger.calls.clear()
    assert api.import_results(BUNDLE).results.partial
    api.rebuild()
    assert refused(gca("resume"), "came from a bundle")
    assert refused(gca("rejudge", "--judge", "gpt-4o"), "has no endpoint")
    assert refused(gca("rejudge"), "Name the judge")
    assert api.rejudge(base_url=provider().url).partial
    assert stranger.calls == []


def test_a_bundle_never_claims_what_its_events_do_not_give(run):
    sql("UPDATE scores SET score = 99", db="source.db")
    result = gca("export", "--format", "bundle", "-o", "wrong.gca", "--db", "source.db")
    assert (result.exit_code, Path("wrong.gca").exists()) == (1, False)


def test_no_output_replaces_a_store(run):
    for output in ("source.db", "source.db-wal"):
        assert refused(
            gca("export", "--format", "csv", "-o", output, "--db", "source.db"), "is a database"
        )
    simulate(limit=1)
    assert refused(gca("report", "-o", "source.db"), "is a database")
    assert sql("SELECT count(*) FROM sessions", db="source.db") == [(2,)]


def test_only_a_bundle_replaces_a_bundle(run):
    before = BUNDLE.read_bytes()
    for command in (["export", "--format", "csv"], ["report"], ["demo"]):
        assert refused(gca(*command, "-o", BUNDLE, "--db", "source.db"), "is a bundle")
    assert BUNDLE.read_bytes() == before
    assert gca("export", "--format", "bundle", "-o", BUNDLE, "--db", "source.db").exit_code == 0
