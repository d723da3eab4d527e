"""The index of a graph's intent: each task's state, the queues, keys and waiting lists.

- It follows from the graph, the clock and the directory, and is updated after each write.
- No event ends a lease when it runs out or its holder leaves. `board_of` notices both.
- Nodes go by their ids in the graph, and in the schedule by their slots.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import cycle
from math import inf
from time import time
from typing import Self, TypeVar

import msgspec
from msgspec import Struct
from sortedcontainers import SortedList, SortedSet

from ....shared.contracts.events import Event, Mark
from ....shared.contracts.intent_records import (
    PREFIX,
    Attempt,
    IntentNode,
    Proposal,
    Receipt,
    TaskNote,
    TaskState,
)
from ....shared.names import DIRECTORY
from ...concurrency.steps import Steps, take_turn
from ...concurrency.waiting import NotYet, fire, new_signal
from ...graph.adjacency import edges_of
from ...graph.model import GRANT_PREFIX, Graph
from ...runtime.call import Call
from ...runtime.derived import derived
from ...runtime.directory import Directory
from ...store.loaded_graph import Derived, LoadedGraph
from ..directory.roles import has_left, is_removed
from . import stored
from .schedule import Constraint, Schedule, end, start

T = TypeVar("T")

OPEN = ("proposed", "active")
CLAIMABLE: tuple[TaskState, ...] = ("ready", "lease_expired")

_PARENT_EDGES = ("part_of", "implements")
_WORK = ("task", "plan", "goal", "intent")  # a task does not wait for its artifacts or memories
_STATES: dict[str, TaskState] = {
    "proposed": "proposed",
    "completed": "done",
    "deprecated": "cancelled",
}
_ENTRY_BYTES = 450  # with its place in a queue
_POINT_BYTES = 200
_BUILD_STEP = 256  # nodes or edges
_LAST_VERSION = 2**63  # counting down from it sorts the latest first

Place = tuple[int, int, str]
"""Sorts by priority, then age, and ends with the id."""
Queue = tuple[TaskState, str | None]
"""A state, and in the claimable states the assignee."""
Link = tuple[int, int, str]
"""An edge's source, target and type."""


class Entry(Struct, gc=False):
    place: Place
    slot: int
    node_type: str
    status: str
    updated_at: datetime
    assignee: str | None
    holder: str | None = None
    held_until: float = 0
    """Zero once the lease has run out, and infinite while a report waits for verifiers."""
    queue: Queue | None = None
    parents: tuple[str, ...] = ()
    notes: int = 0


class _Indexed(Struct, gc=False):
    """The fields of a node that the board needs. Decoding the rest would slow a build."""

    node_id: str
    node_type: str
    status: str
    priority: int
    updated_at: datetime
    key: str | None
    assignee: str | None = None


_decode_indexed = msgspec.msgpack.Decoder(_Indexed).decode


class Board(Derived):
    def __init__(self, graph: Graph) -> None:
        self.entries: dict[str, Entry] = {}
        self.keys: dict[str, str] = {}
        self.schedule = Schedule()
        self.receipts = 0
        self.proposals: SortedSet[tuple[int, str]] = SortedSet()  # these two, by serial
        self.reports: SortedSet[tuple[int, str]] = SortedSet()
        self.decided: SortedSet[tuple[int, str]] = SortedSet()  # latest first
        self.proposals_by: Counter[str] = Counter()
        self.removed: set[str] = set()
        """The assignees that have been removed from the directory."""
        self.departed: set[str] = set()
        """The holders that may no longer work here."""
        self.rights_version = -1
        """The directory's version when those two were worked out, or -1 if they may be stale."""
        self._graph = graph
        self._queues: defaultdict[Queue, SortedList[Place]] = defaultdict(SortedList)
        self._leases: SortedList[tuple[float, str]] = SortedList()
        self._agents: set[str] = set()
        self._stale: list[int] = []  # the slots of tasks that may be in the wrong queue

    @classmethod
    def build(cls, graph: Graph) -> Steps[Self]:
        board = cls(graph)
        if stored.HOLDS_INTENT not in graph.metadata:
            return board
        others = []
        receipt, kind_ends = stored.PREFIXES[Receipt], len(PREFIX)
        for slots in _slices(range(len(graph.ids))):
            for slot in slots:
                id = graph.ids[slot]
                if id.startswith(receipt):
                    board.receipts += 1
                elif id.startswith(PREFIX) and id.find("/", kind_ends) < 0:
                    board._add_entry(id, slot, _decode_indexed(graph.packed[slot]))
                elif id.startswith(PREFIX):
                    others.append(id)
            yield
        yield from board.schedule.load(board._read_edges())
        attempt = stored.PREFIXES[Attempt]
        for id in others:
            # Most attempts on an old board are of closed tasks, and need no decoding.
            task = id.startswith(attempt) and board.entries[PREFIX + id.removeprefix(attempt)]
            if not task or task.status == "active":
                board.note(id, stored.decode(graph.packed[graph.slots[id]]))
            yield
        yield from board._fill_queues()
        return board

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        # A grant is an event of its own.
        firsts = (change for event in events for change in event.changes[:1])
        if any(type(it) is Mark and it.key.startswith(GRANT_PREFIX) for it in firsts):
            self.rights_version = -1

    @property
    def estimated_bytes(self) -> int:
        records = len(self.entries) + len(self.proposals) + len(self.decided)
        return _ENTRY_BYTES * records + _POINT_BYTES * len(self.schedule)

    @property
    def next_expiry(self) -> float:
        return self._leases[0][0] if self._leases else inf

    def check_rights(self, call: Call) -> None:
        """May raise `NotYet`."""
        directory = call.core.graphs.committed(DIRECTORY).graph
        if directory.version != self.rights_version:
            departed = {agent for agent in self._agents if has_left(call, agent)}
            removed = {agent for agent in departed if is_removed(Directory(directory), agent)}
            if (departed, removed) != (self.departed, self.removed):
                self._stale += self.schedule.open
            self.departed, self.removed, self.rights_version = departed, removed, directory.version

    def refresh(self, now: float) -> Steps[None]:
        """End the leases that are over. If it is abandoned, the next call goes on from there."""
        while self._stale:
            self._requeue(self.entries[self._graph.ids[self._stale.pop()]])
            yield
        while self.next_expiry <= now:
            entry = self.entries[self._leases[0][1]]
            self._hold(entry, entry.holder, 0)
            yield

    def holder_of(self, entry: Entry) -> str | None:
        """A removed agent's report still waits for its verdict."""
        is_void = entry.holder in self.departed and entry.held_until != inf
        return None if is_void or entry.status != "active" else entry.holder

    def attempt(self, node_id: str) -> Attempt | None:
        """A task's latest claim as it stands now."""
        attempt = stored.read(self._graph, Attempt, node_id)
        if attempt and attempt.state == "leased" and attempt.holder in self.departed:
            attempt.state = "released"
        return attempt and stored.extended(self._graph, attempt)

    def assignee_of(self, entry: Entry) -> str | None:
        return None if entry.assignee in self.removed else entry.assignee

    def state_of(self, entry: Entry) -> TaskState:
        if entry.status != "active":
            return _STATES[entry.status]
        holder = entry.holder and self.holder_of(entry)
        if holder and entry.held_until:
            return "awaiting_verification" if entry.held_until == inf else "in_progress"
        if self.schedule.is_blocked(entry.slot):
            return "blocked"
        return "lease_expired" if holder else "ready"

    def claimable(self, agent: str) -> Iterator[Place]:
        queues = ((state, assignee) for state in CLAIMABLE for assignee in (None, agent))
        return heapq.merge(*filter(None, map(self._queues.get, queues)))

    def in_states(self, states: Collection[TaskState], least: Place) -> Iterator[Place]:
        queues = (places for (state, _), places in self._queues.items() if state in states)
        return heapq.merge(*(places.irange(least) for places in queues))

    def links_between(self, one: int, other: int) -> set[Link]:
        return {
            (source, target, stored.edge_type(packed))
            for source, target in ((one, other), (other, one))
            for packed in edges_of(self._graph.edges.link(source, target))
        }

    def constraints(
        self, links: Collection[Link], new_types: Sequence[str] = ()
    ) -> set[Constraint]:
        """What edges mean for the schedule. `links` has all those between each pair in it, and
        `new_types` are those of the nodes that are about to be written, in the next slots."""

        def type_of(slot: int) -> str:
            ids = self._graph.ids
            return (
                self.entries[ids[slot]].node_type if slot < len(ids) else new_types[slot - len(ids)]
            )

        waits = {(target, source) for source, target, type in links if type == "depends_on"}
        waits |= {(source, target) for source, target, type in links if type == "blocks"}
        parts = {(source, target) for source, target, type in links if type == "part_of"}
        # A parent that depends on its own part waits only to end, or the part could never start.
        found = {(end(first), start(second)) for first, second in waits - parts}
        for part, parent in parts:
            found.add((start(parent), start(part)))
            if (part, parent) in waits or (type_of(parent) == "task" and type_of(part) in _WORK):
                found.add((end(part), end(parent)))
        return found

    def note(self, id: str, record: stored.Stored) -> None:
        """Take in a record that has just been written."""
        slot = self._graph.slots[id]
        match record:
            case IntentNode():
                self._note_node(id, slot, record)
            case Attempt():
                attempt = stored.extended(self._graph, record)
                self._note_attempt((self._graph.serials[slot], id), attempt)
            case Proposal():
                self._note_proposal(id, slot, record)
            case TaskNote():
                entry = self.entries[PREFIX + record.node_id]
                entry.notes = max(entry.notes, record.number)
            case Receipt():
                self.receipts = record.number

    def note_edges(self, source: str, target: str) -> None:
        """Take in the edges between two nodes, one of which has just been added or removed."""
        entry, other = self.entries[source], self.entries[target]
        links = self.links_between(entry.slot, other.slot)
        is_parent = _is_parent(links, entry.slot, other.slot)
        entry.parents = (*(id for id in entry.parents if id != target), *[target] * is_parent)

        wanted = self.constraints(links) - set(self.schedule.ignored)
        points = [(start(slot), end(slot)) for slot in (entry.slot, other.slot)]
        pairs = [(one, two) for one in points[0] for two in points[1]]
        present = {it for pair in pairs for it in (pair, pair[::-1]) if it in self.schedule}
        for first, second in present - wanted:
            self._stale += self.schedule.remove(first, second)
        for first, second in wanted - present:
            self._stale += self.schedule.add(first, second)

    def _add_entry(self, id: str, slot: int, node: _Indexed | IntentNode) -> Entry:
        place = (-node.priority, self._graph.serials[slot], id)
        entry = self.entries[id] = Entry(
            place, slot, node.node_type, node.status, node.updated_at, node.assignee
        )
        if node.status in OPEN:
            self.schedule.open.add(slot)
        if node.key is not None:
            self.keys[node.key] = node.node_id
        if node.assignee is not None:
            self._watch(node.assignee)
        return entry

    def _read_edges(self) -> Iterator[list[Constraint]]:
        """The constraints, a step's worth at a time. It fills in the entries' parents too."""
        ids, edges = self._graph.ids, self._graph.edges
        found: list[Constraint] = []
        steps = cycle(range(1, _BUILD_STEP + 1))
        for entry in self.entries.values():
            slot, parents = entry.slot, []
            for target, link in zip(edges.targets[slot], edges.links_from(slot), strict=True):
                if ids[target] in self.entries:
                    is_mutual = slot in edges.targets[target]
                    type = stored.edge_type(link) if isinstance(link, bytes) else None
                    if type == "depends_on" and not is_mutual:  # by far the commonest
                        found.append((end(target), start(slot)))
                    else:
                        links = self.links_between(slot, target)
                        parents += [ids[target]] * _is_parent(links, slot, target)
                        if slot < target or not is_mutual:
                            found += self.constraints(links)
                if next(steps) == _BUILD_STEP:
                    yield found
                    found = []
            entry.parents = tuple(parents)
            if next(steps) == _BUILD_STEP:
                yield found
                found = []
        yield found

    def _fill_queues(self) -> Steps[None]:
        """Entries come by age, so each group of one priority is sorted already."""
        groups: defaultdict[tuple[Queue, int], list[Place]] = defaultdict(list)
        for entries in _slices(list(self.entries.values())):
            for entry in entries:
                if entry.node_type == "task" and entry.queue is None:
                    entry.queue = self._queue_for(entry)
                    groups[entry.queue, entry.place[0]].append(entry.place)
            yield
        for (queue, _), places in groups.items():
            self._queues[queue].update(places)
            yield

    def _note_node(self, id: str, slot: int, node: IntentNode) -> None:
        old = self.entries.get(id)
        entry = self._add_entry(id, slot, node)
        if old:
            self._dequeue(old)
            entry.holder, entry.held_until = old.holder, old.held_until
            entry.parents, entry.notes = old.parents, old.notes
        if node.status not in OPEN:
            self._stale += self.schedule.close(slot)
            self._hold(entry, None, 0)
            attempt = stored.id_of(Attempt, node.node_id)
            if attempt in self._graph.slots:
                self.reports.discard((self._graph.serials[self._graph.slots[attempt]], attempt))
        self._requeue(entry)

    def _note_attempt(self, place: tuple[int, str], attempt: Attempt) -> None:
        entry = self.entries[PREFIX + attempt.node_id]
        state = attempt.state if entry.status == "active" else None
        (self.reports.add if state == "reported" else self.reports.discard)(place)
        if state in ("leased", "reported"):
            self._watch(attempt.holder)
            until = inf if state == "reported" else attempt.expires_at.timestamp()
            self._hold(entry, attempt.holder, until)
        elif entry.holder:
            self._hold(entry, None, 0)

    def _note_proposal(self, id: str, slot: int, proposal: Proposal) -> None:
        place = (self._graph.serials[slot], id)
        if proposal.state == "waiting":
            self.proposals.add(place)
            self.proposals_by[proposal.proposer] += 1
            return
        self.decided.add((_LAST_VERSION - self._graph.versions[slot], id))
        if place in self.proposals:
            self.proposals.remove(place)
            self.proposals_by[proposal.proposer] -= 1

    def _watch(self, agent: str) -> None:
        if agent not in self._agents:
            self._agents.add(agent)
            self.rights_version = -1

    def _hold(self, entry: Entry, holder: str | None, until: float) -> None:
        id = entry.place[2]
        if entry.held_until:
            self._leases.remove((entry.held_until, id))
        entry.holder, entry.held_until = holder, until
        if until:
            self._leases.add((until, id))
        self._requeue(entry)

    def _queue_for(self, entry: Entry) -> Queue:
        state = self.state_of(entry)
        return state, self.assignee_of(entry) if state in CLAIMABLE else None

    def _requeue(self, entry: Entry) -> None:
        if entry.node_type == "task" and (queue := self._queue_for(entry)) != entry.queue:
            self._dequeue(entry)
            entry.queue = queue
            self._queues[queue].add(entry.place)

    def _dequeue(self, entry: Entry) -> None:
        if entry.queue:
            self._queues[entry.queue].remove(entry.place)


def board_of(call: Call) -> Board:
    """The board as it is now. Raises `NotYet` while it is built, or has much to catch up on."""
    if stored.HOLDS_INTENT not in call.graph.metadata:
        return Board(call.graph)
    board = derived(call, Board)
    board.check_rights(call)
    catch_up(board.refresh(time()))
    return board


def catch_up(steps: Steps[None]) -> None:
    """Give a turn to steps that keep their progress. If that is too little, raise `NotYet`."""
    if not take_turn(steps):
        fire(next_turn := new_signal())
        raise NotYet(next_turn)


def _is_parent(links: set[Link], child: int, other: int) -> bool:
    return any((child, other, type) in links for type in _PARENT_EDGES)


def _slices(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[at : at + _BUILD_STEP] for at in range(0, len(items), _BUILD_STEP))
