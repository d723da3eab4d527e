"""The in-memory index of a graph's board: each task's state, and the queues of tasks by state.

It is derived from the graph, the clock and the directory, and is updated after each write. No event
records that a lease ran out, that a session ended or that a holder left the team: `board_of` checks
for those each time. Nodes are named by their ids in the graph, and in the schedule by their slots.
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

from ....shared.contracts.events import Event
from ....shared.contracts.intent_records import (
    PREFIX,
    Attempt,
    IntentNode,
    Proposal,
    Receipt,
    TaskNote,
    TaskState,
)
from ....shared.names import account_of
from ...concurrency.steps import Steps, take_turn
from ...concurrency.waiting import NotYet, fire, new_signal
from ...graph.adjacency import edges_of
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.derived import derived
from ...store.loaded_graph import Derived, LoadedGraph
from ..directory.roles import Departures
from . import stored
from .schedule import Constraint, Schedule, end, start
from .session_tasks import SessionTasks

T = TypeVar("T")

OPEN = ("proposed", "active")
SHELVED = ("proposed", "deprecated")
CLAIMABLE: tuple[TaskState, ...] = ("ready", "lease_expired")

_PARENT_EDGES = ("part_of", "implements")
_WORK = ("task", "plan", "goal", "intent")  # a task does not wait for its artifacts or memories
_STATES: dict[str, TaskState] = {
    "proposed": "proposed",
    "completed": "done",
    "deprecated": "cancelled",
}
_ENTRY_BYTES = 550  # with its sort key in a queue
_POINT_BYTES = 200
_BUILD_STEP = 256  # nodes or edges
# How long after a task is closed an agent that lost its claim of it is still told so.
_NOTICE_SECS = 7 * 86_400
_LAST_VERSION = 2**63  # counting down from it sorts the latest first

SortKey = tuple[int, int, str]
"""Orders tasks by priority and then by age. Its last item is the task's id in the graph."""
Queue = tuple[TaskState, str | None]
"""Identifies a queue of tasks: their state and, if they can be claimed, their assignee."""
Link = tuple[int, int, str]
"""An edge's source, target and type."""


class BoardEntry(Struct, gc=False):
    sort_key: SortKey
    slot: int
    node_type: str
    status: str
    updated_at: datetime
    owner: str
    assignee: str | None
    holder: str | None = None
    held_until: float = 0
    """When the lease ends. It is 0 once that has passed, and infinite while a report awaits
    verifiers.
    """
    queue: Queue | None = None
    parents: tuple[str, ...] = ()
    notes: int = 0

    @property
    def id(self) -> str:
        return self.sort_key[2]


class _Indexed(Struct, gc=False):
    """The fields of a node that the board needs. Decoding the rest would slow a build."""

    node_id: str
    node_type: str
    status: str
    priority: int
    updated_at: datetime
    key: str | None
    owner: str
    assignee: str | None = None


_decode_indexed = msgspec.msgpack.Decoder(_Indexed).decode


class Board(Derived):
    def __init__(self, graph: Graph) -> None:
        self.entries: dict[str, BoardEntry] = {}
        self.keys: dict[str, str] = {}
        self.schedule = Schedule()
        self.receipts = 0
        # This and `reports` are sorted oldest first, by the serial numbers of their nodes.
        self.proposals: SortedSet[tuple[int, str]] = SortedSet()
        self.reports: SortedSet[tuple[int, str]] = SortedSet()
        self.decided: SortedSet[tuple[int, str]] = SortedSet()  # latest first
        self.proposals_by: Counter[str] = Counter()
        self.concerning: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """By agent, the tasks about which it may have a notice. Readers remove those with none."""
        self._graph = graph
        self._queues: defaultdict[Queue, SortedList[SortKey]] = defaultdict(SortedList)
        self._leases: SortedList[tuple[float, str]] = SortedList()
        self._departures = Departures()
        self._session_tasks = SessionTasks(graph)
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
                    status = board._add_entry(id, slot, _decode_indexed(graph.packed[slot])).status
                    board.schedule.set_state(slot, **_schedule_state(status))
                elif id.startswith(PREFIX):
                    others.append(id)
            yield
        yield from board.schedule.load(board._read_edges())
        attempt, recently = stored.PREFIXES[Attempt], time() - _NOTICE_SECS
        for id in others:
            # Most attempts on an old board are of closed tasks, and need no decoding.
            task = id.startswith(attempt) and board.entries[PREFIX + id.removeprefix(attempt)]
            if not task or task.status == "active" or task.updated_at.timestamp() > recently:
                board.note(id, stored.decode(graph.packed[graph.slots[id]]))
            yield
        yield from board._fill_queues()
        return board

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        self._departures.on_commit(events)

    @property
    def estimated_bytes(self) -> int:
        records = len(self.entries) + len(self.proposals) + len(self.decided)
        return _ENTRY_BYTES * records + _POINT_BYTES * len(self.schedule)

    @property
    def next_expiry(self) -> float:
        return self._leases[0][0] if self._leases else inf

    def check_holders(self, call: Call) -> None:
        """Update the queues for agents that have left, and for sessions that were renewed or ended.

        Raises `NotYet` while the directory is loading or changing.
        """
        if self._departures.refresh(call):
            self._stale += self.schedule.open
        for session, alive_until, ids in self._session_tasks.changes(time(), self._is_task_of):
            for entry in map(self.entries.__getitem__, ids):
                if alive_until and entry.holder == session and entry.held_until != inf:
                    self._hold(entry, session, alive_until)
                self._requeue(entry)

    def refresh(self, now: float) -> Steps[None]:
        """Move tasks to their right queues, and end the leases that have expired.

        It is safe to abandon these steps, since the next call does what is left.
        """
        while self._stale:
            self._requeue(self.entries[self._graph.ids[self._stale.pop()]])
            yield
        while self.next_expiry <= now:
            entry = self.entries[self._leases[0][1]]
            self._hold(entry, entry.holder, 0)
            yield

    def holder_of(self, entry: BoardEntry) -> str | None:
        """Return who holds a task. One who has left the team does not, unless it has already
        reported.
        """
        is_void = entry.holder in self._departures and entry.held_until != inf
        return None if is_void or entry.status != "active" else entry.holder

    def attempt(self, node_id: str) -> Attempt | None:
        """Return a task's latest claim, with its current state and expiry."""
        attempt = stored.read(self._graph, Attempt, node_id)
        if attempt and attempt.state == "leased" and attempt.holder in self._departures:
            attempt.state = "released"
        return attempt and stored.extended(self._graph, attempt)

    def assignee_of(self, entry: BoardEntry) -> str | None:
        """Return who alone may claim a task. One that was removed, or is away, does not count."""
        assignee = entry.assignee
        is_void = assignee in self._departures.removed or assignee in self._session_tasks.away
        return None if is_void else assignee

    def state_of(self, entry: BoardEntry) -> TaskState:
        if entry.status != "active":
            return _STATES[entry.status]
        holder = entry.holder and self.holder_of(entry)
        if holder and entry.held_until:
            return "awaiting_verification" if entry.held_until == inf else "in_progress"
        if self.schedule.is_blocked(entry.slot):
            return "blocked"
        return "lease_expired" if holder else "ready"

    def claimable(self, agent: str) -> Iterator[SortKey]:
        assignees = {None, agent, account_of(agent)}
        queues = ((state, assignee) for state in CLAIMABLE for assignee in assignees)
        return heapq.merge(*filter(None, map(self._queues.get, queues)))

    def in_states(self, states: Collection[TaskState], least: SortKey) -> Iterator[SortKey]:
        queues = (sort_keys for (state, _), sort_keys in self._queues.items() if state in states)
        return heapq.merge(*(sort_keys.irange(least) for sort_keys in queues))

    def links_between(self, one: int, other: int) -> set[Link]:
        return {
            (source, target, stored.edge_type(packed))
            for source, target in ((one, other), (other, one))
            for packed in edges_of(self._graph.edges.link(source, target))
        }

    def constraints(
        self, links: Collection[Link], new_types: Sequence[str] = ()
    ) -> set[Constraint]:
        """Return the schedule's constraints for some edges.

        For each pair of nodes in it, `links` must have all the edges between the two. `new_types`
        are the types of nodes that are about to be written, and will get the next free slots.
        """

        def type_of(slot: int) -> str:
            ids = self._graph.ids
            return (
                self.entries[ids[slot]].node_type if slot < len(ids) else new_types[slot - len(ids)]
            )

        waits = {(target, source) for source, target, type in links if type == "depends_on"}
        waits |= {(source, target) for source, target, type in links if type == "blocks"}
        parts = {(source, target) for source, target, type in links if type == "part_of"}
        # If a parent depends on its own part, only the parent's end waits for the part. If its
        # start did, the part could never start either.
        found = {(end(first), start(second)) for first, second in waits - parts}
        for part, parent in parts:
            found.add((start(parent), start(part)))
            if (part, parent) in waits or (type_of(parent) == "task" and type_of(part) in _WORK):
                found.add((end(part), end(parent)))
        return found

    def note(self, id: str, record: stored.Stored) -> None:
        """Update the index for a record that has just been written."""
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
        """Update the index after an edge between two nodes has been added or removed."""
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

    def _add_entry(self, id: str, slot: int, node: _Indexed | IntentNode) -> BoardEntry:
        sort_key = (-node.priority, self._graph.serials[slot], id)
        entry = self.entries[id] = BoardEntry(
            sort_key, slot, node.node_type, node.status, node.updated_at, node.owner, node.assignee
        )
        if node.key is not None:
            self.keys[node.key] = node.node_id
        if node.assignee is not None and node.status in OPEN:
            self._watch(node.assignee, id)
        return entry

    def _read_edges(self) -> Iterator[list[Constraint]]:
        """Yield the constraints of all edges in small batches, and set each entry's `parents`."""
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
        """Put every task in its queue. Entries are in order of age, so no group needs sorting."""
        groups: defaultdict[tuple[Queue, int], list[SortKey]] = defaultdict(list)
        for entries in _slices(list(self.entries.values())):
            for entry in entries:
                if entry.node_type == "task" and entry.queue is None:
                    entry.queue = self._queue_for(entry)
                    self._note_concerned(entry)
                    groups[entry.queue, entry.sort_key[0]].append(entry.sort_key)
            yield
        for (queue, _), sort_keys in groups.items():
            self._queues[queue].update(sort_keys)
            yield

    def _note_node(self, id: str, slot: int, node: IntentNode) -> None:
        old = self.entries.get(id)
        entry = self._add_entry(id, slot, node)
        if old:
            self._dequeue(old)
            entry.holder, entry.held_until = old.holder, old.held_until
            entry.parents, entry.notes = old.parents, old.notes
        self._stale += self.schedule.set_state(slot, **_schedule_state(node.status))
        if node.status not in OPEN:
            self._hold(entry, None, 0)
            attempt = stored.id_of(Attempt, node.node_id)
            if attempt in self._graph.slots:
                self.reports.discard((self._graph.serials[self._graph.slots[attempt]], attempt))
        self._requeue(entry)

    def _note_attempt(self, sort_key: tuple[int, str], attempt: Attempt) -> None:
        entry = self.entries[PREFIX + attempt.node_id]
        for agent in [*attempt.lost, *[attempt.holder] * (attempt.state in ("leased", "failed"))]:
            self.concerning[agent][entry.id] = None
        state = attempt.state if entry.status == "active" else None
        (self.reports.add if state == "reported" else self.reports.discard)(sort_key)
        if state in ("leased", "reported"):
            self._watch(attempt.holder, entry.id)
            until = inf if state == "reported" else attempt.expires_at.timestamp()
            self._hold(entry, attempt.holder, until)
        elif entry.holder:
            self._hold(entry, None, 0)

    def _note_proposal(self, id: str, slot: int, proposal: Proposal) -> None:
        sort_key = (self._graph.serials[slot], id)
        if proposal.state == "waiting":
            self.proposals.add(sort_key)
            self.proposals_by[account_of(proposal.proposer)] += 1
            return
        self.decided.add((_LAST_VERSION - self._graph.versions[slot], id))
        if sort_key in self.proposals:
            self.proposals.remove(sort_key)
            self.proposals_by[account_of(proposal.proposer)] -= 1

    def _watch(self, agent: str, id: str) -> None:
        """Start following an agent that holds or is assigned a task, in case it leaves or ends."""
        self._departures.watch(agent)
        self._session_tasks.add(agent, id)

    def _is_task_of(self, agent: str, id: str) -> bool:
        entry = self.entries[id]
        return entry.status in OPEN and agent in (entry.holder, entry.assignee)

    def _hold(self, entry: BoardEntry, holder: str | None, until: float) -> None:
        id = entry.id
        if entry.held_until:
            self._leases.remove((entry.held_until, id))
        entry.holder, entry.held_until = holder, until
        if until:
            self._leases.add((until, id))
        self._requeue(entry)

    def _queue_for(self, entry: BoardEntry) -> Queue:
        state = self.state_of(entry)
        return state, self.assignee_of(entry) if state in CLAIMABLE else None

    def _requeue(self, entry: BoardEntry) -> None:
        if entry.node_type == "task" and (queue := self._queue_for(entry)) != entry.queue:
            self._dequeue(entry)
            entry.queue = queue
            self._queues[queue].add(entry.sort_key)
            self._note_concerned(entry)

    def _note_concerned(self, entry: BoardEntry) -> None:
        if entry.status == "active" and entry.assignee:
            self.concerning[entry.assignee][entry.id] = None
        elif entry.queue == ("ready", None) and self.schedule.has_prerequisites(entry.slot):
            self.concerning[entry.owner][entry.id] = None

    def _dequeue(self, entry: BoardEntry) -> None:
        if entry.queue:
            self._queues[entry.queue].remove(entry.sort_key)


def board_of(call: Call) -> Board:
    """Return the graph's board, brought up to date.

    Raises `NotYet` while it is being built, or if updating it takes more than one turn of the loop.
    """
    if stored.HOLDS_INTENT not in call.graph.metadata:
        return Board(call.graph)
    board = derived(call, Board)
    board.check_holders(call)
    catch_up(board.refresh(time()))
    return board


def catch_up(steps: Steps[None]) -> None:
    """Run resumable steps for one turn of the event loop, and raise `NotYet` if they need more."""
    if not take_turn(steps):
        fire(next_turn := new_signal())
        raise NotYet(next_turn)


def _schedule_state(status: str) -> dict[str, bool]:
    return {"is_open": status in OPEN, "is_shelved": status in SHELVED}


def _is_parent(links: set[Link], child: int, other: int) -> bool:
    return any((child, other, type) in links for type in _PARENT_EDGES)


def _slices(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[at : at + _BUILD_STEP] for at in range(0, len(items), _BUILD_STEP))
