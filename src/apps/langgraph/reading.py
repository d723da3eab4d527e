"""Gets, searches, listings and sweeps. Each reads only the ids under its prefix."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from heapq import nlargest

from langgraph.store.base import GetOp, Item, ListNamespacesOp, SearchItem, SearchOp

from ...shared.contracts.graphs import ReadNode
from .connections import Connection
from .entries import END_OF_NAMESPACE, Entry, Namespace, delete, id_of, prefix_of
from .matching import fixed_start, namespace_test, value_test
from .models import Model
from .scoring import scorer

_ENTRIES_AT_ONCE = 256  # held in memory, embedded or removed together

Ranked = tuple[float | None, Entry]


async def get(connection: Connection, op: GetOp) -> Item | None:
    node = await connection.call(ReadNode(connection.graph, id_of(op.namespace, op.key)))
    if node is None:
        return None
    entry = Entry(node)
    if entry.expired:
        await connection.try_write_unchanged([(entry, delete(entry.id))])
        return None
    if op.refresh_ttl:
        await _refresh(connection, [entry])
    return entry.item()


async def search(
    connection: Connection, model: Model, distance: str, op: SearchOp
) -> list[SearchItem]:
    prefix, end = prefix_of(tuple(op.namespace_prefix)), _end_of_page(op)
    passes = value_test(op.filter) if op.filter else None
    score = await scorer(connection, model, distance, prefix, op.query) if op.query else None
    best: list[Ranked] = []

    async def rank(entries: list[Entry]) -> None:
        await connection.try_write_unchanged(
            [(entry, delete(entry.id)) for entry in entries if entry.expired]
        )
        found = [entry for entry in entries if not entry.expired]
        if passes:
            found = [entry for entry in found if passes(entry.value)]
        scores = await score(found) if score else dict.fromkeys(found)
        best.extend((value, entry) for entry, value in scores.items())
        if len(best) > 2 * end:
            best[:] = nlargest(end, best, key=_sort_key)

    await _walk(connection, prefix, rank)
    page = nlargest(end, best, key=_sort_key)[op.offset :]
    if op.refresh_ttl:
        await _refresh(connection, [entry for _, entry in page])
    return [entry.hit(value) for value, entry in page]


async def list_namespaces(connection: Connection, op: ListNamespacesOp) -> list[Namespace]:
    conditions, end = op.match_conditions or (), _end_of_page(op)
    tests = [*map(namespace_test, conditions)]
    start = max(map(fixed_start, conditions), key=len, default=())
    found: set[Namespace] = set()
    # The last label's period is left off, as it may be the first half of the delimiter.
    async for node in connection.scan(
        prefix_of(start)[: -1 if start else None], delimiter=END_OF_NAMESPACE
    ):
        first = Entry(node)
        namespace = first.namespace
        wanted = namespace[: op.max_depth] not in found and all(test(namespace) for test in tests)
        if wanted and (not first.expired or await _is_in_use(connection, namespace)):
            found.add(namespace[: op.max_depth])
    return sorted(found)[op.offset : end]


async def sweep(connection: Connection) -> int:
    removed = 0

    async def remove(entries: list[Entry]) -> None:
        nonlocal removed
        removed += await connection.write_unchanged(
            [(one, delete(one.id)) for one in entries if one.expired]
        )

    await _walk(connection, prefix_of(()), remove)
    return removed


async def _walk(
    connection: Connection, prefix: str, visit: Callable[[list[Entry]], Awaitable[None]]
) -> None:
    entries: list[Entry] = []
    async for node in connection.scan(prefix):
        entries.append(Entry(node))
        if len(entries) == _ENTRIES_AT_ONCE:
            await visit(entries)
            entries = []
    await visit(entries)


async def _is_in_use(connection: Connection, namespace: Namespace) -> bool:
    async for node in connection.scan(id_of(namespace, "")):
        if not Entry(node).expired:
            return True
    return False


async def _refresh(connection: Connection, entries: list[Entry]) -> None:
    if updates := [(entry, entry.refresh()) for entry in entries if entry.expires]:
        await connection.try_write_unchanged(updates)


def _sort_key(ranked: Ranked) -> tuple[float, datetime, str]:
    score, entry = ranked
    return score or 0, entry.updated_at, entry.id


def _end_of_page(op: SearchOp | ListNamespacesOp) -> int:
    if op.limit < 0 or op.offset < 0:
        raise ValueError(f"limit and offset cannot be negative, unlike {min(op.limit, op.offset)}")
    return op.offset + op.limit
