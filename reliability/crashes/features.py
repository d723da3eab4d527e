"""The features whose one write changes several things, which a kill must never separate.

Each kind has a method that writes a stamp, and one that lists the stamps whose write is whole.
"""

from collections import Counter
from contextlib import suppress
from random import Random
from typing import Any

from langgraph.checkpoint.base import empty_checkpoint

from epigraph import Client, Conflict, Graph, ShardUnavailable, part_id
from epigraph.apps.langgraph import EpigraphSaver
from epigraph.shared.contracts.entities import Entity, Relation

from ..campaign import require
from .outcomes import WriteOutcomes

_COUNT = "MERGE (n:Counter) SET n.rows = coalesce(n.rows, 0) + 1 CREATE (:Row {stamp: $stamp})"
_CONSTRAINT = "CREATE CONSTRAINT one_each IF NOT EXISTS FOR (n:Unique) REQUIRE n.stamp IS UNIQUE"
_SECTIONS = 3


class StampedWrites:
    """Writes of several kinds. A subclass has `_write_KIND` and `_read_KIND` for each."""

    kinds: tuple[str, ...]

    def __init__(self, name: str, counts: Counter[str], options: dict[str, Any]) -> None:
        """`options` are those with which the writers' agent connects."""
        self.name, self._counts, self._options = name, counts, options
        self._outcomes = {it: WriteOutcomes(f"each {it} of {name}", counts) for it in self.kinds}
        self._kept = {kind: Counter[str]() for kind in self.kinds}

    async def step(self, client: Client[Any], random: Random) -> None:
        outcomes = self._outcomes[kind := random.choice(self.kinds)]
        with outcomes.attempt() as stamp:
            await getattr(self, f"_write_{kind}")(self._handle(client), stamp)
            outcomes.answered(stamp, 1)
            self._counts[f"acknowledged_{kind}"] += 1

    async def check(self, admin: Client[Any]) -> None:
        for kind, known in self._kept.items():
            found = Counter(await getattr(self, f"_read_{kind}")(self._handle(admin)))
            require(not known - found, f"{self.name} lost an earlier {kind}: {known - found}")
            self._outcomes[kind].check((stamp, 1) for stamp in (found - known).elements())
            self._kept[kind] = found

    def _handle(self, client: Client[Any]) -> Any:
        """Return what the subclass's methods are given."""
        return client

    def _require_whole(self, kind: str, holds: object) -> None:
        require(holds, f"{self.name} has a part of one {kind}'s write")


class Features(StampedWrites):
    """The features that live in one graph."""

    kinds = (
        *("fact", "query", "entity", "document", "part", "task", "reservation", "checkpoint"),
        "unique_value",
    )

    def _handle(self, client: Client[Any]) -> Graph[Any]:
        return client.graph(self.name)

    async def _write_fact(self, graph: Graph[Any], stamp: str) -> None:
        await graph.remember(stamp, about="subject", key="latest")

    async def _read_fact(self, graph: Graph[Any]) -> list[str]:
        facts = await graph.facts("subject", history=True)
        successors = [fact.id for fact in facts[1:]] + [None] * bool(facts)
        self._require_whole("fact", [fact.replaced_by for fact in facts] == successors)
        return [fact.text for fact in facts]

    async def _write_query(self, graph: Graph[Any], stamp: str) -> None:
        await graph.query(_COUNT, {"stamp": stamp})

    async def _read_query(self, graph: Graph[Any]) -> list[str]:
        rows, counters = await graph.find("Row"), await graph.find("Counter")
        self._require_whole("query", sum(it.properties["rows"] for it in counters) == len(rows))
        return [row.properties["stamp"] for row in rows]

    async def _write_entity(self, graph: Graph[Any], stamp: str) -> None:
        name = f"entity {stamp}"
        relations = [Relation(name, name, "is")]
        await graph.add_entities([Entity(name, "thing", [stamp])], relations=relations)

    async def _read_entity(self, graph: Graph[Any]) -> list[str]:
        nodes = await graph.find("thing")
        self._require_whole("entity", len(await graph.edges("is")) == len(nodes))
        return [text for node in nodes for text in node.properties["observations"]]

    async def _write_document(self, graph: Graph[Any], stamp: str) -> None:
        text = "".join(f"# Section {number}\n\n{stamp}\n\n" for number in range(_SECTIONS))
        await graph.ingest({f"{stamp}md": text})

    async def _read_document(self, graph: Graph[Any]) -> list[str]:
        texts = Counter(
            it.properties["text"].splitlines()[-1] for it in await graph.find("Passage")
        )
        documents = await graph.find("Document")
        self._require_whole("document", [*texts.values()] == [_SECTIONS] * len(documents))
        return [*texts]

    async def _write_part(self, graph: Graph[Any], stamp: str) -> None:
        async with graph.batch() as batch:
            batch.add_node("owner")
            batch.add_node(part_id("owner", stamp.split()[1]), {"stamp": stamp})
            batch.add_edge("owner", "owner", {"type": "parallel"}, key=stamp)

    async def _read_part(self, graph: Graph[Any]) -> list[str]:
        keys = sorted(edge.key for edge in await graph.edges("parallel"))
        parts = await graph.parts("owner") if await graph.has_node("owner") else []
        self._require_whole("part", sorted(it.properties["stamp"] for it in parts) == keys)
        return keys

    async def _write_task(self, graph: Graph[Any], stamp: str) -> None:
        await graph.intent.create("task", {"title": stamp})

    async def _read_task(self, graph: Graph[Any]) -> list[str]:
        tasks = await graph.intent.tasks(["ready"])
        self._require_whole("task", len(await graph.intent.receipts()) == len(tasks))
        return [task.node.attributes["title"] for task in tasks]

    async def _write_reservation(self, graph: Graph[Any], stamp: str) -> None:
        await graph.reserve(f"{stamp}/{{a,b}}", reason=stamp)

    async def _read_reservation(self, graph: Graph[Any]) -> list[str]:
        reasons = Counter(it.reason for it in await graph.reservations())
        self._require_whole("reservation", {*reasons.values()} <= {2})
        return [*reasons]

    async def _write_checkpoint(self, graph: Graph[Any], stamp: str) -> None:
        config = {"configurable": {"thread_id": "thread", "checkpoint_ns": ""}}
        state = {"channel_values": {"a": stamp * 1000}, "channel_versions": {"a": stamp}}
        async with self._saver() as saver:
            await saver.aput(config, empty_checkpoint() | state, {"stamp": stamp}, {"a": stamp})

    async def _read_checkpoint(self, graph: Graph[Any]) -> list[str]:
        async with self._saver() as saver:
            saved = [it async for it in saver.alist(None)]
        for it in saved:
            value = it.checkpoint["channel_values"]["a"]
            self._require_whole("checkpoint", value == it.metadata["stamp"] * 1000)
        return [it.metadata["stamp"] for it in saved]

    async def _write_unique_value(self, graph: Graph[Any], stamp: str) -> None:
        """Write two nodes with the same value. Only the first may be kept."""
        await graph.query(_CONSTRAINT)
        await graph.add_node(stamp, {"type": "Unique", "stamp": stamp})
        with suppress(Conflict, ShardUnavailable):
            await graph.add_node(f"{stamp} again", {"type": "Unique", "stamp": stamp})

    async def _read_unique_value(self, graph: Graph[Any]) -> list[str]:
        """First try to repeat a value from before the kill, which the constraint must refuse."""
        for node in (await graph.find("Unique"))[-1:]:
            with suppress(Conflict):
                await graph.add_node("after the kill", node.properties)
        return [node.properties["stamp"] for node in await graph.find("Unique")]

    def _saver(self) -> EpigraphSaver:
        return EpigraphSaver(graph=f"{self.name}-threads", **self._options)
