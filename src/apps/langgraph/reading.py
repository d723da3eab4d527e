"""Gets, searches, listings and sweeps. Each reads only the ids under its prefix."""

from datetime import datetime
from heapq import nlargest
from itertools import repeat, takewhile

from langgraph.store.base import GetOp, Item, ListNamespacesOp, MatchCondition, SearchItem, SearchOp
from msgspec.structs import replace

from ...shared.contracts.events import ExpectNode
from ...shared.contracts.graphs import ReadNode
from ...shared.contracts.langgraph import FindItems, item_filter
from ...shared.errors import InvalidRequest
from ...shared.filters import Test
from ...shared.limits import MAX_PAGE_ITEMS
from ...shared.properties import EMPTY, pack_properties
from .connections import ConditionalEdit, Connection
from .entries import END_OF_NAMESPACE, Namespace, StoredItem, delete, id_of, now, prefix_of
from .models import Model
from .scoring import scorer

_ENTRIES_AT_ONCE = 256  # embedded together
_ANY_LABEL = "*"

Ranked = tuple[float | None, StoredItem]


async def get(connection: Connection, op: GetOp) -> Item | None:
    node = await connection.call(ReadNode(connection.graph, id_of(op.namespace, op.key)))
    if node is None:
        return None
    entry = StoredItem(node)
    if entry.expired:
        await connection.try_write_unchanged(_deletions({entry.id: entry.version}))
        return None
    if op.refresh_ttl and entry.expires:
        await _refresh(connection, [entry])
    return entry.item()


async def search(
    connection: Connection, model: Model, distance: str, op: SearchOp
) -> list[SearchItem]:
    prefix, end = prefix_of(tuple(op.namespace_prefix)), _end_of_page(op)
    try:
        where = pack_properties(op.filter) if op.filter else EMPTY
        item_filter(where)
    except InvalidRequest as error:
        raise ValueError(str(error)) from None  # as LangGraph's stores do
    limit = MAX_PAGE_ITEMS if op.query else min(end, MAX_PAGE_ITEMS)
    request = FindItems(connection.graph, prefix, where, now(), limit)
    score = await scorer(connection, model, distance, prefix, op.query) if op.query else None
    best: list[Ranked] = []
    while True:
        found = await connection.call(request)
        if found.expired:
            await connection.try_write_unchanged(_deletions(found.expired))
        passed = [*map(StoredItem, found.items)]
        if score:
            for start in range(0, len(passed), _ENTRIES_AT_ONCE):
                scores = await score(passed[start : start + _ENTRIES_AT_ONCE])
                best += zip(scores.values(), scores, strict=True)
        else:
            best += zip(repeat(None), passed)
        if found.cursor is None:
            break
        if len(best) > 2 * end:
            best = nlargest(end, best, key=_sort_key)
        request = replace(request, cursor=found.cursor)
    if score or request.cursor:
        best = nlargest(end, best, key=_sort_key)
    page = best[op.offset : end]
    if op.refresh_ttl:
        await _refresh(connection, [entry for _, entry in page if entry.expires])
    return [entry.hit(value) for value, entry in page]


async def list_namespaces(connection: Connection, op: ListNamespacesOp) -> list[Namespace]:
    conditions, end = op.match_conditions or (), _end_of_page(op)
    tests = [*map(_namespace_test, conditions)]
    start = max(map(_fixed_start, conditions), key=len, default=())
    found: set[Namespace] = set()
    # The last label's period is left off, as it may be the first half of the delimiter.
    async for node in connection.scan(
        prefix_of(start)[: -1 if start else None], delimiter=END_OF_NAMESPACE
    ):
        first = StoredItem(node)
        namespace = first.namespace
        wanted = namespace[: op.max_depth] not in found and all(test(namespace) for test in tests)
        if wanted and (not first.expired or await _is_in_use(connection, namespace)):
            found.add(namespace[: op.max_depth])
    return sorted(found)[op.offset : end]


async def sweep(connection: Connection) -> int:
    request = FindItems(connection.graph, prefix_of(()), EMPTY, now(), 0)
    removed = 0
    while True:
        found = await connection.call(request)
        removed += await connection.write_unchanged(_deletions(found.expired))
        if found.cursor is None:
            return removed
        request = replace(request, cursor=found.cursor)


def _deletions(expired: dict[str, int]) -> list[ConditionalEdit]:
    return [(ExpectNode(id, version), delete(id)) for id, version in expired.items()]


async def _is_in_use(connection: Connection, namespace: Namespace) -> bool:
    async for node in connection.scan(id_of(namespace, "")):
        if not StoredItem(node).expired:
            return True
    return False


async def _refresh(connection: Connection, expiring: list[StoredItem]) -> None:
    if updates := [(entry.unchanged, entry.refresh()) for entry in expiring]:
        await connection.try_write_unchanged(updates)


def _sort_key(ranked: Ranked) -> tuple[float, datetime, str]:
    score, entry = ranked
    return score or 0, entry.updated_at, entry.id


def _end_of_page(op: SearchOp | ListNamespacesOp) -> int:
    if op.limit < 0 or op.offset < 0:
        raise ValueError(f"limit and offset cannot be negative, unlike {min(op.limit, op.offset)}")
    return op.offset + op.limit


def _namespace_test(condition: MatchCondition) -> Test:
    if condition.match_type not in ("prefix", "suffix"):
        raise ValueError(f"unsupported match type {condition.match_type!r}; known: prefix, suffix")
    path, step = condition.path, 1 if condition.match_type == "prefix" else -1
    return lambda namespace: (
        len(namespace) >= len(path)
        and all(
            wanted in (label, _ANY_LABEL)
            for wanted, label in zip(path[::step], namespace[::step], strict=False)
        )
    )


def _fixed_start(condition: MatchCondition) -> Namespace:
    """Return the labels that every namespace which meets the condition starts with."""
    path = condition.path if condition.match_type == "prefix" else ()
    return tuple(takewhile(lambda label: label != _ANY_LABEL, path))
