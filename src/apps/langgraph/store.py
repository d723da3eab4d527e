"""LangGraph's `BaseStore` on a graph."""

import weakref
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Unpack

from langgraph.store.base import (
    NOT_PROVIDED,
    BaseStore,
    GetOp,
    IndexConfig,
    ListNamespacesOp,
    NotProvided,
    Op,
    PutOp,
    Result,
    SearchOp,
    TTLConfig,
    ensure_embeddings,
)

from ...client.api.batch import names
from ...client.api.client import Options
from ...client.api.modes import run_now
from ...shared.contracts.events import DropNode, Edit, ReplaceNode
from ...shared.contracts.records import Node
from ...shared.properties import unpack
from . import entries, reading
from .connections import Connected, Connection, Connections
from .models import CallersModel, DaemonsModel, Model
from .scoring import SCORES, embed
from .sweeper import Sweeper

DEFAULT_SWEEP_MINUTES = 5
# PostgresStore's options are accepted too. Search is exact here, so `ann_index_config` is ignored.
_POSTGRES_KEYS = ("distance_type", "ann_index_config")
_RESERVED_ROOT = "langgraph"  # `BaseStore` refuses a put under it


class EpigraphStore(Connected, BaseStore):
    """Long-term memory for LangGraph, which threads, event loops and processes may share.

    `graph` is by default the agent's own, or for the operator `langgraph`. `index` and `ttl` are
    LangGraph's; with no `embed`, the daemon's model is used. The other options are those of
    `epigraph.connect`. The first call connects, and starts a local daemon if none runs.
    """

    supports_ttl = True

    def __init__(
        self,
        *,
        graph: str | None = None,
        index: IndexConfig | Literal[False] | None = None,
        ttl: TTLConfig | None = None,
        **options: Unpack[Options],
    ) -> None:
        self.index_config = config = index or {}
        self.ttl_config = ttl
        _refuse_unknown("index", config, IndexConfig, *_POSTGRES_KEYS)
        self._distance = str(config.get("distance_type", "cosine"))
        if self._distance not in SCORES:
            raise ValueError(
                f"unknown distance_type {self._distance!r}; known: {', '.join(SCORES)}"
            )
        _refuse_unknown("ttl", ttl or {}, TTLConfig)
        self._fields = _fields(config.get("fields") or index is not False)
        self._model: Model = DaemonsModel()
        if "embed" in config:
            self._model = CallersModel(ensure_embeddings(config["embed"]), config.get("dims"))
        self._puts_are_plain = bool(self._fields) and not ttl and "embed" not in config
        self._connections = Connections(graph, options, "langgraph")
        self._sweeper = Sweeper(self._connections.blocking)
        weakref.finalize(self, self._sweeper.stop, 0)
        if ttl and ttl.get("sweep_interval_minutes"):
            self.start_ttl_sweeper()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return run_now(self._run(self._connections.blocking, ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await self._run(await self._connections.for_this_loop(), ops)

    async def aput(
        self,
        namespace: tuple[str, ...],
        key: str,
        value: Mapping[str, Any],
        index: Literal[False] | list[str] | None = None,
        *,
        ttl: float | NotProvided | None = NOT_PROVIDED,
    ) -> None:
        """Store an item directly. Going through `abatch` would cost the client half as much
        again."""
        plain = self._puts_are_plain and index is None and ttl is NOT_PROVIDED and value is not None
        connection = self._connections.open_in_this_loop()
        if plain and connection and namespace and namespace[0] != _RESERVED_ROOT:
            id = entries.id_of(namespace, str(key))
            edits: list[Edit] = [entries.put(id, value, self._fields, None)]
            if not await connection.join(edits):
                await connection.write(edits)
        else:
            await super().aput(namespace, key, value, index, ttl=ttl)

    def sweep_ttl(self) -> int:
        """Remove the expired items now. Returns their number."""
        return run_now(reading.sweep(self._connections.blocking))

    async def asweep_ttl(self) -> int:
        return await reading.sweep(await self._connections.for_this_loop())

    def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> None:
        """Sweep in the background. The first put with a TTL calls this, if nothing has."""
        configured = (self.ttl_config or {}).get("sweep_interval_minutes")
        self._sweeper.start(sweep_interval_minutes or configured or DEFAULT_SWEEP_MINUTES)

    def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:
        """Stop sweeping. Returns False if a sweep is still under way after `timeout` seconds."""
        return self._sweeper.stop(timeout)

    def close(self) -> None:
        self._sweeper.stop(0)
        super().close()

    async def aclose(self) -> None:
        self._sweeper.stop(0)
        await super().aclose()

    async def _run(self, connection: Connection, ops: Iterable[Op]) -> list[Result]:
        """Run a batch: first its reads, and then the last put of each item, all in one write."""
        results: list[Result] = []
        puts: dict[str, PutOp] = {}
        for op in ops:
            if isinstance(op, PutOp):
                puts[entries.id_of(op.namespace, op.key)] = op
                results.append(None)
            else:
                results.append(await self._read(connection, op))
        if puts:
            edits: list[Edit] = []
            for id, put in puts.items():
                edits += self._edits(id, put)
            if isinstance(self._model, CallersModel):
                edits += await self._vectors(connection, edits)
            await connection.put(edits)
        return results

    async def _read(
        self, connection: Connection, op: GetOp | SearchOp | ListNamespacesOp
    ) -> Result:
        if isinstance(op, GetOp):
            return await reading.get(connection, op)
        if isinstance(op, SearchOp):
            return await reading.search(connection, self._model, self._distance, op)
        if isinstance(op, ListNamespacesOp):
            return await reading.list_namespaces(connection, op)
        raise ValueError(f"unknown operation: {type(op).__name__}")

    def _edits(self, id: str, op: PutOp) -> list[Edit]:
        if op.value is None:
            return entries.delete(id)
        fields = self._fields if op.index is None else _fields(op.index)
        node = entries.put(id, op.value, fields, op.ttl)
        if op.ttl is not None and not self._sweeper.ever_started:
            self.start_ttl_sweeper()
        return [node] if fields else [node, DropNode(entries.vectors_id(id))]

    async def _vectors(self, connection: Connection, edits: list[Edit]) -> list[Edit]:
        """Embed the items that are put with the caller's model. If that fails, so does the put."""
        written = [
            entries.StoredItem(Node(edit.id, unpack(edit.packed)))
            for edit in edits
            if isinstance(edit, ReplaceNode)
        ]
        made = await embed(connection, self._model, written)
        return [edit for entry, vectors in made.items() for edit in vectors.edits(entry)]


def _fields(index: Iterable[str] | bool) -> list[str]:
    if isinstance(index, bool):
        return entries.WHOLE_VALUE if index else []
    return [*names(index)]


def _refuse_unknown(name: str, config: Mapping[str, object], shape: type, *others: str) -> None:
    if unknown := config.keys() - shape.__annotations__ - {*others}:
        known = ", ".join([*shape.__annotations__, *others])
        raise TypeError(f"unknown key {min(unknown)!r} in `{name}`; known: {known}")
