"""What is worked out from a graph's intent: the ready queue, keys, orderings and waiting lists.

- It follows from the graph alone, by the same `note` calls when it is built as after each write.
- A lease ends by no event. Its task becomes ready when someone looks, after the stored time.
- Nodes go by their ids in the graph.
"""

from collections import Counter
from math import inf
from typing import Self

from msgspec import Struct
from sortedcontainers import SortedList, SortedSet

from ....shared.contracts.intent_records import PREFIX, Attempt, IntentNode, Proposal, Receipt
from ...concurrency.steps import Steps
from ...graph.adjacency import by_type
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.derived import derived
from ...store.loaded_graph import Derived
from .ordering import Ordering
from .stored import HOLDS_INTENT, Stored, decode, id_of

OPEN = ("proposed", "active")

_ENTRY_BYTES = 400  # with its places in the queue and the orderings

Place = tuple[int, int, str]
"""Sorts by priority, then age, and ends with the id."""


class Entry(Struct, gc=False):
    place: Place
    is_open: bool = True
    is_active_task: bool = False
    updated_at: float = 0
    unmet: int = 0
    """The edges that make it wait for an open node."""
    held_until: float = 0
    """Infinite while a report waits for verifiers."""

    def is_ready(self, now: float) -> bool:
        return self.is_active_task and not self.unmet and self.held_until <= now


class Board(Derived):
    def __init__(self, graph: Graph) -> None:
        self.entries: dict[str, Entry] = {}
        self.keys: dict[str, str] = {}
        self.receipts = 0
        self.proposals: SortedSet[tuple[int, str]] = SortedSet()  # these two, by serial
        self.reports: SortedSet[tuple[int, str]] = SortedSet()
        self.proposals_by: Counter[str] = Counter()
        self._graph = graph
        self._waiting, self._parts = Ordering(), Ordering()
        self._ready: SortedList[Place] = SortedList()
        self._leased: SortedList[tuple[float, str]] = SortedList()

    @classmethod
    def build(cls, graph: Graph) -> Steps[Self]:
        board, edges = cls(graph), graph.edges
        if HOLDS_INTENT not in graph.marks:
            return board
        for id, packed in zip(graph.ids, graph.packed, strict=True):
            yield
            if id.startswith(PREFIX):
                board.note(id, decode(packed))
        for source in board.entries:
            yield
            slot = graph.slots[source]
            for end, link in zip(edges.targets[slot], edges.links_from(slot), strict=True):
                yield
                target = graph.ids[end]
                for type in by_type(link) if target in board.entries else ():
                    if ordered := board.ordering(source, target, type):
                        ordering, first, second = ordered
                        yield from ordering.make_room(first, second)
                    board.note_edge(source, target, type, added=True)
        return board

    @property
    def estimated_bytes(self) -> int:
        return _ENTRY_BYTES * len(self.entries)

    def ready(self, now: float) -> "SortedList[Place]":
        while self._leased and self._leased[0][0] <= now:
            self._hold(self.entries[self._leased[0][1]], 0)
        return self._ready

    @property
    def next_expiry(self) -> float:
        return self._leased[0][0] if self._leased else inf

    def ordering(self, source: str, target: str, type: str) -> tuple[Ordering, str, str] | None:
        """The ordering that an edge belongs to, and which of its ends comes first there."""
        if type == "depends_on":
            return self._waiting, target, source
        ordering = {"blocks": self._waiting, "part_of": self._parts}.get(type)
        return (ordering, source, target) if ordering else None

    def note(self, id: str, record: Stored) -> None:
        serial = self._graph.serials[self._graph.slots[id]]
        match record:
            case IntentNode():
                self._note_node(id, serial, record)
            case Attempt():
                self._note_attempt(id, serial, record)
            case Proposal():
                self._note_proposal((serial, id), record)
            case Receipt():
                self.receipts = record.number

    def note_edge(self, source: str, target: str, type: str, *, added: bool) -> None:
        """Its ordering must have made room for a new one."""
        if ordered := self.ordering(source, target, type):
            ordering, first, second = ordered
            (ordering.add if added else ordering.remove)(first, second)
            if ordering is self._waiting and self.entries[first].is_open:
                self._add_unmet(self.entries[second], 1 if added else -1)

    def _note_node(self, id: str, serial: int, node: IntentNode) -> None:
        place = (-node.priority, serial, id)
        entry = self.entries.setdefault(id, Entry(place))
        closes = entry.is_open and node.status not in OPEN
        self._unfile(entry)
        entry.place, entry.is_open = place, node.status in OPEN
        entry.is_active_task = (node.node_type, node.status) == ("task", "active")
        entry.updated_at = node.updated_at.timestamp()
        self._file(entry)
        if node.key is not None:
            self.keys[node.key] = node.node_id
        if closes:
            for waiter, edges in self._waiting.after(id).items():
                self._add_unmet(self.entries[waiter], -edges)
            attempt = id_of(Attempt, node.node_id)
            if slot := self._graph.slots.get(attempt):
                self.reports.discard((self._graph.serials[slot], attempt))

    def _note_attempt(self, id: str, serial: int, attempt: Attempt) -> None:
        entry = self.entries[PREFIX + attempt.node_id]
        reported = attempt.state == "reported" and entry.is_open
        (self.reports.add if reported else self.reports.discard)((serial, id))
        leased_until = attempt.expires_at.timestamp() if attempt.state == "leased" else 0
        self._hold(entry, inf if reported else leased_until)

    def _note_proposal(self, place: tuple[int, str], proposal: Proposal) -> None:
        if proposal.state == "waiting":
            self.proposals.add(place)
            self.proposals_by[proposal.proposer] += 1
        elif place in self.proposals:
            self.proposals.remove(place)
            self.proposals_by[proposal.proposer] -= 1

    def _add_unmet(self, entry: Entry, change: int) -> None:
        self._unfile(entry)
        entry.unmet += change
        self._file(entry)

    def _hold(self, entry: Entry, until: float) -> None:
        self._unfile(entry)
        entry.held_until = until
        self._file(entry)

    def _file(self, entry: Entry) -> None:
        if entry.is_ready(0):
            self._ready.add(entry.place)
        elif entry.is_active_task and entry.held_until:
            self._leased.add((entry.held_until, entry.place[2]))

    def _unfile(self, entry: Entry) -> None:
        if entry.is_ready(0):
            self._ready.remove(entry.place)
        elif entry.is_active_task and entry.held_until:
            self._leased.remove((entry.held_until, entry.place[2]))


def board_of(call: Call) -> Board:
    """Raises `NotYet` while it is built."""
    return derived(call, Board) if HOLDS_INTENT in call.graph.marks else Board(call.graph)
