"""A whole taxonomy outside the daemon, on its way from or to a folder or a peer."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

from msgspec import Struct

from ...shared.contracts import taxonomy as ops
from ...shared.contracts.taxonomy_records import (
    LedgerEntry,
    Standing,
    Tally,
    TaxonomyNode,
    TaxonomyPolicy,
    TaxonomySchema,
)
from ...shared.limits import MAX_ADOPTED_ITEMS, MAX_ADOPTED_LINES, MAX_PAGE_ITEMS, SLICE_BYTES
from ...shared.slicing import cut
from ..api.streams import read_page
from ..net.router import Link
from .documents import cause_of

T = TypeVar("T")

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

    def add_nodes(
        self, given: Iterable[tuple[str, Any]], read: Callable[[Any], TaxonomyNode]
    ) -> None:
        """Each with its place. AgentX's own files hold the odd bad item, which fails alone."""
        self.nodes += _read_each(given, read, self.unread.nodes)

    def add_lines(
        self, given: Iterable[tuple[str, Any]], read: Callable[[Any], LedgerEntry]
    ) -> None:
        self.lines += _read_each(given, read, self.unread.classifications)

    def ordered_nodes(self) -> list[TaxonomyNode]:
        """Each after its parent, and after those that it refers to."""
        refs = {
            level.id: [axis.name for axis in level.axes if axis.type == "ref"]
            for level in self.schema.levels
        }
        needs = {
            node.id: {node.parent_id, *map(node.axes.get, refs.get(node.level, ()))}
            for node in self.nodes
        }
        while True:
            try:
                order = {
                    id: place for place, id in enumerate(TopologicalSorter(needs).static_order())
                }
                return sorted(self.nodes, key=lambda node: order[node.id])
            except CycleError as error:  # nodes may refer to each other, and then travel together
                needed, needing = error.args[1][:2]
                needs[needing].remove(needed)


def _read_each(given: Iterable[tuple[str, Any]], read: Callable[[Any], T], tally: Tally) -> list[T]:
    items = []
    for place, item in given:
        try:
            items.append(read(item))
        except (ValueError, RecursionError) as error:
            _add(tally, Tally(failed=1, problems=[f"{place}: {cause_of(error)}"]))
    return items


async def read_contents(link: Link, graph: str, status: Standing | None = None) -> Contents:
    """The ledger is read before the nodes, so that these cover all that it names."""
    setup = await link.call(ops.DescribeTaxonomy(graph))
    lines = await read_page(link, ops.ReadLedger(graph, status, limit=MAX_PAGE_ITEMS), None)
    return Contents(setup.schema, await read_page(link, ops.ListTaxonomyNodes(graph), None), lines)


async def adopt(link: Link, graph: str, contents: Contents, first_policy: TaxonomyPolicy) -> Synced:
    """It is safe to do again, so one that was cut short is finished by the next."""
    await link.call(ops.AdoptSchema(graph, contents.schema, first_policy))
    synced = contents.unread
    for nodes in cut(contents.ordered_nodes(), MAX_ADOPTED_ITEMS, SLICE_BYTES):
        _add(synced.nodes, await link.call(ops.AdoptNodes(graph, nodes)))
    histories: dict[str, list[LedgerEntry]] = {}
    for line in contents.lines:
        histories[line.fingerprint] = [*histories.pop(line.fingerprint, ()), line][
            -MAX_ADOPTED_LINES:
        ]
    for messages in cut(histories.values(), MAX_ADOPTED_ITEMS, SLICE_BYTES):
        _add(synced.classifications, await link.call(ops.AdoptMessages(graph, messages)))
    return synced


def _add(total: Tally, part: Tally) -> None:
    total.added += part.added
    total.present += part.present
    total.failed += part.failed
    total.problems = (total.problems + part.problems)[:_LISTED_PROBLEMS]
