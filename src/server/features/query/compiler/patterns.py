"""Plans the patterns of MATCH and MERGE.

Labels, properties and WHERE all become conditions, and each is tested as soon as its variables
are known. A pattern starts at its most selective node, and grows from there in both directions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..engine import syntax as s
from ..engine.matching import REVERSED, Expand, ExpandTrails, Reach, Scan, Seek, ShortestPaths
from ..engine.operators import Filter, Operator, Project
from ..engine.values import EDGE, LIST, NODE, PATH, Type, describe
from ..errors import past_limit, quoted, syntax_error
from ..fibers import tick, ticking
from .checks import Checker, Scope, is_random, slots_in

_MAX_ELEMENTS = 200  # of one clause: each is an operator, and they call each other
_MOST_FILTERS = 4  # in a row, for the same reason; further conditions share one


@dataclass
class Shape:
    """A pattern, and the slots of its parts."""

    syntax: s.Pattern
    nodes: list[s.Slot]
    edges: list[s.Slot]
    path: s.Slot | None = None

    def path_output(self) -> tuple[s.Slot, s.Expression] | None:
        operands = (self.nodes[0], *self.edges)
        path = s.PathOf(operands=operands, text=self.syntax.text)
        return (self.path, path) if self.path else None


def already_bound(name: str, at: int) -> Exception:
    return syntax_error("VariableAlreadyBound", f"{quoted(name)} is already defined", at)


def existing(name: str | None, scope: Scope, type: Type, at: int) -> s.Slot | None:
    slot = None if name is None else scope.get(name)
    if slot and not slot.type & type:
        cause = f"{quoted(name or '')} is {describe(slot.type)}, and not {describe(type)}"
        raise syntax_error("VariableTypeConflict", cause, at)
    return slot


def _conjuncts(condition: s.Expression) -> Iterator[s.Expression]:
    if isinstance(condition, s.Logical) and condition.symbol == "AND":
        for operand in condition.operands:
            yield from _conjuncts(operand)
    else:
        yield condition


def _equal(left: s.Expression, right: s.Expression) -> s.Expression:
    return s.Operation("=", operands=(left, right), text=f"{left.text} = {right.text}", at=right.at)


class Matcher:
    """Plans one clause. Afterwards `scope` has its variables, and `introduced` their slots."""

    def __init__(self, checker: Checker, scope: Scope, patterns: Sequence[s.Pattern]) -> None:
        self.scope = dict(scope)
        self.introduced: list[s.Slot] = []
        self._checker = checker
        self._conditions: list[s.Expression] = []
        self._edge_names: set[str] = set()
        self._known_edges: dict[s.Slot, s.Slot] = {}
        self._unknown: set[s.Slot] = set()
        self._waiting: list[tuple[s.Expression, set[s.Slot]]] = []
        self._followed: list[tuple[s.Slot, frozenset[str]]] = []
        self._operators: list[Operator] = []
        if sum(len(each.nodes) + len(each.edges) for each in patterns) > _MAX_ELEMENTS:
            cause = f"a clause matches at most {_MAX_ELEMENTS} nodes and relationships"
            raise past_limit("PatternSize", cause, patterns[0].at)
        self.shapes = [self._declare(pattern) for pattern in patterns]

    def plan(self, where: s.Expression | None, ignores_repeats: bool = False) -> list[Operator]:
        """With `ignores_repeats`, what follows cannot tell how often a row occurs."""
        for shape in self.shapes:
            self._add_conditions(shape)
        if where:
            self._conditions += _conjuncts(self._checker.condition(where, self.scope))
        self._unknown = set(self.introduced)
        self._waiting = [
            (each, set(self._unknown) if is_random(each) else slots_in(each))
            for each in ticking(self._conditions)
        ]
        self._learn()
        remaining = list(self.shapes)
        while remaining:
            # A shortest path needs both its ends, which other patterns may narrow down.
            shape = min(remaining, key=lambda it: (bool(it.syntax.shortest), self._start(it)))
            remaining.remove(shape)
            self._match(shape, ignores_repeats)
        return self._operators

    def _declare(self, pattern: s.Pattern) -> Shape:
        shape = Shape(pattern, [self._declare_node(pattern.nodes[0])], [])
        for edge, node in zip(pattern.edges, pattern.nodes[1:], strict=True):
            shape.edges.append(self._declare_edge(edge))
            shape.nodes.append(self._declare_node(node))
        if pattern.name in self.scope:
            raise already_bound(pattern.name or "", pattern.at)
        if pattern.name is not None:
            shape.path = self._introduce(PATH, pattern.name)
        if pattern.shortest and [bool(edge.length) for edge in pattern.edges] != [True]:
            cause = "a shortest path has one relationship with a *, such as (a)-[*]->(b)"
            raise syntax_error("InvalidShortestPath", cause, pattern.at)
        return shape

    def _introduce(self, type: Type, name: str | None) -> s.Slot:
        self.introduced.append(slot := self._checker.new_slot(type, name))
        if name is not None:
            self.scope[name] = slot
        return slot

    def _declare_node(self, node: s.NodePattern) -> s.Slot:
        slot = existing(node.name, self.scope, NODE, node.at)
        if slot is None:
            return self._introduce(NODE, node.name)
        if slot not in self.introduced:  # so it may be null, or no node at all
            self._checker.used.append(slot)
            text = f"{slot.text} is a node"
            self._conditions.append(s.HasLabels((), operands=(slot,), text=text, at=node.at))
        return slot

    def _declare_edge(self, edge: s.EdgePattern) -> s.Slot:
        type = LIST if edge.length else EDGE
        known = existing(edge.name, self.scope, type, edge.at)
        if edge.name is not None:
            if edge.name in self._edge_names:
                cause = f"a clause cannot match the relationship {quoted(edge.name)} twice"
                raise syntax_error("RelationshipUniquenessViolation", cause, edge.at)
            self._edge_names.add(edge.name)
        slot = self._introduce(type, None if known else edge.name)
        if known:
            self._checker.used.append(known)
            self._conditions.append(_equal(slot, known))
            if not edge.length:
                self._known_edges[slot] = known
        return slot

    def _add_conditions(self, shape: Shape) -> None:
        for node, slot in zip(shape.syntax.nodes, shape.nodes, strict=True):
            if node.labels:
                text = slot.text + "".join(f":{'|'.join(group)}" for group in node.labels)
                self._conditions.append(s.HasLabels(node.labels, operands=(slot,), text=text))
            self._conditions += self._inline(node, slot)
        for edge, slot in zip(shape.syntax.edges, shape.edges, strict=True):
            each = self._checker.new_slot(EDGE, edge.name) if edge.length else slot
            for test in self._inline(edge, each):
                every = s.Iteration("all", operands=(slot, each, test, each), text=test.text)
                self._conditions.append(every if edge.length else test)

    def _inline(self, of: s.NodePattern | s.EdgePattern, slot: s.Slot) -> Iterator[s.Expression]:
        if isinstance(of.properties, s.Parameter):
            cause = "a parameter cannot stand for a pattern's properties here: write {key: $value}"
            raise syntax_error("InvalidParameterUse", cause, of.properties.at)
        if isinstance(of.properties, s.MapOf):
            for key, value in zip(of.properties.keys, of.properties.operands, strict=True):
                read = s.Property(key, operands=(slot,), text=f"{slot.text}.{key}", at=value.at)
                yield _equal(read, self._checker.bind(value, self.scope))
        if of.where:
            yield self._checker.condition(of.where, {**self.scope, of.name or "": slot})

    def _learn(self, *slots: s.Slot) -> None:
        self._unknown -= {*slots}
        if ready := self._take_ready():
            self._operators += map(Filter, ready[:_MOST_FILTERS])
            if rest := tuple(ready[_MOST_FILTERS:]):
                text = " AND ".join(each.text for each in rest)
                self._operators.append(Filter(s.Logical("AND", operands=rest, text=text)))

    def _take_ready(self) -> list[s.Expression]:
        waiting, self._waiting, ready = self._waiting, [], []
        for condition, needs in ticking(waiting):
            if needs.isdisjoint(self._unknown):
                ready.append(condition)
            else:
                self._waiting.append((condition, needs))
        return ready

    def _ways_to(self, shape: Shape, position: int) -> tuple[list[str], list[Seek]]:
        slot = shape.nodes[position]
        labels: list[str] = []
        seeks = [
            Seek("edge", "", s.ListOf(operands=(self._known_edges[edge],)))
            for edge in shape.edges[max(position - 1, 0) : position + 1]
            if edge in self._known_edges
        ]
        for condition, needs in ticking(self._waiting):
            if needs & self._unknown != {slot} or is_random(condition):
                continue
            options: list[tuple[s.Expression, s.Expression]] = []
            match condition:
                case s.HasLabels(groups, operands=(subject,)) if subject == slot:
                    labels += [group[0] for group in groups if len(group) == 1]
                case s.Operation("IN", operands=(subject, values)):
                    options = [(subject, values)]
                case s.Operation("=", operands=pair):
                    options = [(a, s.ListOf(operands=(b,))) for a, b in (pair, pair[::-1])]
            for subject, values in options:
                if subject.operands == (slot,) and slot not in slots_in(values):
                    if isinstance(subject, s.Property):
                        seeks.append(Seek("property", subject.key, values))
                    elif isinstance(subject, s.Call) and subject.name in ("id", "elementid"):
                        seeks.insert(0, Seek("id", "", values))
        return labels, seeks

    def _start(self, shape: Shape) -> tuple[int, int]:
        """The rank of the pattern's best node to start from, lowest first, and its position."""

        def rank(position: int) -> int:
            if shape.nodes[position] not in self._unknown:
                return 0
            labels, seeks = self._ways_to(shape, position)
            if seeks:
                return 2 if seeks[0].key else 1
            slot = shape.nodes[position]
            tests = sum(needs & self._unknown == {slot} for _, needs in self._waiting)
            return 3 if tests > bool(labels) else 4 if labels else 5

        return min((rank(position), position) for position in range(len(shape.nodes)))

    def _find(self, shape: Shape, position: int) -> None:
        if (slot := shape.nodes[position]) in self._unknown:
            self._operators.append(Scan(slot, *self._ways_to(shape, position)))
            self._learn(slot)

    def _match(self, shape: Shape, ignores_repeats: bool) -> None:
        _, start = self._start(shape)
        self._find(shape, start)
        if shape.syntax.shortest:
            self._find(shape, 1 - start)
        for position in range(start, len(shape.edges)):
            self._follow(shape, position, False, ignores_repeats)
        for position in reversed(range(start)):
            self._follow(shape, position, True, ignores_repeats)
        if (output := shape.path_output()) and not shape.syntax.shortest:
            self._operators.append(Project([output]))
            self._learn(output[0])

    def _follow(self, shape: Shape, position: int, backwards: bool, ignores_repeats: bool) -> None:
        tick()
        edge, slot = shape.syntax.edges[position], shape.edges[position]
        source, target = shape.nodes[position : position + 2][:: -1 if backwards else 1]
        direction = REVERSED[edge.direction] if backwards else edge.direction
        types = frozenset(edge.types)
        others = [it for it, theirs in self._followed if not (types and theirs) or types & theirs]
        self._followed.append((slot, types))
        step = source, slot, target, direction, types, target not in self._unknown, others
        operator: Operator
        if edge.length:
            least, most = edge.length
            trails = *step, least, most, backwards, self._take_edge_tests(shape, slot)
            is_alone = sum(len(each.edges) for each in self.shapes) == 1
            is_used = any(slot in needs for _, needs in self._waiting)
            lists_edges = bool(edge.name or shape.path or is_used or not is_alone)
            if shape.syntax.shortest:
                self._unknown -= {slot, shape.path}
                gives_all, path = shape.syntax.shortest == "all", shape.path_output()
                operator = ShortestPaths(*trails, True, gives_all, path, self._take_ready())
            elif ignores_repeats and not lists_edges and least <= (direction != "both"):
                operator = Reach(*trails, False)
            else:
                operator = ExpandTrails(*trails, lists_edges)
        else:
            operator = Expand(*step)
        self._operators.append(operator)
        self._learn(slot, target)

    def _take_edge_tests(self, shape: Shape, slot: s.Slot) -> list[tuple[s.Slot, s.Expression]]:
        """Conditions on all of a chain's relationships, which are cheaper to test on the way."""
        lists: list[s.Expression] = [slot]
        if shape.path and len(shape.edges) == 1:
            lists.append(s.Call("relationships", operands=(shape.path,)))
        tests, waiting, self._waiting = [], self._waiting, []
        for condition, needs in ticking(waiting):
            match condition:
                case s.Iteration("all", operands=(source, s.Slot() as each, test, _)) if (
                    source in lists and slots_in(test).isdisjoint(self._unknown)
                ):
                    tests.append((each, test))
                case _:
                    self._waiting.append((condition, needs))
        return tests
