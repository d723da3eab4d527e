"""Finds the node that a caller means by a name, in any letter case or by one of its aliases."""

import re

from ....shared.contracts.memory import ALIASES, FACT_PREFIX, MESSAGE_PREFIX
from ....shared.entities.model import aliases_of, fold_name, is_only_named
from ....shared.properties import unpack
from ...graph.model import Graph

_NAME_BYTES = 330  # of memory that the index takes for each name
_NEVER_SUBJECTS = ("@", FACT_PREFIX, MESSAGE_PREFIX)
_PACKED_ALIASES = ALIASES.encode()
_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d_])[_.](?=[^\W\d_])")  # "v1.2" is not "v12"


def fold_key(key: str) -> str:
    """Returns the form in which keys are compared, so that "Home City" matches "homeCity"."""
    return _BETWEEN_LETTERS.sub("", re.sub("[_-]+", "_", fold_name(key)))


class Subjects:
    """Finds nodes by their folded ids and aliases. An id that is already folded needs no entry."""

    def __init__(self) -> None:
        self.names_of: dict[str, tuple[str, ...]] = {}
        self._ids: dict[str, list[str]] = {}

    @property
    def estimated_bytes(self) -> int:
        return _NAME_BYTES * len(self._ids)

    def covers(self, id: str, packed: bytes) -> bool:
        if id.startswith(_NEVER_SUBJECTS):
            return False
        return id in self.names_of or _PACKED_ALIASES in packed or fold_name(id) != id

    def read_node(self, id: str, packed: bytes | None) -> None:
        for name in self.names_of.pop(id, ()):
            self._ids[name].remove(id)
            if not self._ids[name]:
                del self._ids[name]
        if packed is not None and (names := {*map(fold_name, [id, *aliases_in(packed)])} - {id}):
            self.names_of[id] = tuple(names)
            for name in names:
                self._ids.setdefault(name, []).append(id)

    def resolve(self, graph: Graph, name: str) -> str:
        """Returns the id of the node with this name, or else the name, as a new node's id.

        An exact id comes first, then an id in another case, then an alias. An alias that several
        nodes have, such as a first name, stands for none of them.
        """
        if name in graph.slots:
            return name
        if (folded := fold_name(name)) in graph.slots:
            return folded
        ids = self._ids.get(folded, [])
        if spellings := [id for id in ids if fold_name(id) == folded]:
            return min(spellings, key=graph.slots.__getitem__)
        return ids[0] if len(ids) == 1 else name.strip() or name

    def bare_spelling(self, graph: Graph, name: str) -> str | None:
        """Returns the bare entity that `remember` added under another spelling of a name."""
        folded = fold_name(name)
        for id in (folded, *self._ids.get(folded, ())):
            is_spelling = id != name and id in graph.slots and fold_name(id) == folded
            if is_spelling and is_only_named(id, unpack(graph.packed[graph.slots[id]])):
                return id
        return None


def aliases_in(packed: bytes) -> list[str]:
    return aliases_of(unpack(packed)) if _PACKED_ALIASES in packed else []
