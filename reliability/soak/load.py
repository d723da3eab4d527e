"""The soak's workload. Names and values never repeat, but what is alive at one time is bounded."""

import asyncio
from contextlib import suppress
from itertools import count
from random import Random
from typing import Any

from epigraph import AccessDenied, Client
from tests.support.daemons import Daemon

from ..campaign import require

AGENTS = ("ada", "bob", "cy")
ACTIVITIES = ("visit", "write", "follow", "talk", "publish", "search", "work", "compute", "recall")

_NOTES = "team:core"
_LIVE_NOTES = 2000
_WORDS = [f"word{number}" for number in range(500)]


class Load:
    """Each of `ACTIVITIES` is a method that does one piece of work, and checks its result."""

    def __init__(self, daemon: Daemon, admin: Client[Any], agents: list[Client[Any]]) -> None:
        self._daemon = daemon
        self._admin = admin
        self._agents = agents
        self._notes = agents[0].graph(_NOTES)
        self._numbers = count()
        self._newest = -1

    async def fill(self, random: Random) -> None:
        while self._newest < _LIVE_NOTES:
            await self.write(random, notes=500)

    async def visit(self, random: Random) -> None:
        """A connection that is refused something, and ends in the middle of a wait."""
        async with self._daemon.connect(agent=random.choice(AGENTS)) as client:
            with suppress(AccessDenied):
                await client.graph(f"private{next(self._numbers)}").node_count()
            await client.graph(f"global:unknown{next(self._numbers)}").node_count()
            waiting = asyncio.ensure_future(anext(await client.bus.subscribe("nothing")))
            await client.graphs()
            waiting.cancel()

    async def write(self, random: Random, notes: int = 10) -> None:
        """New notes take the place of the oldest."""
        first = self._newest + 1
        async with self._notes.batch() as batch:
            for number in range(first, first + notes):
                batch.add_node(f"note{number}", {"type": "Note", "text": _text(random)})
                batch.add_edge(f"note{number}", f"note{max(0, number - random.randrange(50))}")
                batch.remove_node(f"note{number - _LIVE_NOTES}")
        self._newest += notes

    async def follow(self, random: Random) -> None:
        feed = await random.choice(self._agents).graph(_NOTES).follow()
        await self._notes.add_node("clock", {"tick": next(self._numbers)})
        await anext(feed)

    async def talk(self, random: Random) -> None:
        speaker, listener = random.sample(self._agents, 2)
        chat = await speaker.channels.group([listener.agent], topic=_text(random))
        for _ in range(5):
            await chat.send(_text(random))
            await listener.inbox.acknowledge(await listener.inbox.wait())
        require((await chat.close()).message_count == 5, "a record lacks messages")
        await self._admin.graph(chat.name).delete()

    async def publish(self, random: Random) -> None:
        speaker, listener = random.sample(self._agents, 2)
        topic = f"news.{next(self._numbers)}"
        news = await listener.bus.subscribe(topic)
        await speaker.bus.publish(topic, {"text": _text(random)})
        await anext(news)

    async def search(self, random: Random) -> None:
        client = random.choice(self._agents)
        require(await client.search(_text(random)), "a search found nothing")
        await client.context(_text(random), 500, graphs=[_NOTES])

    async def work(self, random: Random) -> None:
        """A board keeps its receipts for as long as it lives, so each job has its own."""
        board = self._admin.graph(f"board{next(self._numbers)}")
        goal = await board.intent.create("goal", {"title": _text(random)})
        for _ in range(3):
            task = await board.intent.create("task", {"title": _text(random)})
            await board.intent.link(task.id, goal.id, "part_of")
        await board.intent.project(goal.id)
        while lease := await board.intent.claim():
            require(await board.intent.report(lease) == "completed", "a task stayed open")
        await board.delete()

    async def compute(self, random: Random) -> None:
        algorithm = random.choice(["pagerank", "connected_components", "communities"])
        require(await getattr(self._notes, algorithm)(), f"{algorithm} gave nothing")
        await self._notes.neighbourhood(f"note{self._newest}", 3)

    async def recall(self, random: Random) -> None:
        """History is indexed for as long as a graph lives, so this too has a graph of its own."""
        diary = self._admin.graph(f"diary{next(self._numbers)}")
        first = await diary.add_node("entry", {"text": _text(random)})
        await diary.add_node("entry", {"text": _text(random)})
        require(len(await diary.history("entry")) == 2, "a history is incomplete")
        await (await diary.as_of(first.version)).node_count()
        await diary.delete()


def _text(random: Random) -> str:
    return " ".join(random.sample(_WORDS, 12))
