"""Turns the nodes and edges of an import into a batch of edits.

Whatever the daemon would refuse is refused here first, so that the error can name the file and
line.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ...shared.contracts.events import Edit, EnsureNode, PutEdge, PutNode, PutVector
from ...shared.contracts.intent_records import PREFIX
from ...shared.contracts.query import Constraint
from ...shared.contracts.records import Node
from ...shared.errors import EpigraphError, InvalidRequest, LimitExceeded
from ...shared.limits import MAX_ID_CHARS, MAX_NAME_CHARS
from ...shared.parts import DERIVED_PREFIXES, PREFIXES, owner_of
from ...shared.properties import check, pack_properties
from ...shared.vectors import FLOAT_BYTES, check_vector, pack_vector
from .files import Warn, locate
from .items import EdgeIdentity, Item, describe, identity_of, quote
from .reading import read
from .registry import LOSSLESS, format_of


class Edits:
    """Collects nodes, edges and vectors in any order. A later one replaces an earlier one."""

    def __init__(self, on_warning: Warn, vector_bytes: int = 0) -> None:
        """`vector_bytes` is the size of the vectors that the graph has, if any."""
        self.nodes: dict[str, PutNode] = {}
        self.edges: dict[EdgeIdentity, PutEdge] = {}
        self.constraints: list[Constraint] = []
        self.vectors: dict[str, PutVector] = {}
        self.holds_board = False
        self._whole: set[str] = set()  # the nodes that come with all their parts
        self._ends: dict[str, None] = {}
        self._vector_bytes = vector_bytes
        self.warn = on_warning

    @property
    def node_count(self) -> int:
        """The number of nodes, including those that only edges name."""
        return len(self.nodes) + sum(end not in self.nodes for end in self._ends)

    def add_file(
        self, path: Path, format: str | None, graph: str, on_progress: Callable[[int], None]
    ) -> None:
        entries = read(
            path,
            format,
            graph=graph,
            on_warning=self.warn,
            on_progress=on_progress,
            on_embedding=self._add_vector_of_file,
            on_constraints=self.constraints.extend,
        )
        replaced, is_whole = 0, format_of(path, format) is LOSSLESS
        for entry in entries:
            if is_whole and isinstance(entry.item, Node):
                self._whole.add(entry.item.id)
            try:
                replaced += self.add(entry.item)
            except EpigraphError as error:
                raise type(error)(f"{entry.location}: {error}") from None
        if replaced:
            self.warn(
                f"{locate(path)}: nodes and edges whose properties replace those in an earlier "
                f"file: {replaced:,}"
            )

    def add(self, item: Item) -> bool:
        """Adds a node or an edge. Returns whether it replaces one with different properties."""
        before: PutNode | PutEdge | None
        try:
            packed = pack_properties(item.properties)
            check(packed)
            if isinstance(item, Node):
                before = self.nodes.get(item.id)
                self.nodes[_checked_id(item.id)] = PutNode(item.id, packed)
                if item.id.startswith(PREFIXES) and (owner := owner_of(item.id, item.properties)):
                    self._whole.add(owner)
                self.holds_board |= item.id.startswith(PREFIX)
            else:
                source, target, label, key = identity = identity_of(item)
                if max(len(label), len(key)) > MAX_NAME_CHARS:
                    raise LimitExceeded(f"a type or a key has at most {MAX_NAME_CHARS} characters")
                self._ends[_checked_id(source)] = self._ends[_checked_id(target)] = None
                before = self.edges.get(identity)
                self.edges[identity] = PutEdge(source, target, packed, key)
        except EpigraphError as error:
            raise type(error)(f"{describe(item)}: {error}") from None
        return before is not None and before.packed != packed

    def add_all(self, items: Iterable[Item]) -> None:
        for item in items:
            self.add(item)

    def add_vector(self, id: str, vector: Sequence[float]) -> None:
        try:
            packed = check_vector(pack_vector(vector))
            if not packed:
                raise InvalidRequest("it is empty")
            if self._vector_bytes not in (0, len(packed)):
                raise InvalidRequest(
                    f"it has {len(vector)} dimensions, and the graph's others have "
                    f"{self._vector_bytes // FLOAT_BYTES}"
                )
        except EpigraphError as error:
            raise type(error)(f"the vector of {quote(id)}: {error}") from None
        self._vector_bytes = len(packed)
        self.vectors[id] = PutVector(id, packed)

    def supersedes(self, part: Node) -> bool:
        """Returns whether the import makes one of the graph's existing parts obsolete.

        That is so if the input has the part's owner with all its parts, and this is not one of
        them. A file with no parts at all may simply not know of them. Derived parts, such as a
        LangGraph item's vectors, always go when their owner is replaced.
        """
        owner = owner_of(part.id, part.properties)
        if owner not in self.nodes or part.id in self.nodes or part.id in self._ends:
            return False
        return owner in self._whole or part.id.startswith(DERIVED_PREFIXES)

    def finish(self, graph: str) -> list[Edit]:
        """Returns the edits, with every node before the edges and vectors that refer to it."""
        # epistemic-graph keeps the vector of a node that it has removed.
        strays = [id for id in self.vectors if id not in self.nodes and id not in self._ends]
        for id in strays:
            del self.vectors[id]
        if strays:
            self.warn(
                f"graph {quote(graph)}: vectors without a node are left out: "
                f"{len(strays):,}, as {quote(strays[0])}"
            )
        unlisted = (EnsureNode(end) for end in self._ends if end not in self.nodes)
        return [*self.nodes.values(), *unlisted, *self.edges.values(), *self.vectors.values()]

    def _add_vector_of_file(self, id: str, vector: Sequence[float]) -> None:
        try:
            self.add_vector(id, vector)
        except EpigraphError as error:
            raise ValueError(error) from None  # `read` adds the file and the line


def _checked_id(id: str) -> str:
    if not id:
        raise InvalidRequest("an id cannot be empty")
    if len(id) > MAX_ID_CHARS:
        raise LimitExceeded(f"an id has at most {MAX_ID_CHARS} characters")
    return id
