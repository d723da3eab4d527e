"""What channels need of the daemon besides their operations."""

from ....shared.contracts.events import Change, Event, Mark, PutEdge, PutNode
from ....shared.names import CHANNEL_KINDS
from ....shared.properties import pack, unpack
from ...graph.adjacency import edges_of
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.core import Core
from ...runtime.feature import Feature, PurgeScope
from ...store.loaded_graph import LoadedGraph
from ..embedding.embedder import Embedder
from . import state
from .backfill import fill_missing_embeddings


class Channels(Feature):
    def __init__(self, core: Core, embedder: Embedder) -> None:
        self._watch = core.watch
        core.graphs.unlimited_kinds |= CHANNEL_KINDS
        core.tasks.background(fill_missing_embeddings(core, embedder))

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        if loaded.kind in CHANNEL_KINDS:
            for key in state.awaited_marks(loaded.graph):
                self._watch.notify(key)

    async def widen_purge(self, call: Call, scope: PurgeScope) -> None:
        if scope.nodes and call.loaded.kind in CHANNEL_KINDS:
            for node in [*scope.nodes]:
                quoting, restored = _record_without(call.graph, node)
                scope.nodes |= quoting
                scope.restored += restored


def _record_without(graph: Graph, node: str) -> tuple[set[str], list[Change]]:
    """A record's summary may quote any of its messages, and its vector comes from the summary.

    Returns the record to purge along with a message, and the changes that put it back with the
    topic for its summary.
    """
    message = unpack(graph.get(node) or pack({}))
    record = state.record_node(message.get("conversation", 0))
    if message.get("type") != "Message" or record not in graph.slots:
        return set(), []
    slot = graph.slots[record]
    stored = unpack(graph.packed[slot])
    blank = {"summary": stored["topic"], "embedding": None, "model": None}
    changes: list[Change] = [PutNode(record, pack(stored | blank)), Mark(state.UNEMBEDDED, 1, True)]
    for target in graph.edges.targets[slot]:
        links = edges_of(graph.edges.link(slot, target))
        changes += [PutEdge(record, graph.ids[target], packed) for packed in links]
    return {record}, changes
