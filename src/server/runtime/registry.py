"""The objects that features add to a running daemon, looked up by their types."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, get_type_hints

T = TypeVar("T")


class Registry:
    """Holds features' objects in the order of their creation, so each follows those it needs."""

    def __init__(self) -> None:
        self._objects: list[object] = []
        self._by_type: dict[type, Any] = {}
        self._by_base: dict[type, list[Any]] = {}

    def __getitem__(self, kind: type[T]) -> T:
        """Return the one object of exactly this type."""
        found: T = self._by_type[kind]
        return found

    def all(self, base: type[T]) -> Sequence[T]:
        """Return every instance of a class or its subclasses. Every write asks, so it is cached."""
        if base not in self._by_base:
            self._by_base[base] = [each for each in self._objects if isinstance(each, base)]
        return self._by_base[base]

    def add(self, instance: object) -> None:
        self._objects.append(instance)
        self._by_type[type(instance)] = instance
        self._by_base.clear()

    def create(self, kinds: Sequence[type], available: Iterable[object]) -> None:
        """Add one instance of each class.

        A constructor's type hints choose its arguments, from `available` and the other classes.
        """
        given = {type(each): each for each in available}

        def provide(kind: Any) -> object:
            if kind in given:
                return given[kind]
            if kind not in kinds:
                raise TypeError(f"a feature needs {kind.__name__}, which no running Plugin lists")
            if kind not in self._by_type:
                needs = get_type_hints(kind.__init__)
                needs.pop("return", None)
                self.add(kind(**{name: provide(needs[name]) for name in needs}))
            return self._by_type[kind]

        for kind in kinds:
            provide(kind)
