"""Indexes from a value to the nodes that have it, and the base class of all that index nodes.

An index is built on first use. A write only notes which slots it changed, and the next reader
brings the index up to date, in steps. The graph may change between two steps without loss of work.
"""

from array import array
from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import lru_cache, partial
from types import GenericAlias
from typing import Any, Protocol

import msgspec

from ...shared.properties import unpack
from ...shared.wire.outline import array_of
from ..concurrency.steps import Steps
from .adjacency import Adjacency

FEW_CHANGES = 1024
"""Up to this many changes, updating an index is always cheaper than building it again."""
ENTRY_BYTES = 130
"""The memory that one entry of a dict takes, with its key."""

_SCALARS = (str, int, float, bool)

_define_holder = partial(msgspec.defstruct, "Property", [("value", Any, None)], gc=False)


class Slots(Protocol):
    """The part of a `Graph` that indexes read: its nodes by slot, and its edges."""

    ids: list[str]
    packed: list[bytes]
    edges: Adjacency


@lru_cache(1024)
def _holder(key: str) -> Any:
    """Return a class that decodes one property into `value`, or None if the key allows none."""
    try:
        return _define_holder(rename={"value": key})
    except ValueError:  # msgspec takes no quote, backslash or control character in a field's name
        return None


@lru_cache(1024)
def property_reader(key: str) -> Callable[[bytes], Any]:
    """Return a function that decodes just one property, as the `value` attribute of its result."""
    if holder := _holder(key):
        return msgspec.msgpack.Decoder(holder).decode
    plain = _define_holder()
    return lambda packed: plain(unpack(packed).get(key))


@lru_cache(1024)
def property_list_reader(key: str) -> Callable[[Sequence[bytes]], list[Any]]:
    """Like `property_reader`, for many nodes' properties in one call."""
    if not (holder := _holder(key)):
        return lambda packed: [*map(property_reader(key), packed)]
    decode = msgspec.msgpack.Decoder(GenericAlias(list, holder)).decode
    return lambda packed: decode(array_of(len(packed), b"".join(packed)))


class Lazy:
    """The base class of node indexes, which are brought up to date only when they are read."""

    def __init__(self, graph: Slots) -> None:
        self.seen = 0
        """How many slots it has indexed. Those from this number on are new."""
        self.changed: dict[int, tuple[str, bytes]] = {}
        """The slots that have changed since they were indexed, with their old id and content."""
        self._ids, self._packed = graph.ids, graph.packed

    @property
    def is_current(self) -> bool:
        return self.seen == len(self._ids) and not self.changed

    @property
    def is_wasteful(self) -> bool:
        """Whether so much of it is out of date that it should be dropped and built again."""
        return len(self.changed) > FEW_CHANGES + self.seen // 4

    @property
    def estimated_bytes(self) -> int:
        raise NotImplementedError

    def catch_up(self) -> Steps[None]:
        """Index the new and changed slots, yielding after each."""
        while True:
            if self.changed:
                self._replace(*self.changed.popitem())
            elif self.seen < len(self._ids):
                self._append(self.seen)
                self.seen += 1
            else:
                return
            yield

    def _append(self, slot: int) -> None:
        raise NotImplementedError

    def _replace(self, slot: int, before: tuple[str, bytes]) -> None:
        raise NotImplementedError


class Index(Lazy):
    """Maps each term to the slots of the nodes that have it, in ascending order."""

    def __init__(self, graph: Slots, terms: Callable[[str, bytes], Collection[Hashable]]) -> None:
        super().__init__(graph)
        self._terms = terms
        self._slots: dict[Hashable, int | array[int]] = {}  # most terms have a single one
        self._entries = 0

    @property
    def estimated_bytes(self) -> int:
        return ENTRY_BYTES * (len(self._slots) + len(self.changed)) + 4 * self._entries

    def get(self, term: Hashable) -> Sequence[int]:
        found = self._slots.get(term, ())
        return (found,) if isinstance(found, int) else found

    def _append(self, slot: int) -> None:
        for term in self._terms_of(self._ids[slot], self._packed[slot]):
            self._add(term, slot)

    def _replace(self, slot: int, before: tuple[str, bytes]) -> None:
        old = set(self._terms_of(*before))
        new = set(self._terms_of(self._ids[slot], self._packed[slot]))
        for term in old - new:
            found = self._slots[term]
            if isinstance(found, int) or len(found) == 1:
                del self._slots[term]
            else:
                del found[bisect_left(found, slot)]
            self._entries -= 1
        for term in new - old:
            self._add(term, slot)

    def _terms_of(self, id: str, packed: bytes) -> Collection[Hashable]:
        return self._terms(id, packed) if id else ()

    def _add(self, term: Hashable, slot: int) -> None:
        found = self._slots.get(term)
        if found is None:
            self._slots[term] = slot
        elif isinstance(found, int):
            self._slots[term] = array("i", sorted((found, slot)))
        elif slot > found[-1]:
            found.append(slot)
        else:
            insort(found, slot)
        self._entries += 1


def term_of(value: object) -> int | None:
    """Return the term under which a value is indexed, or None if such values are not indexed.

    The term is a hash, so that long text takes no room. A reader must check each node that it
    finds.
    """
    return hash(value) if type(value) in _SCALARS and value == value else None


def value_terms(value: object) -> Collection[Hashable]:
    term = term_of(value)
    return () if term is None else (term,)


def property_index(graph: Slots, key: str) -> Index:
    """Return a new index of the values of one property."""
    read = property_reader(key)
    return Index(graph, lambda id, packed: value_terms(read(packed).value))
