"""Graphs and events, cut into updates that take the index process a few milliseconds each."""

from array import array
from collections.abc import Iterable, Iterator

from ....shared.contracts.events import Announce, Change, Event, Mark, PutEdge, PutNode, PutVector
from ....shared.limits import KIB
from ....shared.properties import pack
from ....shared.slicing import cut
from ...concurrency.steps import pause
from ...graph.model import Graph
from ...store.loading import read_log
from ...store.store import Store
from .messages import Changed, Copied, CopyEnded, Dated, Forgotten

UPDATE_BYTES = 32 * KIB
_UPDATE_CHANGES = 512


async def copy_of(name: str, graph: Graph) -> list[bytes]:
    """The graph must be frozen."""
    updates = [pack(Forgotten(name))]
    for changes in _slices(_contents(graph)):
        slots = (graph.slots[change.id] for change in changes if type(change) is PutNode)
        updates.append(pack(Copied(name, changes, [graph.versions[slot] for slot in slots])))
        await pause()
    return [*updates, pack(CopyEnded(name))]


def changes_of(events: list[Event]) -> Iterator[bytes]:
    for event in events:
        contents = (change for change in event.changes if not isinstance(change, Mark | Announce))
        for changes in _slices(contents):
            yield pack(Changed(event.graph, changes, event.version, event.time.timestamp()))


async def dates_of(store: Store, name: str) -> bytes:
    times = array("d")
    async for stored in read_log(store, name, 0):
        times.append(stored.event.time.timestamp())
    return pack(Dated(name, times.tobytes()))


def _slices(changes: Iterable[Change]) -> Iterator[list[Change]]:
    return cut(changes, _UPDATE_CHANGES, UPDATE_BYTES)


def _contents(graph: Graph) -> Iterator[Change]:
    for id, slot in graph.slots.items():
        yield PutNode(id, graph.packed[slot])
    for id, vector in graph.vectors.items():
        yield PutVector(id, vector)
    for source, target, _, key, packed in graph.all_edges():
        yield PutEdge(source, target, packed, key)
