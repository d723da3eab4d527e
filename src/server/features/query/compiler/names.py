"""Collects the labels, types, property keys and directions that a query asks the graph for."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..engine import syntax as s
from ..engine.values import EDGE, NODE
from ..engine.warnings import Expectation
from ..greenlets import ticking


class NameUses:
    def __init__(self) -> None:
        self._is_ignoring = False
        self._uses: list[s.HasLabels | s.Property] = []
        self._labels: dict[s.Expression | None, str] = {}  # one that the variable must have
        self._keys: dict[s.Expression | None, str] = {}  # likewise a property key
        self._directions: list[tuple[s.Slot | None, str, s.Slot | None, bool]] = []

    @contextmanager
    def ignored(self) -> Iterator[None]:
        before, self._is_ignoring = self._is_ignoring, True
        yield
        self._is_ignoring = before

    def add(self, bound: s.Expression) -> None:
        match bound:
            case s.Operation("[]", operands=(subject, s.Constant(str(key)))):
                bound = s.Property(key, operands=(subject,))
            case s.Operation(":$all" | ":$any", operands=(subject, given)):
                names = given.operands if isinstance(given, s.ListOf) else (given,)
                known = (it.value for it in names if isinstance(it, s.Constant) and it.kind is str)
                bound = s.HasLabels((tuple(known),), operands=(subject,))
        if isinstance(bound, s.HasLabels | s.Property) and not self._is_ignoring:
            self._uses.append(bound)

    def add_required(self, condition: s.Expression) -> None:
        """Takes note of a normalised condition that every match must meet."""
        match condition:
            case s.HasLabels(groups, operands=(subject,)):
                self.add(condition)
                for label, *alternatives in groups:
                    if not alternatives:
                        self._labels.setdefault(subject, label)
            case s.Operation("=", operands=(s.Property(key, operands=(subject,)), _)):
                self._keys.setdefault(subject, key)

    def add_direction(
        self, left: s.Slot | None, types: frozenset[str], right: s.Slot | None, way: s.Direction
    ) -> None:
        """Takes note of a relationship between two nodes. None stands for any node."""
        source, target = (right, left) if way == "in" else (left, right)
        type = min(types) if len(types) == 1 else ""
        if not self._is_ignoring:
            self._directions.append((source, type, target, way == "both"))

    def expectations(self) -> list[Expectation]:
        """Returns what the graph is expected to have, each thing once."""
        return [*dict.fromkeys(ticking(self._expectations()))]

    def _expectations(self) -> Iterator[Expectation]:
        labels = self._labels
        for use in self._uses:
            (subject,) = use.operands
            if not (isinstance(subject, s.Slot) and subject.type in (NODE, EDGE)):
                continue
            on_edge = subject.type == EDGE
            if isinstance(use, s.Property):
                yield Expectation(on_edge, labels.get(subject, ""), use.key)
            else:
                yield from (Expectation(on_edge, it) for group in use.labels for it in group if it)
        for source, type, target, either_way in self._directions:
            ends = labels.get(source, ""), labels.get(target, "")
            keys = self._key_of(source), self._key_of(target)
            if any(ends) or any(keys):
                yield Expectation(True, type, None, ends, either_way, keys)

    def _key_of(self, node: s.Slot | None) -> str:
        return "" if node in self._labels else self._keys.get(node, "")
