"""Updates on their way to the index process, in order for each graph.

A parcel is one commit to a graph, or one copy of it. It may take many exchanges to send, and
no question about that graph is put between two of them, so no answer shows half of a batch.
"""

from collections import deque
from collections.abc import Iterable, Set

from msgspec import Raw

from .copying import UPDATE_BYTES


class _Parcel:
    __slots__ = ("begun", "number", "size", "updates")

    def __init__(self, number: int, updates: Iterable[bytes], size: int) -> None:
        self.number = number
        self.updates = iter(updates)
        self.size = size
        self.begun = False


class Outbox:
    def __init__(self) -> None:
        self.posted = 0
        """The number of the latest parcel."""
        self.size = 0
        self._parcels: dict[str, deque[_Parcel]] = {}

    @property
    def graphs(self) -> Set[str]:
        return self._parcels.keys()

    def post(self, graph: str, updates: Iterable[bytes], size: int = 0) -> None:
        self.posted += 1
        self.size += size
        self._parcels.setdefault(graph, deque()).append(_Parcel(self.posted, updates, size))

    def cancel(self, graph: str) -> None:
        self.size -= sum(parcel.size for parcel in self._parcels.pop(graph, ()))

    def take(self, graphs: Iterable[str], up_to: int) -> tuple[list[Raw], bool]:
        """One exchange's worth of the parcels that are begun or numbered `up_to` at most, and
        whether that is the last of them."""
        taken: list[Raw] = []
        room = UPDATE_BYTES
        for graph in graphs:
            parcels = self._parcels[graph]
            while parcels and (parcels[0].begun or parcels[0].number <= up_to):
                parcels[0].begun = True
                for update in parcels[0].updates:
                    taken.append(Raw(update))
                    room -= len(update)
                    if room <= 0:
                        return taken, False
                self.size -= parcels.popleft().size
            if not parcels:
                del self._parcels[graph]
        return taken, True
