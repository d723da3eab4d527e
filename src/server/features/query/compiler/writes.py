"""Plans CREATE, MERGE, SET, REMOVE and DELETE."""

from collections.abc import Iterable, Iterator
from functools import partial

from ..engine import syntax as s
from ..engine import updates
from ..engine.operators import Operator, Pipeline
from ..engine.updates import Action, action
from ..engine.values import EDGE, KEYED, LIST, NODE, PATH
from ..errors import syntax_error
from ..fibers import ticking
from .checks import Checker, Scope, require
from .patterns import Matcher, Shape, already_bound, existing

_NO_PROPERTIES = s.MapOf(())


def plan_create(checker: Checker, clause: s.Create, scope: dict[str, s.Slot]) -> Operator:
    """Adds its variables to `scope`."""
    actions: list[Action] = []
    for pattern in ticking(clause.patterns):
        _check_creatable(pattern, scope, merging=False)
        actions += _creation(checker, pattern, scope, None)
    return updates.Write(clause.text, actions)


def plan_merge(checker: Checker, clause: s.Merge, scope: dict[str, s.Slot]) -> Operator:
    """Adds its variables to `scope`."""
    _check_creatable(clause.pattern, scope, merging=True)
    matcher = Matcher(checker, scope, [clause.pattern])
    match = Pipeline(matcher.plan(None))
    on_create = [*_creation(checker, clause.pattern, scope, matcher.shapes[0])]
    on_create += assignments(checker, clause.on_create, scope)
    return updates.Merge(match, assignments(checker, clause.on_match, scope), on_create)


def _check_creatable(pattern: s.Pattern, scope: Scope, merging: bool) -> None:
    if pattern.shortest or any(each.where for each in pattern.elements):
        raise syntax_error("UnexpectedSyntax", "this pattern can only be matched", pattern.at)
    seen: set[str | None] = set()
    for node in ticking(pattern.nodes):
        if existing(node.name, scope, NODE, node.at) or node.name in seen:
            if node.labels or node.properties or not pattern.edges:
                raise already_bound(node.name or "", node.at)
        elif node.name is not None:
            seen.add(node.name)
        if any(len(group) > 1 for group in node.labels):
            raise syntax_error("UnexpectedSyntax", "a new node has no choice of labels", node.at)
    for edge in ticking(pattern.edges):
        if edge.name is not None and (edge.name in scope or edge.name in seen):
            raise already_bound(edge.name, edge.at)
        seen |= {edge.name} - {None}
        if edge.length:
            raise syntax_error("CreatingVarLength", "a new relationship has no length", edge.at)
        if len(edge.types) != 1:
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
    """MERGE fills the slots of the shape that it has failed to match."""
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
        create = partial(updates.create_node, [label for (label,) in node.labels], merging)
        yield action(create, node.at, values, into=shape.nodes[position])
        if node.name is not None:
            scope[node.name] = shape.nodes[position]
    for position, edge in enumerate(ticking(pattern.edges)):
        values = checker.bind(edge.properties or _NO_PROPERTIES, scope)
        ends = shape.nodes[position : position + 2][:: -1 if edge.direction == "in" else 1]
        create = partial(updates.create_edge, edge.types[0], merging)
        yield action(create, edge.at, *ends, values, into=shape.edges[position])
        if edge.name is not None:
            scope[edge.name] = shape.edges[position]
    if (output := shape.path_output()) and pattern.name is not None:
        yield action(lambda _, path: path, pattern.at, output[1], into=output[0])
        scope[pattern.name] = output[0]


def _key_of(target: s.Expression) -> tuple[s.Expression, s.Expression] | None:
    """The element and the key, of `n.key` or `n[key]`."""
    match target:
        case s.Property(key, operands=(element,)):
            return element, s.constant(key)
        case s.Operation("[]", operands=(element, computed)):
            return element, computed
    return None


def assignments(checker: Checker, items: Iterable[s.Assignment], scope: Scope) -> list[Action]:
    actions = []
    for item in items:
        target = checker.bind(item.target, scope)
        value = item.value and checker.bind(item.value, scope)
        if isinstance(target, s.HasLabels) and not value:
            add = partial(updates.relabel, [label for (label,) in target.labels], [])
            actions.append(action(add, item.at, *target.operands))
        elif value and item.symbol == "=" and (keyed := _key_of(target)):
            actions.append(action(updates.set_property, item.at, *keyed, value))
        elif value and isinstance(item.target, s.Variable):
            require(target, NODE | EDGE, "SET")
            require(value, KEYED, "SET")
            assign = partial(updates.set_properties, item.symbol == "=")
            actions.append(action(assign, item.at, target, value))
        else:
            cause = "expected n.key = value, n = map, n += map or n:Label"
            raise syntax_error("UnexpectedSyntax", cause, item.at)
    return actions


def removal(checker: Checker, syntax: s.Expression, scope: Scope) -> Action:
    target = checker.bind(syntax, scope)
    if isinstance(target, s.HasLabels):
        remove = partial(updates.relabel, [], [label for (label,) in target.labels])
        return action(remove, syntax.at, *target.operands)
    if keyed := _key_of(target):
        return action(updates.set_property, syntax.at, *keyed, s.constant(None))
    raise syntax_error("UnexpectedSyntax", "expected n.key or n:Label", syntax.at)


def deletion(checker: Checker, syntax: s.Expression, scope: Scope, detach: bool) -> Action:
    if isinstance(syntax, s.HasLabels):
        raise syntax_error("InvalidDelete", "use REMOVE to take a label away", syntax.at)
    target = checker.bind(syntax, scope)
    require(target, NODE | EDGE | PATH | LIST, "DELETE")
    return action(partial(updates.delete, detach), syntax.at, target)
