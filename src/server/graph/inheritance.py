"""The metadata entry of a graph that has its parent's access rules, such as `agent:ID/NAME`.

In release 0.1, an agent had no access to graphs with such names, and an upgrade must not give it
any. So a graph inherits only if it has had this entry since its first event. The entry is never
removed.

Its value is an upper bound on the graph's size, or 0 once the graph is deleted. That lets a shared
quota count the graphs that are not in memory.
"""

from ...shared.contracts.events import Change, Mark, Purge
from .model import Graph

INHERITS = "inherits"

_MARGIN = 1.0625  # so that few events have to update the entry


def inherits(graph: Graph) -> bool:
    """Whether a graph has its parent's access rules, or will get them with its first write."""
    return graph.version == 0 or INHERITS in graph.metadata


def record_size(graph: Graph, changes: list[Change]) -> list[Change]:
    """Update the entry after changes that have just been applied, and return them with it added."""
    if not (inherits(graph) or Mark(INHERITS, None, True) in changes):
        return changes
    size = graph.live_bytes if graph.exists else 0
    if size <= graph.metadata.get(INHERITS, -1) <= size * _MARGIN**2:
        return changes
    mark = Mark(INHERITS, int(size * _MARGIN), True)
    graph.apply([mark])
    end = len(changes) - isinstance(changes[-1], Purge)  # a purge is known by its last change
    return [*changes[:end], mark, *changes[end:]]
