"""Which graphs this daemon serves, and which of them are mirrors.

Both are marks of the directory graph, and count only once they are committed. So each question
here may raise `NotYet`. A daemon with no map serves everything.
"""

from typing import TYPE_CHECKING, NamedTuple

import msgspec

from ...shared.contracts.events import Mark
from ...shared.contracts.search import OverGraphs
from ...shared.contracts.shards import ShardMap
from ...shared.errors import Moved
from ...shared.names import DIRECTORY
from ...shared.wire.layout import ON_DIRECTORY, SPANNING, Layout, split_stamp
from ..store.cache import GraphCache

if TYPE_CHECKING:
    from .call import Call

_MAP = "shards"
_MIRROR = "mirror/"
_UNFINISHED = "try again, and see `epigraph shards status` if it lasts"


class _Marks(NamedTuple):
    layout: Layout | None
    origins: dict[str, str]


def map_mark(map: ShardMap) -> Mark:
    return Mark(_MAP, msgspec.to_builtins(map))


def mirror_mark(graph: str, origin: str | None) -> Mark:
    return Mark(_MIRROR + graph, origin)


class Placement:
    def __init__(self, graphs: GraphCache) -> None:
        self._graphs = graphs
        self._marks: _Marks | None = None

    def layout(self) -> Layout | None:
        return self._read_marks().layout

    def origin(self, graph: str) -> str | None:
        """Where a graph is pulled from, if it is a mirror."""
        return self._read_marks().origins.get(graph)

    def serves(self, graph: str) -> bool:
        layout = self.layout()
        return layout is None or graph == DIRECTORY or layout.holder(graph).name == layout.map.name

    def is_plain(self, graph: str) -> bool:
        """Whether no call on this graph needs checking here."""
        if graph == DIRECTORY:
            return self.layout() is None
        return self.serves(graph) and self.origin(graph) is None

    def check_served(self, graph: str) -> None:
        if (layout := self.layout()) and not self.serves(graph):
            remedy = f"it is being moved: {_UNFINISHED}" if layout.moving else _use(layout)
            raise Moved(f"graph {graph!r} belongs to shard {layout.holder(graph)}; {remedy}")

    def check_placement(self, call: "Call") -> None:
        """Refuse a call that is for another shard, or that spans the shards while the client's
        list of them is wrong. A call with no stamp asks about this shard alone."""
        request, layout = call.request, self.layout()
        if layout is None or not isinstance(request, SPANNING):
            self.check_served(request.graph)
        elif isinstance(request, OverGraphs) and request.graphs is not None:
            for graph in request.graphs:
                self.check_served(graph)
        # A revocation must not have to wait for a move to end.
        elif layout.map.joining if isinstance(request, ON_DIRECTORY) else layout.moving:
            raise Moved(f"graphs are being moved between shards: {_UNFINISHED}")
        elif split_stamp(call.cause)[0] not in (None, layout.stamp):
            raise Moved(f"the client's list of shards is out of date; {_use(layout)}")

    def forget(self) -> None:
        """Call this on each change to the map or to the set of mirrors."""
        self._marks = None

    def _read_marks(self) -> _Marks:
        if self._marks is None:
            marks = self._graphs.committed(DIRECTORY).graph.marks
            self._marks = _Marks(
                Layout(msgspec.convert(marks[_MAP], ShardMap)) if _MAP in marks else None,
                {key.removeprefix(_MIRROR): marks[key] for key in marks if key.startswith(_MIRROR)},
            )
        return self._marks


def _use(layout: Layout) -> str:
    return f"set the endpoints to {','.join(shard.text for shard in layout.members)}"
