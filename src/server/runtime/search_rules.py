"""How a feature tells content from bookkeeping in its nodes, for whatever indexes text."""

from collections.abc import Iterable

from msgspec import Struct


class SearchRules(Struct, frozen=True):
    skipped_prefixes: tuple[str, ...] = ()
    """Of the ids of nodes that are not to be found at all."""
    skipped_keys: tuple[str, ...] = ()
    """Properties whose words do not count, in any node."""
    fields_by_type: dict[str, tuple[str, ...]] = {}
    """For a type of node, the only properties that are searched and shown in a context."""

    @classmethod
    def joined(cls, rules: Iterable["SearchRules"]) -> "SearchRules":
        all_rules = [*rules]
        return cls(
            tuple(prefix for each in all_rules for prefix in each.skipped_prefixes),
            tuple(key for each in all_rules for key in each.skipped_keys),
            {type: keys for each in all_rules for type, keys in each.fields_by_type.items()},
        )
