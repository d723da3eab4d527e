"""The soak's workload. Names and values never repeat, but what is alive at one time is bounded."""

import asyncio
from contextlib import ExitStack, suppress
from itertools import count
from random import Random
from typing import Any

from langgraph.checkpoint.base import empty_checkpoint

from epigraph import AccessDenied, Client, Graph, part_id
from epigraph.apps.langgraph import EpigraphSaver
from epigraph.shared.contracts.entities import Entity
from tests.support.daemons import Daemon
from tests.support.gateways import Gateway

from ..campaign import require

AGENTS = ("ada", "bob", "cy")
ACTIVITIES = (
    *("visit", "write", "overwrite", "follow", "talk", "publish", "search", "work", "compute"),
    *("recall", "remember", "ingest", "entities", "query", "reserve", "checkpoint", "remote"),
)
OVERWRITE_BYTES = 20_000

_NOTES = "team:core"
_LIVE_NOTES = 2000
_WORDS = [f"word{number}" for number in range(500)]


class Load(ExitStack):
    """Each of `ACTIVITIES` is a method that does one piece of work, and checks its result."""

    def __init__(
        self, daemon: Daemon, gateway: Gateway, admin: Client[Any], agents: list[Client[Any]]
    ) -> None:
        super().__init__()
        self._daemon = daemon
        self._http = gateway.caller(agents[0].router.credentials().token)
        self._saver = self.enter_context(EpigraphSaver(**daemon.options(agent=AGENTS[0])))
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
                word = random.randbytes(30).hex()  # so that the index's cache of words fills early
                batch.add_node(f"note{number}", {"type": "Note", "text": f"{_text(random)} {word}"})
                batch.add_edge(f"note{number}", f"note{max(0, number - random.randrange(50))}")
                batch.remove_node(f"note{number - _LIVE_NOTES}")
        self._newest += notes

    async def overwrite(self, random: Random) -> None:
        """The bytes are random, so only retention can keep them from filling the disk."""
        graph, id = self._own("blobs"), str(random.randrange(10))
        async with graph.batch() as batch:
            batch.add_node(id)
            batch.add_node(part_id(id, "data"), {"data": random.randbytes(OVERWRITE_BYTES)})
            batch.add_edge(id, id, {"number": next(self._numbers)}, key=random.choice("ab"))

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

    async def remember(self, random: Random) -> None:
        """A graph keeps the facts that have ended, so these are retracted."""
        graph, subject = self._own("facts"), f"person{random.randrange(20)}"
        told = await graph.remember(_text(random), about=subject, key="home")
        require([it.id for it in await graph.facts(subject)] == [told.id], "two facts hold at once")
        for fact in told.ended:
            await graph.retract(fact.id)

    async def ingest(self, random: Random) -> None:
        text = "".join(f"# {_text(random)}\n\n{_text(random)}\n\n" for _ in range(3))
        done = await self._own("documents").ingest({f"{random.randrange(10)}.md": text})
        require(done.added + done.changed == 1, "a document was left as it was")

    async def entities(self, random: Random) -> None:
        graph, name = self._own("entities"), f"entity{next(self._numbers)}"
        await graph.add_entities([Entity(name, "thing", [_text(random)])])
        require((await graph.entities(query=name)).entities, "an entity was not found")
        await graph.delete_entities([name])

    async def query(self, random: Random) -> None:
        """Each text is new and long, so that the cache of plans fills early."""
        number = next(self._numbers)
        query = f"MATCH (n:Note) WHERE n.text <> '{_text(random) * 30}' RETURN count(n) AS n"
        rows = await self._notes.query(query)
        require(rows[0]["n"] == _LIVE_NOTES, f"a query counted {rows[0]['n']} notes")
        await self._own("counter").query(f"MERGE (n:Counter) SET n.value = {number} RETURN n")

    async def reserve(self, random: Random) -> None:
        client, number = random.choice(self._agents), next(self._numbers)
        graph = client.graph(f"{_NOTES}/files")
        for _ in range(2):  # the second renews it
            await graph.reserve(f"src/{number}/**", reason=_text(random))
        await client.agents.set_status(f"at work on {number}")
        require(any(it.files for it in await client.agents.presence()), "presence shows no files")
        await graph.release()

    async def checkpoint(self, random: Random) -> None:
        thread = f"thread{next(self._numbers)}"
        config = {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
        for step in range(1, 4):
            state = {"channel_values": {"a": _text(random)}, "channel_versions": {"a": step}}
            config = await self._saver.aput(config, empty_checkpoint() | state, {}, {"a": step})
        found = await self._saver.aget_tuple(config)
        require(found.checkpoint["channel_values"] == state["channel_values"], "a state changed")
        await self._saver.adelete_thread(thread)

    async def remote(self, random: Random) -> None:
        """A call of remote MCP, and a console's session that writes and is then abandoned."""
        call = {"name": "recall", "arguments": {"query": _text(random), "budget": 500}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        answer = await asyncio.to_thread(self._http.post, "/mcp", json=message)
        require("structuredContent" in answer.text, f"recall gave {answer.text}")
        session = await asyncio.to_thread(self._http.post, "/console/api/sign-in")
        headers = {"Authorization": f"Bearer {session.json()['key']}"}
        body = {"graph": self._own("console").name, "query": "MERGE (n:A) SET n.at = rand()"}
        done = await asyncio.to_thread(
            self._http.post, "/ops/query.write", json=body, headers=headers
        )
        require(done.is_success, f"the console's write gave {done.text}")

    def _own(self, name: str) -> Graph[Any]:
        return self._agents[0].graph(f"agent:{AGENTS[0]}/{name}")


def _text(random: Random) -> str:
    return " ".join(random.sample(_WORDS, 12))
