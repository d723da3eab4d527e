"""Reads a long list once where many rows share it, as they do a parameter or a `collect()`.

A list is never changed in place, so the same object has the same items.
"""

from collections.abc import Callable, Hashable

from ..greenlets import buffer, ticking
from .values import OWN_KEYS, Value, group_key

_FEW_ITEMS = 16


def is_long(value: Value) -> bool:
    return type(value) is list and len(value) > _FEW_ITEMS


def group_keys() -> Callable[[Value], Hashable]:
    """Returns a `group_key` for one column, in which a long list's key is quick to hash."""
    tokens: dict[Hashable, object] = {}
    last, token = None, None

    def key_of(value: Value) -> Hashable:
        nonlocal last, token
        if type(value) in OWN_KEYS:
            return value  # type: ignore[no-any-return]
        if not is_long(value):
            return group_key(value)
        if value is not last:
            if last is None:
                buffer(tokens)
            last, token = value, tokens.setdefault(group_key(value), object())
        return token

    return key_of


class Members:
    """The items of the list that one IN last searched, as a set."""

    def __init__(self) -> None:
        self._items: list[Value] | None = None
        self._is_read = False
        self._set: set[Value] | None = None

    def of(self, items: list[Value]) -> set[Value] | None:
        """Returns a set of the items, or None if the list must be searched item by item.

        A set repays its cost only for a list that is searched again. It is right only for
        `OWN_KEYS`, which Python and Cypher compare alike.
        """
        if items is not self._items:
            self._items, self._is_read, self._set = items, False, None
        elif not self._is_read:
            self._is_read = True
            if OWN_KEYS.issuperset(map(type, ticking(items))):
                self._set = set(ticking(items))
        return self._set
