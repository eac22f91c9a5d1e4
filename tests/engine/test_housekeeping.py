"""Renaming, tagging, removing and merging, none of which changes a digest."""

import shutil
from pathlib import Path

import pytest

from gca import api
from gca.engine.log.store import Store
from tests.support import all_rows, copy_until, gca, gca_json, refused, simulate, sql, tamper

pytestmark = pytest.mark.usefixtures("short_scenes")


def digests(db):
    return {e.id: api.results(e.id, db=db).digest for e in api.evaluations(db=db)}


def names(db="gca.db", **which):
    return [found.name for found in api.evaluations(db=db, **which)]


def outcomes(source, db, **options):
    return [arrival.outcome for arrival in api.import_store(source, db=db, **options).evaluations]


def test_a_new_name_and_tags_outlast_an_extension_a_rebuild_and_a_bundle():
    run = simulate(name="old", limit=1)
    assert gca("rename", "old", "new").exit_code == 0
    assert gca_json("tag", "new", "step=500", "lr=a=b")["tags"] == {"lr": "a=b", "step": "500"}
    api.tag("new", {"lr": None})
    assert api.export("new", output="new.gca").digest == run.digest
    for target in ("new", "new.gca"):
        proof = api.replay(target, expect=run.digest)
        assert (proof.matches, proof.name, proof.notes[0][-4:]) == (True, "new", "old.")
    assert api.import_results("new.gca", db="theirs.db").results == api.results("new")
    assert refused(gca("results", "old"), "No evaluation is called")

    api.extend("new", runs=2)
    before = all_rows()
    api.rebuild()
    assert all_rows() == before
    assert sql("SELECT name, tags FROM evaluations") == [("new", '{"step": "500"}')]
    for command in (["list"], ["results"]):
        assert "step=500" in gca(*command).stdout
    sql("UPDATE evaluations SET name = 'forged'")
    assert api.replay("forged").mismatches[0].field == "evaluations.name"


def test_a_renamed_baseline_has_its_new_name_in_the_verdict():
    simulate(name="old", limit=10)
    simulate(actor="tuned", against="old", limit=None)
    api.rename("old", "base")
    assert api.results("tuned").against.baseline == "base"


def test_list_filters_by_tags_and_bad_names_and_tags_are_refused():
    for name, step in (("a", 500), ("b", 1000)):
        api.tag(simulate(name=name, limit=1).id, {"step": step, name: "yes"})
    for flags, listed in (("step", "ab"), ("step=500", "a"), ("step=500 --tag b", "")):
        assert [e["name"] for e in gca_json("list", "--tag", *flags.split())] == list(listed)
    assert refused(gca("rename", "a", "b"), "already called")
    for name in ("", "x" * 501, "\udcff"):
        assert refused(gca("rename", "a", name), "1 to 500")
    for tag in ("a b=1", "=1", "step="):
        assert refused(gca("tag", "a", tag), "key is")
    assert refused(gca("tag", "a", "--drop", "b"), "has no tag")
    assert refused(gca("tag", "a", *(f"k{n}=1" for n in range(31))), "32 tags")


def test_a_removed_evaluation_is_hidden_frees_its_name_and_can_come_back():
    run = simulate(name="a", limit=1)
    with Store("gca.db") as store, store.driving(run.id):
        assert refused(gca("remove", "a"), "is running")
    assert f"gca restore {run.id}" in gca("remove", "a").stdout
    assert (names(), names(removed=True)) == ([], ["a"])
    assert refused(gca("results", "a"), "was removed")
    simulate(name="a", limit=1)
    assert refused(gca("restore", "a"), "--name")
    assert gca("restore", "a", "--name", "first").exit_code == 0
    assert names() == ["first", "a"]
    assert api.replay("first", expect=run.digest).matches


def test_damaged_housekeeping_hides_no_score_and_fails_the_replay_and_the_import():
    run = simulate(name="a", limit=1)
    api.remove("a")
    tamper("UPDATE events SET topic = 'evaluation_restored' WHERE topic = 'evaluation_removed'")
    api.rebuild()
    assert api.results("a").digest == run.digest
    assert [found.field for found in api.replay("a").mismatches] == ["housekeeping"]
    assert outcomes("gca.db", "new.db") == ["failed"]


def test_two_stores_merge_to_the_same_digests_in_either_order_and_twice():
    simulate(name="shared", limit=1, db="a.db")
    api.export(output="shared.gca", db="a.db")
    api.import_results("shared.gca", db="b.db")  # The same events, packed otherwise.
    api.extend("shared", runs=2, db="a.db")
    api.tag("shared", {"step": 1, "by": "a"}, db="a.db")
    api.tag("shared", {"by": "b"}, db="b.db")
    simulate(name="only-a", limit=1, db="a.db")
    simulate(name="only-b", limit=1, db="b.db")
    expected = digests("b.db") | digests("a.db")
    shutil.copy("a.db", "ab.db")
    shutil.copy("b.db", "ba.db")
    assert outcomes("b.db", "ab.db") == ["later here", "added"]
    assert outcomes("a.db", "ba.db") == ["updated", "added"]
    for merged in ("ab.db", "ba.db"):
        events = sql("SELECT count(*) FROM events", db=merged)
        for source in ("a.db", "b.db"):
            assert gca("import", source, "--db", merged).exit_code == 0
        assert sql("SELECT count(*) FROM events", db=merged) == events
        assert digests(merged) == expected
        assert all(api.replay(key, expect=expected[key], db=merged).matches for key in expected)
    assert api.results("shared", db="ba.db").tags == {"by": "b", "step": "1"}


def test_an_import_leaves_no_trace_of_what_was_removed():
    secret = simulate(name="secret", limit=2)
    simulate(name="first-name", limit=1)
    api.remove("secret")
    for name in ("rude", "kept"):
        api.rename(api.results().id, name)
    assert outcomes("gca.db", "clean.db") == ["removed there", "added"]
    simulate(limit=1, db="alone.db")
    texts = "SELECT hash FROM texts ORDER BY 1"
    assert sql(texts, db="clean.db") == sql(texts, db="alone.db") != sql(texts)
    assert secret.id.encode() not in Path("clean.db").read_bytes()
    assert sql("SELECT name, edits FROM evaluations", db="clean.db") == [("kept", 1)]
    api.remove("kept", db="clean.db")
    assert outcomes("gca.db", "clean.db") == ["removed there", "removed here"]


def test_a_store_caught_mid_run_is_updated_later_and_resumed_only_with_trust():
    run = simulate(limit=1, db="whole.db")
    (middle,) = sql("SELECT rowid FROM events WHERE topic = 'request_sent'", db="whole.db")[1]
    copy_until("whole.db", middle, "half.db")
    with Store("half.db") as store, store.driving(run.id):
        for db in ("gca.db", "mine.db"):
            assert "--trust" in gca("import", "half.db", "--db", db).stdout
    assert api.results().partial and api.replay().matches
    assert outcomes("gca.db", "second-hand.db", trust=True) == ["added"]
    for db in ("gca.db", "second-hand.db"):
        assert refused(gca("resume", "--db", db), "cannot be resumed")
    assert outcomes("whole.db", "gca.db") == ["updated"]
    assert api.replay(expect=run.digest).matches

    assert outcomes("half.db", "mine.db", trust=True) == ["already here"]
    resumed = api.resume(db="mine.db")
    result = gca("import", "whole.db", "--db", "mine.db")
    assert (result.exit_code, "diverged" in result.stdout) == (1, True)
    assert api.results(db="mine.db").digest == resumed.digest


def test_a_name_clash_asks_for_a_name_and_adds_nothing():
    for db in ("gca.db", "other.db"):
        for name in ("a", "b"):
            simulate(name=name, limit=1, db=db)
    api.export("a", output="a.gca", db="other.db")
    assert refused(gca("import", "a.gca"), "--name")
    assert refused(gca("import", "other.db", "--name", "c"), "'a', 'b'", "--name")
    assert refused(gca("import", "other.db", "--name", "a=c", "--name", "b=c"), "'c'")
    assert refused(gca("import", "gca.db"), "the store itself")
    assert names() == ["a", "b"]
    assert gca("import", "a.gca", "--name", "c").exit_code == 0
    for _ in range(2):
        assert gca("import", "other.db", "--name", "d").exit_code == 0
    assert names() == ["a", "b", "c", "d"]
    assert digests("other.db").items() < digests("gca.db").items()
    assert api.replay("c").matches


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE events SET topic = 'x' WHERE originator_id = ? AND originator_version = 2",
        "DELETE FROM events WHERE originator_id = ? AND originator_version > 3",
    ],
)
def test_a_damaged_evaluation_is_left_out_and_blocks_no_other(damage):
    damaged = simulate(name="damaged", limit=1, db="other.db")
    simulate(name="sound", limit=1, db="other.db")
    tamper(damage, f"{damaged.id}/1", db="other.db")
    assert gca("import", "other.db").exit_code == 1
    assert names() == ["sound"]
