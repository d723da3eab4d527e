"""The mark of a graph that inherits its rights from an agent or a team, such as `agent:ID/NAME`.

Release 0.1.0 kept graphs of such names from those agents, and must not be overruled. So a graph
inherits only if it has had the mark from its first event on. Nothing takes the mark away.

Its value is at least the graph's size, or 0 once that is deleted, so that a shared quota can count
the graphs that are not in memory.
"""

from ...shared.contracts.events import Change, Mark, Purge
from .model import Graph

INHERITS = "inherits"

_MARGIN = 1.0625  # so that few events have to change the mark


def inherits(graph: Graph) -> bool:
    return graph.version == 0 or INHERITS in graph.metadata


def record_size(graph: Graph, changes: list[Change]) -> list[Change]:
    """Bring the mark up to date after changes that have just been applied, and add it to them."""
    if not (inherits(graph) or Mark(INHERITS, None, True) in changes):
        return changes
    size = graph.live_bytes if graph.exists else 0
    if size <= graph.metadata.get(INHERITS, -1) <= size * _MARGIN**2:
        return changes
    mark = Mark(INHERITS, int(size * _MARGIN), True)
    graph.apply([mark])
    end = len(changes) - isinstance(changes[-1], Purge)  # a purge is known by its last change
    return [*changes[:end], mark, *changes[end:]]
