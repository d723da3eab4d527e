"""The edits that change entities and relations. The view that they are planned on is left alone.

Each step sees the nodes as the steps before it left them. A draft is right for as long as the
nodes that it `consulted` are unchanged, and if it `relies_on_edges`, all the edges too.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, zip_longest

from ..contracts.events import DropEdge, DropNode, PutEdge, PutNode
from ..errors import InvalidRequest, NotFound
from ..limits import KIB
from ..properties import Properties, pack
from ..slicing import cut
from . import model
from .model import EdgeKey, Entity, Knowledge, Relation, id_of, is_entity, naming, page_id
from .view import MemoryView

_PAGE_BYTES = 128 * KIB  # of observations in one node, which the log stores again at each change
_NEXT_PAGE = pack({"type": "continued_in"})

Observations = Iterable[tuple[str, list[str]]]
"""Entities' names, each with some texts."""


class Draft:
    def __init__(self, view: MemoryView, *, may_rely_on_edges: bool = True) -> None:
        """Without `may_rely_on_edges`, it does without tidying that could cost an unseen edge."""
        self.edits: list[PutNode | PutEdge | DropNode | DropEdge] = []
        self.consulted: set[str] = set()
        self.relies_on_edges = False
        self._view = view
        self._may_rely_on_edges = may_rely_on_edges
        self._nodes: dict[str, Properties | None] = {}
        self._added: set[EdgeKey] = set()
        self._dropped: set[EdgeKey] = set()

    def create_entity(self, entity: Entity) -> bool:
        """False if the name is taken. In one draft, entities come before relations."""
        if self._type_of(entity.name) is not None:
            return False
        entity.check()
        id, edges = id_of(entity.name), set[EdgeKey]()
        if self._is_only_an_end(id) and self._rely_on_edges():
            edges = self._view.edges_at(id)
            self._drop(id)  # added again, it takes its place after the older entities
        node = (self._get(id) or {}) | naming(id, entity.name) | {"type": entity.entity_type}
        self._write(id, node, _paged(entity.observations))
        self.edits += [PutEdge(*key[:2], pack(self._view.edges[key])) for key in sorted(edges)]
        return True

    def add_observations(self, additions: Observations) -> list[list[str]]:
        """Returns, for each, the texts that its entity did not have."""
        known: dict[str, set[str]] = {}
        gained: defaultdict[str, list[str]] = defaultdict(list)
        results = []
        for name, texts in additions:
            if self._type_of(name) is None:
                raise NotFound(f"Entity with name {name} not found")
            if name not in known:
                known[name] = set(chain(*self._read(id_of(name))[1]))
            results.append(added := [text for text in texts if text not in known[name]])
            known[name].update(added)
            gained[id_of(name)] += added
        for id, added in gained.items():
            if added:
                model.check_sizes(added)
                node, pages = self._read(id)
                self._write(id, node, pages[:-1] + _paged(pages[-1] + added))
        return results

    def delete_observations(self, deletions: Observations) -> None:
        unwanted: defaultdict[str, set[str]] = defaultdict(set)
        for name, texts in deletions:
            if self._type_of(name) is not None:
                unwanted[id_of(name)].update(texts)
        for id, lost in unwanted.items():
            node, pages = self._read(id)
            kept = [[text for text in page if text not in lost] for page in pages]
            if kept != pages:
                self._write(id, node, [kept[0], *filter(None, kept[1:])])

    def delete_entities(self, names: Iterable[str]) -> None:
        """A name that is no entity's still loses its relations."""
        for id in dict.fromkeys(map(id_of, names)):
            edges = self._view.edges_at(id)
            if is_entity(id, self._get(id)):
                for number, _ in enumerate([*model.pages_of(id, self._get)]):
                    self._drop(page_id(id, number))
                self._dropped |= edges
            else:
                self._drop_edges(key for key in sorted(edges) if model.is_relation(*key[:2]))
        self._drop_loose_ends()

    def create_relation(self, relation: Relation) -> bool:
        """False if it exists."""
        source, target, label = key = relation.key
        if key in self._view.edges or key in self._added:
            return False
        relation.check()
        self._rely_on_edges()  # or two writers could both report it as new
        for id, name in (source, relation.source), (target, relation.target):
            if self._get(id) is None:
                self._put(id, naming(id, name))
        self._added.add(key)
        edge = {"type": label, "order": self._view.last_order + len(self._added)}
        self.edits.append(
            PutEdge(source, target, pack(edge | naming(label, relation.relation_type)))
        )
        return True

    def delete_relations(self, relations: Iterable[Relation]) -> None:
        self._drop_edges(relation.key for relation in relations)
        self._drop_loose_ends()

    def merge(self, knowledge: Knowledge) -> list[str]:
        """Add all that is missing. Returns the names of entities that keep another type."""
        present = [entity for entity in knowledge.entities if not self.create_entity(entity)]
        self.add_observations((entity.name, entity.observations) for entity in present)
        for relation in knowledge.relations:
            self.create_relation(relation)
        return [it.name for it in present if it.entity_type not in ("", self._type_of(it.name))]

    def _type_of(self, name: str) -> str | None:
        """None if there is no such entity."""
        node = self._get(id := id_of(name))
        return model.type_of(node) if node and is_entity(id, node) else None

    def _drop_edges(self, keys: Iterable[EdgeKey]) -> None:
        for key in keys:
            if key in self._view.edges:
                self._dropped.add(key)
                self.edits.append(DropEdge(*key))

    def _drop_loose_ends(self) -> None:
        ends = {end for key in self._dropped for end in key[:2]}
        for id in sorted(filter(self._is_only_an_end, ends)):
            if self._view.edges_at(id) <= self._dropped and self._rely_on_edges():
                self._drop(id)

    def _is_only_an_end(self, id: str) -> bool:
        node = self._nodes.get(id, self._view.nodes.get(id))
        return node is not None and node == naming(id, model.name_of(id, node))

    def _rely_on_edges(self) -> bool:
        self.relies_on_edges = self._may_rely_on_edges
        return self.relies_on_edges

    def _read(self, id: str) -> tuple[Properties, list[list[str]]]:
        pages = [*model.pages_of(id, self._get)]
        return pages[0], [*map(model.observations_in, pages)]

    def _write(self, id: str, node: Properties, pages: list[list[str]]) -> None:
        """Only the pages that differ are written."""
        for number, (old, texts) in enumerate(zip_longest([*model.pages_of(id, self._get)], pages)):
            if old and old.get("observations", []) != model.observations_in(old):
                raise InvalidRequest(
                    f"the 'observations' of node {id[:60]!r} are not a list of strings:"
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

    def _get(self, id: str) -> Properties | None:
        self.consulted.add(id)
        return self._nodes.get(id, self._view.nodes.get(id))

    def _put(self, id: str, properties: Properties) -> None:
        self._nodes[id] = properties
        self.edits.append(PutNode(id, pack(properties)))

    def _drop(self, id: str) -> None:
        self._nodes[id] = None
        self.edits.append(DropNode(id))


def _paged(texts: list[str]) -> list[list[str]]:
    return [*cut(texts, len(texts), _PAGE_BYTES)] or [[]]
