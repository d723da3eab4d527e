"""Concurrent writers and a daemon that is disturbed, judged by two dicts.

Each acknowledged write comes back with its version, which gives the order in which the model must
apply it. A refused one must leave no trace. Appending to a list shows a write applied twice.
"""

import asyncio
from collections import defaultdict
from itertools import count
from random import Random

import pytest

from epigraph import Conflict, NotFound
from tests.support.daemons import wait_until
from tests.support.model import Model, random_write, send

GRAPHS = ["first", "second", "third"]
WRITERS = 6
WRITES_PER_ROUND = 30
DISTURBANCES = ["checkpoint", "eviction", "restart", "kill", "kill", "kill"]


class Trial:
    def __init__(self, daemon, admin):
        self.daemon, self.admin = daemon, admin
        self.stamps = count()
        self.finished_writes = asyncio.Semaphore(0)
        self.unjudged = defaultdict(list)
        self.models = defaultdict(Model)
        self.followed = defaultdict(asyncio.Queue)
        self.versions = defaultdict(int)

    async def write(self, client, random):
        for _ in range(WRITES_PER_ROUND):
            name, stamp = random.choice(GRAPHS), str(next(self.stamps))
            edits = random_write(random, stamp)
            try:
                written = await send(client.graph(name), edits, stamp)
            except NotFound:
                pass
            except Conflict as error:
                assert "lost in a restart" in str(error)  # noqa: PT017
            else:
                self.unjudged[name].append((written.version, not written.changed, stamp, edits))
            self.finished_writes.release()

    async def follow(self, name):
        async for event in self.admin.graph(name).follow(0):
            self.followed[name].put_nowait((event.version, event.cause))

    async def disturb(self, how, after_writes):
        for _ in range(after_writes):
            await self.finished_writes.acquire()
        if how == "checkpoint":
            await self.admin.checkpoint()
        elif how == "eviction":
            await asyncio.to_thread(self.wait_for_eviction)
        else:
            await asyncio.to_thread(self.daemon.restart, kill=how == "kill")

    def wait_for_eviction(self):
        def only_the_directory_is_left():
            return next(iter(client.status().values())).usage.graphs_in_memory == 1

        with self.daemon.connect_sync() as client:
            wait_until(only_the_directory_is_left, "the graphs to leave memory")

    async def judge(self, name):
        model, graph = self.models[name], self.admin.graph(name)
        for version, unchanged, stamp, edits in sorted(self.unjudged.pop(name, [])):
            before = dict(model.nodes), dict(model.edges)
            for method, arguments in edits:
                getattr(model, method)(**arguments)
            if unchanged:
                assert (model.nodes, model.edges) == before
            else:
                assert version > self.versions[name]
            for expected in range(self.versions[name] + 1, version + 1):
                assert await asyncio.wait_for(self.followed[name].get(), 30) == (expected, stamp)
            self.versions[name] = version
        assert await graph.version() == self.versions[name]
        assert self.followed[name].empty()
        assert {node.id: node.properties for node in await graph.find()} == model.nodes
        assert {(e.source, e.target): e.properties for e in await graph.edges()} == model.edges


@pytest.mark.parametrize("seed", [1, 2])
async def test_the_daemon_agrees_with_the_model(start_daemon, clients, seed):
    random = Random(seed)
    daemon = start_daemon(memory_mb=0.001, checkpoint_secs=random.choice([0.05, 0.5]))
    admin, *shared = [await clients.enter_async_context(daemon.connect()) for _ in range(3)]
    trial = Trial(daemon, admin)
    async with asyncio.TaskGroup() as group:
        followers = [group.create_task(trial.follow(name)) for name in GRAPHS]
        for how in random.sample(DISTURBANCES, len(DISTURBANCES)):
            trial.finished_writes = asyncio.Semaphore(0)
            await asyncio.gather(
                trial.disturb(how, random.randrange(WRITERS * WRITES_PER_ROUND)),
                *(trial.write(shared[n % 2], Random(random.random())) for n in range(WRITERS)),
            )
            for name in GRAPHS:
                await trial.judge(name)
        for follower in followers:
            follower.cancel()
    assert min(trial.versions.values()) > WRITES_PER_ROUND
