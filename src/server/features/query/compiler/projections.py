"""Plans WITH and RETURN: grouping, DISTINCT, ORDER BY, SKIP, LIMIT and WHERE."""

from collections.abc import Collection, Iterable, Mapping

from ..engine import syntax as s
from ..engine.expressions import Planned
from ..engine.operators import (
    Deduplicate,
    Filter,
    Group,
    Operator,
    Output,
    Project,
    Slice,
    Sort,
    row_count,
)
from ..engine.values import INTEGER
from ..errors import quoted, syntax_error
from ..greenlets import tick, ticking
from .checks import Checker, Scope, is_aggregate, is_random, require, slots_in, type_of

Replacements = Mapping[s.Expression, s.Slot]


def aggregates_in(expression: s.Expression) -> list[s.Call]:
    return [each for each in expression.walk() if isinstance(each, s.Call) and is_aggregate(each)]


def ignores_repeats(clauses: Iterable[s.Clause]) -> bool:
    """Whether some clauses' output is the same however often each of their input rows occurs."""
    for clause in ticking(clauses):
        if isinstance(clause, s.Match | s.Unwind):
            continue
        if not isinstance(clause, s.Projection):
            return False
        if calls := [call for item in clause.items for call in aggregates_in(item.expression)]:
            return all(it.distinct or it.name in ("min", "max") for it in calls)
        if any(is_random(item.expression) for item in clause.items):
            return False
        if clause.distinct or clause.skip or clause.limit:
            return clause.distinct
    return False


def _replaced(expression: s.Expression, replacements: Replacements) -> s.Expression:
    tick()
    if expression in replacements:
        return replacements[expression]
    if isinstance(expression, Planned) or is_aggregate(expression):
        return expression
    return expression.with_operands(lambda each: _replaced(each, replacements))


def _is_simple(key: s.Expression) -> bool:
    """Whether a key is a variable or its property. Only those may be mixed with an aggregate."""
    return isinstance(key, s.Slot) or (isinstance(key, s.Property) and _is_simple(key.operands[0]))


class Projector:
    """Plans one clause. `constants` are the outer variables of a subquery, which stay in scope."""

    def __init__(self, checker: Checker, clause: s.Projection, scope: Scope, constants: Scope):
        self._checker, self._clause, self._scope = checker, clause, scope
        self._variables = {*scope.values()} - {*constants.values()}
        self._operators: list[Operator] = []
        self._pending: list[Output] = []
        self._items: dict[s.Expression, s.Slot] = {}
        self._beside_aggregates: dict[s.Expression, s.Slot] = {}
        self._by_syntax: dict[s.Expression, s.Slot] = {}
        self._groups = False
        self.columns: dict[str, s.Slot] = {}

    def plan(self) -> list[Operator]:
        clause = self._clause
        self._plan_items()
        if clause.distinct:
            self._project(self.columns.values())
            self._operators.append(Deduplicate([*self.columns.values()]))
        keys = [(self._later(key, False), descends) for key, descends in clause.order]
        for item in ticking(clause.items):
            if not (clause.final or item.alias or isinstance(item.expression, s.Variable)):
                cause = f"WITH needs a name for {quoted(item.text)}: add AS and one"
                raise syntax_error("NoExpressionAlias", cause, item.at)
        slice = Slice(self._count(clause.skip), self._count(clause.limit))
        if keys:
            # The other items are worked out only for the rows that are kept.
            self._project({slot for key, _ in keys for slot in slots_in(key)})
            self._operators.append(Sort(keys, slice))
        elif clause.skip or clause.limit:
            self._operators.append(slice)
        self._project(self.columns.values())
        if clause.where:
            self._operators.append(Filter(self._later(clause.where, True)))
        return self._operators

    def _plan_items(self) -> None:
        clause, checker = self._clause, self._checker
        items = [s.Item(s.Variable(name), None) for name in sorted(self._scope) if clause.star]
        if clause.star and clause.final and not items:
            raise syntax_error("NoVariablesInScope", "* has no variables to stand for", clause.at)
        outputs: list[Output] = []
        for item in ticking((*items, *clause.items)):
            syntax = item.expression
            name = item.alias or (syntax.name if isinstance(syntax, s.Variable) else item.text)
            if name in self.columns:
                cause = f"two columns are called {quoted(name)}: rename one with AS"
                raise syntax_error("ColumnNameConflict", cause, item.at)
            value = checker.bind(syntax, self._scope, grouping=True)
            slot = value if isinstance(value, s.Slot) else checker.new_slot(type_of(value), name)
            self.columns[name] = self._items[value] = slot
            if not isinstance(syntax, s.Variable):
                self._by_syntax[syntax] = slot
            outputs.append((slot, value))
        self._groups = any(aggregates_in(value) for _, value in ticking(outputs))
        if self._groups:
            outputs = self._group(outputs)
        self._pending = [(slot, value) for slot, value in ticking(outputs) if slot != value]

    def _group(self, outputs: list[Output]) -> list[Output]:
        """Adds the `Group`, and returns the outputs that are then computed from its results."""
        keys = [output for output in ticking(outputs) if not aggregates_in(output[1])]
        known = self._beside_aggregates = {key: slot for slot, key in keys if _is_simple(key)}
        calls: list[tuple[s.Slot, s.Call]] = []
        rest: list[Output] = []
        hidden = self._variables - {slot for slot, _ in keys}
        for slot, value in ticking(outputs):
            for call in (found := aggregates_in(value)):
                if call not in known:
                    known[call] = slot if call is value else self._checker.new_slot(type_of(call))
                    calls.append((known[call], call))
            if found:
                rest.append((slot, _replaced(value, known)))
                if slots_in(rest[-1][1]) & hidden:
                    raise _ambiguous(value)
        self._operators.append(Group(keys, calls))
        return rest

    def _project(self, slots: Collection[s.Slot]) -> None:
        wanted = set(ticking(slots))
        if now := [output for output in ticking(self._pending) if output[0] in wanted]:
            self._operators.append(Project(now))
            self._pending = [output for output in ticking(self._pending) if output[0] not in wanted]

    def _later(self, syntax: s.Expression, is_condition: bool) -> s.Expression:
        """Binds a sort key or a WHERE. Both see earlier variables, unless rows are merged."""
        merges = self._groups or self._clause.distinct
        if merges and syntax in self._by_syntax:
            return self._by_syntax[syntax]
        bind = self._checker.condition if is_condition else self._checker.bind
        bound = bind(syntax, {**self._scope, **self.columns}, self._groups)
        if not merges:
            return bound
        hidden = self._variables - {*self.columns.values()}
        result = _replaced(bound, self._items | self._beside_aggregates)
        for slot in filter(hidden.__contains__, slots_in(result)):
            cause = f"{quoted(slot.text)} is gone after DISTINCT or grouping: add it to the items"
            raise syntax_error("UndefinedVariable", cause, slot.at)
        for call in aggregates_in(result):
            cause = f"{quoted(call.text)} must also be among the items"
            raise syntax_error("InvalidAggregation", cause, call.at)
        if aggregates_in(bound) and slots_in(_replaced(bound, self._beside_aggregates)) & hidden:
            raise _ambiguous(bound)
        return result

    def _count(self, syntax: s.Expression | None) -> s.Expression | None:
        if syntax is None:
            return None
        bound = self._checker.bind(syntax, {**self._scope, **self.columns})
        variables = self._variables | {*self.columns.values()}
        if slots_in(bound) & (variables - {*self._checker.parameters.values()}):
            cause = "SKIP and LIMIT cannot depend on a variable"
            raise syntax_error("NonConstantExpression", cause, syntax.at)
        require(bound, INTEGER, "SKIP or LIMIT")
        if isinstance(bound, s.Constant):
            row_count(bound.value, bound.at)
        return bound


def _ambiguous(expression: s.Expression) -> Exception:
    cause = (
        f"{quoted(expression.text)} mixes an aggregate with a value that is not a grouping key:"
        " make that value an item of its own, or work it out in an earlier WITH"
    )
    return syntax_error("AmbiguousAggregationExpression", cause, expression.at)
