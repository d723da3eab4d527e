"""The edits that change entities and relations. The graph that they are planned on is left alone.

Each step sees the nodes as the steps before it left them. The methods are generators that yield
wherever the daemon may pause, and return their result at the end.
"""

from collections import defaultdict
from collections.abc import Generator, Iterable
from itertools import zip_longest
from typing import Protocol, TypeVar

from ..contracts.entities import Entity, Observations, Relation
from ..contracts.events import DropEdge, DropNode, PutEdge, PutNode
from ..contracts.memory import ALIASES
from ..errors import InvalidRequest, NotFound
from ..limits import KIB
from ..properties import Properties, pack
from ..slicing import cut
from . import model
from .model import Triple, id_of, is_entity, naming, page_id

T = TypeVar("T")
Steps = Generator[None, None, T]

_PAGE_BYTES = 128 * KIB  # of observations in one node: each change logs the whole node again
_NEXT_PAGE = pack({"type": "continued_in"})


class GraphReader(Protocol):
    """The graph that a draft is planned on."""

    def node(self, id: str) -> Properties | None: ...

    def has_edge(self, triple: Triple) -> bool: ...

    def edges_at(self, id: str) -> Iterable[tuple[Triple, PutEdge]]: ...

    def is_placeholder(self, id: str) -> bool:
        """Whether a node holds nothing, so that dropping it would lose only its edges."""


class Draft:
    """Collects the edits of one call, without changing the graph."""

    def __init__(self, source: GraphReader, last_order: int = 0) -> None:
        self.edits: list[PutNode | PutEdge | DropNode | DropEdge] = []
        self.consulted: set[str] = set()
        """The nodes that the edits depend on."""
        self.renames: dict[str, str] = {}
        """The new id of each bare entity that was absorbed. Its facts have yet to be moved."""
        self.last_order = last_order
        self._source = source
        self._nodes: dict[str, Properties | None] = {}
        self._added: set[Triple] = set()
        self._dropped: set[Triple] = set()

    def create_entities(self, entities: Iterable[Entity]) -> Steps[list[int]]:
        """Returns the positions of the new ones. In one draft, entities come before relations."""
        created = []
        for position, entity in enumerate(entities):
            node = self._get(id := id_of(entity.name, self._get))
            if not is_entity(id, node) or model.is_only_named(id, node):
                yield from self._create(entity)
                created.append(position)
            yield
        return created

    def absorb(self, renames: dict[str, str]) -> Steps[None]:
        """Replaces bare entities with the nodes that `renames` maps them to. Those get their
        aliases and their relations, and are created if need be."""
        self.renames |= renames
        for old, new in renames.items():
            bare = self._get(old) or {}
            node = self._get(new) or {"type": bare["type"], "name": new}
            if aliases := {*model.aliases_of(node), *model.aliases_of(bare)} - {new}:
                node = node | {ALIASES: sorted(aliases)}
            self._put(new, node)
            yield
        for old in renames:
            for (source, target, label), edge in self._source.edges_at(old):
                moved = renames.get(source, source), renames.get(target, target), label
                if edge.key or not self._source.has_edge(moved):
                    self.edits.append(PutEdge(*moved[:2], edge.packed, edge.key))
                    self._added.add(moved)
                yield
        for old in renames:
            self._drop(old)

    def add_observations(self, additions: Iterable[Observations]) -> Steps[list[list[int]]]:
        """Returns, for each, the positions of the texts that its entity did not have."""
        known: defaultdict[str, set[str]] = defaultdict(set)
        gained: dict[str, list[str]] = {}
        results = []
        for addition in additions:
            if self.type_of(addition.entity_name) is None:
                raise NotFound(f"Entity with name {addition.entity_name} not found")
            if (id := id_of(addition.entity_name, self._get)) not in gained:
                gained[id] = []
                for page in model.pages_of(id, self._get):
                    known[id].update(model.observations_in(page))
                    yield
            new = {at: text for at, text in enumerate(addition.contents) if text not in known[id]}
            known[id].update(new.values())
            gained[id] += new.values()
            results.append([*new])
            yield
        for id, texts in gained.items():
            if texts:
                node, pages = yield from self._read(id)
                pages[-1:] = yield from _paged(pages[-1] + texts)
                yield from self._write(id, node, pages)
        return results

    def create_relations(self, relations: Iterable[Relation]) -> Steps[list[int]]:
        """Returns the positions of the new ones."""
        created = []
        for position, relation in enumerate(relations):
            triple = model.triple_of(relation, self._get)
            if not (triple in self._added or self._source.has_edge(triple)):
                self._link(triple, relation)
                created.append(position)
            yield
        return created

    def delete_observations(self, deletions: Iterable[Observations]) -> Steps[None]:
        unwanted: defaultdict[str, set[str]] = defaultdict(set)
        for deletion in deletions:
            if self.type_of(deletion.entity_name) is not None:
                unwanted[id_of(deletion.entity_name, self._get)].update(deletion.contents)
            yield
        for id, lost in unwanted.items():
            node, pages = yield from self._read(id)
            kept = [[text for text in page if text not in lost] for page in pages]
            if kept != pages:
                yield from self._write(id, node, [kept[0], *filter(None, kept[1:])])

    def delete(self, names: Iterable[str], relations: Iterable[Relation]) -> Steps[None]:
        """Removes relations, and entities with their relations. A node that is no entity only loses
        its relations.
        """
        for relation in relations:
            triple = model.triple_of(relation, self._get)
            if self._source.has_edge(triple):
                self._unlink(triple)
            yield
        for name in names:
            id = id_of(name, self._get)
            if gone := is_entity(id, self._get(id)):
                self._drop(id)
            for triple, _ in self._source.edges_at(id):
                if gone:
                    self._dropped.add(triple)
                elif model.is_relation(triple[0], triple[1], self._get):
                    self._unlink(triple)
                yield
            yield
        yield from self._drop_unused_placeholders()

    def type_of(self, name: str) -> str | None:
        """Returns an entity's type, or None if there is no such entity."""
        node = self._get(id := id_of(name, self._get))
        return model.type_of(node) if node and is_entity(id, node) else None

    def _create(self, entity: Entity) -> Steps[None]:
        model.check_sizes([entity.name, entity.entity_type])
        id, edges = id_of(entity.name, self._get), []
        if self._source.is_placeholder(id):
            for _, edge in self._source.edges_at(id):
                edges.append(edge)
                yield
            self._drop(id)  # so that it is listed after the older entities
        node = (self._get(id) or {}) | naming(id, entity.name) | {"type": entity.entity_type}
        yield from self._write(id, node, (yield from _paged(entity.observations)))
        self.edits += edges

    def _link(self, triple: Triple, relation: Relation) -> None:
        model.check_sizes([relation.source, relation.target, relation.relation_type])
        source, target, label = triple
        for id, name in (source, relation.source), (target, relation.target):
            if self._get(id) is None:
                self._put(id, naming(id, name))
        self._added.add(triple)
        self.last_order += 1
        edge = {"type": label, "order": self.last_order} | naming(label, relation.relation_type)
        self.edits.append(PutEdge(source, target, pack(edge)))

    def _unlink(self, triple: Triple) -> None:
        if triple not in self._dropped:
            self._dropped.add(triple)
            self.edits.append(DropEdge(*triple))

    def _drop_unused_placeholders(self) -> Steps[None]:
        for id in sorted({end for triple in self._dropped for end in triple[:2]}):
            if self._source.is_placeholder(id):
                for triple, _ in self._source.edges_at(id):
                    if triple not in self._dropped:
                        break
                    yield
                else:
                    self._drop(id)
            yield

    def _read(self, id: str) -> Steps[tuple[Properties, list[list[str]]]]:
        pages = []
        for page in model.pages_of(id, self._get):
            pages.append(model.observations_in(page))
            yield
        return self._get(id) or {}, pages

    def _write(self, id: str, node: Properties, pages: list[list[str]]) -> Steps[None]:
        """Stores an entity's pages of observations. Only those that differ are written."""
        for number, (old, texts) in enumerate(zip_longest([*model.pages_of(id, self._get)], pages)):
            if old and old.get("observations", []) != model.observations_in(old):
                raise InvalidRequest(
                    f"the 'observations' of node {id[:80]!r} are not a list of strings:"
                    " rename that property first"
                )
            page = page_id(id, number)
            if texts is None:
                self._drop(page)
                continue
            new = ({"entity": id} if number else node) | {"observations": texts, "continued": True}
            if number == len(pages) - 1:
                del new["continued"]
            if new != old:
                self._put(page, new)
            if number and old is None:
                self.edits.append(PutEdge(id, page, _NEXT_PAGE))
            yield

    def _get(self, id: str) -> Properties | None:
        if id not in self.consulted:
            self.consulted.add(id)
            self._nodes.setdefault(id, self._source.node(id))
        return self._nodes[id]

    def _put(self, id: str, properties: Properties) -> None:
        self._nodes[id] = properties
        self.edits.append(PutNode(id, pack(properties)))

    def _drop(self, id: str) -> None:
        self._nodes[id] = None
        self.edits.append(DropNode(id))


def _paged(texts: list[str]) -> Steps[list[list[str]]]:
    pages = []
    for page in cut(texts, len(texts), _PAGE_BYTES):
        model.check_sizes(page)
        pages.append(page)
        yield
    return pages or [[]]
