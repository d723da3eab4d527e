"""A whole taxonomy outside the daemon, on its way from or to a folder or a peer."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec import Struct

from ...shared.contracts.taxonomy_records import LedgerEntry, Tally, TaxonomyNode, TaxonomySchema
from . import agentx
from .parsing import cause_of

T = TypeVar("T")

Placed = Iterable[tuple[str, Any]]
"""Items as they were given, each with its place."""

_LISTED_PROBLEMS = 20  # the counts cover the rest


class Synced(Struct):
    nodes: Tally
    classifications: Tally
    notes: list[str]


@dataclass
class Contents:
    schema: TaxonomySchema
    nodes: list[TaxonomyNode] = field(default_factory=list)
    lines: list[LedgerEntry] = field(default_factory=list)
    """Oldest first."""
    unread: Synced = field(default_factory=lambda: Synced(Tally(), Tally(), []))
    """What its reader had to leave out."""

    def add_lines(self, given: Placed, read: Callable[[Any], LedgerEntry]) -> None:
        self.lines += _read_each(given, read, self.unread.classifications)

    def add_nodes(self, given: Placed) -> None:
        """After the lines: a node with no `parentId` key gets the one that approved paths give."""
        parents: defaultdict[str, set[str | None]] = defaultdict(set)
        for line in {line.fingerprint: line for line in self.lines}.values():
            if line.status == "approved":
                for parent, id in zip([None, *line.path], line.path, strict=False):
                    parents[id].add(parent)
        unplaced, exact = [], {}

        def read(item: Any) -> TaxonomyNode:
            node = agentx.read_node(item)
            exact[node.id] = agentx.read_exact_id(item) or node.id
            if node.parent_id is None and "parentId" not in item:
                if len(parents[node.id]) == 1:
                    (node.parent_id,) = parents[node.id]
                elif node.level != self.schema.levels[0].id:
                    unplaced.append(node.id)
            return node

        self.nodes += _read_each(given, read, self.unread.nodes)
        self.rename(exact)
        if unplaced:
            ids = ", ".join(unplaced[:_LISTED_PROBLEMS])
            self.unread.notes.append(f"with no parentId, these are taken for roots: {ids}")

    def rename(self, ids: Mapping[str, str]) -> None:
        def spell(id: str) -> str:
            return ids.get(id, id)

        if any(old != new for old, new in ids.items()):
            self.nodes = [agentx.respelt_node(node, self.schema, spell) for node in self.nodes]
            self.lines = [agentx.respelt_line(line, spell) for line in self.lines]

    def node_groups(self) -> list[list[TaxonomyNode]]:
        """Each after those that hold its nodes' parents and refs. Nodes that need each other are
        one group, parents first, and any other is alone."""
        import networkx as nx  # it would slow every classification

        depths = {level.id: depth for depth, level in enumerate(self.schema.levels)}
        refs = {
            level.id: [axis.name for axis in level.axes if axis.type == "ref"]
            for level in self.schema.levels
        }
        places = {node.id: place for place, node in reversed([*enumerate(self.nodes)])}
        needs: nx.DiGraph[int] = nx.DiGraph()
        needs.add_nodes_from(range(len(self.nodes)))
        for place, node in enumerate(self.nodes):
            needed = node.id, node.parent_id, *map(node.axes.get, refs.get(node.level, ()))
            needs.add_edges_from((places[id], place) for id in needed if id in places)
        groups = nx.condensation(needs)
        members = {group: sorted(groups.nodes[group]["members"]) for group in groups}
        return [
            sorted(
                (self.nodes[place] for place in members[group]),
                key=lambda node: depths.get(node.level, 0),
            )
            for group in nx.lexicographical_topological_sort(groups, lambda it: members[it][0])
        ]


def _read_each(given: Placed, read: Callable[[Any], T], tally: Tally) -> Iterator[T]:
    """AgentX's own files hold the odd bad item, which fails alone."""
    for place, item in given:
        try:
            yield read(item)
        except (ValueError, RecursionError) as error:
            add_up(tally, Tally(failed=1, problems=[f"{place}: {cause_of(error)}"]))


def add_up(total: Tally, part: Tally) -> None:
    total.added += part.added
    total.present += part.present
    total.failed += part.failed
    total.problems = (total.problems + part.problems)[:_LISTED_PROBLEMS]
