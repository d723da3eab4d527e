"""Dicts of properties that write each change through to the daemon.

A change sends only the keys that it touches, so it does not undo another writer's. It is sent
first, so the dict stays as it was if the write fails.
"""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, Self

from ...shared.contracts.records import Edge
from ...shared.properties import Properties
from ..api.graph import Graph
from ..api.modes import Blocking
from .values import plain


class LiveProperties(dict[str, Any]):
    @abstractmethod
    def _send(self, changed: Properties, unset: list[str]) -> None: ...

    def _change(self, changed: Properties, unset: Iterable[str] = ()) -> None:
        changed, unset = plain(changed), list(unset)
        self._send(changed, unset)
        super().update(changed)
        for key in unset:
            super().__delitem__(key)

    def __setitem__(self, key: str, value: Any) -> None:
        self._change({key: value})

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def __ior__(self, other: Any) -> Self:  # type: ignore[override,misc]
        self.update(other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a copy is the caller's own

    def update(self, other: Any = (), /, **more: Any) -> None:
        self._change(dict(other, **more))

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: str, *default: Any) -> Any:
        value = self.get(key, *default) if default else self[key]
        if key in self:
            self._change({}, [key])
        return value

    def popitem(self) -> tuple[str, Any]:
        key, _ = dict(self).popitem()
        return key, self.pop(key)

    def clear(self) -> None:
        self._change({}, self)


class NodeProperties(LiveProperties):
    def __init__(self, graph: Graph[Blocking], id: str, properties: Properties) -> None:
        super().__init__(properties)
        self._graph, self._id = graph, id

    def _send(self, changed: Properties, unset: list[str]) -> None:
        self._graph.update_node(self._id, changed, unset=unset)


class EdgeProperties(LiveProperties):
    def __init__(self, graph: Graph[Blocking], edge: Edge) -> None:
        super().__init__(edge.properties)
        self._graph, self._ends = graph, (edge.source, edge.target)
        self._key = edge.key

    def _send(self, changed: Properties, unset: list[str]) -> None:
        label = self.get("type") or ""
        after = {key: value for key, value in (self | changed).items() if key not in unset}
        if (after.get("type") or "") == label:
            self._graph.update_edge(*self._ends, changed, type=label, key=self._key, unset=unset)
            return
        # An edge's type is part of its identity, so changing it replaces the edge.
        with self._graph.batch() as batch:
            batch.remove_edge(*self._ends, label, key=self._key)
            batch.add_edge(*self._ends, after, key=self._key)
