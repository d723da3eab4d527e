"""Moving a taxonomy's contents out of a daemon, and into one."""

from collections.abc import Iterator

from ...shared.contracts import taxonomy as ops
from ...shared.contracts.taxonomy_records import (
    MAX_ADOPTED_ITEMS,
    MAX_ADOPTED_LINES,
    LedgerEntry,
    ReviewStatus,
    TaxonomyNode,
    TaxonomyPolicy,
)
from ...shared.limits import MAX_PAGE_ITEMS, SLICE_BYTES
from ...shared.slicing import cut
from ..api.off_loop import off_loop
from ..api.streams import read_page
from ..net.router import Link, Router
from .agentx import Spelling
from .contents import Contents, Synced, add_up


async def read_contents(link: Link, graph: str, status: ReviewStatus | None = None) -> Contents:
    """The ledger is read before the nodes, so that these cover all that it names."""
    setup = await link.call(ops.DescribeTaxonomy(graph))
    lines = await read_page(link, ops.ReadLedger(graph, status, limit=MAX_PAGE_ITEMS), None)
    return Contents(setup.schema, await read_page(link, ops.ListTaxonomyNodes(graph), None), lines)


async def adopt(
    router: Router, graph: str, contents: Contents, first_policy: TaxonomyPolicy
) -> Synced:
    """It is safe to do again, so one that was cut short is finished by the next."""
    link, synced = router.route(graph), contents.unread
    await link.call(ops.AdoptSchema(graph, contents.schema, first_policy))
    # What AgentX pulled from here comes back with dashes for dots.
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
    """Nodes that need each other are valid only together, so a batch ends between groups."""
    batch: list[TaxonomyNode] = []
    for group in groups:
        if len(batch) + len(group) > MAX_ADOPTED_ITEMS:
            yield from cut(batch, MAX_ADOPTED_ITEMS, SLICE_BYTES)
            batch = []
        batch += group
    yield from cut(batch, MAX_ADOPTED_ITEMS, SLICE_BYTES)


def _histories(lines: list[LedgerEntry]) -> Iterator[list[LedgerEntry]]:
    """Each message's latest lines, in the order of its last."""
    histories: dict[str, list[LedgerEntry]] = {}
    for line in lines:
        history = [*histories.pop(line.fingerprint, ()), line]
        histories[line.fingerprint] = history[-MAX_ADOPTED_LINES:]
    yield from histories.values()
