"""Reading and writing a thread's records, at a cost that other threads do not add to."""

import heapq
from collections.abc import Awaitable, Callable, Iterable

from msgspec.structs import replace

from ...shared.contracts.graphs import ReadNodes, ScanNodes
from ...shared.contracts.records import Node
from ...shared.errors import Conflict, NotFound
from ...shared.limits import DEFAULT_PAGE_ITEMS
from . import records
from .connections import Connection
from .records import Body, Draft, KnownChunks, Stored, Value

ATTEMPTS = 16  # for a write that conflicts with other writes to the same thread

_FIRST_PAGE = 2  # nodes: the latest checkpoint, and the writes of a task that was interrupted
_PAGE_GROWTH = 4


class MissingChunk(NotFound):
    """Its record was removed since it was read, or someone removed the chunk's node by hand."""


async def write(
    connection: Connection,
    known: KnownChunks,
    thread: str,
    fill: Callable[[Draft, bool], Awaitable[None]],
) -> int:
    """Store the record that `fill` drafts, and return the graph's version.

    `fill` is told whether this is the first attempt, which trusts what this process saw earlier.
    """
    for attempt in range(ATTEMPTS):
        draft = Draft(thread, None if attempt else known)
        await fill(draft, not attempt)
        try:
            version = await connection.write(draft.edits)
        except Conflict:
            continue
        known.add(thread, draft.names.values(), version)
        return version
    raise busy(thread)


def busy(thread: str) -> Conflict:
    return Conflict(f"other writers keep changing the thread under {thread!r}: try again later")


class Checkpoints:
    """Reads the checkpoints under a prefix in one namespace, the latest first, from `start`."""

    def __init__(self, connection: Connection, prefix: str, start: str | None = None) -> None:
        self._connection = connection
        self._request: ScanNodes | None = ScanNodes(
            connection.graph, prefix, limit=_FIRST_PAGE, cursor=start, descending=True
        )
        self._nodes: list[Node] = []
        self.first_id = ""  # the id of the first node that was read

    async def next(self) -> Stored | None:
        tasks: list[Node] = []
        while self._nodes or self._request:
            if self._nodes:
                node = self._nodes.pop()
                self.first_id = self.first_id or node.id
                if node.id == records.checkpoint_of(node.id):
                    # A task's writes can arrive before their checkpoint does.
                    return Stored(node, [task for task in tasks if task.id.startswith(node.id)])
                tasks.append(node)
            elif request := self._request:
                page = await self._connection.call(request)
                self._nodes = page.items[::-1]
                limit = min(request.limit * _PAGE_GROWTH, DEFAULT_PAGE_ITEMS)
                self._request = replace(request, limit=limit, cursor=page.cursor)
                if page.cursor is None:
                    self._request = None
        return None


class _Head:
    """A namespace in the merge, which is ordered by the latest checkpoint that it may hold."""

    def __init__(self, id: str, rest: Checkpoints, stored: Stored | None = None) -> None:
        self.key = id.partition(records.END_OF_NAMESPACE)[2]
        self.rest, self.stored = rest, stored

    def __lt__(self, other: "_Head") -> bool:
        return self.key > other.key


class Merged:
    """The checkpoints of all the namespaces under a prefix, the latest first."""

    def __init__(
        self, connection: Connection, prefix: str, open: Callable[[str], Checkpoints]
    ) -> None:
        self._connection, self._prefix, self._open = connection, prefix, open
        self._heads: list[_Head] | None = None

    async def next(self) -> Stored | None:
        if self._heads is None:
            self._heads = await self._find_namespaces()
        while self._heads:
            head = heapq.heappop(self._heads)
            if following := await head.rest.next():
                heapq.heappush(self._heads, _Head(following.node.id, head.rest, following))
            if head.stored:
                return head.stored
        return None

    async def _find_namespaces(self) -> list[_Head]:
        graph, delimiter = self._connection.graph, records.END_OF_NAMESPACE
        request, heads = ScanNodes(graph, self._prefix, delimiter, descending=True), []
        while True:
            page = await self._connection.call(request)
            heads += [
                _Head(node.id, self._open(records.namespace_of(node.id)))
                for node in page.items
                if records.checkpoint_of(node.id)
            ]
            if page.cursor is None:
                return sorted(heads)
            request = replace(request, cursor=page.cursor)


class Reader:
    """Opens the records of one thread, and fetches each chunk once."""

    def __init__(self, connection: Connection, known: KnownChunks, thread: str) -> None:
        self.thread = thread
        self.chunks: dict[bytes, bytes] = {}
        self._connection, self._known = connection, known

    async def body(self, node: Node) -> Body:
        blob = records.decode_blob(node.properties["body"])
        if blob.chunks:
            await self._fetch(blob.chunks)
        return records.decode_body(blob.join(self.chunks))

    async def read(self, values: Iterable[Value]) -> list[tuple[str, bytes]]:
        values = [*values]
        await self._fetch(name for value in values for name in value.blob.chunks)
        return [(value.type, value.blob.join(self.chunks)) for value in values]

    def keep_only(self, names: Iterable[bytes]) -> None:
        self.chunks = {name: self.chunks[name] for name in names if name in self.chunks}

    async def _fetch(self, names: Iterable[bytes]) -> None:
        wanted = [*{name for name in names if name not in self.chunks}]
        while asked := wanted[:DEFAULT_PAGE_ITEMS]:
            ids = [records.chunk_id(self.thread, name) for name in asked]
            nodes = await self._connection.call(ReadNodes(self._connection.graph, ids))
            for name, id, node in zip(asked, ids, nodes, strict=False):
                if node is None:
                    raise MissingChunk(f"a checkpoint needs the node {id!r}, which was removed")
                self.chunks[name] = node.properties["data"]
                self._known.add(self.thread, [name], node.version)
            del wanted[: len(nodes)]
