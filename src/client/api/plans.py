"""Changes to the board's nodes and edges. The daemon's policy judges each one."""

from collections.abc import Iterable
from typing import Any, TypedDict, Unpack

from msgspec.structs import replace

from ...shared.contracts import intent as ops
from ...shared.contracts.intent_records import (
    Amendment,
    EdgeType,
    NodeType,
    Outcome,
    Proposal,
    Ruling,
)
from ...shared.errors import AccessDenied
from ...shared.times import When, parse_time
from .batch import names
from .elements import GraphHandle
from .modes import Mode, either
from .streams import Page, read_page
from .work import Sources, source_list


class ApprovalOptions(TypedDict, total=False):
    propose: bool
    """Wait for approval, even if policy would allow the change."""
    policy_decision: Ruling | None
    """The caller's own ruling. An approval counts only from one who has authority over the
    graph."""
    cause: str | None


class Plans(GraphHandle[Mode]):
    """Each change returns an `Outcome` of "allow" or "ask". A denied one raises `AccessDenied`."""

    @either
    async def create(
        self,
        node_type: NodeType,
        attributes: Any = None,
        *,
        priority: int = 0,
        owner: str | None = None,
        source_refs: Sources = (),
        key: str | None = None,
        node_id: str | None = None,
        criteria: Iterable[str] = (),
        verifiers: Iterable[str] = (),
        assignee: str | None = None,
        parent: str | None = None,
        depends_on: Iterable[str] = (),
        **approval: Unpack[ApprovalOptions],
    ) -> Outcome:
        """Add a node with its `part_of` and `depends_on` edges, all or nothing.

        By default the caller owns it and it gets a short id, which is the outcome's `id`.
        """
        request = ops.CreateIntent(
            self.name,
            node_type,
            {} if attributes is None else attributes,
            priority,
            owner,
            source_list(source_refs),
            key,
            node_id,
            list(names(criteria)),
            list(names(verifiers)),
            assignee=assignee,
            parent=parent,
            depends_on=list(names(depends_on)),
        )
        return await self._submit(request, **approval)

    @either
    async def update(
        self,
        node_id: str,
        attributes: Any = None,
        *,
        unset: Iterable[str] = (),
        priority: int | None = None,
        owner: str | None = None,
        assignee: str | None = None,
        criteria: Iterable[str] | None = None,
        verifiers: Iterable[str] | None = None,
        source_refs: Sources = (),
        if_updated_at: When | None = None,
        **approval: Unpack[ApprovalOptions],
    ) -> Outcome:
        """Merge `attributes` into the node's, remove those in `unset`, add `source_refs`, and
        replace the other fields that are given. `assignee=""` leaves a task to anyone. With
        `if_updated_at`, raise `Conflict` unless that is still the node's `updated_at`."""
        amendment = Amendment(
            priority,
            owner,
            attributes,
            source_list(source_refs),
            list(names(unset)),
            assignee,
            None if criteria is None else list(names(criteria)),
            None if verifiers is None else list(names(verifiers)),
        )
        request = ops.UpdateIntent(
            self.name, node_id, amendment, if_updated_at=parse_time(if_updated_at)
        )
        return await self._submit(request, **approval)

    @either
    async def complete(
        self, node_id: str, *, source_refs: Sources = (), **approval: Unpack[ApprovalOptions]
    ) -> Outcome:
        """Complete an active node. A task is completed by `report` instead."""
        request = ops.CloseIntent(self.name, node_id, "complete", source_list(source_refs))
        return await self._submit(request, **approval)

    @either
    async def deprecate(
        self, node_id: str, *, source_refs: Sources = (), **approval: Unpack[ApprovalOptions]
    ) -> Outcome:
        """Cancel a node. What depends on it no longer waits, and its parts can no longer be
        claimed.
        """
        request = ops.CloseIntent(self.name, node_id, "deprecate", source_list(source_refs))
        return await self._submit(request, **approval)

    @either
    async def reopen(self, node_id: str, **approval: Unpack[ApprovalOptions]) -> Outcome:
        """Make a completed or deprecated node active again. What depends on it waits again."""
        return await self._submit(ops.CloseIntent(self.name, node_id, "reopen"), **approval)

    @either
    async def link(
        self,
        from_node_id: str,
        to_node_id: str,
        edge_type: EdgeType,
        metadata: Any = None,
        **approval: Unpack[ApprovalOptions],
    ) -> Outcome:
        """Add an edge. Raises `Conflict`, with the cycle, if it would close one."""
        request = ops.LinkIntents(
            self.name, from_node_id, to_node_id, edge_type, {} if metadata is None else metadata
        )
        return await self._submit(request, **approval)

    @either
    async def unlink(
        self,
        from_node_id: str,
        to_node_id: str,
        edge_type: EdgeType,
        **approval: Unpack[ApprovalOptions],
    ) -> Outcome:
        """Removes an edge between two of the board's nodes, if policy allows it."""
        request = ops.UnlinkIntents(self.name, from_node_id, to_node_id, edge_type)
        return await self._submit(request, **approval)

    @either
    async def proposals(
        self, *, decided: bool = False, limit: int | None = None, cursor: str | None = None
    ) -> Page[Proposal]:
        """Return the changes that await approval, oldest first, or the decided ones, latest
        first."""
        request = ops.ListProposals(self.name, decided=decided)
        return await read_page(self._link, request, limit, cursor)

    @either
    async def proposal(self, proposal_id: str) -> Proposal:
        """Return one proposal, with who decided it and why, if anyone has."""
        return await self._link.call(ops.GetProposal(self.name, proposal_id))

    @either
    async def approve(
        self, proposal_id: str, *, if_updated_at: When | None = None, cause: str | None = None
    ) -> Outcome:
        """Approve another agent's proposed change, which makes it.

        Raises `Conflict` if that would overwrite a later change, unless `if_updated_at` shows that
        the caller has read the node as it is now.
        """
        request = ops.DecideProposal(self.name, proposal_id, "approved", parse_time(if_updated_at))
        return await self._link.call(request, cause)

    @either
    async def deny(self, proposal_id: str, *, cause: str | None = None) -> Outcome:
        """Turn a proposal down. A proposed node is deprecated, and its key is free again."""
        return await self._link.call(ops.DecideProposal(self.name, proposal_id, "denied"), cause)

    async def _submit(
        self,
        request: ops.IntentWrite[Outcome],
        propose: bool = False,
        policy_decision: Ruling | None = None,
        cause: str | None = None,
    ) -> Outcome:
        gated = replace(request, propose=propose, policy_decision=policy_decision)
        outcome = await self._link.call(gated, cause)
        if outcome.decision == "deny":
            raise AccessDenied(
                f"policy denies this change to {self.name!r} ({outcome.rule}):"
                f" see receipt {outcome.receipt}"
            )
        return outcome
