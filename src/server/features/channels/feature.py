"""The channels' background jobs, and what they do on each commit and purge."""

from typing import Any

from ....shared.contracts.events import Change, Event, Mark, PutEdge, PutNode
from ....shared.names import CHANNEL_KINDS
from ....shared.properties import EMPTY, pack, unpack
from ...graph.adjacency import edges_of
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.core import Core
from ...runtime.feature import Feature, PurgeScope
from ...store.loaded_graph import LoadedGraph
from ..embedding.embedder import Embedder
from . import state
from .backfill import fill_missing_embeddings
from .past_readers import limit_earlier_leavers


class Channels(Feature):
    def __init__(self, core: Core, embedder: Embedder) -> None:
        self._watch = core.watch
        core.graphs.unlimited_kinds |= CHANNEL_KINDS
        core.gate.hold(core.tasks.background(limit_earlier_leavers(core)))
        core.tasks.background(fill_missing_embeddings(core, embedder))

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        if loaded.kind in CHANNEL_KINDS:
            for key in state.awaited_keys(loaded.graph):
                self._watch.notify(key)

    async def widen_purge(self, call: Call, scope: PurgeScope) -> None:
        """Also erase what repeats a purged node: the summary of a message, or the topic of a
        record.
        """
        if not scope.nodes or call.loaded.kind not in CHANNEL_KINDS:
            return
        for node in [*scope.nodes]:
            stored = unpack(await scope.last_written(node) or EMPTY)
            if stored.get("type") == "Message":
                record = state.record_node(stored["conversation"])
                scope.nodes.add(record)
                scope.restored += _record_without(call.graph, record, node)
            elif stored.get("type") == "Conversation":
                _erase_topic(call.graph, scope, stored["conversation"])


def _record_without(graph: Graph, record: str, message: str) -> list[Change]:
    """Return the changes that put a record back without a summary that may quote a purged message.

    The topic replaces the summary. A record from after the channel was deleted and made again may
    have the same number but other messages, and keeps its summary.
    """
    if record not in graph.slots:
        return []
    slot = graph.slots[record]
    stored = unpack(graph.packed[slot])
    changes: list[Change] = []
    if int(message.rpartition(":")[2]) >= stored["first_message"]:
        stored |= {"summary": stored["topic"], "embedding": None, "model": None}
        changes.append(Mark(state.UNEMBEDDED, 1, True))
    changes.append(PutNode(record, pack(stored)))
    for target in graph.edges.targets[slot]:
        links = edges_of(graph.edges.link(slot, target))
        changes += [PutEdge(record, graph.ids[target], packed) for packed in links]
    return changes


def _erase_topic(graph: Graph, scope: PurgeScope, conversation: int) -> None:
    def repeats_topic(stored: dict[str, Any] | None) -> bool:
        return bool(stored and stored["conversation"] == conversation and stored["topic"])

    scope.metadata[state.CONVERSATION] = repeats_topic
    if repeats_topic(latest := graph.metadata.get(state.CONVERSATION, {})):
        scope.restored.append(Mark(state.CONVERSATION, latest | {"topic": ""}))
