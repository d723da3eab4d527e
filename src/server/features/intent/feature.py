"""What all boards share (the policy and the signing key), and what a purge of a task includes."""

from ....shared.contracts.events import Mark
from ....shared.contracts.intent import IntentWrite
from ....shared.contracts.intent_records import PREFIX, Attempt, Proposal, Receipt, TaskNote
from ....shared.errors import Conflict
from ....shared.folders import read_secret
from ....shared.receipts import Signer
from ....shared.settings import Settings
from ...concurrency.steps import Steps, finish
from ...concurrency.waiting import when_ready
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.feature import Feature, PurgeScope
from ...runtime.reserved import ReservedIds
from ...runtime.search_rules import NodeType, SearchRules
from ..directory.roles import require_authority
from .board import Board
from .policy import load_rules
from .stored import HOLDS_INTENT, PREFIXES, bare, id_of, lease_key, read


class Intent(Feature):
    reserved = ReservedIds(
        "intent graph",
        HOLDS_INTENT,
        PREFIX,
        IntentWrite,
        lambda call: require_authority(call, "delete the intent"),
    )

    search_rules = SearchRules(
        skipped_prefixes=(PREFIXES[Attempt], PREFIXES[Proposal], PREFIXES[Receipt]),
        types_by_prefix={
            PREFIX: NodeType(
                "node_type",
                ("attributes", "criteria", "source_refs"),
                ("node_type", "status", "assignee"),
            ),
            PREFIXES[TaskNote]: NodeType("author", ("text",), ("author",)),
        },
    )

    def __init__(self, settings: Settings) -> None:
        self.rules = load_rules(settings.intent_policy)
        self.signer = Signer(read_secret(settings))

    async def widen_purge(self, call: Call, scope: PurgeScope) -> None:
        """Add to the purge of a node its attempt, its notes and the proposals that concern it."""
        reserved = [id for id in scope.nodes or () if id.startswith(PREFIX)]
        if HOLDS_INTENT not in call.graph.metadata or (scope.nodes is not None and not reserved):
            return
        await when_ready(lambda: require_authority(call, "purge intent"))
        for id in reserved:
            if id != PREFIX + bare(id) and not id.startswith(PREFIXES[TaskNote]):
                raise Conflict(
                    f"{id!r} cannot be purged alone: an attempt or a proposal goes with its node,"
                    " and a receipt holds nothing to erase"
                )
        if scope.nodes is not None:
            node_ids = set(map(bare, reserved))
            scope.nodes |= await finish(_records_about(call.graph, node_ids))
            metadata_changes = (
                key for key in map(lease_key, node_ids) if key in call.graph.metadata
            )
            scope.restored += (Mark(key, None) for key in metadata_changes)
        call.loaded.derived.pop(Board, None)


def _records_about(graph: Graph, node_ids: set[str]) -> Steps[set[str]]:
    found = {id_of(Attempt, node_id) for node_id in node_ids}
    for id in graph.ids:
        is_note = id.startswith(PREFIXES[TaskNote]) and bare(id).partition(":")[0] in node_ids
        if is_note or (id.startswith(PREFIXES[Proposal]) and node_ids & _subjects(graph, id)):
            found.add(id)
        yield
    return found


def _subjects(graph: Graph, id: str) -> set[str]:
    proposal = read(graph, Proposal, bare(id))
    assert proposal
    return {proposal.node_id, proposal.edge.to_node_id} if proposal.edge else {proposal.node_id}
