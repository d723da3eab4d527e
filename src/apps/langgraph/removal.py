"""Deleting, pruning and copying threads. What is removed is purged too, which frees its disk."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from ...client.api.streams import read_page
from ...shared.contracts.events import DropNode, Edit, ExpectNode, PutNode
from ...shared.contracts.graphs import ListNodes, ReadNode
from ...shared.contracts.history import MAX_PURGED_NODES, PurgeNodes
from ...shared.contracts.langgraph import THREAD_PREFIX
from ...shared.contracts.records import Node
from ...shared.errors import AccessDenied, Conflict, InvalidRequest, NotFound
from ...shared.properties import pack
from . import records
from .connections import Connection
from .records import Body, Draft, KnownChunks, Stored
from .threads import ATTEMPTS, MissingChunk, Reader, busy

Choice = Callable[[list[Stored]], list[Stored]]
"""Takes a thread's checkpoints in ascending order, and returns those to keep."""


async def delete_thread(connection: Connection, thread: str) -> None:
    try:
        await connection.call(PurgeNodes(connection.graph, prefix=thread))
    except NotFound:
        pass
    except AccessDenied:  # a writer of another's graph may remove nodes, but not erase their past

        async def drop_all(nodes: list[Node]) -> list[Edit]:
            return [DropNode(node.id) for node in nodes]

        await _rewrite(connection, thread, drop_all)


async def remove_leftovers(connection: Connection, thread: str, checkpoint: str) -> bool:
    """Remove what a run stored for a checkpoint that was then refused.

    A task's writes and a subgraph's checkpoints can arrive before the checkpoint that they are of.
    Returns whether the thread still has checkpoints of its own.
    """
    outermost = records.namespace_prefix(thread, "")
    is_in_use = False

    async def drop_leftovers(nodes: list[Node]) -> list[Edit]:
        nonlocal is_in_use
        ids = [node.id for node in nodes]
        is_in_use = any(id.startswith(outermost) and id == records.checkpoint_of(id) for id in ids)
        return [DropNode(id) for id in ids if id.startswith(checkpoint) or not is_in_use]

    await _purge_dropped(connection, await _rewrite(connection, thread, drop_leftovers))
    return is_in_use


async def keep_latest(connection: Connection, thread: str) -> None:
    def latest(checkpoints: list[Stored]) -> list[Stored]:
        return [*{records.namespace_of(each.node.id): each for each in checkpoints}.values()]

    await _remove(connection, thread, latest)


async def delete_runs(connection: Connection, runs: Collection[str]) -> None:
    def others(checkpoints: list[Stored]) -> list[Stored]:
        return [each for each in checkpoints if each.node.properties["run"] not in runs]

    where = pack({"run": {"$in": [*runs]}})
    found = await read_page(connection.link, ListNodes(connection.graph, where), None)
    for thread in {records.thread_of(it.id) for it in found if it.id.startswith(THREAD_PREFIX)}:
        await _remove(connection, thread, others)


async def copy_thread(connection: Connection, source_name: str, target_name: str) -> None:
    source, target = map(records.thread_prefix, (source_name, target_name))

    async def copy(nodes: list[Node]) -> list[Edit]:
        copied = {target + node.id.removeprefix(source) for node in nodes}
        async for node in connection.scan(target):
            # Two histories would be mixed, and the later one would give the thread's state.
            if copied and records.checkpoint_of(node.id) and node.id not in copied:
                raise InvalidRequest(
                    f"thread {target_name!r} has checkpoints of its own: delete it first"
                )
        edits: list[Edit] = []
        for node in nodes:
            if "thread" in node.properties:
                node.properties["thread"] = target_name
            edits.append(PutNode(target + node.id.removeprefix(source), pack(node.properties)))
        return edits and [*edits, records.changed_guard(target)]

    await _rewrite(connection, source, copy)


async def _rewrite(
    connection: Connection, thread: str, plan: Callable[[list[Node]], Awaitable[list[Edit]]]
) -> list[Edit]:
    """Write the edits that `plan` makes from all the thread's nodes, and return them.

    It plans again if another write has used the thread's chunks meanwhile.
    """
    guard_id = records.guard_id(thread)
    for _ in range(ATTEMPTS):
        guard = await connection.call(ReadNode(connection.graph, guard_id))
        with suppress(Conflict, MissingChunk):
            edits = await plan([node async for node in connection.scan(thread)])
            if edits:
                await connection.write(
                    [ExpectNode(guard_id, guard.version if guard else 0), *edits]
                )
            return edits
    raise busy(thread)


async def _remove(connection: Connection, thread: str, choose: Choice) -> None:
    edits = await _rewrite(
        connection, thread, lambda nodes: _plan_removal(connection, thread, nodes, choose)
    )
    await _purge_dropped(connection, edits)


async def _purge_dropped(connection: Connection, edits: list[Edit]) -> None:
    dropped = tuple(edit.id for edit in edits if isinstance(edit, DropNode))
    for start in range(0, len(dropped), MAX_PURGED_NODES):
        with suppress(AccessDenied, NotFound):
            ids = dropped[start : start + MAX_PURGED_NODES]
            await connection.call(PurgeNodes(connection.graph, ids))


async def _plan_removal(
    connection: Connection, thread: str, nodes: list[Node], choose: Choice
) -> list[Edit]:
    reader = Reader(connection, KnownChunks(), thread)
    checkpoints: dict[str, Stored] = {}
    bodies: dict[str, Body] = {}
    for node in nodes:
        if owner := records.checkpoint_of(node.id):
            bodies[node.id] = await reader.body(node)
            if owner == node.id:
                checkpoints[owner] = Stored(node, [])
            elif owner in checkpoints:
                checkpoints[owner].tasks.append(node)
    kept = choose([each for each in checkpoints.values() if not each.is_hidden])
    needed = _delta_sources(kept, checkpoints, bodies)
    going = checkpoints.keys() - {each.node.id for each in kept}

    edits: list[Edit] = []
    used: set[bytes] = set()
    for node in nodes:
        owner = records.checkpoint_of(node.id)
        if owner in going and owner not in needed:
            edits.append(DropNode(node.id))
        elif owner:
            body = bodies[node.id]
            if node.id in going and (
                "hidden" not in node.properties or body.values.keys() - needed[owner]
            ):
                body = Body({it: body.values[it] for it in body.values.keys() & needed[owner]})
                draft = Draft(thread, None)
                draft.put(node.id, {**node.properties, "hidden": True}, body)
                edits += draft.edits
            else:
                used.update(records.decode_blob(node.properties["body"]).chunks)
            used.update(body.chunks())
    used_ids = {records.chunk_id(thread, name) for name in used}
    unused = [it.id for it in nodes if "data" in it.properties and it.id not in used_ids]
    if unused:
        edits += [records.changed_guard(thread), *map(DropNode, unused)]
    return edits


def _delta_sources(
    kept: list[Stored], checkpoints: dict[str, Stored], bodies: dict[str, Body]
) -> dict[str, set[str]]:
    """Return the ancestors that the kept checkpoints need, each with the channels it is needed for.

    A `DeltaChannel` is rebuilt from its ancestors' writes, back to one that holds its value.
    """
    written = {channel for body in bodies.values() for channel, _ in body.writes.values()}
    written.update(channel for body in bodies.values() for channel in body.values)
    needed: dict[str, set[str]] = {}
    for stored in kept:
        channels = written.intersection(stored.node.properties["deltas"])
        while channels and (parent := checkpoints.get(stored.parent or "")):
            stored = parent
            channels -= needed.setdefault(stored.node.id, set())
            needed[stored.node.id] |= channels
            channels -= bodies[stored.node.id].values.keys()
    return needed
