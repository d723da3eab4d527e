import random
import sqlite3
from contextlib import closing

from epigraph.server.concurrency import steps
from tests.support.daemons import wait_until
from tests.support.stores import files_holding


def test_a_segment_that_cannot_shrink_gains_its_index_in_place(daemon):
    def indexed():
        with closing(sqlite3.connect(daemon.data / "journal.db")) as db:
            query = "SELECT body, names FROM segments WHERE graph = ? AND names IS NOT NULL"
            return db.execute(query, (b"noise",)).fetchall()

    dice = random.Random(1)
    with daemon.connect_sync() as admin:
        noise = admin.graph("noise")
        with noise.batch() as batch:
            for id in ("kept", "heron"):
                batch.add_node(id, {"bytes": dice.randbytes(500_000)})
        # The first blob of a new store is the body as it was committed.
        assert wait_until(indexed, "the segment's index") == [(1, 2)]
        assert len(noise.history("heron")) == 1
        assert files_holding(daemon.data, b"heron")
        noise.purge("heron")
        assert not files_holding(daemon.data, b"heron")
        assert len(noise.history("kept")) == 1
    daemon.run("verify", daemon.data)


def test_a_large_node_that_changes_little_takes_little_disk(daemon):
    dice = random.Random(1)
    text = dice.randbytes(20_000)
    with daemon.connect_sync() as admin:
        for _ in range(3000):
            at = dice.randrange(len(text) - 8)
            text = text[:at] + dice.randbytes(8) + text[at + 8 :]
            admin.graph("g").add_node("n", {"text": text})

    def size():
        # The spare file only holds room for a full disk, whatever is stored.
        return sum(it.stat().st_size for it in daemon.data.iterdir() if it.name != "spare.space")

    wait_until(lambda: size() < 5 * 2**20, "the folder to settle")


def test_calls_are_noticed_at_once_however_long_the_daemon_was_idle(monkeypatch):
    monkeypatch.setattr(steps, "monotonic", iter([0, 100, 101, 102]).__next__)
    monkeypatch.setattr(steps, "thread_time", iter([0, 0, 0.9, 1]).__next__)
    is_busy = steps.watch_load()
    assert [is_busy(), is_busy(), is_busy()] == [False, True, False]
