"""The load. Each kind takes one step at a time, and can check what is left after a crash."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import count, groupby
from random import Random
from typing import Any

from epigraph import Client, Event, ShardUnavailable, connect
from epigraph.shared.limits import MAX_EVENT_CHANGES
from tests.support.model import Model, random_write, send

from ..campaign import Violation, require
from .outcomes import WriteOutcomes

SECRET = re.compile(rb"secret-\d+-end")
_secrets = count()


class Edits:
    """Single writes and batches, some of them several events long, and a live follower."""

    def __init__(self, name: str, counts: Counter[str]) -> None:
        self.name = name
        self._outcomes = WriteOutcomes(name, counts)
        self._model = Model()
        self._sent: dict[str, list[Any]] = {}
        self._causes: list[str | None] = []
        self._shown: list[str | None] = []

    async def step(self, client: Client[Any], random: Random) -> None:
        with self._outcomes.attempt() as stamp:
            edits = self._sent[stamp] = random_write(random, stamp)
            written = await send(client.graph(self.name), edits, stamp)
            self._outcomes.answered(stamp, written.version if written.changed else None)

    async def follow(self, client: Client[Any]) -> None:
        async for event in client.graph(self.name).follow(0):
            self._shown.append(event.cause)
            require(event.version == len(self._shown), f"the feed of {self.name} skips or repeats")

    async def check(self, admin: Client[Any]) -> None:
        graph, events = admin.graph(self.name), list[Event]()
        while page := await graph.events(len(self._causes) + len(events)):
            events += page
        self._causes += [event.cause for event in events]
        writes = [(stamp, [*run]) for stamp, run in groupby(events, lambda e: e.cause) if stamp]
        self._outcomes.check((stamp, run[-1].version) for stamp, run in writes)
        for stamp, run in writes:
            self._replay(stamp, len(run))
        self._sent.clear()
        require(
            await graph.version() == len(self._causes)
            and self._shown == self._causes[: len(self._shown)],
            f"{self.name} lost an event that it had shown",
        )
        nodes = {node.id: node.properties for node in await graph.find()}
        edges = {(edge.source, edge.target): edge.properties for edge in await graph.edges()}
        require(
            {id: node for id, node in nodes.items() if not SECRET.match(id.encode())}
            == self._model.nodes
            and edges == self._model.edges,
            f"{self.name} is not what its writes add up to: one is kept in part, or lost",
        )

    def _replay(self, stamp: str, events: int) -> None:
        edits = self._sent[stamp]
        require(events <= 1 + len(edits) // MAX_EVENT_CHANGES, f"{self.name} doubled {stamp!r}")
        try:
            for method, arguments in edits:
                getattr(self._model, method)(**arguments)
        except (KeyError, AssertionError):
            raise Violation(f"{self.name} applied {stamp!r} to a node that is gone") from None


class Purges:
    """Nodes that are added among a graph's other writes, and then purged."""

    def __init__(self, name: str, counts: Counter[str], on_disk: Callable[[], set[str]]) -> None:
        self.name = name
        self._counts = counts
        self._on_disk = on_disk
        self._kept: set[str] = set()
        self._doubtful: set[str] = set()
        self._erased: set[str] = set()

    async def step(self, client: Client[Any], random: Random) -> None:
        graph, id = client.graph(self.name), f"secret-{next(_secrets)}-end"
        self._doubtful.add(id)
        with suppress(ShardUnavailable):
            await graph.add_node(id, {"text": id})
            await graph.purge(id)
            self._doubtful.remove(id)
            self._erased.add(id)
            self._counts["purges"] += 1
            require(id not in self._on_disk(), f"{id} is in a file, though its purge has returned")

    async def check(self, admin: Client[Any]) -> None:
        graph = admin.graph(self.name)
        for id in self._doubtful:
            if await graph.has_node(id):
                self._kept.add(id)
            else:
                require(not await graph.history(id), f"{id} is half purged from {self.name}")
        self._doubtful.clear()
        for id in self._kept:
            require(await graph.get_node(id) == {"text": id}, f"{self.name} lost {id}")
        require(not self._erased & self._on_disk(), f"what {self.name} purged is back in a file")


class Erasures:
    """End users who get a memory, and are then erased."""

    def __init__(
        self, counts: Counter[str], on_disk: Callable[[], set[str]], options: dict[str, Any]
    ) -> None:
        self._counts, self._on_disk, self._options = counts, on_disk, options
        self._doubtful: set[str] = set()
        self._erased: set[str] = set()

    async def step(self, client: Client[Any], random: Random) -> None:
        user = f"secret-{next(_secrets)}-end"
        self._doubtful.add(user)
        with suppress(ShardUnavailable):
            await client.memory(user).remember(user)
            await self._erase(client, user)

    async def check(self, admin: Client[Any]) -> None:
        """Erase again each user whose erasure the kill cut short, as their caller would."""
        async with connect(**self._options) as client:
            for user in [*self._doubtful]:
                await self._erase(client, user)
        require(not self._erased & self._on_disk(), "an erased user's fact is back in a file")

    async def _erase(self, client: Client[Any], user: str) -> None:
        await client.memory(user).erase()
        self._doubtful.remove(user)
        self._erased.add(user)
        self._counts["erased_users"] += 1
        require(user not in self._on_disk(), f"{user} is in a file, though it has been erased")


class Conversations:
    """Conversations in the direct channel of the clients' agent and `listener`."""

    def __init__(self, name: str, listener: str, counts: Counter[str]) -> None:
        self.name = name
        self._listener = listener
        self._messages = WriteOutcomes(f"the messages of {name}", counts)
        self._closes = WriteOutcomes(f"the records of {name}", counts)
        self._texts: list[str] = []
        self._records: list[Any] = []

    async def step(self, client: Client[Any], random: Random) -> None:
        with suppress(ShardUnavailable):
            chat = await client.channels.direct(self._listener)
            await asyncio.gather(*(self._say(chat) for _ in range(random.randrange(4))))
            with self._closes.attempt() as stamp:
                self._closes.answered(stamp, (await chat.close(stamp)).conversation)

    async def _say(self, chat: Any) -> None:
        with self._messages.attempt() as stamp:
            self._messages.answered(stamp, await chat.send(stamp))

    async def check(self, admin: Client[Any]) -> None:
        chat, messages = admin.channels.get(self.name), list[Any]()
        while page := await chat.messages(len(messages)):
            messages += page
        texts, known = [message.text for message in messages], len(self._texts)
        require(texts[:known] == self._texts, f"{self.name} lost an earlier message")
        self._messages.check((message.text, message.id) for message in messages[known:])
        self._texts = texts

        latest = await chat.info()
        numbers = range(len(self._records) + 1, latest.conversation + latest.closed)
        records = await asyncio.gather(*map(chat.record, numbers))
        require(all(records), f"{self.name} has a closed conversation with no record")
        require(latest.closed or not await chat.record(latest.conversation), "a record came early")
        self._closes.check((record.summary, record.conversation) for record in records)
        self._records += records
        recorded = [r.conversation for r in self._records for _ in range(r.message_count)]
        ongoing = [] if latest.closed else [latest.conversation] * (len(texts) - len(recorded))
        require(
            [message.conversation for message in messages] == recorded + ongoing,
            f"the records of {self.name} do not cover its messages",
        )
