"""Sends the model's requests to a real graph, and records each result with its times."""

from abc import ABC, abstractmethod
from itertools import count
from random import Random
from time import monotonic
from typing import Any

from epigraph import Client, Conflict, Graph, ShardUnavailable
from epigraph.shared.contracts.intent_records import Lease

from . import model
from .checker import Call
from .model import CONFLICT, FACT, State

_NODES = 3
_TASKS = 3
_LEASE_SECS = 3600  # none runs out, so the model needs no clock
_STEPS = {
    "version": 2,
    "write": 4,
    "swap": 8,
    "claim": 4,
    "release": 4,
    "query": 2,
    "facts": 2,
    "remember": 1,
}
_WRITES = ("write", "swap", "claim", "release", "reserve")


class Recorder(ABC):
    """The history of one graph."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.history: list[Call] = []

    @abstractmethod
    async def set_up(self, graph: Graph[Any]) -> None: ...

    @abstractmethod
    async def step(self, client: Client[Any], random: Random) -> None: ...

    @abstractmethod
    async def read_all(self, graph: Graph[Any]) -> None:
        """So that the last writes cannot be lost unseen."""

    @abstractmethod
    def check(self) -> str | None:
        """What is wrong with the history, if anything."""

    @abstractmethod
    async def _perform(self, graph: Graph[Any], request: tuple[Any, ...]) -> object: ...

    async def _record(self, graph: Graph[Any], *request: Any) -> Any:
        start = monotonic()
        try:
            result = await self._perform(graph, request)
        except Conflict:
            result = CONFLICT
        except ShardUnavailable as error:
            # If the client says that a write was not applied, it is held to that.
            if request[0] in _WRITES and "may have been applied" in str(error):
                self.history.append(Call(request, start))
            return None
        self.history.append(Call(request, start, monotonic(), result))
        return result


class GraphRecorder(Recorder):
    """Nodes, queries, a fact and tasks, all called by the operator."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._values = count(1)
        self._tasks: list[str] = []
        self._leases: dict[int, Lease] = {}

    async def set_up(self, graph: Graph[Any]) -> None:
        written = [await graph.add_node(str(node), {"value": 0}) for node in range(_NODES)]
        written.append(await graph.remember("0", about="subject", key="value"))
        for rank in range(_TASKS):
            self._tasks.append((await graph.intent.create("task", priority=-rank)).id)
        nodes = tuple((0, node.version) for node in written)
        self._initial = State(await graph.version(), nodes, (0,) * _TASKS)

    def check(self) -> str | None:
        return model.check(self._settled, self._initial)

    async def step(self, client: Client[Any], random: Random) -> None:
        graph = client.graph(self.name)
        node, task = random.randrange(_NODES), random.randrange(_TASKS)
        match random.choices([*_STEPS], _STEPS.values()):
            case ["version" | "facts" | "claim" as kind]:
                await self._record(graph, kind)
            case ["query"]:
                await self._record(graph, "query", node)
            case ["remember"]:
                await self._record(graph, "write", FACT, next(self._values))
            case ["write"]:
                await self._record(graph, "write", node, next(self._values))
            case ["swap"] if read := await self._record(graph, "read", node):
                await self._record(graph, "swap", node, next(self._values), read[1])
            case ["release"] if fence := await self._record(graph, "lease", task):
                await self._record(graph, "release", task, fence)

    async def read_all(self, graph: Graph[Any]) -> None:
        await self._record(graph, "facts")
        for node in range(_NODES):
            await self._record(graph, "read", node)
        for task in range(_TASKS):
            await self._record(graph, "lease", task)
        await self._record(graph, "version")
        self._settled = model.settle(self.history, await _logged_values(graph), monotonic())

    async def _perform(self, graph: Graph[Any], request: tuple[Any, ...]) -> object:
        match request:
            case ("version",):
                return await graph.version()
            case ("read", node):
                found = await graph.read_node(str(node))
                return found and (found.properties["value"], found.version)
            case ("query", node):
                rows = await graph.query(
                    "MATCH (n {id: $id}) RETURN n.value AS v", {"id": str(node)}
                )
                return rows[0]["v"], rows.version
            case ("facts",):
                return [int(fact.text) for fact in await graph.facts(about="subject")]
            case ("write", model.FACT, value):
                return (await graph.remember(str(value), about="subject", key="value")).version
            case ("write", node, value) if value % 2:
                query = "MATCH (n {id: $id}) SET n.value = $value"
                return (await graph.query(query, {"id": str(node), "value": value})).version
            case ("write", node, value):
                return (await graph.add_node(str(node), {"value": value})).version
            case ("swap", node, value, seen):
                return (await graph.add_node(str(node), {"value": value}, if_version=seen)).version
            case ("lease", task):
                attempt = await graph.intent.attempt(self._tasks[task])
                if attempt is None or attempt.state != "leased":
                    return 0
                self._leases[attempt.fence] = attempt
                return attempt.fence
            case ("claim",):
                lease = await graph.intent.claim(lease_secs=_LEASE_SECS)
                return lease and (self._tasks.index(lease.node_id), lease.fence)
            case ("release", _, fence):
                return await graph.intent.release(self._leases[fence])
        raise ValueError(f"unknown request {request}")


async def _logged_values(graph: Graph[Any]) -> dict[int, int]:
    """The version that wrote each value."""
    logged = {}
    for node in range(_NODES):
        logged |= {it.after["value"]: it.version for it in await graph.history(str(node))}
    for fact in await graph.facts(about="subject", history=True):
        logged[int(fact.text)] = (await graph.history(fact.id))[0].version
    return logged
