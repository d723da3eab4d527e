"""Adding and deleting entities, observations and relations. Each call is all or nothing."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Self, TypeVar

from msgspec.structs import replace

from ....shared.contracts import entities as ops
from ....shared.contracts.events import Event, PutEdge
from ....shared.contracts.records import Written
from ....shared.entities import model
from ....shared.entities.draft import Draft
from ....shared.entities.model import Triple
from ....shared.limits import SLICE_ITEMS
from ....shared.properties import Properties, unpack
from ...concurrency.steps import Steps, finish, take_turn
from ...graph.adjacency import keyed_edges
from ...graph.model import Graph
from ...graph.planning import Plan
from ...runtime.call import Call, handler
from ...runtime.derived import build, derived
from ...runtime.long_calls import edit_in_slices
from ...store.loaded_graph import Derived, LoadedGraph
from ..history.renames import rename_record
from ..memory.index import FactIndex
from ..memory.renaming import move_facts
from .facts import detach_facts
from .spellings import find_renames, respell_additions, respell_deletions

W = TypeVar("W", bound=Written)


class LastOrder(Derived):
    """The greatest `order` that an edge of the graph has had. New relations count on from it."""

    value = 0

    @classmethod
    def build(cls, graph: Graph) -> Steps[Self]:
        last = cls()
        for *_, packed in graph.all_edges():
            last.note(packed)
            yield
        return last

    def note(self, packed: bytes) -> None:
        if b"order" in packed:
            self.value = max(self.value, model.order_of(unpack(packed)))

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        """Notes the orders that other writes give, as an import does."""
        if sum(len(event.changes) for event in events) > SLICE_ITEMS:
            del loaded.derived[LastOrder]  # rebuilding it can pause, and this hook cannot
            return
        for change in (change for event in events for change in event.changes):
            if type(change) is PutEdge:
                self.note(change.packed)


class GraphSource:
    """Lets a `Draft` read the daemon's graph."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def node(self, id: str) -> Properties | None:
        packed = self._graph.get(id)
        return None if packed is None else unpack(packed)

    def has_edge(self, triple: Triple) -> bool:
        source, target, label = triple
        return any(label == type for type, _, _ in keyed_edges(self._graph.link(source, target)))

    def edges_at(self, id: str) -> Iterator[tuple[Triple, PutEdge]]:
        graph = self._graph
        if (slot := graph.slots.get(id)) is None:
            return
        outgoing = ((slot, target) for target in graph.edges.targets[slot])
        incoming = ((source, slot) for source in graph.edges.sources[slot] if source != slot)
        for pairs in outgoing, incoming:
            for start, end in pairs:
                source, target = graph.ids[start], graph.ids[end]
                for type, key, packed in keyed_edges(graph.edges.link(start, end)):
                    yield (source, target, type), PutEdge(source, target, packed, key)

    def is_placeholder(self, id: str) -> bool:
        node, graph = self.node(id), self._graph
        if node is None or node != model.naming(id, model.name_of(id, node)):
            return False
        return not (id in graph.vectors or graph.parts.of(id))


@handler
def add_entities(call: Call, request: ops.AddEntities) -> ops.Added | Awaitable[ops.Added]:
    def plan(draft: Draft, index: FactIndex) -> Steps[ops.Added]:
        renames = yield from find_renames(call.graph, index, request)
        new = yield from respell_additions(call.graph, index, request, renames)
        entities = yield from draft.create_entities(new.entities)
        yield from draft.absorb(renames)
        observations = yield from draft.add_observations(new.observations)
        relations = yield from draft.create_relations(new.relations)
        return ops.Added(0, True, entities, observations, relations)

    return _write(call, plan, numbers_relations=bool(request.relations))


@handler
def delete_entities(call: Call, request: ops.DeleteEntities) -> Written | Awaitable[Written]:
    def plan(draft: Draft, index: FactIndex) -> Steps[Written]:
        gone = yield from respell_deletions(call.graph, index, request)
        get = GraphSource(call.graph).node
        unwanted: dict[str, set[str] | None] = {}
        for deletion in gone.observations:
            id = model.id_of(deletion.entity_name, get)
            unwanted[id] = {*(unwanted.get(id) or ()), *deletion.contents}
            yield
        for id in (model.id_of(name, get) for name in gone.names):
            if model.is_entity(id, get(id)):
                unwanted[id] = None
            yield
        draft.edits += yield from detach_facts(call.graph, unwanted)
        yield from draft.delete_observations(gone.observations)
        yield from draft.delete(gone.names, gone.relations)
        return Written(0, True)

    return _write(call, plan)


def _write(
    call: Call, plan: Callable[[Draft, FactIndex], Steps[W]], numbers_relations: bool = False
) -> W | Awaitable[W]:
    """Plans and writes a draft. One that needs more than one turn of the event loop, or that
    renames a subject of facts, is planned again in slices, on the frozen graph."""

    def steps(draft: Draft, index: FactIndex) -> Steps[W]:
        yield from index.catch_up(call.loaded)
        return (yield from plan(draft, index))

    async def in_slices() -> W:
        async with call.frozen() as graph:
            last = await build(call.loaded, LastOrder) if numbers_relations else LastOrder()
            draft = Draft(GraphSource(graph), last.value)
            result = await finish(steps(draft, await build(call.loaded, FactIndex)))
            last.value = draft.last_order
            moved_facts, _ = await move_facts(call, draft.renames)
            renames = enumerate(draft.renames.items())
            written = await edit_in_slices(
                call,
                [*draft.edits, *moved_facts],
                lambda at: replace(result, version=at),
                metadata=[rename_record(graph, old, new, number) for number, (old, new) in renames],
            )
            return replace(result, version=written.version, changed=written.changed)

    last = derived(call, LastOrder) if numbers_relations else LastOrder()
    draft = Draft(GraphSource(call.graph), last.value)
    if not (ended := take_turn(steps(draft, derived(call, FactIndex)))) or draft.renames:
        return in_slices()
    last.value = draft.last_order
    result = replace(ended[0], version=call.graph.version + 1)
    written = call.write(Plan(call.graph).add(draft.edits).changes, result)
    return replace(result, version=written.version, changed=written.changed)
