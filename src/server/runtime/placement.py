"""Which graphs this daemon serves, and which of them are mirrors.

Both are marks of the directory graph, and count only once they are committed. So each question
here may raise `NotYet`. A daemon with no map serves every graph that it has, and holds agents to
the operator's list of shards, if it has been told one.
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
"""The mark that holds this shard's name, and every endpoint in the operator's list."""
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
        """Where a graph is pulled from, if it is a mirror."""
        return self._read_metadata().origins.get(graph)

    def serves(self, graph: str) -> bool:
        return _holds(self.layout(), graph)

    def is_plain(self, graph: str) -> bool:
        """Whether no call on this graph needs checking here."""
        layout = self.layout() or self._read_metadata().listed
        if graph == DIRECTORY:
            return layout is None
        return _holds(layout, graph) and self.origin(graph) is None

    def check_served(self, graph: str) -> None:
        if (layout := self.layout()) and not self.serves(graph):
            remedy = f"it is being moved: {_UNFINISHED}" if layout.moving else _use(layout)
            raise Moved(f"graph {graph!r} belongs to shard {layout.holder(graph)}; {remedy}")

    def check_placement(self, call: CallInfo) -> None:
        """Refuse a call that is for another shard, or that spans the shards while the client's
        list of them is wrong. A call with no stamp asks about this shard alone."""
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
        """With no map, refuse an agent whose list of shards is not the operator's. Its graph would
        read as empty, and be made again here. The call must be authorized, as the graph is loaded.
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
        """Call this on each change to the map, the operator's list or the set of mirrors."""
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
