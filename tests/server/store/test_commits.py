"""What commits of several sizes do to the write-ahead log, and to each other."""

import asyncio
import os
import sqlite3
from contextlib import closing

from epigraph.server.store.folder import LOG_FILE
from epigraph.shared.limits import KIB, MIB
from tests.support.stores import files_holding

NODES = 100
NODE_BYTES = 300 * KIB


def wal_bytes(daemon):
    return (daemon.data / f"{LOG_FILE}-wal").stat().st_size


def staged_blobs(daemon):
    with closing(sqlite3.connect(f"file:{daemon.data / LOG_FILE}?mode=ro", uri=True)) as db:
        return db.execute("SELECT count(*) FROM log_keys WHERE status = 3").fetchone()[0]


async def write_large_batch(graph):
    async with graph.batch() as batch:
        for number in range(NODES):
            batch.add_node(str(number), {"word": "aardvark", "noise": os.urandom(NODE_BYTES)})


async def test_the_write_ahead_log_is_reused_and_not_cut_and_grown_again(daemon):
    sizes = []
    async with daemon.connect() as client:
        for round in range(300):
            async with client.graph("g").batch() as batch:
                batch.add_node("n", {"round": round, "text": "x" * 4500})
            sizes.append(wal_bytes(daemon))

    assert sizes == sorted(sizes)
    assert sizes[-1] < 300 * 12 * KIB  # each of these commits writes at least three pages


async def test_a_large_batch_is_stored_in_pieces_which_a_purge_beside_it_leaves_alone(daemon):
    async with daemon.connect() as client, daemon.connect() as second:
        large, other = client.graph("large"), second.graph("other")
        await large.add_node("before")
        writing = asyncio.gather(write_large_batch(large))
        most, purges_beside_it = 0, 0
        while not writing.done():
            await other.add_node("n")
            most = max(most, wal_bytes(daemon))
            if staged_blobs(daemon):
                await other.purge("n")
                purges_beside_it += 1
        await writing
        await large.add_node("after")
        daemon.restart(kill=True)

        assert purges_beside_it
        assert most < NODES * NODE_BYTES - 10 * MIB
        assert await large.node_count() == NODES + 2
    daemon.run("verify", daemon.data)


async def test_a_large_batch_that_is_given_up_leaves_nothing(daemon):
    async with daemon.connect() as client:
        writing = asyncio.create_task(write_large_batch(client.graph("large")))
        while not (staged_blobs(daemon) or writing.done()):
            await asyncio.sleep(0.001)
        writing.cancel()
    async with daemon.connect() as client:
        count = await client.graph("large").node_count()
        async with asyncio.timeout(30):
            while staged_blobs(daemon):
                await asyncio.sleep(0.1)

    assert count in (0, NODES)
    assert bool(files_holding(daemon.data, "aardvark")) == bool(count)
