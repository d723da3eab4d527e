"""Brings a bound condition into a normal form, so that equivalent spellings get the same plan.

Each rewrite returns an expression with the same value, also where that is null, or else None if it
does not apply. `normalise` applies them until none does.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ...engine import syntax as s
from ...engine.expressions import Planned
from ...engine.values import BOOLEAN, EDGE, INTEGER, LIST, NODE
from ...greenlets import tick, ticking
from ..checks import Checker, is_random, item_type, slots_in, type_of

Rewrite = Callable[[s.Expression, Checker], s.Expression | None]

_OPPOSITES = {"=": "<>", "<>": "=", "IS NULL": "IS NOT NULL", "IS NOT NULL": "IS NULL"}
_ORDERINGS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_MEANS_SOME = {(">", 0): True, (">=", 1): True, ("<>", 0): True}
_MEANS_SOME |= {("=", 0): False, ("<", 1): False, ("<=", 0): False}
"""For the comparisons of a count that only ask whether it is zero: whether they ask for some."""


def _not(condition: s.Expression) -> s.Expression:
    return s.Logical("NOT", operands=(condition,), at=condition.at, text=f"NOT {condition.text}")


def _is_true(test: s.Expression) -> s.Expression:
    return s.Call("coalesce", operands=(test, s.constant(False)))


def _all(source: s.Expression, item: s.Expression, test: s.Expression) -> s.Expression:
    return s.Iteration("all", operands=(source, item, test, item))


def push_negation_inwards(condition: s.Expression, _: Checker) -> s.Expression | None:
    """`NOT (a OR b)` is `NOT a AND NOT b`, `NOT NOT a` is `a`, and `NOT a <> b` is `a = b`."""
    match condition:
        case s.Logical("NOT", operands=(s.Logical("NOT", operands=(inner,)),)):
            return inner
        case s.Logical("NOT", operands=(s.Logical("AND" | "OR" as symbol, operands=parts),)):
            return s.Logical("OR" if symbol == "AND" else "AND", operands=tuple(map(_not, parts)))
        case s.Logical("NOT", operands=(s.Operation(symbol) as inner,)) if symbol in _OPPOSITES:
            return replace(inner, symbol=_OPPOSITES[symbol])
        case s.Logical("NOT", operands=(s.Operation(symbol) as inner,)) if symbol in _ORDERINGS:
            if all(type_of(each) == INTEGER for each in inner.operands):  # NaN has no opposite
                return replace(inner, symbol=_ORDERINGS[symbol])
    return None


def drop_truth_constants(condition: s.Expression, _: Checker) -> s.Expression | None:
    """`t = true` and `t OR false` are `t`, and `t = false` is `NOT t`."""
    match condition:
        case s.Operation("=" | "<>" as symbol, operands=(test, s.Constant(bool(truth)))):
            if type_of(test) == BOOLEAN:
                return test if truth == (symbol == "=") else _not(test)
        case s.Logical("AND" | "OR" as symbol, operands=parts):
            rest = tuple(it for it in ticking(parts) if it != s.constant(symbol == "AND"))
            if 0 < len(rest) < len(parts) and type_of(rest[0]) == BOOLEAN:
                return replace(condition, operands=rest) if rest[1:] else rest[0]
    return None


def _substituted(within: s.Expression, old: s.Expression, new: s.Expression) -> s.Expression:
    tick()
    return new if within == old else within.with_operands(lambda it: _substituted(it, old, new))


def quantify_over_the_source(condition: s.Expression, _: Checker) -> s.Expression | None:
    """`all(y IN [x IN l | f(x)] WHERE t(y))` is `all(x IN l WHERE t(f(x)))`.

    An item that the comprehension's own WHERE leaves out passes without being tested.
    """
    match condition:
        case s.Iteration("all", operands=(s.Iteration("list") as mapping, outer, test, _)):
            source, item, kept, value = mapping.operands
            is_simple = not any(isinstance(it, Planned) for it in test.walk())
            uses = sum(it == outer for it in test.walk())
            if is_simple and (uses == 1 or value == item):
                test = _substituted(test, outer, value)
                if kept != s.constant(True):
                    test = s.Case(False, operands=(kept, test, s.constant(True)))
                return _all(source, item, test)
    return None


def _sizes(items: s.Expression) -> list[s.Expression]:
    """Returns the ways to write the size of a list."""
    sizes: list[s.Expression] = [s.Call("size", operands=(items,))]
    if isinstance(items, s.Call) and items.name == "relationships":
        sizes.append(s.Call("length", operands=items.operands))
    return sizes


def _last_indexes(items: s.Expression) -> list[s.Expression]:
    """Returns the ways to write the index of a list's last item."""
    indexes: list[s.Expression] = [
        s.Operation("-", operands=(size, s.constant(1))) for size in _sizes(items)
    ]
    if isinstance(items, s.Call) and items.name == "nodes":
        indexes.append(s.Call("length", operands=items.operands))
    return indexes


def slice_from_the_end(condition: s.Expression, _: Checker) -> s.Expression | None:
    """`l[a..size(l) - 1]` is `l[a..-1]`."""
    match condition:
        case s.Operation("[..]", operands=(items, start, end)) if end in _last_indexes(items):
            return replace(condition, operands=(items, start, s.constant(-1)))
    return None


def quantify_over_items(condition: s.Expression, checker: Checker) -> s.Expression | None:
    """`all(i IN range(0, size(l) - 1) WHERE t(l[i]))` is `all(x IN l WHERE t(x))`."""
    match condition:
        case s.Iteration("all", operands=(s.Call("range", operands=(first, last)), index, test, _)):
            reads = (it for it in test.walk() if isinstance(it, s.Operation) and it.symbol == "[]")
            read = next((it for it in reads if it.operands[1] == index), None)
        case _:
            return None
    if read is None or any(isinstance(it, Planned) for it in test.walk()):
        return None
    items = read.operands[0]
    if type_of(items) != LIST or first != s.constant(0) or last not in _last_indexes(items):
        return None
    item = checker.new_slot(item_type(items))
    test = _substituted(test, read, item)
    return None if index in slots_in(test) else _all(items, item, test)


def quantify_a_reduction(condition: s.Expression, _: Checker) -> s.Expression | None:
    """`reduce(ok = true, x IN l | ok AND t)` is `all(x IN l WHERE t)`. With OR, it is `any`."""
    match condition:
        case s.Reduce(operands=(source, item, first, total, s.Logical("AND" | "OR") as step)):
            test = replace(step, operands=tuple(it for it in step.operands if it != total))
            uses_total_once = len(test.operands) == len(step.operands) - 1
            starts_neutral = first == s.constant(step.symbol == "AND")
            if starts_neutral and uses_total_once and total not in slots_in(test):
                kind = "all" if step.symbol == "AND" else "any"
                whole = test if test.operands[1:] else test.operands[0]
                return s.Iteration(kind, operands=(source, item, whole, item))
    return None


def count_all_passing(condition: s.Expression, _: Checker) -> s.Expression | None:
    """`size([x IN l WHERE t]) = size(l)` is `all(x IN l WHERE t)`, with null counting as false."""
    if not (isinstance(condition, s.Operation) and condition.symbol == "="):
        return None
    for passing, total in (condition.operands, condition.operands[::-1]):
        match passing:
            case s.Call("size", operands=(s.Iteration("list", operands=(source, item, test, _)),)):
                if total in _sizes(source):
                    return _all(source, item, _is_true(test))
    return None


def quantify_with_all(condition: s.Expression, _: Checker) -> s.Expression | None:
    """`none(x WHERE t)` is `all(x WHERE NOT t)`, and `any(x WHERE t)` is the negation of that."""
    match condition:
        case s.Iteration("none" | "any" as kind, operands=(source, item, test, _)):
            none = _all(source, item, _not(test))
            return none if kind == "none" else _not(none)
    return None


def put_constant_last(condition: s.Expression, _: Checker) -> s.Expression | None:
    """`3 > x` is `x < 3`."""
    match condition:
        case s.Operation(symbol, operands=(s.Constant() as left, right)) if symbol in _MIRRORED:
            if not isinstance(right, s.Constant):
                return s.Operation(_MIRRORED[symbol], operands=(right, left))
    return None


def measure_paths_by_length(condition: s.Expression, _: Checker) -> s.Expression | None:
    """`size(nodes(p)) < 4` is `length(p) < 3`."""
    match condition:
        case s.Operation(
            symbol,
            operands=(s.Call("size", operands=(s.Call("nodes") as nodes,)), s.Constant(size, kind)),
        ) if symbol in _MIRRORED and kind is int:
            length = s.Call("length", operands=nodes.operands)
            return s.Operation(symbol, operands=(length, s.constant(size - 1)))
    return None


def ask_only_whether_any(condition: s.Expression, _: Checker) -> s.Expression | None:
    """`COUNT { } > 0` is `EXISTS { }`, and `size([x IN l WHERE t]) = 0` tests all of the list."""
    match condition:
        case s.Operation(symbol, operands=(counted, s.Constant(int(number), kind))) if kind is int:
            wants_some = _MEANS_SOME.get((symbol, number))
        case s.Operation("=" | "<>" as symbol, operands=(listed, s.ListOf(operands=()))):
            counted, wants_some = s.Call("size", operands=(listed,)), symbol == "<>"
        case s.Call("isempty", operands=items):
            counted, wants_some = s.Call("size", operands=items), False
        case _:
            return None
    match counted:
        case _ if wants_some is None:
            return None
        case (Planned("count") as query) | s.Call("size", operands=(Planned("collect") as query,)):
            none = _not(replace(query, kind="exists"))
        case s.Call("size", operands=(s.Iteration("list", operands=(source, item, test, _)),)):
            none = _all(source, item, _not(_is_true(test)))
        case _:
            return None
    return _not(none) if wants_some else none


def spell_out_membership(condition: s.Expression, checker: Checker) -> s.Expression | None:
    """`v IN [x IN l | f(x)]` is `any(x IN l WHERE f(x) = v)`. So is `v IN nodes(p)`, with `x`."""
    match condition:
        case s.Operation("IN", operands=(s.Slot() | s.Constant() as value, items)):
            match items:
                case s.Iteration("list", operands=(source, item, s.Constant(True), mapped)):
                    pass
                case s.Call("nodes" | "relationships"):
                    source = items
                    item = mapped = checker.new_slot(item_type(items))
                case _:
                    return None
            return _not(_all(source, item, s.Operation("<>", operands=(mapped, value))))
    return None


def use_label_tests(condition: s.Expression, _: Checker) -> s.Expression | None:
    """`'A' IN labels(n)` is `n:A`, `type(r) IN ['X', 'Y']` is `r:X|Y`, and so is `r:X OR r:Y`."""
    names: tuple[s.Expression, ...]
    match condition:
        case s.Operation("IN", operands=(name, s.Call("labels", operands=(element,)))):
            names, expected = (name,), NODE
        case s.Operation("=", operands=(s.Call("type", operands=(element,)), name)):
            names, expected = (name,), EDGE
        case s.Operation("IN", operands=(s.Call("type", operands=(element,)), s.ListOf() as given)):
            names, expected = given.operands, EDGE
        case s.Logical("OR", operands=(s.HasLabels() as first, *_) as parts):
            tests = [it for it in parts if isinstance(it, s.HasLabels) and len(it.labels) == 1]
            if len(tests) < len(parts) or any(it.operands != first.operands for it in tests):
                return None
            return replace(first, labels=(tuple(name for it in tests for name in it.labels[0]),))
        case _:
            return None
    labels = tuple(it.value for it in names if isinstance(it, s.Constant) and it.kind is str)
    if labels and len(labels) == len(names) and type_of(element) == expected:
        return s.HasLabels((labels,), operands=(element,))
    return None


def join_equalities(condition: s.Expression, _: Checker) -> s.Expression | None:
    """`x = a OR x = b` is `x IN [a, b]`, which an index can answer."""
    if not (isinstance(condition, s.Logical) and condition.symbol == "OR"):
        return None
    subjects, values = set(), list[s.Expression]()
    for part in ticking(condition.operands):
        match part:
            case s.Operation("=", operands=(subject, value)):
                values.append(value)
            case s.Operation("IN", operands=(subject, s.ListOf() as listed)):
                values += listed.operands
            case _:
                return None
        subjects.add(subject)
    if len(subjects) > 1 or is_random(subject):
        return None
    if not all(isinstance(each, s.Constant | s.Slot) for each in values):
        return None  # OR might never evaluate one that fails
    return s.Operation("IN", operands=(subject, s.ListOf(operands=tuple(values))))


REWRITES: tuple[Rewrite, ...] = (
    push_negation_inwards,
    drop_truth_constants,
    quantify_with_all,
    quantify_over_the_source,
    quantify_over_items,
    quantify_a_reduction,
    slice_from_the_end,
    count_all_passing,
    put_constant_last,
    measure_paths_by_length,
    ask_only_whether_any,
    spell_out_membership,
    use_label_tests,
    join_equalities,
)


def normalise(condition: s.Expression, checker: Checker) -> s.Expression:
    """Returns the normal form. It keeps the text and the offset, for plans and errors."""
    tick()
    if isinstance(condition, s.Logical | s.Iteration):
        condition = condition.with_operands(lambda each: normalise(each, checker))
    for rewrite in REWRITES:
        if rewritten := rewrite(condition, checker):
            return normalise(replace(rewritten, at=condition.at, text=condition.text), checker)
    return condition


def conjuncts(condition: s.Expression) -> Iterator[s.Expression]:
    """Yields the parts of a condition that must all hold."""
    if isinstance(condition, s.Logical) and condition.symbol == "AND":
        for operand in condition.operands:
            yield from conjuncts(operand)
    else:
        yield condition
