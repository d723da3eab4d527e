"""Plans the patterns of MATCH and MERGE.

Labels, properties and WHERE all become conditions, and each is tested as soon as its variables
are known. A pattern starts at its most selective node, and grows from there in both directions.
"""

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ..engine import syntax as s
from ..engine.matching import REVERSED, Expand, Scan, Seek
from ..engine.operators import Filter, Operator, Pipeline, Project
from ..engine.paths import (
    ExpandTrails,
    PathRules,
    Reach,
    RepeatPattern,
)
from ..engine.shortest import SelectShortest, ShortestPaths
from ..engine.values import EDGE, LIST, NODE, PATH, Type, describe
from ..errors import past_limit, quoted, syntax_error
from ..greenlets import tick, ticking
from .checks import Checker, Scope, is_random, slots_in
from .hints import LITERAL_LENGTH
from .rewrites.conditions import conjuncts, normalise
from .rewrites.paths import Chain

_MAX_ELEMENTS = 200  # of one clause: each becomes an operator, and adds a level to the call stack
_MOST_FILTERS = 4  # in a row, for the same reason; further conditions share one


@dataclass
class Shape:
    """A pattern, and the slots of its parts."""

    syntax: s.Pattern
    nodes: list[s.Slot]
    edges: list[s.Slot]
    path: s.Slot | None = None
    rules: dict[s.Slot, PathRules] = field(default_factory=dict)
    """The rules of each variable-length relationship and quantified path."""
    group_variables: dict[s.Slot, list[tuple[s.Slot, s.GroupVariable]]] = field(
        default_factory=dict
    )
    """The variables of each quantified path, which are lists outside its brackets."""

    @property
    def is_one_chain(self) -> bool:
        return len(self.edges) == 1 and [it.repetition_length for it in self.rules.values()] == [1]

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


def _type_test(condition: s.Expression, edge: s.Slot) -> frozenset[str] | None:
    """Returns the types that a condition allows an edge, if that is all that it tests."""
    match condition:
        case s.HasLabels((types,), operands=(subject,)) if subject == edge:
            return frozenset(types)
    return None


def _equal(left: s.Expression, right: s.Expression) -> s.Expression:
    return s.Operation("=", operands=(left, right), text=f"{left.text} = {right.text}", at=right.at)


class Matcher:
    """Plans one clause. Afterwards `scope` has its variables, and `introduced` their slots."""

    def __init__(self, checker: Checker, scope: Scope, patterns: Sequence[s.Pattern]) -> None:
        self.scope = dict(scope)
        self.introduced: list[s.Slot] = []
        self._checker, self._outer_scope = checker, scope
        self._conditions: list[s.Expression] = []
        self._edge_names: set[str] = set()
        self._known_edges: dict[s.Slot, s.Slot] = {}
        self._unknown: set[s.Slot] = set()
        self._waiting: list[tuple[s.Expression, set[s.Slot]]] = []
        self._types: dict[s.Slot, frozenset[str]] = {}  # of each relationship; empty means any
        self._followed: list[s.Slot] = []
        self._used_later: set[s.Slot] = set()
        self._ignores_repeats = False
        self._operators: list[Operator] = []
        if sum(len(each.nodes) + len(each.edges) for each in patterns) > _MAX_ELEMENTS:
            cause = f"a clause matches at most {_MAX_ELEMENTS} nodes and relationships"
            raise past_limit("PatternSize", cause, patterns[0].at)
        self.shapes = [self._declare(pattern) for pattern in patterns]

    def plan(
        self,
        where: s.Expression | None,
        ignores_repeats: bool = False,
        is_used_later: Callable[[str], bool] = lambda name: True,
    ) -> list[Operator]:
        """Returns the clause's operators.

        `ignores_repeats` says that the next clause cannot tell how often a row occurs.
        `is_used_later` tells whether a later clause may read the variable with a name.
        """
        self._ignores_repeats = ignores_repeats
        self._used_later = {slot for name, slot in self.scope.items() if is_used_later(name)}
        for shape in self.shapes:
            self._add_conditions(shape)
        tests = self._normal_parts(self._checker.condition(where, self.scope)) if where else []
        selected = self._selected_variables()
        afterwards = [each for each in tests if not selected.isdisjoint(slots_in(each))]
        self._conditions += (each for each in tests if selected.isdisjoint(slots_in(each)))
        self._used_later.update(*map(slots_in, afterwards))
        self._unknown = set(self.introduced)
        self._waiting = [
            (each, set(self._unknown) if is_random(each) else slots_in(each))
            for each in ticking(self._conditions)
        ]
        self._take_types()
        self._note_labels()
        self._learn()
        remaining = list(self.shapes)
        while remaining:
            # A shortest path needs both its ends, which other patterns may narrow down.
            shape = min(remaining, key=lambda it: (bool(it.syntax.selector), self._start(it)))
            remaining.remove(shape)
            self._match(shape)
        return [*self._operators, *map(Filter, afterwards)]

    def _normal_parts(self, condition: s.Expression) -> list[s.Expression]:
        return [*conjuncts(normalise(condition, self._checker))]

    def _selected_variables(self) -> set[s.Slot]:
        """Returns the variables whose conditions in WHERE apply only after SHORTEST has chosen."""
        selected: set[s.Slot] = set()
        for shape in self.shapes:
            if shape.syntax.selector and not shape.syntax.selector.is_function:
                selected.update(shape.nodes[1:-1], shape.edges, filter(None, [shape.path]))
                selected.update(it for group in shape.group_variables.values() for it, _ in group)
        return selected.intersection(self.introduced)

    def _note_labels(self) -> None:
        """Tells the warnings which labels each variable has, and which directions are asked for."""
        names = self._checker.names
        for condition in ticking(self._conditions):
            names.add_required(condition)
        for shape in self.shapes:
            for position, edge in enumerate(shape.syntax.edges):
                left, right = shape.nodes[position : position + 2]
                types = self._types[shape.edges[position]]
                if not edge.length:
                    names.add_direction(left, types, right, edge.direction)
                elif edge.length[0] and not edge.repeated:
                    names.add_direction(left, types, None, edge.direction)
                    names.add_direction(None, types, right, edge.direction)

    def _take_types(self) -> None:
        """Makes each test of a relationship's type part of the step that follows it."""
        self._types = {edge: frozenset() for shape in self.shapes for edge in shape.edges}
        waiting, self._waiting = self._waiting, []
        for condition, needs in ticking(waiting):
            edge = next((it for it in needs if self._types.get(it) == frozenset()), None)
            if edge and (types := _type_test(condition, edge)):
                self._types[edge] = types
                continue
            self._waiting.append((condition, needs))
        for shape in self.shapes:
            for edge, rules in shape.rules.items():
                self._take_chain_types(edge, rules)

    def _take_chain_types(self, edge: s.Slot, rules: PathRules) -> None:
        for item, test in [*rules.edge_tests] if rules.repetition_length == 1 else ():
            if not self._types[edge] and (types := _type_test(test, item)):
                self._types[edge] = types
                rules.edge_tests.remove((item, test))

    def _declare(self, pattern: s.Pattern) -> Shape:
        shape = Shape(pattern, [self._declare_node(pattern.nodes[0])], [])
        for edge, node in zip(pattern.edges, pattern.nodes[1:], strict=True):
            shape.edges.append(slot := self._declare_edge(edge))
            if edge.length:
                shape.rules[slot] = PathRules(*edge.length)
            if edge.repeated:
                self._declare_repetition(shape, edge.repeated)
            shape.nodes.append(self._declare_node(node))
        if pattern.name in self.scope:
            raise already_bound(pattern.name or "", pattern.at)
        if pattern.name is not None or (pattern.selector and not shape.is_one_chain):
            shape.path = self._introduce(PATH, pattern.name)
        if pattern.selector and pattern.selector.is_function and len(pattern.edges) != 1:
            cause = "shortestPath() takes one relationship: for a longer pattern, use SHORTEST 1"
            raise syntax_error("InvalidShortestPath", cause, pattern.at)
        return shape

    def _declare_repetition(self, shape: Shape, inner: s.Pattern) -> None:
        """Declares the variables of the quantified path that `shape` ends with so far."""
        checker, chain = self._checker, shape.edges[-1]
        rules, scope = shape.rules[chain], dict(self._outer_scope)
        slots = [checker.new_slot(NODE, it.name) for it in inner.nodes]
        slots += [checker.new_slot(EDGE, it.name) for it in inner.edges]
        rules.nodes = slots[: len(inner.nodes)]
        rules.hops = [
            (slot, it.direction)
            for slot, it in zip(slots[len(inner.nodes) :], inner.edges, strict=True)
        ]
        path = s.PathOf(operands=(shape.nodes[-1], chain))
        variables, tests = shape.group_variables.setdefault(chain, []), []
        for position, (element, slot) in enumerate(zip(inner.elements, slots, strict=True)):
            if (name := element.name) is None:
                continue
            if scope.get(name) in slots:
                tests.append(_equal(slot, scope[name]))
            elif name in self.scope:
                raise already_bound(name, element.at)
            else:
                scope[name], is_node = slot, position < len(inner.nodes)
                position -= 0 if is_node else len(inner.nodes)
                value = s.GroupVariable(
                    is_node, position, len(inner.edges), operands=(path,), text=name
                )
                variables.append((self._introduce(LIST, name), value))
        for element, slot in zip(inner.elements, slots, strict=True):
            tests += self._inline(element, slot, scope)
        tests += self._normal_parts(checker.condition(inner.where, scope)) if inner.where else ()
        subject = rules.hops[0][0] if len(inner.edges) == 1 else checker.new_slot(EDGE)
        rules.edge_tests += ((subject, test) for test in tests)
        self._note_repetition(rules, tests)

    def _note_repetition(self, rules: PathRules, tests: Sequence[s.Expression]) -> None:
        """Tells the warnings which labels and directions a quantified path asks for."""
        names = self._checker.names
        for test in ticking(tests):
            names.add_required(test)
        for (hop, direction), (left, right) in zip(rules.hops, pairwise(rules.nodes), strict=True):
            types = next(filter(None, (_type_test(it, hop) for it in ticking(tests))), frozenset())
            names.add_direction(left, types, right, direction)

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
            self._conditions += self._inline(node, slot, self.scope)
        for edge, slot in zip(shape.syntax.edges, shape.edges, strict=True):
            if not edge.length:
                self._conditions += self._inline(edge, slot, self.scope)
                continue
            each = self._checker.new_slot(EDGE, edge.name)
            for test in self._inline(edge, each, self.scope):
                if slots_in(test).isdisjoint(self.introduced):
                    shape.rules[slot].edge_tests.append((each, test))
                else:
                    every = s.Iteration("all", operands=(slot, each, test, each), text=test.text)
                    self._conditions.append(every)
        if shape.syntax.where:
            self._conditions += self._normal_parts(
                self._checker.condition(shape.syntax.where, self.scope)
            )

    def _inline(
        self, of: s.NodePattern | s.EdgePattern, slot: s.Slot, scope: Scope
    ) -> Iterator[s.Expression]:
        """Yields the conditions inside a node's or a relationship's brackets."""
        checker = self._checker
        if of.labels:
            test = checker.bind(of.labels, ChainMap({s.ELEMENT.name: slot}, scope))  # type: ignore[arg-type]
            for part in self._normal_parts(test):
                yield replace(part, text=slot.text + of.labels.text)
        if isinstance(of.properties, s.Parameter):
            cause = "a parameter cannot stand for a pattern's properties here: write {key: $value}"
            if isinstance(of, s.EdgePattern) and of.length and of.length[1] is None:
                cause = LITERAL_LENGTH  # `*1..$n` parses as `*1..` and the properties `$n`
            raise syntax_error("InvalidParameterUse", cause, of.properties.at)
        if isinstance(of.properties, s.MapOf):
            for key, value in zip(of.properties.keys, of.properties.operands, strict=True):
                read = s.Property(key, operands=(slot,), text=f"{slot.text}.{key}", at=value.at)
                checker.names.add(read)
                yield _equal(read, checker.bind(value, scope))
        if of.where:
            yield from self._normal_parts(
                checker.condition(of.where, {**scope, of.name or "": slot})
            )

    def _learn(self, *slots: s.Slot) -> None:
        """Records that variables now have values, and adds the filters that waited for them."""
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
        """Returns the labels and the seeks by which a node can be found."""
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
                case s.Operation(":$all", operands=(subject, name)) if subject == slot:
                    if slot not in slots_in(name):
                        seeks.append(Seek("label", "", s.ListOf(operands=(name,))))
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
        """Returns the rank and the position of the best node to start from. Lower is better."""

        def rank(position: int) -> int:
            if shape.nodes[position] not in self._unknown:
                return 0
            labels, seeks = self._ways_to(shape, position)
            if kinds := {seek.by for seek in seeks} - {"label"}:
                return 2 if kinds == {"property"} else 1
            slot = shape.nodes[position]
            tests = sum(needs & self._unknown == {slot} for _, needs in self._waiting)
            return 3 if tests > bool(labels) else 4 if labels else 5

        return min((rank(position), position) for position in range(len(shape.nodes)))

    def _find(self, shape: Shape, position: int) -> None:
        if (slot := shape.nodes[position]) in self._unknown:
            self._operators.append(Scan(slot, *self._ways_to(shape, position)))
            self._learn(slot)

    def _match(self, shape: Shape) -> None:
        _, start = self._start(shape)
        if shape.syntax.selector and 0 < start < len(shape.edges):
            start = 0  # paths are selected for each pair of ends, so the search starts at one
        self._find(shape, start)
        selector, first = shape.syntax.selector, len(self._operators)
        depth = None
        if selector and shape.is_one_chain:
            self._find(shape, 1 - start)
        elif selector and any(rules.most is None for rules in shape.rules.values()):
            self._find(shape, 0)
            self._find(shape, len(shape.edges))
            self._operators.append(self._connection_test(shape))
            first, depth = len(self._operators), self._checker.new_slot(frozenset())
            for rules in shape.rules.values():
                rules.depth = depth
        for position in range(start, len(shape.edges)):
            self._follow(shape, position, backwards=False)
        for position in reversed(range(start)):
            self._follow(shape, position, backwards=True)
        outputs: list[tuple[s.Slot, s.Expression]] = [*filter(None, [shape.path_output()])]
        outputs += (each for group in shape.group_variables.values() for each in group)
        needs_path = selector and not shape.is_one_chain
        if outputs := [it for it in outputs if needs_path or self._is_needed(it[0])]:
            self._operators.append(Project(outputs))
            self._learn(*(slot for slot, _ in outputs))
        if selector and needs_path and shape.path:
            matches = Pipeline(self._operators[first:])
            self._operators[first:] = [SelectShortest(matches, shape.path, selector, depth)]

    def _connection_test(self, shape: Shape) -> Operator:
        """Returns a quick test that the pattern's types connect its ends, in any direction."""
        allowed = [self._types[it] for it in shape.edges if it not in shape.group_variables]
        for chain in shape.group_variables:
            tests = [test for _, test in shape.rules[chain].edge_tests]
            for hop, _ in shape.rules[chain].hops:
                found = filter(None, (_type_test(test, hop) for test in tests))
                allowed.append(next(found, self._types[chain]))
        types = frozenset[str]().union(*allowed) if all(allowed) else frozenset()
        first, last, unused = shape.nodes[0], shape.nodes[-1], shape.edges[0]
        return Reach(first, unused, last, "both", types, True, [], False, False, PathRules(0, None))

    def _is_needed(self, slot: s.Slot | None) -> bool:
        """Whether a variable has no value yet, and a condition or a later clause reads it."""
        return slot in self._unknown and (
            slot in self._used_later or any(slot in needs for _, needs in self._waiting)
        )

    def _may_be_the_same(self, one: s.Slot, other: s.Slot) -> bool:
        """Whether two relationships' types allow them to be one edge, which a match may not be."""
        ours, theirs = self._types[one], self._types[other]
        return one != other and not (ours and theirs and ours.isdisjoint(theirs))

    def _follow(self, shape: Shape, position: int, backwards: bool) -> None:
        tick()
        edge, slot = shape.syntax.edges[position], shape.edges[position]
        source, target = shape.nodes[position : position + 2][:: -1 if backwards else 1]
        direction = REVERSED[edge.direction] if backwards else edge.direction
        if rules := shape.rules.get(slot):
            self._take_path_rules(shape, slot, rules)
        rivals = [it for it in self._types if self._may_be_the_same(slot, it)]
        earlier = [it for it in rivals if it in self._followed]
        self._followed.append(slot)
        derived = [slot, shape.path, *(it for it, _ in shape.group_variables.get(slot, ()))]
        keeps_edges = len(earlier) < len(rivals) or any(map(self._is_needed, derived))
        keeps_edges |= bool(shape.syntax.selector)
        into = target not in self._unknown
        step = source, slot, target, direction, self._types[slot], into, earlier, keeps_edges
        operator: Operator
        if rules is None:
            operator = Expand(*step)
        elif rules.repetition_length > 1:
            operator = RepeatPattern(*step, backwards, rules)
        elif shape.syntax.selector and shape.is_one_chain:
            outputs: list[tuple[s.Slot, s.Expression]] = [*filter(None, [shape.path_output()])]
            outputs += shape.group_variables.get(slot, ())
            self._unknown.difference_update(derived)
            conditions = self._take_ready()
            operator = ShortestPaths(
                *step, backwards, rules, shape.syntax.selector, outputs, conditions
            )
        elif self._ignores_repeats and not (keeps_edges or earlier) and rules.least <= 1:
            operator = Reach(*step, backwards, rules)
        else:
            operator = ExpandTrails(*step, backwards, rules)
        self._operators.append(operator)
        self._learn(slot, target)

    def _take_path_rules(self, shape: Shape, slot: s.Slot, rules: PathRules) -> None:
        """Moves conditions on a whole chain into `rules`, which are applied during the search."""
        is_whole = len(shape.edges) == 1
        ends = shape.nodes[0], shape.nodes[-1]
        known_ends = ends if is_whole and self._unknown.isdisjoint(ends) else None
        chain = Chain(slot, shape.path, is_whole, known_ends, self._unknown, rules)
        self._waiting = [it for it in ticking(self._waiting) if not chain.absorb(it[0])]
        self._take_chain_types(slot, rules)
