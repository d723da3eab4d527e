"""Crashes, a full disk and damaged files."""

import asyncio
import resource
import sqlite3
from contextlib import closing
from itertools import count

import pytest

from epigraph import ShardUnavailable, StorageError
from epigraph.server.store.committer import POSITION_FILE
from epigraph.server.store.database import FORMAT_VERSION
from epigraph.server.store.folder import LOG_FILE, SNAPSHOTS_FILE
from tests.support.stores import flip

WORDS = ["aardvark", "bandicoot", "capybara"]


def write_words(daemon):
    with daemon.connect_sync() as client:
        client.graph("other").add_node("n")
        for word in WORDS:
            client.graph("g").add_node(word[0], {"word": word})


def read_words(daemon):
    with daemon.connect_sync() as client:
        return [node.properties["word"] for node in client.graph("g").find()]


def refusal_to_start(daemon):
    done = daemon.run(
        "serve", "--persist-dir", daemon.data, "--socket-path", daemon.socket, check=False
    )
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


async def test_a_kill_among_busy_writers_loses_nothing_acknowledged(daemon, clients):
    client = await clients.enter_async_context(daemon.connect(timeout=1.5))
    acknowledged, numbers = set(), count()

    async def write():
        with pytest.raises(ShardUnavailable):  # noqa: PT012
            for number in numbers:
                await client.graph("g").add_node(str(number))
                acknowledged.add(str(number))
                if len(acknowledged) == 500:
                    daemon.kill()

    await asyncio.gather(*(write() for _ in range(16)))
    daemon.start()
    assert len(acknowledged) >= 500
    async with daemon.connect() as patient:
        assert {node.id for node in await patient.graph("g").find()} >= acknowledged


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
async def test_a_full_disk_fails_writes_serves_reads_and_recovers(daemon, admin):
    graph, text = admin.graph("g"), "x" * 20_000
    follower = await graph.follow()
    unlimited = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (400_000, unlimited[1]))

    stored, errors = set(), []
    for start in range(0, 100, 4):
        ids = [str(number) for number in range(start, start + 4)]
        writes = (graph.add_node(id, {"text": text}) for id in ids)
        outcomes = await asyncio.gather(*writes, return_exceptions=True)
        for id, outcome in zip(ids, outcomes, strict=True):
            errors.append(outcome) if isinstance(outcome, Exception) else stored.add(id)
    assert stored
    assert {type(error) for error in errors} == {StorageError}
    assert "check the disk" in str(errors[0])
    assert {node.id for node in await graph.find()} == stored
    assert next(iter((await admin.status()).values())).usage.problems
    with pytest.raises(StorageError):
        await admin.checkpoint()

    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, unlimited)
    stored.add("later")
    assert (await graph.add_node("later")).version == len(stored)
    assert not next(iter((await admin.status()).values())).usage.problems
    assert {(await anext(follower)).changes[0].id for _ in stored} == stored
    daemon.restart(kill=True)
    assert {node.id for node in await graph.find()} == stored


@pytest.mark.parametrize("damage", ["flipped", "garbage", "truncated", "deleted"])
def test_a_bad_checkpoint_is_rebuilt_from_the_log(daemon, damage):
    write_words(daemon)
    daemon.stop()
    file = daemon.data / SNAPSHOTS_FILE
    match damage:
        case "flipped":
            flip(file, WORDS[1])
        case "garbage":
            file.write_bytes(b"not a database" * 1000)
        case "truncated":
            file.write_bytes(file.read_bytes()[:5000])
        case "deleted":
            file.unlink()
    assert read_words(daemon.start()) == WORDS
    daemon.restart()
    assert read_words(daemon) == WORDS


def test_a_checkpoint_of_another_log_is_not_used(start_daemon):
    ours, theirs = start_daemon(), start_daemon()
    write_words(ours)
    with theirs.connect_sync() as client:
        client.graph("g").add_node("x", {"word": "foreign"})
    ours.stop()
    theirs.stop()
    (theirs.data / SNAPSHOTS_FILE).replace(ours.data / SNAPSHOTS_FILE)
    assert read_words(ours.start()) == WORDS


@pytest.mark.parametrize("word", WORDS)
def test_a_bad_event_is_reported_and_other_graphs_go_on(start_daemon, word):
    daemon = start_daemon(persist_on_shutdown="false")
    write_words(daemon)
    daemon.kill()  # which leaves each commit in a row of its own
    with closing(sqlite3.connect(daemon.data / LOG_FILE)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    flip(daemon.data / LOG_FILE, word)
    with daemon.start().connect_sync() as client:
        graph = client.graph("g")
        for attempt in (graph.node_count, graph.events, graph.clear):
            with pytest.raises(
                StorageError, match=f"'g' is damaged at event {WORDS.index(word) + 1}"
            ):
                attempt()
        assert client.graph("other").add_node("m").version == 2


def test_a_bad_event_behind_a_checkpoint_is_reported_to_its_readers(daemon):
    write_words(daemon)
    daemon.stop()
    flip(daemon.data / LOG_FILE, WORDS[1])
    assert read_words(daemon.start()) == WORDS
    with (
        daemon.connect_sync() as client,
        pytest.raises(StorageError, match="one up to 3"),
    ):
        client.graph("g").events()


def test_a_missing_event_is_reported(start_daemon):
    daemon = start_daemon(persist_on_shutdown="false")
    write_words(daemon)
    daemon.kill()
    with closing(sqlite3.connect(daemon.data / LOG_FILE)) as db, db:
        db.execute("DELETE FROM tail WHERE instr(runs, ?)", [WORDS[1].encode()])
    # Until a row is flushed, nothing else says whose it was, so no graph can be trusted.
    refusal = daemon.run("serve", "--persist-dir", daemon.data, check=False)
    assert (refusal.returncode, "is missing" in refusal.stderr) == (1, True)


def test_a_graph_whose_last_event_cannot_be_found_is_reported(start_daemon):
    daemon = start_daemon(persist_on_shutdown="false")
    write_words(daemon)
    daemon.stop()
    with closing(sqlite3.connect(daemon.data / LOG_FILE)) as db, db:
        flipped = db.execute("UPDATE segments SET graph = ? WHERE graph = ?", (b"f", b"g"))
        assert flipped.rowcount == 1
    with pytest.raises(StorageError, match="'g' is damaged"):
        read_words(daemon.start())


def test_a_damaged_end_of_the_write_ahead_log_is_not_dropped_in_silence(daemon):
    write_words(daemon)
    daemon.kill()
    flip(daemon.data / f"{LOG_FILE}-wal", WORDS[-1])
    for _ in range(2):
        assert f"delete {POSITION_FILE} to accept the loss" in refusal_to_start(daemon)
    (daemon.data / POSITION_FILE).unlink()
    assert read_words(daemon.start()) == WORDS[:-1]


def test_a_torn_write_after_the_last_commit_is_harmless(daemon):
    write_words(daemon)
    daemon.kill()
    with (daemon.data / f"{LOG_FILE}-wal").open("ab") as file:
        file.write(b"torn" * 1500)
    assert read_words(daemon.start()) == WORDS


def test_a_log_that_is_no_database_is_refused_and_left_alone(daemon):
    write_words(daemon)
    daemon.stop()
    file = daemon.data / LOG_FILE
    file.write_bytes(damaged := b"X" + file.read_bytes()[1:])
    assert "cannot open the store" in refusal_to_start(daemon)
    assert file.read_bytes() == damaged


def test_a_newer_format_is_refused_and_left_alone(daemon):
    write_words(daemon)
    daemon.stop()
    with closing(sqlite3.connect(daemon.data / LOG_FILE)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    files = [daemon.data / LOG_FILE, daemon.data / SNAPSHOTS_FILE]
    before = [file.read_bytes() for file in files]
    assert "upgrade Epigraph" in refusal_to_start(daemon)
    assert [file.read_bytes() for file in files] == before
