"""The terms under which indexes hold nodes, and under which a query looks values up.

A term is a hash, so whoever looks one up must check each node that is found. Times have an index
of their own, because one time can be stored in several ways, text among them.
"""

from collections.abc import Callable, Collection, Hashable
from functools import lru_cache

from ....graph.node_indexes import term_of, value_terms
from ..mapping import labels_in, node_reader
from .temporal import Duration, Moment, parse_any
from .values import Value, from_stored

Terms = Callable[[str, bytes], Collection[Hashable]]
"""Returns the terms of a node, given its id and its packed properties."""

_STARTS_OF_TIMES = "0123456789P-"


def _time_term(value: Value) -> int | None:
    time = parse_any(value) if type(value) is str else value
    return hash(time.key()) if isinstance(time, Moment | Duration) else None


def lookup_terms(value: Value) -> tuple[int | None, int | None]:
    """Returns a value's term in the index of plain values, and its term in that of times."""
    if type(value) is str and value[:1] not in _STARTS_OF_TIMES:
        return hash(value), None  # the usual case, decided without a regular expression
    if type(value) is Moment and value.is_naive:
        return None, None  # it equals two kinds of time
    return term_of(value), _time_term(value)


def label_terms(id: str, packed: bytes) -> Collection[Hashable]:
    return labels_in(packed)


@lru_cache(1024)
def property_terms(key: str, of_times: bool) -> Terms:
    read = node_reader(key)

    def time_terms(id: str, packed: bytes) -> Collection[Hashable]:
        value = read(id, packed)
        term = None if type(value) is list else _time_term(from_stored(value))
        return () if term is None else (term,)

    return time_terms if of_times else lambda id, packed: value_terms(read(id, packed))
