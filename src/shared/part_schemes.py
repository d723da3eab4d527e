"""The list of the forms of part id that features use besides `@part/NAME/OWNER`.

Stored graphs hold such ids, and a purge must find them. So the list is fixed: it does not depend on
which features a daemon runs. A new feature should use `part_id`, and add nothing here.
"""

from typing import Protocol

from .entities.pages import ObservationPages
from .item_vectors import ItemVectors
from .properties import Properties


class PartScheme(Protocol):
    """How one feature spells the ids of its parts, and what follows when their owner changes."""

    prefix: str
    """What every id of this scheme starts with."""
    name: str
    """The name that a part gets from `part_id` when it moves to an owner that `move` refuses."""
    is_derived: bool
    """Whether a part is computed from its owner, so that it is wrong once the owner is replaced."""

    def owner_key(self, id: str) -> str | None:
        """Return what a part's id says of its owner: the owner's id, or else its `alias`."""

    def alias(self, owner: str) -> str | None:
        """Return the key by which parts know an owner, or None if they use the owner's id."""

    def owner(self, id: str, properties: Properties) -> str | None:
        """Return the id of a part's owner."""

    def move(self, id: str, owner: str) -> tuple[str, Properties] | None:
        """Return a part's id and changed properties under another owner, if the scheme has one."""

    def outdated_by(self, before: bytes, after: bytes) -> bool:
        """Whether this change of an owner's packed properties makes its parts obsolete."""


SCHEMES: tuple[PartScheme, ...] = (ObservationPages(), ItemVectors())
