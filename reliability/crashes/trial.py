"""The rounds on one store. Each is load, a kill, a restart, the last answers, and the checks."""

import asyncio
from collections import Counter
from contextlib import suppress
from itertools import count
from random import Random
from time import monotonic
from typing import Any

from epigraph import Client, ShardUnavailable
from epigraph.shared.names import OPERATOR, direct_channel_name
from tests.support.tiny_client import owner

from .features import Features
from .fleet import GUEST, HOME, Fleet, InstrumentedDaemon
from .people import TEAM, People
from .workloads import Conversations, Edits, Erasures, Purges

_AGENT = "agent"
_CLIENTS = 3
_WRITERS_PER_GRAPH = 3
_LOAD_SECS = 0.15  # the most load before a kill is aimed
_TIMED_KILL_SECS = 1  # then it comes from outside, wherever it lands
_GIVING_UP = 0.4  # the share of clients that end with the daemon, and never learn the outcome
_PAUSE_SECS = {  # the most, between two steps
    Edits: 0.002,
    Conversations: 0.01,
    Features: 0.01,
    People: 0.01,
    Purges: 0.15,
    Erasures: 0.15,
}

Workload = Edits | Features | People | Purges | Erasures | Conversations


class Trial:
    def __init__(self, fleet: Fleet, random: Random, counts: Counter[str]) -> None:
        self._fleet = fleet
        self._random = random
        self._counts = counts
        names = [_word_for(shard, f"agent:{_AGENT}.{{}}") for shard in fleet.shards]
        self._owners = [f"{_AGENT}.{name}" for name in names]
        pattern = direct_channel_name(_AGENT, "x").removesuffix("x") + "{}"
        self._listeners = [_word_for(shard, pattern) for shard in fleet.shards]
        self.edits = [Edits(f"agent:{id}", counts) for id in self._owners]
        options = fleet.options(agent=_AGENT)
        self._workloads: list[Workload] = [
            *self.edits,
            *(Purges(edits.name, counts, self._secrets_on_disk) for edits in self.edits),
            *(Features(f"{edits.name}/features", counts, options) for edits in self.edits),
            *(Conversations(pattern.format(id), id, counts) for id in self._listeners),
            People(counts, options),
            Erasures(counts, self._secrets_on_disk, options),
        ]
        self._over = asyncio.Event()

    async def set_up(self, admin: Client[Any]) -> None:
        await admin.agents.join(_AGENT, TEAM)
        for id in self._owners:
            await admin.agents.add(id, manager=_AGENT)
        async with self._fleet.connect(agent=_AGENT) as client:
            await client.channels.direct(OPERATOR)
            for id in self._listeners:
                await admin.agents.add(id)
                await client.channels.direct(id)

    async def round(self, admin: Client[Any], aim: str) -> list[str] | None:
        """Returns what the kill landed inside, or None if there was none."""
        fleet, random = self._fleet, self._random
        target = fleet.shards[random.choice([*fleet.shards] if aim == "move" else fleet.serving)]
        shares = [list[Workload]() for _ in range(_CLIENTS)]
        for workload in self._workloads + self.edits * (_WRITERS_PER_GRAPH - 1):
            random.choice(shares).append(workload)
        self._over.clear()
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._client(share)) for share in shares]
            await asyncio.sleep(random.uniform(0, _LOAD_SECS))
            tasks.append(group.create_task(self._start_work(target, aim)))
            await self._kill(target, aim)
            self._over.set()
            for task in tasks:
                if random.random() < _GIVING_UP:
                    task.cancel()
            inside = target.interrupted_work()
            await target.restart()
            await asyncio.wait(tasks[-1:])
            if fleet.moving:
                self._counts["moves_resumed"] += 1
                await fleet.finish_move()
        await fleet.verify()
        for workload in self._workloads:
            await workload.check(admin)
        return inside

    async def _client(self, workloads: list[Workload]) -> None:
        client = self._fleet.connect(agent=_AGENT)
        try:
            async with asyncio.TaskGroup() as group:
                for workload in workloads:
                    group.create_task(self._work(client, workload, Random(self._random.random())))
        finally:
            await client.close()

    async def _work(self, client: Client[Any], workload: Workload, random: Random) -> None:
        while True:
            await asyncio.sleep(random.uniform(0, _PAUSE_SECS[type(workload)]))
            if self._over.is_set():
                return
            await workload.step(client, random)

    async def _start_work(self, target: InstrumentedDaemon, aim: str) -> None:
        """Commits, closes and purges come with the load. The rest must be asked for."""
        if aim == "shutdown":
            target.daemon.process.terminate()
        with suppress(ShardUnavailable):
            while aim == "move" and not self._over.is_set():
                await self._fleet.move()
            while aim == "checkpoint" and not self._over.is_set():
                async with self._fleet.connect() as client:
                    await client.checkpoint()

    async def _kill(self, target: InstrumentedDaemon, aim: str) -> None:
        if aim != "anywhere":
            if aim == "move":  # it has many steps
                await asyncio.sleep(self._random.uniform(0, 2 * _LOAD_SECS))
            target.gauges[aim].kill_at = 1 - self._random.random()
            deadline = monotonic() + _TIMED_KILL_SECS
            while target.alive and monotonic() < deadline:
                await asyncio.sleep(0.002)
        target.daemon.kill()

    def _secrets_on_disk(self) -> set[str]:
        """While a graph is being moved, a purge reaches its copy only with the move's next step."""
        return set() if self._fleet.moving else self._fleet.secrets_on_disk()


def _word_for(shard: str, pattern: str) -> str:
    """One that makes `pattern` the name of a graph which is that shard's, if there are two."""
    words = (f"n{number}" for number in count())
    return next(word for word in words if owner((HOME, GUEST), pattern.format(word)) == shard)
