"""How reservations are stored, and the in-memory index that finds those that cover a path.

Each reservation is a metadata entry of its graph, so it survives a restart, and search, export and
plain writes never see it. A renewal overwrites a second entry, so it does not grow the log.
"""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from typing import Any, NamedTuple, Self

import msgspec
from sortedcontainers import SortedDict

from ....shared.contracts.events import Event
from ....shared.contracts.reservations import Reservation
from ....shared.names import LAST_CHARACTER
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ...store.loaded_graph import Derived, LoadedGraph
from ..directory.roles import Departures
from . import globs

RENEWED = "renewed/"
"""With a reservation's key after it, the metadata key of its latest expiry."""

_PREFIX = "reservation/"
_ENTRY_BYTES = 1500
_BYTES_PER_CHAR = 70  # of a parsed pattern


class StoredReservation(NamedTuple):
    reservation: Reservation
    fence: int | None
    """The fence of the claim of its task, if it has one."""

    @property
    def key(self) -> str:
        """Its metadata key. That is a hash, since a purge cannot reach the key of a renewal."""
        it = self.reservation
        name = f"{it.holder}/{it.pattern}" + f"\n{it.repository}" * bool(it.repository)
        return _PREFIX + sha256(name.encode()).hexdigest()[:32]

    @property
    def value(self) -> list[Any]:
        return [msgspec.to_builtins(self.reservation), self.fence]


class ReservationIndex(Derived):
    """All of a graph's stored reservations by their keys, including those that have ended."""

    def __init__(self) -> None:
        self.entries: dict[str, StoredReservation] = {}
        self.globs: dict[str, globs.Glob] = {}
        self.by_holder: defaultdict[str, set[str]] = defaultdict(set)
        self.departures = Departures()
        self._by_prefix: SortedDict[str, set[str]] = SortedDict()
        self._chars = 0

    @classmethod
    def build(cls, graph: Graph) -> Steps[Self]:
        index = cls()
        for key in [key for key in graph.metadata if key.startswith(_PREFIX)]:
            index.add(msgspec.convert(graph.metadata[key], StoredReservation))
            yield
        return index

    @property
    def estimated_bytes(self) -> int:
        return _ENTRY_BYTES * len(self.entries) + _BYTES_PER_CHAR * self._chars

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        self.departures.on_commit(events)

    def add(self, stored: StoredReservation, glob: globs.Glob | None = None) -> None:
        key, reservation = stored.key, stored.reservation
        if key not in self.entries:
            glob = self.globs[key] = glob or globs.parse(reservation.pattern)
            self._by_prefix.setdefault(glob.prefix, set()).add(key)
            self.by_holder[reservation.holder].add(key)
            self.departures.watch(reservation.holder)
            self._chars += len(reservation.pattern)
        self.entries[key] = stored

    def remove(self, key: str) -> None:
        reservation, prefix = self.entries.pop(key).reservation, self.globs.pop(key).prefix
        self._chars -= len(reservation.pattern)
        for groups, name in ((self._by_prefix, prefix), (self.by_holder, reservation.holder)):
            groups[name].remove(key)
            if not groups[name]:
                del groups[name]

    def candidates(self, glob: globs.Glob) -> Iterator[str]:
        """Yield the keys of the reservations that might overlap a pattern.

        Two patterns overlap only if the fixed start of one begins with that of the other.
        """
        prefix = glob.prefix
        for length in range(len(prefix)):
            yield from self._by_prefix.get(prefix[:length], ())
        for longer in self._by_prefix.irange(prefix, prefix + LAST_CHARACTER):
            yield from self._by_prefix[longer]

    def next_to_sweep(self, count: int) -> list[str]:
        """Return some keys to check for expiry. Repeated calls go round all of them."""
        keys = [*islice(self.entries, count)]
        for key in keys:
            self.entries[key] = self.entries.pop(key)
        return keys
