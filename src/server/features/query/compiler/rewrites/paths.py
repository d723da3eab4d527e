"""Turns conditions on a whole path into rules that are applied at each step along it.

A search that learns only at the end of each path that it was wrong can take exponential time.
"""

from dataclasses import dataclass

from ...engine import syntax as s
from ...engine.paths import PathRules
from ..checks import is_random, slots_in


@dataclass
class Chain:
    """A variable-length relationship whose search is being planned."""

    edges: s.Slot
    path: s.Slot | None
    is_whole_path: bool
    known_ends: tuple[s.Slot, s.Slot] | None
    """Its first and last node, if both are known before the search and it is the whole path."""
    unknown: set[s.Slot]
    """The variables that have no value yet during the search."""
    rules: PathRules

    def absorb(self, condition: s.Expression) -> bool:
        """Adds the rules that a condition implies. Returns whether they make it needless."""
        match condition:
            case s.Iteration("all", operands=(source, s.Slot() as item, test, _)):
                if slots_in(test).isdisjoint(self.unknown) and not is_random(test):
                    return self._test_edges(source, item, test) or self._test_nodes(
                        source, item, test
                    )
            case s.Operation("<" | "<=" | "=" | ">=" | ">" as symbol, operands=(size, bound)):
                return self._bound_length(symbol, size, bound)
        return False

    def _of_path(self, function: str) -> s.Expression | None:
        return self.path and s.Call(function, operands=(self.path,))

    def _test_edges(self, source: s.Expression, item: s.Slot, test: s.Expression) -> bool:
        if source not in (self.edges, self._of_path("relationships")):
            return False
        self.rules.edge_tests.append((item, test))
        return source == self.edges or self.is_whole_path

    def _test_nodes(self, source: s.Expression, item: s.Slot, test: s.Expression) -> bool:
        nodes = self._of_path("nodes")
        if source == nodes:
            self.rules.node_tests.append((item, test))
            return self.is_whole_path and self.rules.least > 0
        match source:
            case s.Call("tail", operands=(whole,)):
                skips_first, skips_last = True, False
            case s.Operation("[..]", operands=(whole, s.Constant(0 | 1 as start), s.Constant(end))):
                if type(end) is not int or (end != -1 and end < 2**62):
                    return False
                skips_first, skips_last = start == 1, end == -1
            case _:
                return False
        if whole == nodes and self.known_ends:
            # An end may also occur in the middle, so the condition is still tested afterwards.
            skipped = zip(self.known_ends, (skips_first, skips_last), strict=True)
            is_end = [s.Operation("=", operands=(item, end)) for end, skips in skipped if skips]
            self.rules.node_tests.append((item, s.Logical("OR", operands=(*is_end, test))))
        return False

    def _bound_length(self, symbol: str, size: s.Expression, bound: s.Expression) -> bool:
        lists = self.edges, self._of_path("relationships")
        sizes = [self._of_path("length"), *(it and s.Call("size", operands=(it,)) for it in lists)]
        rules = self.rules
        if size not in sizes or rules.repetition_length > 1:
            return False
        if not (isinstance(bound, s.Constant) and bound.kind is int):
            if isinstance(bound, s.Slot) and bound not in self.unknown and symbol[0] != ">":
                rules.length_limits.append(bound)
            return False
        is_exact = self.is_whole_path or size == sizes[1]
        if symbol[0] != ">":
            most = bound.value - (symbol == "<")
            if most < 0:
                rules.most = 0
                return False
            rules.most = most if rules.most is None else min(rules.most, most)
        if symbol[0] != "<" and is_exact:
            rules.least = max(rules.least, bound.value + (symbol == ">"))
        return is_exact
