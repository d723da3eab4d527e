"""How a feature tells the search index which of its nodes and properties are content."""

from collections.abc import Iterable

from msgspec import Struct


class NodeType(Struct, frozen=True):
    """A type of node that a feature writes, and how search treats it."""

    marker: str
    """A property that each such node has. It tells them from users' nodes of the same `type`."""
    searched: tuple[str, ...]
    """The properties whose text is indexed."""
    also_shown: tuple[str, ...] = ()
    """The properties that a context shows besides the searched ones."""
    is_passage: bool = False
    """Whether the nodes are already cut to a prompt's size, so that a context shows them whole."""


class SearchRules(Struct, frozen=True):
    skipped_prefixes: tuple[str, ...] = ()
    """Nodes whose ids start with one of these are not indexed."""
    skipped_keys: tuple[str, ...] = ()
    """Properties that are not indexed, in any node."""
    types: dict[str, NodeType] = {}
    """The feature's own types of node, by their `type` property."""
    types_by_prefix: dict[str, NodeType] = {}
    """For nodes that have no `type`, by how their ids begin. The longest prefix counts."""
    tag_keys: tuple[str, str] | None = None
    """The properties that a `subtree` filter reads: a tree's name, and a path in it."""

    @classmethod
    def joined(cls, rules: Iterable["SearchRules"]) -> "SearchRules":
        """Combine the rules of several features."""
        all_rules = [*rules]
        return cls(
            tuple(prefix for each in all_rules for prefix in each.skipped_prefixes),
            tuple(key for each in all_rules for key in each.skipped_keys),
            {name: type for each in all_rules for name, type in each.types.items()},
            {key: it for each in all_rules for key, it in each.types_by_prefix.items()},
            next((each.tag_keys for each in all_rules if each.tag_keys), None),
        )
