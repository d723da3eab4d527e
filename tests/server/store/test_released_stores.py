"""What a release has stored opens, whole, in every later one."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from epigraph import StorageError
from epigraph.server.store import folder
from epigraph.server.store.chain import encode
from epigraph.server.store.database import FORMAT_VERSION
from tests.support.released import FILES, STORES, observe
from tests.support.stores import flip

# A new format gets its store when it is released, so only the present one may lack it.
RELEASED_FORMATS = [
    version
    for version in range(1, FORMAT_VERSION + 1)
    if version < FORMAT_VERSION or (STORES / f"format-{version}").exists()
]


def as_far_as(recorded, seen):
    """`seen` without the fields that results have gained since."""
    if isinstance(recorded, dict) and isinstance(seen, dict):
        return {key: as_far_as(recorded[key], seen[key]) for key in recorded if key in seen}
    if isinstance(recorded, list) and isinstance(seen, list) and len(recorded) == len(seen):
        return [*map(as_far_as, recorded, seen)]
    return seen


@pytest.mark.parametrize("files", [FILES, FILES[:1]], ids=["with checkpoints", "the log alone"])
@pytest.mark.parametrize("version", RELEASED_FORMATS)
def test_a_released_store_opens_whole(version, files, start_daemon, tmp_path):
    kept, daemon = STORES / f"format-{version}", start_daemon(launch=False)
    record = json.loads((kept / "contents.json").read_text())
    daemon.data.mkdir(mode=0o700)
    for name in files:
        shutil.copyfile(kept / name, daemon.data / name)
    (tmp_path / "rebuilt").mkdir()

    seen = observe(daemon.start(), record["token"], tmp_path, version)

    assert as_far_as(record["seen"], seen) == record["seen"]
    with daemon.connect_sync(token=record["token"]) as coder:
        assert coder.graph("team:core").intent.claim()
    assert "rebuilding" not in daemon.log
    daemon.run("verify", daemon.data)


def heads(daemon, *flags):
    return json.loads(daemon.run("verify", "--persist-dir", daemon.data, "--json", *flags).stdout)


@pytest.fixture
def format1(start_daemon):
    daemon = start_daemon(launch=False)
    daemon.data.mkdir(mode=0o700)
    for name in FILES:
        shutil.copyfile(STORES / "format-1" / name, daemon.data / name)
    return daemon


def check_upgraded(daemon, tmp_path):
    """It shows what it showed, and its receipts still name hashes that its log has."""
    record = json.loads((STORES / "format-1" / "contents.json").read_text())
    with closing(sqlite3.connect(f"file:{STORES}/format-1/journal.db?immutable=1", uri=True)) as db:
        rows = db.execute("SELECT graph, max(version), head FROM log GROUP BY graph").fetchall()
    old = {graph: f"{version} sha256:{head.hex()}" for graph, version, head in rows}
    assert heads(daemon)["heads"] == old
    (tmp_path / "rebuilt").mkdir()
    seen = observe(daemon.start(), record["token"], tmp_path)
    assert as_far_as(record["seen"], seen) == record["seen"]
    with daemon.connect_sync() as admin:
        core = admin.graph("team:core")
        hashes = {event.previous.hex() for event in core.events()}
        assert {receipt.log_hash for receipt in core.intent.receipts()} <= hashes
        admin.graph("global:notes").purge("db")  # from an event that format 1 had redacted
        assert heads(daemon)["heads"]["team:core"] == old["team:core"]
        admin.graph("global:notes").compact(before=3)
    assert heads(daemon)["problems"] == []


def test_a_folder_of_format_1_keeps_its_hashes(format1, tmp_path):
    check_upgraded(format1, tmp_path)


def test_a_backup_of_format_1_is_restored(start_daemon, tmp_path):
    daemon = start_daemon(launch=False)
    daemon.run("restore", STORES / "format-1" / "journal.db", "--persist-dir", daemon.data)
    check_upgraded(daemon, tmp_path)


def test_a_schema_of_format_1_is_upgraded(start_daemon, postgresql, tmp_path):
    url = postgresql.new_store()
    kept = sqlite3.connect(f"file:{STORES}/format-1/journal.db?immutable=1", uri=True)
    with postgresql.connect() as db, closing(kept):
        schema = url.rpartition("=")[2]
        db.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}")
        db.execute((STORES / "format-1" / "schema.sql").read_text())
        for position, graph, *rest in kept.execute("SELECT * FROM log WHERE head != zeroblob(32)"):
            db.execute(
                "INSERT INTO log VALUES (%s, %s, %s, %s, %s)", [position, graph.encode(), *rest]
            )
        for key, graph, value in kept.execute("SELECT * FROM marks"):
            db.execute(
                "INSERT INTO marks VALUES (%s, %s, %s)",
                [key.encode(), graph.encode(), encode(value)],
            )
    check_upgraded(start_daemon(store=url, launch=False), tmp_path)


def format_of(file):
    with closing(sqlite3.connect(file)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def test_a_folder_of_format_2_gets_a_format_that_its_release_refuses(start_daemon):
    daemon = start_daemon(launch=False)
    daemon.data.mkdir(mode=0o700)
    for name in FILES:
        shutil.copyfile(STORES / "format-2" / name, daemon.data / name)
    before = heads(daemon)
    assert before["checkpoints"]
    assert format_of(daemon.data / "journal.db") == 2

    folder.upgrade(daemon.data)

    assert format_of(daemon.data / "journal.db") == FORMAT_VERSION
    assert heads(daemon) == before


def test_a_backup_of_format_2_is_upgraded_in_postgresql(start_daemon, postgresql, tmp_path):
    url, kept = postgresql.new_store(), STORES / "format-2"
    daemon, table = start_daemon(store=url, launch=False), f"{url.rpartition('=')[2]}.epigraph"
    daemon.run("restore", kept / "journal.db", "--persist-dir", daemon.data)
    with postgresql.connect() as db:
        db.execute(f"UPDATE {table} SET format = 2")
    record = json.loads((kept / "contents.json").read_text())
    (tmp_path / "rebuilt").mkdir()

    seen = observe(daemon.start(), record["token"], tmp_path)

    assert as_far_as(record["seen"], seen) == record["seen"]
    with postgresql.connect() as db:
        assert db.execute(f"SELECT format FROM {table}").fetchone() == (FORMAT_VERSION,)


def test_damage_in_format_1_stays_local_through_the_upgrade(format1):
    flip(format1.data / "journal.db", "a survey")
    with format1.start().connect_sync() as admin:
        assert admin.graph("global:notes").get_node("api")["port"] == 9443
        (report,) = admin.storage.repair()
    assert (report.graph, report.lost, report.present_is_whole) == ("global:notes", [(1, 1)], True)


def test_an_upgrade_checks_for_room_first(format1, monkeypatch):
    before = (format1.data / "journal.db").read_bytes()
    monkeypatch.setattr(folder, "free_bytes", lambda _: 100_000)
    with pytest.raises(StorageError, match="Nothing has been changed"):
        folder.upgrade(format1.data)
    assert (format1.data / "journal.db").read_bytes() == before
