"""A taxonomy's tree of nodes, and the checking of paths against it. It does no I/O.

- A node's level is below its parent's, so there are no cycles and no path is deeper than the
  schema.
- A merged id stands for its successor, which is never itself a merged id.
"""

import heapq
from collections import ChainMap
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from ....shared.contracts.taxonomy_records import (
    MAX_TAXONOMY_LEVELS,
    MAX_TAXONOMY_NODES,
    PathAxes,
    TaxonomyNode,
    TaxonomySchema,
)
from ....shared.taxonomy import is_id, repair_id, repair_path
from ....shared.words import query_terms, terms_of


class Route(NamedTuple):
    """What a proposed path means: its ids, the nodes that it would add, and any problem."""

    path: list[str]
    """The ids after repair, with merged ones replaced by their successors."""
    new: list[TaxonomyNode]
    problem: str | None


class Tree:
    def __init__(self, schema: TaxonomySchema) -> None:
        self.schema = schema
        self.nodes: dict[str, TaxonomyNode] = {}
        self.retired: dict[str, str | None] = {}
        self._depths = {level.id: depth for depth, level in enumerate(schema.levels)}
        self._words: dict[str, frozenset[str]] = {}

    def copy(self) -> "Tree":
        tree = Tree(self.schema)
        tree.nodes, tree.retired, tree._words = (
            self.nodes.copy(),
            self.retired.copy(),
            self._words.copy(),
        )
        return tree

    def put(self, node: TaxonomyNode) -> None:
        self.nodes[node.id] = node
        self._words[node.id] = _words_in(node.id)

    def drop(self, id: str) -> None:
        del self.nodes[id], self._words[id]

    def successor(self, id: str) -> str:
        return self.retired.get(id) or id

    def path_of(self, id: str) -> list[str]:
        """Returns the ids from the root down to a node, or an empty list for an unknown id."""
        path: list[str] = []
        node = self.nodes.get(self.successor(id))
        while node:
            path.append(node.id)
            node = self.nodes.get(node.parent_id or "")
        return path[::-1]

    def refs(self, node: TaxonomyNode) -> list[str]:
        """Returns the names of a node's axes that refer to other nodes."""
        depth = self._depths.get(node.level)
        axes = [] if depth is None else self.schema.levels[depth].axes
        return [axis.name for axis in axes if axis.type == "ref" and axis.name in node.axes]

    def route(self, proposed: list[str], proposed_axes: PathAxes) -> Route:
        """Works out which nodes a proposed path would add, and whether it is valid."""
        path: list[str] = []
        for id in repair_path(proposed):
            path = self.path_of(id) if self.retired.get(id) else [*path, id]
        del path[MAX_TAXONOMY_LEVELS:]  # replacing a merged id can make an invalid path longer
        if not path:
            return Route(path, [], "the path has no usable id")
        axes = {repair_id(id): given for id, given in proposed_axes.items()}
        new: dict[str, TaxonomyNode] = {}
        view = ChainMap(new, self.nodes)
        for parent, id in zip([None, *path], path, strict=False):
            if id not in view:
                new[id] = self._new_node(id, view.get(parent or ""), axes.get(id, {}))
            elif (actual := view[id].parent_id) != parent:
                where = f"under {actual!r}" if actual else "a root"
                return Route(path, [], f"it is not a path: {id!r} is {where}")
        problems = filter(None, (self.problem(node, view) for node in new.values()))
        if new and len(self.nodes) + len(new) > MAX_TAXONOMY_NODES:
            return Route(path, [], f"a taxonomy has at most {MAX_TAXONOMY_NODES} nodes")
        return Route(path, [*new.values()], next(problems, None))

    def problem(self, node: TaxonomyNode, view: Mapping[str, TaxonomyNode]) -> str | None:
        """Returns why a node would be invalid among the nodes of `view`, or None."""
        if not is_id(node.id):
            return f"{node.id!r} is not an id: use a-z, 0-9 and, after the first, _.-"
        if node.level not in self._depths:
            return f"{node.id!r} is at the unknown level {node.level!r}"
        depth = self._depths[node.level]
        if node.parent_id is not None:
            if node.parent_id not in view:
                return f"the parent of {node.id!r}, {node.parent_id!r}, does not exist"
            if self._depths.get(view[node.parent_id].level, depth) >= depth:
                return f"{node.id!r} has no level below that of its parent {node.parent_id!r}"
        for axis in self.schema.levels[depth].axes:
            value, where = node.axes.get(axis.name), f"the axis {axis.name!r} of {node.id!r}"
            if not value:
                if not axis.optional:
                    return f"{where} is missing, and the level {node.level!r} requires it"
            elif axis.type == "enum" and value not in (values := axis.values or []):
                return f"{where} is {value[:80]!r}, and not one of {', '.join(values)[:200]}"
            elif axis.type == "ref" and (value not in view or view[value].level != axis.ref_level):
                return f"{where} is {value[:80]!r}, which is no node at level {axis.ref_level!r}"
        return None

    def descends(self, path: list[str]) -> bool:
        """Returns whether each id is a node at a lower level than the one before it.

        This is looser than being a path. AgentX approves paths that skip a node or name the wrong
        parent.
        """
        depths = [self._depths[self.nodes[id].level] for id in path if id in self.nodes]
        return len(depths) == len(path) and depths == sorted({*depths})

    def adds_a_leaf_at_most(self, route: Route) -> bool:
        if len(route.new) != 1:
            return not route.new
        node, levels = route.new[0], self.schema.levels
        return node.level == levels[-1].id and (node.parent_id is not None or len(levels) == 1)

    def twin(self, route: Route) -> list[str] | None:
        """If a route adds one node, returns the path of a sibling whose id has the same words."""
        if len(route.new) == 1 and (words := _words_in(route.new[0].id)):
            for id, others in self._words.items():
                if others == words and self.nodes[id].parent_id == route.new[0].parent_id:
                    return self.path_of(id)
        return None

    def sharing_words(self, text: str, count: int) -> list[str]:
        """Returns the ids of the `count` nodes that share the most words with a text."""
        words = frozenset(query_terms(id_as_words(text)))
        sharing = [id for id, others in self._words.items() if not words.isdisjoint(others)]
        return heapq.nlargest(count, sharing, key=lambda id: len(words & self._words[id]))

    def roots(self, count: int) -> list[str]:
        return [*islice((id for id, node in self.nodes.items() if not node.parent_id), count)]

    def _new_node(
        self, id: str, parent: TaxonomyNode | None, given: dict[str, str]
    ) -> TaxonomyNode:
        """Returns a new node at the first level whose required axes are given.

        If there is none, it takes the nearest miss, so that `problem` can say what is lacking.
        """
        axes = {name: value for name, value in given.items() if value.strip()}
        levels = self.schema.levels
        below = levels[self._depths[parent.level] + 1 if parent else 0 :] or levels[-1:]
        filled = (
            level
            for level in below
            if all(axis.optional or axis.name in axes for axis in level.axes)
        )
        level = next(filled, None) or max(
            below, key=lambda level: sum(axis.name in axes for axis in level.axes)
        )
        node = TaxonomyNode(id, level.id, parent.id if parent else None, axes)
        for name in self.refs(node):
            axes[name] = self.successor(repair_id(axes[name])) or axes[name]
        return node


def id_as_words(id: str) -> str:
    return id.replace("_", " ").replace(".", " ").replace("-", " ")


def _words_in(id: str) -> frozenset[str]:
    return frozenset(terms_of(id_as_words(id)))
