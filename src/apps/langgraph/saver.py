"""LangGraph's checkpointer on a graph."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Unpack

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    PendingWrite,
    get_checkpoint_id,
    get_checkpoint_metadata,
    writes_sort_key,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from ...client.api.batch import names
from ...client.api.client import Options
from ...client.api.modes import run_now
from ...shared.contracts.events import ExpectNode
from ...shared.contracts.graphs import ReadNode
from ...shared.contracts.langgraph import THREAD_PREFIX
from ...shared.errors import Conflict
from ...shared.names import LAST_CHARACTER
from . import records, removal, threads
from .ancestors import AncestorDeleted, Ancestors
from .connections import Connected, Connection, Connections
from .records import Body, Draft, KnownChunks, Stored, Value
from .threads import Checkpoints, Merged, MissingChunk, Reader

_STRATEGIES = {"keep_latest": removal.keep_latest, "delete": removal.delete_thread}

Writes = Sequence[tuple[str, Any]]


class EpigraphSaver(Connected, BaseCheckpointSaver[int]):
    """Keeps LangGraph's threads, for any number of threads, event loops and processes.

    `graph` is by default `agent:ID/langgraph-threads`, or for the operator `langgraph-threads`.
    `serde` is LangGraph's serializer. The other options are those of `epigraph.connect`. The first
    call connects, and starts a local daemon if none runs.
    """

    def __init__(
        self,
        *,
        graph: str | None = None,
        serde: SerializerProtocol | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(serde=serde)
        self._connections = Connections(graph, options, "langgraph-threads", "/langgraph-threads")
        self._blocking, self._async = self._connections.blocking, self._connections.for_this_loop
        self._known, self._ancestors = KnownChunks(), Ancestors()

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return run_now(self._get(self._blocking, config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self._get(await self._async(), config)

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        listing = self._listing(self._blocking, config, filter, before, limit)
        while found := run_now(listing.next()):
            yield found

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        listing = self._listing(await self._async(), config, filter, before, limit)
        while found := await listing.next():
            yield found

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return run_now(self._put(self._blocking, config, checkpoint, metadata))

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await self._put(await self._async(), config, checkpoint, metadata)

    def put_writes(
        self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = ""
    ) -> None:
        run_now(self._put_writes(self._blocking, config, writes, task_id, task_path))

    async def aput_writes(
        self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = ""
    ) -> None:
        await self._put_writes(await self._async(), config, writes, task_id, task_path)

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return run_now(self._delta_history(self._blocking, config, channels))

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return await self._delta_history(await self._async(), config, channels)

    def delete_thread(self, thread_id: str) -> None:
        run_now(removal.delete_thread(self._blocking, records.thread_prefix(thread_id)))

    async def adelete_thread(self, thread_id: str) -> None:
        await removal.delete_thread(await self._async(), records.thread_prefix(thread_id))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        run_now(removal.delete_runs(self._blocking, {*map(str, names(run_ids))}))

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await removal.delete_runs(await self._async(), {*map(str, names(run_ids))})

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        run_now(removal.copy_thread(self._blocking, str(source_thread_id), str(target_thread_id)))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await removal.copy_thread(await self._async(), str(source_thread_id), str(target_thread_id))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        run_now(_prune(self._blocking, thread_ids, strategy))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await _prune(await self._async(), thread_ids, strategy)

    def get_next_version(self, current: Any, channel: None) -> Any:
        """Return the next number, or text for a thread copied from one of LangGraph's own
        savers."""
        if isinstance(current, str):
            return f"{int(current.partition('.')[0]) + 1:032}"
        return (current or 0) + 1

    async def _put(
        self,
        connection: Connection,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
    ) -> RunnableConfig:
        dump, given = self.serde.dumps_typed, config["configurable"]
        thread, namespace = _prefixes(config)
        metadata = get_checkpoint_metadata(config, metadata)
        values = {channel: dump(value) for channel, value in checkpoint["channel_values"].items()}
        rest, described = dump({**checkpoint, "channel_values": {}}), dump(metadata)
        run, parent = metadata.get("run_id"), get_checkpoint_id(config)
        deltas = metadata.get("counters_since_delta_snapshot") or ()
        properties = {
            "thread": str(given["thread_id"]),
            "namespace": given.get("checkpoint_ns") or "",
            "checkpoint": checkpoint["id"],
            "parent": str(parent) if parent else None,
            "run": None if run is None else str(run),
            "deltas": [channel for channel in deltas if channel not in values],
        }

        id = records.checkpoint_id(namespace, checkpoint["id"])
        ancestors = [records.checkpoint_id(namespace, parent)] if parent else []
        for outer, outer_checkpoint in (metadata.get("parents") or {}).items():  # of a subgraph
            outer_namespace = records.namespace_prefix(thread, outer)
            ancestors.append(records.checkpoint_id(outer_namespace, outer_checkpoint))

        async def fill(draft: Draft, is_first: bool) -> None:
            draft.edits += await self._ancestors.conditions(
                connection, ancestors, read_again=not is_first
            )
            body = Body(
                {channel: draft.value(value) for channel, value in values.items()},
                (draft.value(rest), draft.value(described)),
            )
            draft.put(id, properties, body)

        try:
            self._ancestors.add(id, await threads.write(connection, self._known, thread, fill))
            if any(map(self._ancestors.is_refused, ancestors)):  # while this write was on its way
                raise AncestorDeleted(id)
        except AncestorDeleted:
            await self._discard(connection, thread, id, ancestors)
        return _config(properties, checkpoint["id"], given["thread_id"])

    async def _discard(
        self, connection: Connection, thread: str, checkpoint: str, ancestors: Sequence[str]
    ) -> None:
        """Leave out a checkpoint whose ancestor is gone, with whatever was stored for it.

        In a deleted thread that is no error: it is as if the deletion had come after the run. An
        error would also stop LangGraph from handing over the run's other checkpoints, whose tasks'
        writes may be stored already.
        """
        was_discarding = any(map(self._ancestors.is_refused, ancestors))
        self._ancestors.refuse(checkpoint)
        is_in_use = await removal.remove_leftovers(connection, thread, checkpoint)
        if is_in_use and not was_discarding:
            raise Conflict(
                f"the checkpoint that {checkpoint!r} builds on has been removed from its thread,"
                " so this run cannot be saved: start it again"
            )

    async def _put_writes(
        self, connection: Connection, config: RunnableConfig, writes: Writes, task: str, path: str
    ) -> None:
        thread, namespace = _prefixes(config)
        checkpoint = records.checkpoint_id(namespace, config["configurable"]["checkpoint_id"])
        id = records.writes_id(checkpoint, task)
        given = {
            WRITES_IDX_MAP.get(channel, index): (channel, self.serde.dumps_typed(value))
            for index, (channel, value) in enumerate(writes)
        }

        async def fill(draft: Draft, is_first: bool) -> None:
            """Draft the task's writes. Stored ones are kept, except an error or an interrupt."""
            draft.edits += await self._ancestors.conditions(
                connection, [checkpoint], read_again=not is_first
            )
            node = None if is_first else await connection.call(ReadNode(connection.graph, id))
            body = await Reader(connection, self._known, thread).body(node) if node else Body()
            for index, (channel, value) in given.items():
                if index < 0 or index not in body.writes:
                    body.writes[index] = channel, draft.value(value)
            draft.edits.append(ExpectNode(id, node.version if node else 0))
            stored_path = node and node.properties["path"]
            draft.put(id, {"task": task, "path": stored_path or path}, body)

        if given:
            with suppress(AncestorDeleted):  # nothing can read a deleted checkpoint's writes
                await threads.write(connection, self._known, thread, fill)
                if self._ancestors.is_refused(checkpoint):  # while this write was on its way
                    await removal.remove_leftovers(connection, thread, checkpoint)

    async def _get(self, connection: Connection, config: RunnableConfig) -> CheckpointTuple | None:
        """Read one checkpoint. It tries again if a put and a prune made the thread look empty."""

        async def next_of(checkpoints: Checkpoints) -> Stored | None:
            if stored := await checkpoints.next():
                self._ancestors.add(stored.node.id, stored.node.version)
            return stored

        first_id = ""
        while True:
            checkpoints = _checkpoints(connection, _prefixes(config)[1], get_checkpoint_id(config))
            found = await _Listing(self, connection, partial(next_of, checkpoints)).next()
            if found or checkpoints.first_id == first_id:
                return found
            first_id = checkpoints.first_id

    def _listing(
        self,
        connection: Connection,
        config: RunnableConfig | None,
        filter: dict[str, Any] | None,
        before: RunnableConfig | None,
        limit: int | None,
    ) -> "_Listing":
        given = (config or {}).get("configurable", {})
        bound = (before or {}).get("configurable", {}).get("checkpoint_id")
        thread, namespace = given.get("thread_id"), given.get("checkpoint_ns")

        def open(prefix: str) -> Checkpoints:
            return _checkpoints(connection, prefix, given.get("checkpoint_id"), bound)

        prefix = THREAD_PREFIX if thread is None else records.thread_prefix(thread)
        source: Checkpoints | Merged = Merged(connection, prefix, open)
        if thread is not None and namespace is not None:
            source = open(records.namespace_prefix(prefix, namespace))
        return _Listing(self, connection, source.next, namespace, filter, limit)

    async def _delta_history(
        self, connection: Connection, config: RunnableConfig, channels: Sequence[str]
    ) -> dict[str, DeltaChannelHistory]:
        thread, namespace = _prefixes(config)
        history: dict[str, DeltaChannelHistory] = {channel: {"writes": []} for channel in channels}
        reader, remaining = Reader(connection, self._known, thread), {*channels}
        earlier = _checkpoints(connection, namespace, get_checkpoint_id(config))
        stored = await earlier.next()
        while stored and remaining and (parent := stored.parent):
            stored = await earlier.next()
            if stored is None or stored.node.id != parent:  # the thread has branches
                earlier = Checkpoints(connection, namespace, parent + LAST_CHARACTER)
                stored = await earlier.next()
            if stored is None or stored.node.id != parent:
                break
            writes = [write for write in await _writes(reader, stored) if write[1] in remaining]
            values = (await reader.body(stored.node)).values
            seeds = [*remaining.intersection(values)]
            loaded = await _load(
                self, reader, [it for _, _, it in writes] + [*map(values.__getitem__, seeds)]
            )
            for channel in reversed(seeds):
                history[channel]["seed"] = loaded.pop()
            for task, channel, _ in reversed(writes):
                history[channel]["writes"].append((task, channel, loaded.pop()))
            remaining.difference_update(seeds)
        for each in history.values():
            each["writes"].reverse()
        return history


class _Listing:
    """Turns the stored checkpoints that are wanted into LangGraph's tuples, one at a time."""

    def __init__(
        self,
        saver: EpigraphSaver,
        connection: Connection,
        source: Callable[[], Awaitable[Stored | None]],
        namespace: str | None = None,
        filter: dict[str, Any] | None = None,
        limit: int | None = None,
    ) -> None:
        self._saver, self._connection, self._source = saver, connection, source
        self._namespace, self._filter, self._left = namespace, filter or {}, limit
        self._reader: Reader | None = None

    async def next(self) -> CheckpointTuple | None:
        while (self._left is None or self._left > 0) and (stored := await self._source()):
            node = stored.node
            if stored.is_hidden or self._namespace not in (None, node.properties["namespace"]):
                continue
            try:
                found = await self._open(stored)
            except MissingChunk:
                now = await self._connection.call(ReadNode(self._connection.graph, node.id))
                if now and now.version == node.version:
                    raise
                continue  # it was deleted while it was being read
            if found:
                self._left = self._left and self._left - 1
                return found
        return None

    async def _open(self, stored: Stored) -> CheckpointTuple | None:
        saver, properties = self._saver, stored.node.properties
        thread = records.thread_of(stored.node.id)
        if self._reader is None or self._reader.thread != thread:
            self._reader = Reader(self._connection, saver._known, thread)
        reader = self._reader
        body = await reader.body(stored.node)
        assert body.header
        reader.keep_only(body.chunks())  # which it mostly shares with the one before
        checkpoint, metadata = await _load(saver, reader, [*body.header])
        if any(metadata.get(key) != wanted for key, wanted in self._filter.items()):
            return None
        writes = await _writes(reader, stored)
        loaded = await _load(saver, reader, [*body.values.values(), *(it for _, _, it in writes)])
        checkpoint["channel_values"] = dict(zip(body.values, loaded, strict=False))
        pending: list[PendingWrite] = [
            (task, channel, value)
            for (task, channel, _), value in zip(writes, loaded[len(body.values) :], strict=True)
        ]
        config = _config(properties, properties["checkpoint"], properties["thread"])
        parent = properties["parent"] and _config(
            properties, properties["parent"], properties["thread"]
        )
        return CheckpointTuple(config, checkpoint, metadata, parent, pending)


def _prefixes(config: RunnableConfig) -> tuple[str, str]:
    """Return the id prefixes of the config's thread and of its namespace."""
    given = config.get("configurable", {})
    if given.get("thread_id") is None:
        raise ValueError("a checkpointer needs a thread: pass {'configurable': {'thread_id': ...}}")
    thread = records.thread_prefix(given["thread_id"])
    return thread, records.namespace_prefix(thread, given.get("checkpoint_ns") or "")


def _config(properties: Mapping[str, Any], checkpoint: str, thread: object) -> RunnableConfig:
    address = {"thread_id": thread, "checkpoint_ns": properties["namespace"]}
    return {"configurable": {**address, "checkpoint_id": checkpoint}}


def _checkpoints(
    connection: Connection, namespace: str, only: str | None, before: str | None = None
) -> Checkpoints:
    prefix = records.checkpoint_id(namespace, only) if only else namespace
    # Without its last character, a checkpoint's id sorts before its own nodes and after earlier
    # ones.
    start = records.checkpoint_id(namespace, before)[:-1] if before else None
    return Checkpoints(connection, prefix, start)


async def _writes(reader: Reader, stored: Stored) -> list[tuple[str, str, Value]]:
    """Return a checkpoint's pending writes, in the order in which LangGraph applies them."""
    keyed = {
        writes_sort_key(node.properties["path"], node.properties["task"], index): write
        for node in stored.tasks
        for index, write in (await reader.body(node)).writes.items()
    }
    return [(key[1], *keyed[key]) for key in sorted(keyed)]


async def _load(saver: EpigraphSaver, reader: Reader, values: list[Value]) -> list[Any]:
    return [*map(saver.serde.loads_typed, await reader.read(values))]


async def _prune(connection: Connection, thread_ids: Sequence[str], strategy: str) -> None:
    if strategy not in _STRATEGIES:
        raise ValueError(f"unknown strategy {strategy!r}; known: {', '.join(_STRATEGIES)}")
    for thread in names(thread_ids):
        await _STRATEGIES[strategy](connection, records.thread_prefix(thread))
