"""What else must go when a message is purged."""

from ....shared.contracts.events import Change, Mark, PutEdge, PutNode
from ....shared.properties import pack, unpack
from ...graph.adjacency import edges_of
from ...graph.model import Graph
from . import state


def record_without(graph: Graph, node: str) -> tuple[set[str], list[Change]]:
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
