"""`graph.intent`: the plans and the work that a graph holds."""

from collections.abc import Iterable
from typing import cast

from ...shared.contracts import intent as ops
from ...shared.contracts.graphs import Direction
from ...shared.contracts.intent_records import (
    PREFIX,
    EdgeType,
    IntentEvent,
    IntentNode,
    NodeType,
    Projection,
    Receipt,
    Status,
    Subgraph,
)
from ...shared.limits import DEFAULT_BUDGET, DEFAULT_PAGE_ITEMS, MAX_PAGE_ITEMS
from ...shared.times import When, parse_time
from ..search.context import Context, build_context
from ..search.tokens import Tokenizer
from .batch import names
from .modes import Mode, either
from .plans import Plans
from .streams import Page, read_page
from .work import Work


class Intent(Plans[Mode], Work[Mode]):
    @either
    async def get(self, node_id: str) -> IntentNode:
        """Return a node, or raise `NotFound`."""
        return await self._link.call(ops.GetIntent(self.name, node_id))

    @either
    async def find(
        self,
        node_type: NodeType | None = None,
        *,
        owner: str | None = None,
        status: Status | None = None,
        key: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[IntentNode]:
        """Return the nodes that match all the given fields, oldest first."""
        request = ops.FindIntents(self.name, node_type, owner, status, key)
        return await read_page(self._link, request, limit, cursor)

    @either
    async def subgraph(
        self,
        root_node_id: str,
        depth: int = 1,
        *,
        direction: Direction = "out",
        edge_types: Iterable[EdgeType] | None = None,
        limit: int = MAX_PAGE_ITEMS,
    ) -> Subgraph:
        """Return the nodes within `depth` edges of the root, the root first, and the edges
        followed.
        """
        types = None if edge_types is None else cast("list[EdgeType]", list(names(edge_types)))
        return await self._link.call(
            ops.ReadSubgraph(self.name, root_node_id, depth, direction, types, limit)
        )

    @either
    async def project(
        self, root_node_id: str, *, now: When | None = None, limit: int = DEFAULT_PAGE_ITEMS
    ) -> Projection:
        """Sort the open nodes connected to the root into now, next and later, with up to `limit` of
        each.
        """
        return await self._link.call(ops.Project(self.name, root_node_id, parse_time(now), limit))

    @either
    async def window(
        self,
        root_node_id: str,
        budget: int = DEFAULT_BUDGET,
        *,
        depth: int = 2,
        tokenizer: Tokenizer = None,
        cursor: str | None = None,
    ) -> Context:
        """Return text for a prompt, of at most `budget` tokens.

        It has the node with its source excerpts, and then what is within `depth` edges of it.
        """
        # Check that the root is a real intent node, and not a plain node with such an id.
        await self._link.call(ops.GetIntent(self.name, root_node_id))
        roots = [(self.name, PREFIX + root_node_id)]
        return await build_context(
            self._router, [self.name], "", roots, depth, budget, tokenizer, cursor, {}
        )

    @either
    async def events(
        self,
        node_id: str | None = None,
        *,
        actor: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[IntentEvent]:
        """Return who did what, oldest first, with the states before and after and policy's
        decision.
        """
        request = ops.ListIntentEvents(self.name, node_id, actor)
        return await read_page(self._link, request, limit, cursor)

    @either
    async def receipts(
        self, *, limit: int | None = None, cursor: str | None = None
    ) -> Page[Receipt]:
        """Return the signed chain of decisions, which `verify_receipts` checks."""
        return await read_page(self._link, ops.ListReceipts(self.name), limit, cursor)

    @either
    async def public_key(self) -> str:
        """Return the public key that checks receipts. It changes only with the daemon's secret."""
        return await self._link.call(ops.GetReceiptKey(self.name))
