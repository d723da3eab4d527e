"""A whole taxonomy in the client's memory, and moving it out of a daemon or into one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec import Struct

from ...shared.contracts import taxonomy as ops
from ...shared.contracts.taxonomy_records import (
    MAX_ADOPTED_ITEMS,
    MAX_ADOPTED_LINES,
    LedgerEntry,
    ReviewStatus,
    Tally,
    TaxonomyNode,
    TaxonomyPolicy,
    TaxonomySchema,
)
from ...shared.limits import MAX_PAGE_ITEMS, SLICE_BYTES
from ...shared.slicing import cut
from ..api.off_loop import off_loop
from ..api.streams import read_page
from ..net.router import Link, Router
from . import agentx
from .agentx import Spelling
from .parsing import cause_of

T = TypeVar("T")

Located = Iterable[tuple[str, Any]]
"""Raw items, each with its location for error messages."""

_LISTED_PROBLEMS = 20  # further problems are only counted


class Synced(Struct):
    """The report of a pull or an import."""

    nodes: Tally
    classifications: Tally
    notes: list[str]


@dataclass
class Contents:
    """A taxonomy's schema, nodes and ledger, on their way from or to a folder or a peer."""

    schema: TaxonomySchema
    nodes: list[TaxonomyNode] = field(default_factory=list)
    lines: list[LedgerEntry] = field(default_factory=list)
    """The ledger, oldest line first."""
    unread: Synced = field(default_factory=lambda: Synced(Tally(), Tally(), []))
    """The items that could not be read."""

    def add_lines(self, given: Located, read: Callable[[Any], LedgerEntry]) -> None:
        self.lines += _read_each(given, read, self.unread.classifications)

    def add_nodes(self, given: Located) -> None:
        """Reads nodes. Call it after `add_lines`.

        A node with no `parentId` key gets the parent that it has in the approved paths.
        """
        parents: defaultdict[str, set[str | None]] = defaultdict(set)
        for line in {line.fingerprint: line for line in self.lines}.values():
            if line.status == "approved":
                for parent, id in zip([None, *line.path], line.path, strict=False):
                    parents[id].add(parent)
        orphans, exact = [], {}

        def read(item: Any) -> TaxonomyNode:
            node = agentx.read_node(item)
            exact[node.id] = agentx.read_exact_id(item) or node.id
            if node.parent_id is None and "parentId" not in item:
                if len(parents[node.id]) == 1:
                    (node.parent_id,) = parents[node.id]
                elif node.level != self.schema.levels[0].id:
                    orphans.append(node.id)
            return node

        self.nodes += _read_each(given, read, self.unread.nodes)
        self.rename(exact)
        if orphans:
            ids = ", ".join(orphans[:_LISTED_PROBLEMS])
            self.unread.notes.append(f"with no parentId, these are taken for roots: {ids}")

    def rename(self, ids: Mapping[str, str]) -> None:
        def spell(id: str) -> str:
            return ids.get(id, id)

        if any(old != new for old, new in ids.items()):
            self.nodes = [agentx.respelt_node(node, self.schema, spell) for node in self.nodes]
            self.lines = [agentx.respelt_line(line, spell) for line in self.lines]

    def node_groups(self) -> list[list[TaxonomyNode]]:
        """Returns the nodes in groups, each after the groups that its parents and refs are in.

        Nodes that refer to each other in a cycle form one group, parents first. Any other node is
        alone.
        """
        import networkx as nx  # it would slow every classification

        depths = {level.id: depth for depth, level in enumerate(self.schema.levels)}
        refs = {
            level.id: [axis.name for axis in level.axes if axis.type == "ref"]
            for level in self.schema.levels
        }
        positions = {node.id: position for position, node in reversed([*enumerate(self.nodes)])}
        needs: nx.DiGraph[int] = nx.DiGraph()
        needs.add_nodes_from(range(len(self.nodes)))
        for position, node in enumerate(self.nodes):
            needed = node.id, node.parent_id, *map(node.axes.get, refs.get(node.level, ()))
            needs.add_edges_from((positions[id], position) for id in needed if id in positions)
        groups = nx.condensation(needs)
        members = {group: sorted(groups.nodes[group]["members"]) for group in groups}
        return [
            sorted(
                (self.nodes[position] for position in members[group]),
                key=lambda node: depths.get(node.level, 0),
            )
            for group in nx.lexicographical_topological_sort(groups, lambda it: members[it][0])
        ]


def _read_each(given: Located, read: Callable[[Any], T], tally: Tally) -> Iterator[T]:
    """Yields the items that can be read, and counts the others in `tally`."""
    for location, item in given:
        try:
            yield read(item)
        except (ValueError, RecursionError) as error:
            add_up(tally, Tally(failed=1, problems=[f"{location}: {cause_of(error)}"]))


def add_up(total: Tally, part: Tally) -> None:
    total.added += part.added
    total.present += part.present
    total.failed += part.failed
    total.problems = (total.problems + part.problems)[:_LISTED_PROBLEMS]


async def read_contents(link: Link, graph: str, status: ReviewStatus | None = None) -> Contents:
    """Reads a daemon's taxonomy. The ledger is read first, so every node that it names is there."""
    setup = await link.call(ops.DescribeTaxonomy(graph))
    lines = await read_page(link, ops.ReadLedger(graph, status, limit=MAX_PAGE_ITEMS), None)
    return Contents(setup.schema, await read_page(link, ops.ListTaxonomyNodes(graph), None), lines)


async def adopt(
    router: Router, graph: str, contents: Contents, first_policy: TaxonomyPolicy
) -> Synced:
    """Adds the contents to a daemon's taxonomy. If it is interrupted, running it again is safe."""
    link, synced = router.route(graph), contents.unread
    await link.call(ops.AdoptSchema(graph, contents.schema, first_policy))
    # Ids that AgentX pulled from here come back with dashes for dots, so they are mapped back.
    ours = await read_page(link, ops.ListTaxonomyNodes(graph), None)
    theirs = {node.id for node in contents.nodes}
    exact = Spelling(contents.schema, ours).exact
    contents.rename({written: id for written, id in exact.items() if id not in theirs})
    groups = await off_loop(router, contents.node_groups)
    for nodes in _batches(groups):
        add_up(synced.nodes, await link.call(ops.AdoptNodes(graph, nodes)))
    for messages in cut(_histories(contents.lines), MAX_ADOPTED_ITEMS, SLICE_BYTES):
        add_up(synced.classifications, await link.call(ops.AdoptMessages(graph, messages)))
    return synced


def _batches(groups: list[list[TaxonomyNode]]) -> Iterator[list[TaxonomyNode]]:
    """Cuts the nodes into batches between groups, because a group is valid only as a whole."""
    batch: list[TaxonomyNode] = []
    for group in groups:
        if len(batch) + len(group) > MAX_ADOPTED_ITEMS:
            yield from cut(batch, MAX_ADOPTED_ITEMS, SLICE_BYTES)
            batch = []
        batch += group
    yield from cut(batch, MAX_ADOPTED_ITEMS, SLICE_BYTES)


def _histories(lines: list[LedgerEntry]) -> Iterator[list[LedgerEntry]]:
    """Yields each message's latest ledger lines, ordered by its last line."""
    histories: dict[str, list[LedgerEntry]] = {}
    for line in lines:
        history = [*histories.pop(line.fingerprint, ()), line]
        histories[line.fingerprint] = history[-MAX_ADOPTED_LINES:]
    yield from histories.values()
