"""Nodes that are part of another, such as the passages of a document.

A part goes wherever its owner goes: it is renamed, removed, reverted and purged with it. Its id
alone says whose it is, so that holds in every event of the log and in every file format.

    @part/NAME/OWNER                     any part; NAME has no slash
    @observations/HASH/NUMBER            a page of an MCP entity; HASH is that of the entity's id
    langgraph-vectors.ADDRESS            the vectors of the LangGraph item `langgraph.ADDRESS`
"""

import re
from collections.abc import Iterator

from .errors import InvalidRequest, LimitExceeded
from .limits import MAX_ID_CHARS
from .names import PAGE_PREFIX, pages_prefix
from .properties import Properties, unpack

PART_PREFIX = "@part/"
ITEM_PREFIX = "langgraph."
VECTORS_PREFIX = "langgraph-vectors."
PREFIXES = (PART_PREFIX, PAGE_PREFIX, VECTORS_PREFIX)
"""No other id is a part's, which is the quick test for most nodes."""

_PAGE = re.compile(rf"({PAGE_PREFIX}[0-9a-f]{{32}}/)[^/]+")


def part_id(owner: str, name: str | int) -> str:
    """The id that makes a node part of `owner`. `name` tells it from the owner's other parts."""
    if not owner or "/" in str(name):
        raise InvalidRequest(f"a part needs an owner, and a name with no slash, unlike {name!r}")
    return _checked(f"{PART_PREFIX}{name}/{owner}")


def owner_key(id: str) -> str | None:
    """For a part, one of its owner's `keys_of`. None for any other node."""
    if not id.startswith(PREFIXES):
        return None
    if id.startswith(PART_PREFIX):
        return id.removeprefix(PART_PREFIX).partition("/")[2] or None
    if id.startswith(VECTORS_PREFIX):
        return ITEM_PREFIX + id.removeprefix(VECTORS_PREFIX)
    page = _PAGE.fullmatch(id)
    return page[1] if page else None


def keys_of(owner: str) -> tuple[str, str]:
    """What its parts' ids know an owner by: its id, or the hash of that."""
    return owner, pages_prefix(owner)


def owner_keys(id: str) -> Iterator[str]:
    """The `owner_key` of a node, then that of its owner, and so on: a part may have parts."""
    key: str | None = id
    while key := owner_key(key or ""):
        yield key


def owner_of(id: str, properties: Properties) -> str | None:
    """The node that this one is part of, which need not exist."""
    key = owner_key(id)
    if key is None or not id.startswith(PAGE_PREFIX):
        return key
    entity = properties.get("entity")
    return entity if isinstance(entity, str) and pages_prefix(entity) == key else None


def moved(id: str, owner: str) -> tuple[str, Properties]:
    """A part's id under another owner, and the properties that change with it."""
    if id.startswith(PART_PREFIX):
        return part_id(owner, name_of(id)), {}
    if id.startswith(PAGE_PREFIX):
        return pages_prefix(owner) + id.rpartition("/")[2], {"entity": owner}
    if owner.startswith(ITEM_PREFIX):
        return _checked(VECTORS_PREFIX + owner.removeprefix(ITEM_PREFIX)), {}
    return part_id(owner, "vectors"), {}


def ends_pages(before: bytes | None, after: bytes) -> bool:
    """Whether a node's observations went on in pages, and with its new properties do not."""

    def is_continued(packed: bytes) -> bool:
        return b"continued" in packed and unpack(packed).get("continued") is True

    return is_continued(before or b"") and not is_continued(after)


def name_of(id: str) -> str:
    """The name that `part_id` was given."""
    return id.split("/")[1]


def _checked(id: str) -> str:
    if len(id) > MAX_ID_CHARS:
        raise LimitExceeded(
            f"the id of a part, which holds its owner's, has at most {MAX_ID_CHARS} characters,"
            f" unlike {id[:80]!r}: give the owner a shorter one"
        )
    return id
