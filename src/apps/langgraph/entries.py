"""How an item of LangGraph's store is kept in a graph.

- An item is one node, so a put is one edit that depends on nothing.
- Its id is `langgraph.users.alice..key`. A label is never empty and has no period, so the first two
  periods in a row end the namespace, and the items under a prefix are adjacent among the sorted
  ids.
- Its vectors are in a separate node, a part of that one, which a get or a plain search never has to
  fetch.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from time import time
from typing import Any

from langgraph.store.base import GetOp, Item, SearchItem, get_text_at_path, validate_op_namespace

from ...shared.contracts.events import DropNode, Edit, ExpectNode, MergeNode, ReplaceNode
from ...shared.contracts.langgraph import value_of
from ...shared.contracts.records import Node
from ...shared.errors import LimitExceeded
from ...shared.item_vectors import ITEM_PREFIX, VECTORS_PREFIX
from ...shared.limits import MAX_ID_CHARS
from ...shared.properties import Properties, check, pack, pack_properties

END_OF_NAMESPACE = ".."
WHOLE_VALUE = ["$"]

# The most characters in a key and its namespace together, counting a period after each label.
MAX_ADDRESS_CHARS = 1000
assert len(VECTORS_PREFIX) + MAX_ADDRESS_CHARS < MAX_ID_CHARS

# An item that has no `created_at` was stored by version 0.1, which kept only the latest put's time.
_CARRIED = (("updated_at", "created_at"), ("created_at", "created_at"))

Namespace = tuple[str, ...]


@lru_cache(4096)
def prefix_of(namespace: Namespace) -> str:
    """Return what the ids in this namespace, and in those under it, start with."""
    validate_op_namespace(GetOp(namespace, ""))
    return ITEM_PREFIX + "".join(f"{label}." for label in namespace)


def id_of(namespace: Sequence[str], key: str) -> str:
    return f"{prefix_of(tuple(namespace))}.{key}"


def vectors_id(id: str) -> str:
    """Return the id of an item's vectors. Given a prefix of items, it returns that of their
    vectors.
    """
    return VECTORS_PREFIX + id.removeprefix(ITEM_PREFIX)


def put(id: str, value: Mapping[str, Any], fields: list[str], ttl: float | None) -> ReplaceNode:
    """Return the edits that store an item. `fields` are searched by meaning; `ttl` is in
    minutes."""
    if not isinstance(value, (dict, Mapping)):  # a dict is spared the slow check
        raise TypeError(f"an item's value must be a mapping, not {type(value).__name__}")
    if len(id) > len(ITEM_PREFIX) + 1 + MAX_ADDRESS_CHARS:
        raise LimitExceeded(
            f"a namespace and its key have at most {MAX_ADDRESS_CHARS} characters together"
        )
    moment = datetime.now(UTC)
    properties: Properties = {"type": "StoreItem", "created_at": moment, "updated_at": moment}
    if fields:
        properties["value"] = value
        if fields != WHOLE_VALUE:
            properties["fields"] = fields
    else:
        # The daemon's own search reads all the text in a graph, but not bytes.
        properties["unindexed"] = packed = pack_properties({"value": value})
        check(packed)
    if ttl is not None:
        properties |= {"ttl": ttl, **_expiry(ttl)}
    return ReplaceNode(id, pack_properties(properties), _CARRIED)


def delete(id: str) -> list[Edit]:
    # An id that is too long was never stored, so there is nothing to delete.
    return [DropNode(id)] if len(id) <= MAX_ID_CHARS else []


class StoredItem:
    """An item's node, as it was when it was read."""

    __slots__ = ("_properties", "expires", "id", "version")

    def __init__(self, node: Node) -> None:
        self.id, self.version, self._properties = node.id, node.version, node.properties
        self.expires = "ttl" in node.properties

    @property
    def expired(self) -> bool:
        return self.expires and self._properties["expires_at"] <= now()

    @property
    def unchanged(self) -> ExpectNode:
        return ExpectNode(self.id, self.version)

    @property
    def namespace(self) -> Namespace:
        return _namespace_at(self.id.partition(END_OF_NAMESPACE)[0])

    @property
    def value(self) -> Properties:
        return value_of(self._properties)

    @property
    def updated_at(self) -> datetime:
        moment: datetime = self._properties["updated_at"]
        return moment

    def texts(self) -> list[str]:
        """Return the texts that a query is compared with."""
        if "value" not in self._properties:
            return []
        value, fields = _as_json(self.value), self._properties.get("fields", WHOLE_VALUE)
        return [text for field in fields for text in get_text_at_path(value, field)]

    def refresh(self) -> list[Edit]:
        return [MergeNode(self.id, pack(_expiry(self._properties["ttl"])))]

    def item(self) -> Item:
        namespace, key, value, created, updated = self._fields()
        return Item(
            namespace=namespace, key=key, value=value, created_at=created, updated_at=updated
        )

    def hit(self, score: float | None) -> SearchItem:
        return SearchItem(*self._fields(), score)

    def _fields(self) -> tuple[Namespace, str, Properties, datetime, datetime]:
        start, _, key = self.id.partition(END_OF_NAMESPACE)
        properties = self._properties
        updated: datetime = properties["updated_at"]
        created: datetime = properties.get("created_at", updated)
        return _namespace_at(start), key, value_of(properties), created, updated


def now() -> float:
    """The clock by which items expire."""
    return time()


@lru_cache(4096)
def _namespace_at(start: str) -> Namespace:
    return tuple(start.split(".")[1:])


def _expiry(ttl: float) -> Properties:
    return {"expires_at": now() + 60 * ttl}


def _as_json(value: object) -> object:
    """Convert a value to plain JSON types, as LangGraph needs before it extracts text."""
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_as_json, value)]
    return str(value) if isinstance(value, bytes | datetime) else value
