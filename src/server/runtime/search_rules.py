"""How a feature tells content from bookkeeping in its nodes, for whatever indexes text."""

from collections.abc import Iterable

from msgspec import Struct


class NodeType(Struct, frozen=True):
    """Nodes that a feature writes. Users' own nodes of the same `type` lack the marker."""

    marker: str
    """A property that each of them has."""
    searched: tuple[str, ...]
    also_shown: tuple[str, ...] = ()
    """In a context, besides the searched properties."""
    is_passage: bool = False
    """Whether the nodes are already cut to a prompt's size, so that a context shows them whole."""


class SearchRules(Struct, frozen=True):
    skipped_prefixes: tuple[str, ...] = ()
    """Of the ids of nodes that are not to be found at all."""
    skipped_keys: tuple[str, ...] = ()
    """Properties whose words do not count, in any node."""
    types: dict[str, NodeType] = {}
    tag_keys: tuple[str, str] | None = None
    """The properties that tag a node, for a query's `subtree`: a tree's name, and a path in it."""

    @classmethod
    def joined(cls, rules: Iterable["SearchRules"]) -> "SearchRules":
        all_rules = [*rules]
        return cls(
            tuple(prefix for each in all_rules for prefix in each.skipped_prefixes),
            tuple(key for each in all_rules for key in each.skipped_keys),
            {name: type for each in all_rules for name, type in each.types.items()},
            next((each.tag_keys for each in all_rules if each.tag_keys), None),
        )
