"""The ids of the items of LangGraph's store, and of the nodes that hold their vectors.

The node `langgraph-vectors.ADDRESS` is a part of the item `langgraph.ADDRESS`.
"""

from .properties import Properties

ITEM_PREFIX = "langgraph."
VECTORS_PREFIX = "langgraph-vectors."


class ItemVectors:
    """The `PartScheme` of an item's vectors."""

    prefix = VECTORS_PREFIX
    name = "vectors"
    is_derived = True

    def owner_key(self, id: str) -> str:
        return ITEM_PREFIX + id.removeprefix(VECTORS_PREFIX)

    def alias(self, owner: str) -> None:
        return None

    def owner(self, id: str, properties: Properties) -> str:
        return self.owner_key(id)

    def move(self, id: str, owner: str) -> tuple[str, Properties] | None:
        if not owner.startswith(ITEM_PREFIX):
            return None
        return VECTORS_PREFIX + owner.removeprefix(ITEM_PREFIX), {}

    def outdated_by(self, before: bytes, after: bytes) -> bool:
        return False
