"""Well-signed frames in Epigraph's own protocol, made from the operation table."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from itertools import count
from random import Random
from typing import Any

from msgspec import Raw, inspect
from msgspec.msgpack import encode

from epigraph.server.store.chain import seal
from epigraph.shared.contracts.base import GraphOperation
from epigraph.shared.contracts.directory import DirectoryWrite
from epigraph.shared.contracts.events import (
    Clear,
    DropEdge,
    DropNode,
    PutEdge,
    PutNode,
    PutVector,
)
from epigraph.shared.contracts.shards import LogPage, LogRow, SetShardMap, ShardMap, Shipment
from epigraph.shared.contracts.table import OPERATIONS
from epigraph.shared.names import OPERATOR, parse_graph_name
from tests.support.daemons import Daemon

from .exchange import DISABLING, Exchange
from .fixture import NODES, PATHS, SHARDS, TASKS, Fixture, Request
from .mutation import ODD_TEXTS, mutate_bytes, mutate_text, mutate_tree
from .results import Results
from .values import Values

_CALLS_PER_FRAME = 16
_FRAMES_PER_REFILL = 12
_FRAMES_PER_FIXTURE = 120
_RARE = (
    "service.checkpoint",
    "history.purge",
    "history.erase_graph",
    "history.compact",
    "store.repair",
    "graph.delete",
    "graph.clear",
    "search.reembed",
)

_Element = PutNode | PutEdge | PutVector | DropNode | DropEdge | Clear

_type_of = cache(inspect.type_info)
_fixtures = count()


class CallFuzzer:
    """Its public methods are targets, each of which tries a few inputs."""

    def __init__(self, daemon: Daemon, random: Random, results: Results) -> None:
        self._random, self._results = random, results
        self._exchange = Exchange(daemon, results, self._learn)
        self._ids, self._frames = self._exchange.ids, count()
        self._names = [name for name in OPERATIONS if name not in DISABLING]
        self._weights = [0.1 if name in _RARE else 1 for name in self._names]
        self._paged = [n for n in self._names if "cursor" in OPERATIONS[n].__struct_fields__]

    def calls(self) -> None:
        self._send("calls", self._call)

    def frames(self) -> None:
        """Frames that are damaged before they are signed."""
        self._set_up()
        for _ in range(_CALLS_PER_FRAME):
            body = encode([self._call() for _ in range(self._random.randint(1, 2))])
            accepted = self._exchange.send(self._someone(), mutate_bytes(self._random, body))
            self._results.count("frames", any(accepted))

    def cursors(self) -> None:
        def call() -> list[Any]:
            name = self._random.choice(self._paged)
            kind, request = _type_of(OPERATIONS[name]), self._request(name)
            request += [self._values.of(f.type, f.name) for f in kind.fields[len(request) - 1 :]]
            at = 1 + OPERATIONS[name].__struct_fields__.index("cursor")
            request[at] = mutate_text(self._random, request[at] or "1")
            return [next(self._ids), request]

        self._send("cursors", call)

    def moves(self) -> None:
        """The steps of resharding, among other calls. It needs a daemon of its own."""
        random, self._exchange.moving = self._random, True
        steps = [name for name in OPERATIONS if name.startswith(("shard.", "mirror."))]

        def call() -> list[Any]:
            id = next(self._ids)
            match random.randrange(12):
                case 0:
                    shards, target = random.sample(SHARDS, 2)
                    progress = {name: random.choice("az") for name in "st"}
                    layout = ShardMap(id, "s", shards, target, progress, random.random() < 0.5)
                    return [id, SetShardMap(layout)]
                case 1:
                    return [id, ["shard.adopt", f"copy {id}", self._shipment(f"copy {id}")]]
            return self._call(random.choice([*steps, None, None]))

        self._send("moves", call, OPERATOR)

    def mirrored_logs(self) -> None:
        """Logs whose hashes are right and whose elements are not, as a faulty peer could serve."""

        def call() -> list[Any]:
            id = next(self._ids)
            graph = f"mirror {id}"
            if self._random.random() < 0.1:
                return [id, ["mirror.drop", f"mirror {id - _CALLS_PER_FRAME}"]]
            return [id, ["mirror.extend", graph, self._shipment(graph)]]

        self._send("mirrored logs", call, OPERATOR)

    def close(self) -> None:
        self._exchange.close()

    def _send(self, target: str, call: Callable[[], list[Any]], agent: str | None = None) -> None:
        self._set_up()
        body = encode([call() for _ in range(_CALLS_PER_FRAME)])
        for accepted in self._exchange.send(agent or self._someone(), body) or [False]:
            self._results.count(target, accepted)

    def _set_up(self) -> None:
        frame = next(self._frames)
        if frame % _FRAMES_PER_FIXTURE == 0:
            self.close()
            self._fixture = fixture = Fixture(next(_fixtures))
            words, paths = fixture.words(), sorted({id for path in PATHS for id in path})
            self._plain = Values(self._random, words)
            self._special = {
                fixture.planned: Values(self._random, {".*node_id": TASKS} | words),
                fixture.classified: Values(self._random, {"ids?|source|target": paths} | words),
            }
            self._directory = Values(self._random, {"id|name": words["spare"]} | words)
            self._prepare(OPERATOR, fixture.agent_requests())
        if frame % _FRAMES_PER_REFILL == 0:
            self._prepare(OPERATOR, self._fixture.graph_requests())
            self._prepare(self._fixture.owner, self._fixture.owner_requests())

    def _prepare(self, agent: str, requests: list[Request]) -> None:
        self._exchange.send(
            agent, encode([[next(self._ids), request] for request in requests]), False
        )

    def _shipment(self, graph: str) -> Shipment:
        changes = [["node", id, b"\x80"] for id in NODES[:2]]
        changes += self._plain.of(_type_of(list[_Element]), "changes")
        write = Raw(encode((1, changes, None, None, "a", b"")))
        run = seal(graph, 0, b"", datetime.now(UTC), 0, [write])
        return Shipment(0, LogPage(1, run.head, [LogRow(1, run.head, run.body)], "a peer"), 1)

    def _learn(self, graph: str, result: Any) -> None:
        values = self._special.get(graph, self._plain)
        values.subject = graph
        values.learn(result)

    def _someone(self) -> str:
        return self._random.choices([OPERATOR, *self._fixture.agents], (5, 4, 4, 2, 1))[0]

    def _call(self, name: str | None = None) -> list[Any]:
        random = self._random
        request = self._request(name or random.choices(self._names, self._weights)[0])
        if random.random() < 0.3 and len(request) > 1:
            mutated = mutate_tree(random, request[1:])
            request[1:] = mutated if isinstance(mutated, list) else [mutated]
        extras = [random.choice(ODD_TEXTS), mutate_tree(random, {"x-a": 1})]
        return [next(self._ids), request, *extras[: random.choices((0, 1, 2), (18, 1, 1))[0]]]

    def _request(self, name: str) -> Request:
        operation, fixture, random = OPERATIONS[name], self._fixture, self._random
        graph = fixture.graph_for(name)
        if graph is None or random.random() < 0.1:
            fitting = [g for g in fixture.graphs if _kind_of(g) in operation.kinds]
            graph = random.choice(
                random.choice((fitting[:3], fitting[:3], fitting, fixture.graphs))
            )
        self._values = self._special.get(graph, self._plain)
        if issubclass(operation, DirectoryWrite):
            self._values = self._directory
        self._values.subject = graph if issubclass(operation, GraphOperation) else operation.graph
        request: Request = self._values.fields(_type_of(operation))
        if issubclass(operation, GraphOperation):
            request[1] = graph
        return request


@cache
def _kind_of(graph: str) -> object:
    return parse_graph_name(graph).kind
