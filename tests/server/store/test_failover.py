"""Owners and primaries that fail while clients write.

Each write appends its own number to a list, so a lost one and a doubled one both show.
"""

import asyncio
import os
import signal
from contextlib import asynccontextmanager, closing
from itertools import count

import pytest

from epigraph import ShardUnavailable
from tests.support.daemons import wait_until
from tests.support.postgresql import Server, store_url

GRAPHS = ["first", "second", "third"]
WRITERS = 9
WRITES_PER_STAGE = 150


@pytest.fixture
def start_pair(start_daemon):
    def start(url):
        owner = start_daemon(store=url)
        standby = start_daemon(store=url, launch=False).launch()
        wait_until(lambda: "standing by" in standby.log, "the standby")
        return owner, standby

    return start


@pytest.fixture
def replicated(postgresql_programs):
    """A primary whose own default is not to wait, and its synchronous standby."""
    with Server(postgresql_programs) as primary, Server(postgresql_programs) as replica:
        primary.create().start(synchronous_standby_names="*", synchronous_commit="off")
        replica.follow(primary).start()
        primary.wait_for_replica()
        yield primary, replica


def connect(*daemons):
    return daemons[0].connect(endpoints=["shard=" + "|".join(d.endpoint for d in daemons)])


@asynccontextmanager
async def under_load(*daemons):
    """Writes run before the block, during it and after it. None may fail."""
    numbers, acknowledged = count(), {name: [] for name in GRAPHS}
    progress, ending = asyncio.Semaphore(0), asyncio.Event()

    async def write(graph):
        while not ending.is_set():
            number = next(numbers)
            written = await graph.update_node("n", append={"seen": [number]})
            acknowledged[graph.name].append((written.version, number))
            progress.release()

    async def stage():
        nonlocal progress
        progress = asyncio.Semaphore(0)
        for _ in range(WRITES_PER_STAGE):
            await progress.acquire()

    async with connect(*daemons) as client:
        graphs = [client.graph(name) for name in GRAPHS]
        for graph in graphs:
            await graph.add_node("n")
        async with asyncio.TaskGroup() as group:
            for number in range(WRITERS):
                group.create_task(write(graphs[number % len(graphs)]))
            await stage()
            yield
            await stage()
            ending.set()
        for graph in graphs:
            versions, seen = zip(*sorted(acknowledged[graph.name]), strict=True)
            assert list(versions) == list(range(2, await graph.version() + 1))
            assert (await graph.get_node("n"))["seen"] == list(seen)
    daemons[0].run("verify")


async def test_the_owner_is_killed(start_pair, postgresql):
    owner, standby = start_pair(postgresql.new_store())
    async with under_load(owner, standby):
        owner.kill()


async def test_the_owner_is_stopped_and_so_can_a_standby_be(start_pair, postgresql):
    owner, standby = start_pair(postgresql.new_store())
    async with under_load(owner, standby):
        await asyncio.to_thread(owner.stop)
    owner.launch()
    wait_until(lambda: "standing by" in owner.log, "the former owner to stand by")
    owner.process.terminate()
    assert owner.process.wait(30) in (0, -signal.SIGTERM)


async def test_the_owner_is_paused_past_its_lease(start_pair, postgresql):
    owner, standby = start_pair(postgresql.new_store())
    async with owner.connect(timeout=3) as loyal:  # it knows no other daemon
        await loyal.graph("news").add_node("n", {"is": "old"})
        async with under_load(owner, standby):
            owner.process.send_signal(signal.SIGSTOP)
            await asyncio.to_thread(standby.wait)
        async with standby.connect() as client:
            await client.graph("news").add_node("n", {"is": "new"})

            # Both are in its socket when it wakes, with the old node in its memory.
            late = asyncio.gather(
                loyal.graph("news").get_node("n"),
                loyal.graph("late").add_node("n"),
                return_exceptions=True,
            )
            await client.status()
            owner.process.send_signal(signal.SIGCONT)

            assert [type(outcome) for outcome in await late] == [ShardUnavailable] * 2
            assert owner.process.wait(30) == os.EX_TEMPFAIL
            assert await client.graph("late").version() == 0


async def test_an_owner_says_nothing_while_its_lease_has_lapsed(start_daemon, postgresql):
    daemon = start_daemon(store=store_url(postgresql, schema="lapsing"))
    async with daemon.connect() as client, daemon.connect(timeout=1) as hasty:
        await client.graph("g").add_node("n")
        with postgresql.connect() as db, db.transaction():
            db.execute("SELECT FROM lapsing.lease FOR NO KEY UPDATE")  # holds up renewals alone
            with pytest.raises(ShardUnavailable):  # noqa: PT012
                async with asyncio.timeout(9):
                    while True:
                        assert await hasty.graph("g").get_node("n") == {}
        assert (await client.graph("g").add_node("m")).version == 2


async def test_an_owner_that_stopped_inside_a_commit_is_replaced(start_pair, postgresql):
    owner, standby = start_pair(store_url(postgresql, schema="stuck"))
    with closing(postgresql.connect()) as transaction:
        transaction.execute("BEGIN; SELECT FROM stuck.lease FOR KEY SHARE")
        async with under_load(owner, standby):
            owner.kill()


async def test_the_primary_is_killed_and_its_standby_promoted(start_pair, replicated):
    primary, replica = replicated
    owner, standby = start_pair(store_url(primary, replica, schema="shard"))
    async with under_load(owner, standby):
        primary.kill()
        await asyncio.to_thread(replica.sql, "SELECT pg_promote()")
    assert owner.process.wait(30) == os.EX_TEMPFAIL


async def test_a_commit_that_is_only_local_is_neither_acknowledged_nor_shown(
    start_daemon, replicated
):
    primary, replica = replicated
    daemon = start_daemon(store=store_url(primary, schema="shard"))
    waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query ~ '{}'"

    async def until_waiting(statement):
        query = "SELECT " + waiting.format(statement)
        await asyncio.to_thread(wait_until, lambda: primary.sql(query), "a wait for the replica")

    async with daemon.connect() as client:
        graph = client.graph("g")
        await graph.add_node("n", {"seen": []})
        feed = await graph.follow()
        replica.kill()
        writing = asyncio.ensure_future(graph.update_node("n", append={"seen": [1]}))
        following = asyncio.ensure_future(anext(feed))
        await until_waiting("INSERT INTO tail")

        primary.sql("SELECT pg_cancel_backend(pid) " + waiting.format("INSERT INTO tail"))

        assert await asyncio.to_thread(daemon.process.wait, 30) == os.EX_TEMPFAIL
        assert primary.sql("SELECT max(position) FROM shard.tail") == [(2,)]
        daemon.launch()
        await until_waiting("fence \\+ 1|renewals \\+ 1")
        assert (writing.done(), following.done()) == (False, False)
        await asyncio.to_thread(replica.start)
        assert ((await writing).version, (await following).version) == (2, 2)
        assert await graph.get_node("n") == {"seen": [1]}
