"""Turns the intent records of an imported file into a working board.

The file is not trusted, so policy judges each node and edge as if the importer had created it. A
node that the graph already has is left as it is, unless it is an issue from beads. Receipts, leases
and proposed changes belong to the graph that they were made in, and are not imported.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain
from typing import Annotated, Any
from uuid import uuid4

import msgspec
from msgspec.structs import replace

from ....shared import properties
from ....shared.contracts import intent as ops
from ....shared.contracts.events import (
    Clear,
    DropEdge,
    DropNode,
    Edit,
    EnsureNode,
    PutEdge,
    PutNode,
    PutVector,
)
from ....shared.contracts.intent_records import (
    MAX_NEW_DEPENDENCIES,
    MAX_TASK_NOTES,
    PREFIX,
    Attempt,
    BoardImported,
    Criteria,
    IntentEdge,
    IntentNode,
    Priority,
    Proposal,
    Receipt,
    TaskNote,
)
from ....shared.errors import AccessDenied, Conflict, InvalidRequest, LimitExceeded
from ....shared.rules import Judgement
from ...concurrency.steps import Steps, finish
from ...concurrency.waiting import when_ready
from ...runtime.call import Call, handler
from ...runtime.derived import build
from ...runtime.long_calls import edit_in_slices
from ..elements.uploads import Uploads
from . import stored
from .board import OPEN, Board, Link
from .issues import Issues, is_issue
from .plans import Planner, check_new_node
from .schedule import Constraint, Schedule, end, node_of, start
from .writer import Effect, change_for

_Ends = tuple[str, str, str]
"""An edge's source, target and type."""
_Bounded = tuple[Priority, Criteria, Annotated[datetime, msgspec.Meta(tz=True)]]


@handler
async def import_board(call: Call, request: ops.ImportBoard) -> BoardImported:
    with call.feature(Uploads).take(call, request.upload, request.parts) as staged:
        async with call.frozen() as graph:
            if stored.HOLDS_INTENT in graph.metadata:
                await build(call.loaded, Board)
            writer = await when_ready(lambda: Planner(call))
            importer = _Importer(writer)
            edits = await finish(importer.plan(chain(staged, request.edits)))

            def result(version: int, changed: bool = True) -> BoardImported:
                counts = importer.proposed, len(importer.kept), importer.left_out
                return BoardImported(version, changed, *counts)

            metadata_changes = writer.missing_metadata()
            written = await edit_in_slices(call, edits, result)
            if not importer.records:
                return result(written.version, written.changed)
            # Nothing is awaited from here on, so this is in the same commit as the records.
            call.loaded.derived.pop(Board, None)
            judgement = Judgement("allow", f"{len(importer.nodes)} new nodes")
            receipt = writer.receipt("import", request.graph, judgement)
            call.loaded.write(
                call, [stored.put(receipt), *metadata_changes], result(graph.version + 1)
            )
            call.core.journal.enlist(call.loaded)
            return result(graph.version)


class _Importer:
    def __init__(self, writer: Planner) -> None:
        self.nodes: dict[str, IntentNode] = {}
        """The new ones, by their ids in the graph."""
        self.records: list[Effect] = []
        self.proposed = self.left_out = 0
        self._issues = Issues(writer)
        self.kept = self._issues.refused
        # For each of the file's issues that the graph already has, whether the file's copy is as
        # new.
        self._is_current: dict[str, bool] = {}
        self._writer, self._graph = writer, writer.graph
        self._proposals: dict[str, Proposal] = {}
        self._keys: dict[str, str] = {}
        self._existing = writer.board.entries

    def plan(self, edits: Iterable[Edit]) -> Steps[list[Edit]]:
        """Check all the records, and return the edits to apply."""
        plain: list[Edit] = []
        records: dict[str, bytes] = {}
        edges: list[PutEdge] = []
        clears = False
        for edit in edits:
            yield
            if isinstance(edit, PutNode) and edit.id.startswith(PREFIX):
                records[edit.id] = edit.packed
            elif isinstance(edit, PutEdge) and _are_reserved(edit.source, edit.target):
                edges.append(edit)
            elif isinstance(edit, Clear) and not (plain or records or edges or self._has_board):
                clears = True
            elif not (isinstance(edit, EnsureNode) and edit.id in self._existing):
                plain.append(self._checked(edit))

        first: list[Edit] = [Clear()] if clears else (yield from self._drop_look_alikes(records))
        # Read the intent nodes first, because the other records refer to them.
        for nodes_now in (True, False):
            for id, packed in records.items():
                if nodes_now == (id == PREFIX + stored.bare(id)):
                    yield from self._read(id, packed)
                yield
        self._writer.check_room_for_proposals(self.proposed)
        yield from self._add_edges(edges)
        for record in self.records:
            change = change_for(record)
            assert isinstance(change, PutNode | PutEdge | DropEdge)
            first.append(change)
            yield
        return first + plain

    @property
    def _has_board(self) -> bool:
        return stored.HOLDS_INTENT in self._graph.metadata

    def _checked(self, edit: Edit) -> Edit:
        """Return a plain edit, or refuse it if it touches the board.

        The usual guard does not apply here, since this operation is allowed to write intent
        records.
        """
        if isinstance(edit, Clear):
            raise Conflict("a graph that holds intent cannot be replaced: delete it first")
        ids = [getattr(edit, name) for name in ("id", "source", "target") if hasattr(edit, name)]
        if _are_reserved(*ids) and not isinstance(edit, PutVector):
            raise Conflict(f"{ids[0]!r} is no intent record of this file or this graph")
        return edit

    def _drop_look_alikes(self, records: dict[str, bytes]) -> Steps[list[Edit]]:
        """Return edits that remove plain nodes which have the ids of the file's records."""
        drops: list[Edit] = []
        for id in () if self._has_board else self._graph.slots:
            if id in records:
                drops.append(DropNode(id))
            elif id.startswith(PREFIX):
                raise Conflict(f"node {id!r} was not written through the board: remove it first")
            yield
        return drops

    def _read(self, id: str, packed: bytes) -> Steps[None]:
        try:
            if id.startswith(stored.PREFIXES[Proposal]):
                self._read_proposal(id, packed)
            elif not id.startswith(stored.PREFIXES[Receipt]):
                yield from self._add_record(id, packed)
        except LimitExceeded as error:
            raise LimitExceeded(f"node {id!r}: {error}") from None

    def _read_proposal(self, id: str, packed: bytes) -> None:
        """If a proposal would create a node, give the edges that it would add to that node's new
        proposal.
        """
        proposal: Proposal = _convert(id, properties.check(packed), Proposal)
        if proposal.state != "waiting":
            return
        if proposal.action != "create":
            self.left_out += 1
        elif renewed := self._proposals.get(proposal.node_id):
            ends = {(edge.to_node_id, edge.edge_type) for edge in proposal.edges}
            renewed.edges = [
                IntentEdge(str(uuid4()), renewed.node_id, *end, {}, self._writer.now)
                for end in sorted(ends)[: MAX_NEW_DEPENDENCIES + 1]
            ]

    def _add_record(self, id: str, packed: bytes) -> Steps[None]:
        fields = properties.check(packed)
        if fields.get("record") == IntentNode.__struct_config__.tag:
            fields.setdefault("key", None)  # some formats leave out what is null
        record: IntentNode | Attempt | TaskNote
        record = _convert(id, fields, IntentNode | Attempt | TaskNote)
        if stored.id_for(record) != id:
            raise InvalidRequest(f"node {id!r} holds the intent record {stored.id_for(record)!r}")
        if isinstance(record, IntentNode):
            _convert(id, (record.priority, record.criteria, record.updated_at), _Bounded)
            if id in self._existing:
                yield from self._update_node(id, record)
            else:
                self._add_node(id, record)
        elif isinstance(record, TaskNote) and PREFIX + record.node_id in self._is_current:
            if note := (yield from self._issues.new_note(record)):
                self._add_note(id, note)
        elif node := self.nodes.get(PREFIX + record.node_id):
            if isinstance(record, TaskNote):
                self._add_note(id, record)
            elif node.node_type == "task":
                stored.check_content(record)
                is_over = record.state == "leased" or node.status == "proposed"
                state = "released" if is_over else record.state
                self.records.append(replace(record, state=state, fence=0))
            else:
                raise InvalidRequest(f"node {id!r} is an attempt at something that is no task")

    def _add_note(self, id: str, note: TaskNote) -> None:
        stored.check_content(note)
        if not 0 < note.number <= MAX_TASK_NOTES:
            raise InvalidRequest(f"node {id!r}: notes are numbered from 1 to {MAX_TASK_NOTES}")
        self.records.append(note)

    def _update_node(self, id: str, node: IntentNode) -> Steps[None]:
        before = stored.read_node(self._graph, node.node_id)
        if is_issue(before) and is_issue(node):
            self._is_current[id] = node.updated_at >= before.updated_at
        if not self._is_current.get(id):
            self.kept.update([node.node_id] * (before != node))
        elif node.updated_at > before.updated_at and (
            after := (yield from self._issues.updated(before, node))
        ):
            self.records.append(after)
            if after.status == "proposed" != before.status:
                self._propose(after)
            elif before.status == "proposed" != after.status:
                creation = stored.read_proposal(self._graph, node.node_id)
                self.records.append(self._writer.decided(creation, "approved"))

    def _add_node(self, id: str, node: IntentNode) -> None:
        writer = self._writer
        check_new_node(writer, node)
        if node.key is not None and self._keys.setdefault(node.key, id) != id:
            raise Conflict(f"the key {node.key!r} belongs to two of the file's nodes")
        judgement = writer.judge("create", [replace(node, status="active")])
        if judgement.decision == "deny":
            raise AccessDenied(f"policy denies the node {node.node_id} ({judgement.rule})")
        if node.status in OPEN and judgement.decision == "ask":
            node.status = "proposed"
        self.nodes[id] = node
        self.records.append(node)
        if node.status == "proposed":
            self._proposals[node.node_id] = self._propose(node)

    def _propose(self, node: IntentNode) -> Proposal:
        self.proposed += 1
        self.records.append(proposal := self._writer.propose("create", node.node_id))
        return proposal

    def _add_edges(self, puts: list[PutEdge]) -> Steps[None]:
        edges: dict[_Ends, IntentEdge] = {}
        listed: set[_Ends] = set()
        for put in puts:
            yield
            name, ends = f"{put.source} -> {put.target}", (put.source, put.target)
            if missing := [id for id in ends if id not in self.nodes and id not in self._existing]:
                raise Conflict(f"the edge {name!r} names {missing[0]!r}, which is no intent node")
            is_new = any(id in self.nodes for id in ends)
            if not (is_new or self._is_current.get(put.source)):
                continue
            fields: dict[str, Any] = {"metadata": {}} | properties.check(put.packed)
            fields["edge_type"] = fields.pop("type", None)
            fields["from_node_id"], fields["to_node_id"] = map(stored.bare, ends)
            # Give it a new id. With the id of an existing edge, it would count as written by that
            # edge's authors.
            fields["edge_id"] = str(uuid4())
            edge: IntentEdge = _convert(name, fields, IntentEdge)
            stored.check_content(edge, edge.metadata)
            listed.add(key := (*ends, edge.edge_type))
            if is_new:
                nodes = [*map(self._node, ends)]
                judgement = self._writer.judge("link", nodes, edge_type=edge.edge_type)
                if judgement.decision != "allow":
                    raise AccessDenied(f"policy refuses the edge {name!r} ({judgement.rule})")
                edges[key] = edge
            elif not self._graph.edge(*key) and (yield from self._issues.allows_edge("link", edge)):
                edges[key] = edge
        dropped = yield from self._unlisted_edges(listed)
        yield from self._check_cycles(edges, dropped)
        self.records += [*(DropEdge(*key) for key in dropped), *edges.values()]

    def _unlisted_edges(self, listed: set[_Ends]) -> Steps[list[_Ends]]:
        """Return the edges between the file's issues that were imported earlier and are not in it
        now.
        """
        found: list[_Ends] = []
        for id in filter(self._is_current.get, self._is_current):
            for edge in (yield from self._issues.imported_edges(id, self._is_current)):
                key = (*stored.ends_of(edge), edge.edge_type)
                if key not in listed and (yield from self._issues.allows_edge("unlink", edge)):
                    found.append(key)
            yield
        return found

    def _node(self, id: str) -> IntentNode:
        return self.nodes.get(id) or stored.read_node(self._graph, stored.bare(id))

    def _check_cycles(self, edges: Iterable[_Ends], dropped: list[_Ends]) -> Steps[None]:
        board, graph = self._writer.board, self._graph
        new_ids, first_new = list(self.nodes), len(graph.ids)
        slots = {id: slot for slot, id in enumerate(new_ids, first_new)}
        pairs: defaultdict[frozenset[int], list[Link]] = defaultdict(list)
        for *ends, type in edges:
            source, target = (slots[id] if id in slots else graph.slots[id] for id in ends)
            pairs[frozenset((source, target))].append((source, target, type))
            yield
        types = [node.node_type for node in self.nodes.values()]

        def refuse(points: Sequence[int]) -> Conflict:
            ends = (node_of(points[0]), node_of(points[-1]))
            ids = (
                graph.ids[slot] if slot < first_new else new_ids[slot - first_new] for slot in ends
            )
            return Conflict(f"{' and '.join(map(stored.bare, ids))} would lie on a cycle")

        gone = {
            (graph.slots[source], graph.slots[target], type) for source, target, type in dropped
        }
        if gone or any(min(pair) < first_new for pair in pairs):
            added: list[Constraint] = []
            removed: set[Constraint] = set()
            for pair in [*pairs, *{frozenset(link[:2]) for link in gone} - pairs.keys()]:
                old = board.links_between(min(pair), max(pair)) if max(pair) < first_new else set()
                before = board.constraints(old)
                after = board.constraints({*old - gone, *pairs.get(pair, ())}, types)
                added += after - before
                removed |= before - after
                yield
            removed.difference_update(board.schedule.ignored)
            if cycle := (yield from board.schedule.find_cycle(added, removed)):
                raise refuse(cycle)
        # A cycle that mixes parts and dependencies is allowed in a new board, and the schedule
        # breaks it. A cycle of only parts, or of only dependencies, is refused.
        for kinds in (("depends_on", "blocks"), ("part_of",)):
            alone = Schedule()
            batches = (_orders(links, kinds) for links in pairs.values())
            yield from alone.load(batches, check=True)
            if alone.ignored:
                raise refuse(alone.ignored[0])


def _orders(links: list[Link], types: tuple[str, ...]) -> set[Constraint]:
    return {
        (end(target), start(source)) if type == "depends_on" else (end(source), start(target))
        for source, target, type in links
        if type in types
    }


def _are_reserved(*ids: str) -> bool:
    return all(id.startswith(PREFIX) for id in ids)


def _convert(name: str, fields: object, kind: Any) -> Any:
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise InvalidRequest(f"{name!r} is not a valid intent record: {error}") from None
