import json
import sqlite3
from contextlib import closing

import pytest


@pytest.fixture
def store(daemon):
    """A stopped daemon with three events in `g`, and its checkpoint."""
    with daemon.connect_sync() as admin:
        for number in range(3):
            admin.graph("g").add_node(f"n{number}", {"text": "abcdef"})
        admin.bus.publish("news")
    daemon.stop()
    return daemon


def test_a_sound_store_passes(store):
    report = json.loads(store.run("verify", store.data, "--json").stdout)

    assert [report[key] for key in ("graphs", "events", "checkpoints", "problems")] == [2, 4, 1, []]
    assert report["heads"]["g"].startswith("3 sha256:")


@pytest.mark.parametrize(
    ("file", "damage", "finding"),
    [
        ("journal", "UPDATE log_blobs SET data = CAST(data || 'x' AS BLOB)", "event 1"),
        ("journal", "UPDATE segments SET head = previous WHERE version = 3", "event 1"),
        ("journal", "DELETE FROM segments WHERE version = 3", "event 1"),
        ("journal", "UPDATE tips SET version = 0 WHERE version = 3", "ahead of the log"),
        ("journal", "UPDATE counters SET value = 3 WHERE name = 'flushed'", "was acknowledged"),
        ("journal", "DELETE FROM marks", "metadata index"),
        ("checkpoints", "UPDATE snapshot_blobs SET data = CAST(data || 'x' AS BLOB)", "checksum"),
        ("checkpoints", "DELETE FROM snapshots WHERE part = 1", "a part is missing"),
    ],
)
def test_damage_is_named(store, file, damage, finding):
    with closing(sqlite3.connect(store.data / f"{file}.db")) as db, db:
        assert db.execute(damage).rowcount

    done = store.run("verify", store.data, check=False)

    assert done.returncode == 1
    assert finding in done.stdout


def test_a_folder_with_no_store_is_an_error(daemon, tmp_path):
    assert "there is no store" in daemon.run("verify", tmp_path, check=False).stderr
    assert list(tmp_path.iterdir()) == []
