"""The ids of the nodes that hold the rest of a long entity's observations.

A page's id is `@observations/HASH/NUMBER`, where HASH is that of the entity's id. The entity and
each page but the last have the property `continued`. Pages are parts of their entity.
"""

import re
from hashlib import sha256

from ..properties import Properties, unpack

PAGE_PREFIX = "@observations/"

_PAGE = re.compile(rf"({PAGE_PREFIX}[0-9a-f]{{32}}/)[^/]+")


def pages_prefix(entity: str) -> str:
    """Return what the ids of an entity's pages start with."""
    return f"{PAGE_PREFIX}{sha256(entity.encode()).hexdigest()[:32]}/"


class ObservationPages:
    """The `PartScheme` of pages. An entity that is no longer `continued` loses its pages."""

    prefix = PAGE_PREFIX
    name = "observations"
    is_derived = False

    def owner_key(self, id: str) -> str | None:
        page = _PAGE.fullmatch(id)
        return page[1] if page else None

    def alias(self, owner: str) -> str:
        return pages_prefix(owner)

    def owner(self, id: str, properties: Properties) -> str | None:
        entity = properties.get("entity")
        is_owner = isinstance(entity, str) and pages_prefix(entity) == self.owner_key(id)
        return entity if is_owner else None

    def move(self, id: str, owner: str) -> tuple[str, Properties]:
        return pages_prefix(owner) + id.rpartition("/")[2], {"entity": owner}

    def outdated_by(self, before: bytes, after: bytes) -> bool:
        return _is_continued(before) and not _is_continued(after)


def _is_continued(packed: bytes) -> bool:
    return b"continued" in packed and unpack(packed).get("continued") is True
