"""Which graphs this daemon serves, and which of them are mirrors.

Both are stored in the directory graph's metadata and count only once committed, so any method here
may raise `NotYet`. A daemon gets a shard map when graphs are first moved. Without one, it serves
every graph that it has, and checks agents' lists of shards against the operator's.
"""

from typing import NamedTuple

import msgspec

from ...shared.contracts.events import Mark
from ...shared.contracts.shards import ShardMap
from ...shared.errors import InvalidRequest, Moved
from ...shared.names import DIRECTORY, OPERATOR
from ...shared.wire.layout import ON_DIRECTORY, Layout, split_stamp
from ..store.cache import GraphCache
from .caller import CallInfo

PEERS = "peers"
"""The metadata key of this shard's name and the operator's list of endpoints."""
_MAP = "shards"
_MIRROR = "mirror/"
_UNFINISHED = "try again, and see `epigraph shards status` if it lasts"


class _ShardMetadata(NamedTuple):
    layout: Layout | None
    origins: dict[str, str]
    listed: Layout | None
    """The operator's list, while there is no map."""


def set_map_change(map: ShardMap) -> Mark:
    return Mark(_MAP, msgspec.to_builtins(map))


def set_origin_change(graph: str, origin: str | None) -> Mark:
    return Mark(_MIRROR + graph, origin)


class Placement:
    def __init__(self, graphs: GraphCache) -> None:
        self._graphs = graphs
        self._metadata: _ShardMetadata | None = None

    def layout(self) -> Layout | None:
        return self._read_metadata().layout

    def origin(self, graph: str) -> str | None:
        """Return the endpoint that a mirror is copied from, or None if the graph is no mirror."""
        return self._read_metadata().origins.get(graph)

    def serves(self, graph: str) -> bool:
        return _holds(self.layout(), graph)

    def is_plain(self, graph: str) -> bool:
        """Whether a graph belongs here and is no mirror, so that it needs no further checks."""
        layout = self.layout() or self._read_metadata().listed
        if graph == DIRECTORY:
            return layout is None
        return _holds(layout, graph) and self.origin(graph) is None

    def check_served(self, graph: str) -> None:
        """Raise `Moved` if the shard map puts a graph on another shard."""
        if (layout := self.layout()) and not self.serves(graph):
            remedy = f"it is being moved: {_UNFINISHED}" if layout.moving else _use(layout)
            raise Moved(f"graph {graph!r} belongs to shard {layout.holder(graph)}; {remedy}")

    def check_placement(self, call: CallInfo) -> None:
        """Raise `Moved` if a call is for another shard, or its client's list of shards is stale.

        A call that spans shards carries a stamp of that list. One without it asks about this shard
        alone.
        """
        request, layout = call.request, self.layout()
        if layout is None or not request.spans_shards:
            self.check_served(request.graph)
        elif (graphs := request.only_graphs()) is not None:
            for graph in graphs:
                self.check_served(graph)
        # A revocation must not have to wait for a move to end.
        elif layout.map.joining if isinstance(request, ON_DIRECTORY) else layout.moving:
            raise Moved(f"graphs are being moved between shards: {_UNFINISHED}")
        elif split_stamp(call.cause)[0] not in (None, layout.stamp):
            raise Moved(f"the client's list of shards is out of date; {_use(layout)}")

    def check_list(self, call: CallInfo) -> None:
        """Refuse an agent whose list of shards differs from the operator's, if there is no map.

        Otherwise its graph would read as empty here, and a write would create a second copy. This
        loads the graph, so the call must have been authorized.
        """
        request, listed = call.request, self._read_metadata().listed
        if listed is None or call.agent == OPERATOR or isinstance(request, ON_DIRECTORY):
            return
        if request.spans_shards:
            is_wrong = split_stamp(call.cause)[0] not in (None, listed.stamp)
        else:
            is_wrong = not (
                _holds(listed, request.graph)
                or self._graphs.get(request.graph, call.agent).graph.exists
            )
        if is_wrong:
            raise InvalidRequest(
                f"this client's list of shards differs from the operator's: {_use(listed)}"
            )

    def forget(self) -> None:
        """Clear the cache. Call this when the map, the operator's list or the mirrors change."""
        self._metadata = None

    def _read_metadata(self) -> _ShardMetadata:
        if self._metadata is None:
            metadata = self._graphs.committed(DIRECTORY).graph.metadata
            layout = Layout(msgspec.convert(metadata[_MAP], ShardMap)) if _MAP in metadata else None
            self._metadata = _ShardMetadata(
                layout,
                {
                    key.removeprefix(_MIRROR): metadata[key]
                    for key in metadata
                    if key.startswith(_MIRROR)
                },
                Layout(ShardMap(0, *metadata[PEERS])) if PEERS in metadata and not layout else None,
            )
        return self._metadata


def _holds(layout: Layout | None, graph: str) -> bool:
    return layout is None or graph == DIRECTORY or layout.holder(graph).name == layout.map.name


def _use(layout: Layout) -> str:
    return f"set the endpoints to {','.join(shard.text for shard in layout.members)}"
