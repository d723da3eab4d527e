"""Plans CREATE, MERGE, SET, REMOVE and DELETE."""

from collections.abc import Iterable, Iterator
from functools import partial

from ..engine import syntax as s
from ..engine import updates
from ..engine.operators import Operator, Pipeline
from ..engine.updates import Action, action
from ..engine.values import EDGE, KEYED, LIST, NODE, PATH
from ..errors import syntax_error
from ..greenlets import ticking
from .checks import Checker, Scope, require
from .patterns import Matcher, Shape, already_bound, existing

_NO_PROPERTIES = s.MapOf(())


def plan_create(checker: Checker, clause: s.Create, scope: dict[str, s.Slot]) -> Operator:
    """Returns the operator for CREATE, and adds the clause's variables to `scope`."""
    actions: list[Action] = []
    for pattern in ticking(clause.patterns):
        _check_creatable(pattern, scope, merging=False)
        actions += _creation(checker, pattern, scope, None)
    return updates.Write(clause.text, actions)


def plan_merge(checker: Checker, clause: s.Merge, scope: dict[str, s.Slot]) -> Operator:
    """Returns the operator for MERGE, and adds the clause's variables to `scope`."""
    _check_creatable(clause.pattern, scope, merging=True)
    with checker.names.ignored():  # MERGE is meant to name what the graph may lack
        matcher = Matcher(checker, scope, [clause.pattern])
        match = Pipeline(matcher.plan(None))
    on_create = [*_creation(checker, clause.pattern, scope, matcher.shapes[0])]
    on_create += assignments(checker, clause.on_create, scope)
    return updates.Merge(match, assignments(checker, clause.on_match, scope), on_create)


def _label_names(test: s.Expression | None) -> list[s.Expression] | None:
    """Returns the labels that a test requires, or None if it allows a choice or is another test."""
    match test:
        case None:
            return []
        case s.HasLabels(groups) if all(len(group) == 1 for group in groups):
            return [s.constant(label) for (label,) in groups]
        case s.Operation(":$all", operands=(_, names)):
            return [names]
        case s.Logical("AND"):
            parts = [_label_names(each) for each in test.operands]
            return None if None in parts else [name for part in parts for name in part or ()]
    return None


def _labels_to_write(test: s.Expression | None, at: int) -> s.Expression:
    if (names := _label_names(test)) is None:
        cause = "to write labels, name each of them, as in :A:B, with no |, ! or %"
        raise syntax_error("UnexpectedSyntax", cause, at)
    return s.ListOf(operands=tuple(names))


def _relabelling(checker: Checker, test: s.Expression, scope: Scope, adds: bool) -> Action:
    labels = checker.bind(_labels_to_write(test, test.at), scope)
    while isinstance(test, s.Logical):
        test = test.operands[0]
    node = checker.bind(test.operands[0], scope)
    require(node, NODE, "a label")
    return action(partial(updates.relabel, adds), test.at, node, labels)


def _check_creatable(pattern: s.Pattern, scope: Scope, merging: bool) -> None:
    if pattern.selector or pattern.where or any(each.where for each in pattern.elements):
        raise syntax_error("UnexpectedSyntax", "this pattern can only be matched", pattern.at)
    seen: set[str | None] = set()
    for node in ticking(pattern.nodes):
        if existing(node.name, scope, NODE, node.at) or node.name in seen:
            if node.labels or node.properties or not pattern.edges:
                raise already_bound(node.name or "", node.at)
        elif node.name is not None:
            seen.add(node.name)
    for edge in ticking(pattern.edges):
        if edge.name is not None and (edge.name in scope or edge.name in seen):
            raise already_bound(edge.name, edge.at)
        seen |= {edge.name} - {None}
        if edge.length:
            raise syntax_error("CreatingVarLength", "a new relationship has no length", edge.at)
        if len(_label_names(edge.labels) or ()) != 1:
            cause = "a new relationship needs exactly one type, as in -[:KNOWS]->"
            raise syntax_error("NoSingleRelationshipType", cause, edge.at)
        if edge.direction == "both" and not merging:
            cause = "a new relationship needs one direction"
            raise syntax_error("RequiresDirectedRelationship", cause, edge.at)
    if pattern.name is not None and (pattern.name in scope or pattern.name in seen):
        raise already_bound(pattern.name, pattern.at)


def _creation(
    checker: Checker, pattern: s.Pattern, scope: dict[str, s.Slot], matched: Shape | None
) -> Iterator[Action]:
    """Yields the actions that create a pattern. For MERGE, they fill the slots of `matched`."""
    merging = matched is not None
    shape = matched or Shape(
        pattern,
        [checker.new_slot(NODE, node.name) for node in ticking(pattern.nodes)],
        [checker.new_slot(EDGE, edge.name) for edge in ticking(pattern.edges)],
        None if pattern.name is None else checker.new_slot(PATH, pattern.name),
    )
    for position, node in enumerate(ticking(pattern.nodes)):
        if node.name is not None and node.name in scope:
            shape.nodes[position] = scope[node.name]
            continue
        values = checker.bind(node.properties or _NO_PROPERTIES, scope)
        labels = checker.bind(_labels_to_write(node.labels, node.at), scope)
        yield action(
            partial(updates.create_node, merging),
            node.at,
            labels,
            values,
            into=shape.nodes[position],
        )
        if node.name is not None:
            scope[node.name] = shape.nodes[position]
    for position, edge in enumerate(ticking(pattern.edges)):
        values = checker.bind(edge.properties or _NO_PROPERTIES, scope)
        ends = shape.nodes[position : position + 2][:: -1 if edge.direction == "in" else 1]
        types = checker.bind(_labels_to_write(edge.labels, edge.at), scope)
        create = partial(updates.create_edge, merging)
        yield action(create, edge.at, types, *ends, values, into=shape.edges[position])
        if edge.name is not None:
            scope[edge.name] = shape.edges[position]
    if (output := shape.path_output()) and pattern.name is not None:
        yield action(lambda _, path: path, pattern.at, output[1], into=output[0])
        scope[pattern.name] = output[0]


def _key_of(target: s.Expression) -> tuple[s.Expression, s.Expression] | None:
    """Returns the element and the key of `n.key` or `n[key]`, or None for anything else."""
    match target:
        case s.Property(key, operands=(element,)):
            return element, s.constant(key)
        case s.Operation("[]", operands=(element, computed)):
            return element, computed
    return None


def assignments(checker: Checker, items: Iterable[s.Assignment], scope: Scope) -> list[Action]:
    actions = []
    for item in items:
        value = item.value and checker.bind(item.value, scope)
        if not value and _label_names(item.target):
            actions.append(_relabelling(checker, item.target, scope, adds=True))
        elif value and item.symbol == "=" and (keyed := _key_of(item.target)):
            element, key = (checker.bind(each, scope) for each in keyed)
            actions.append(action(updates.set_property, item.at, element, key, value))
        elif value and isinstance(item.target, s.Variable):
            require(target := checker.bind(item.target, scope), NODE | EDGE, "SET")
            require(value, KEYED, "SET")
            assign = partial(updates.set_properties, item.symbol == "=")
            actions.append(action(assign, item.at, target, value))
        else:
            cause = "expected n.key = value, n = map, n += map or n:Label"
            raise syntax_error("UnexpectedSyntax", cause, item.at)
    return actions


def removal(checker: Checker, syntax: s.Expression, scope: Scope) -> Action:
    if _label_names(syntax):
        return _relabelling(checker, syntax, scope, adds=False)
    if keyed := _key_of(syntax):
        element, key = (checker.bind(each, scope) for each in keyed)
        return action(updates.set_property, syntax.at, element, key, s.constant(None))
    raise syntax_error("UnexpectedSyntax", "expected n.key or n:Label", syntax.at)


def deletion(checker: Checker, syntax: s.Expression, scope: Scope, detach: bool) -> Action:
    if isinstance(syntax, s.HasLabels):
        raise syntax_error("InvalidDelete", "use REMOVE to take a label away", syntax.at)
    target = checker.bind(syntax, scope)
    require(target, NODE | EDGE | PATH | LIST, "DELETE")
    return action(partial(updates.delete, detach), syntax.at, target)
