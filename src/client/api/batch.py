"""Many edits to one graph, all or nothing."""

from collections.abc import Iterable, Mapping
from types import TracebackType
from typing import Any, Self

from ...shared.contracts.events import (
    Clear,
    DropEdge,
    DropNode,
    Edit,
    EnsureNode,
    ExpectNode,
    MergeNode,
    PutEdge,
    PutNode,
    PutVector,
)
from ...shared.contracts.graphs import ApplyBatch
from ...shared.contracts.records import Written
from ...shared.errors import InvalidRequest
from ...shared.limits import KIB, MAX_EVENT_BYTES, MAX_EVENT_CHANGES, MAX_FRAME_VALUES
from ...shared.properties import EMPTY, pack, pack_properties
from ...shared.slicing import cut
from ...shared.staging import stage_pieces
from ...shared.vectors import pack_vector
from ..net.router import Link, Router
from .modes import run_now

# A longer frame could hold too many values, so the daemon would have to count them, which is slow.
_PART_BYTES = MAX_FRAME_VALUES - 4 * KIB

Given = Mapping[str, Any] | None
"""Properties as callers give them."""


def packed(properties: Given) -> bytes:
    return EMPTY if properties is None else pack_properties(properties)


def names(keys: Iterable[str]) -> tuple[str, ...]:
    """Return names as a tuple. A single string is one name, not a sequence of letters."""
    return (keys,) if isinstance(keys, str) else tuple(keys)


class _Spent(list[Edit]):
    """The edit list of a batch outside its `with` block, which refuses new edits."""

    def append(self, edit: Edit) -> None:
        raise InvalidRequest("a batch takes edits only inside its `with` block")


class Batch:
    """Collects edits in a `with` block, and applies them all at its end unless it raises."""

    written: Written
    """The outcome, after the block."""

    def __init__(
        self, router: Router, graph: str, if_version: int | None, cause: str | None
    ) -> None:
        self._link = router.link_for(graph)
        self._blocking = router.blocking
        self._graph = graph
        self._if_version = if_version
        self._cause = cause
        self._edits: list[Edit] = _Spent()

    def add_node(self, id: str, properties: Given = None, *, if_version: int | None = None) -> None:
        """Add a node, or replace its properties. `if_version` works as `expect` does."""
        if if_version is not None:
            self.expect(id, if_version)
        self._edits.append(PutNode(id, packed(properties)))

    def ensure_node(self, id: str) -> None:
        """Add a node with no properties, unless it exists."""
        self._edits.append(EnsureNode(id))

    def update_node(
        self,
        id: str,
        properties: Given = None,
        *,
        unset: Iterable[str] = (),
        append: Mapping[str, list[Any]] | None = None,
        if_version: int | None = None,
    ) -> None:
        """Set `properties`, remove those in `unset`, and extend the lists in `append`."""
        if if_version is not None:
            self.expect(id, if_version)
        self._edits.append(MergeNode(id, packed(properties), names(unset), packed(append)))

    def set_vector(self, id: str, vector: Iterable[float] | None) -> None:
        """Give a node the caller's own vector for search, or take it away."""
        self._edits.append(PutVector(id, b"" if vector is None else pack_vector(vector)))

    def remove_node(self, id: str) -> None:
        """Remove a node, if it exists, with its edges and its parts."""
        self._edits.append(DropNode(id))

    def add_edge(
        self, source: str, target: str, properties: Given = None, *, key: str = ""
    ) -> None:
        """Add an edge between two nodes that exist, or replace the one with its type and `key`."""
        self._edits.append(
            PutEdge(
                source, target, EMPTY if properties is None else pack_properties(properties), key
            )
        )

    def remove_edge(
        self, source: str, target: str, type: str | None = None, *, key: str | None = None
    ) -> None:
        """Remove the edges from one node to another, or only those with this `type` or `key`."""
        self._edits.append(DropEdge(source, target, type, key))

    def clear(self) -> None:
        """Remove every node and edge, and keep the grants."""
        self._edits.append(Clear())

    def expect(self, id: str, version: int) -> None:
        """Fail with `Conflict` if a node has changed since `version`. Zero expects no such node."""
        self._edits.append(ExpectNode(id, version))

    def extend(self, edits: Iterable[Edit]) -> None:
        """Add ready-made edits, of the types in `epigraph.shared.contracts.events`."""
        for edit in edits:
            self._edits.append(edit)

    def __enter__(self) -> Self:
        if not self._blocking:
            raise TypeError("this client is async: use `async with`")
        self._edits = []
        return self

    async def __aenter__(self) -> Self:
        self._edits = []
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        run_now(self.__aexit__(kind, error, trace))

    async def __aexit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        edits, self._edits = self._edits, _Spent()
        if error is None:
            upload, parts, last = await stage(self._link, self._graph, edits)
            request = ApplyBatch(self._graph, last, self._if_version, upload, parts)
            self.written = await self._link.call(request, self._cause)


async def stage(link: Link, graph: str, edits: list[Edit]) -> tuple[str, int, list[Edit]]:
    """Upload the edits that do not fit in one request.

    Returns the upload's name, its number of parts, and the edits for the final request.
    """
    if len(edits) <= MAX_EVENT_CHANGES and len(pack(edits)) <= MAX_EVENT_BYTES:
        return "", 0, edits
    return await stage_pieces(link.call, graph, cut(edits, MAX_EVENT_CHANGES, _PART_BYTES))
