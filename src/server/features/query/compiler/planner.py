"""Turns a query's clauses into a pipeline of operators, one clause after another."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from ..engine import operators as o
from ..engine import syntax as s
from ..engine.expressions import Planned
from ..engine.pipelines import ScanningPipeline
from ..engine.procedures import PROCEDURES, Invoke, lookup_name
from ..engine.updates import Action, Write, action, create_constraint, drop_constraint, exhaust
from ..engine.values import ANY, FLOAT, NUMBER
from ..errors import QueryError, quoted, syntax_error
from ..greenlets import ticking
from . import writes
from .checks import Checker, Scope, check_count, item_type, require, unknown
from .patterns import Matcher, already_bound
from .projections import Projector, ignores_repeats
from .rewrites.clauses import move_filters_into_match
from .rewrites.counts import count_from_indexes

_LOOKED_AHEAD = 10  # clauses; looking at all of them would take quadratic time


class Part(NamedTuple):
    operators: list[o.Operator]
    columns: dict[str, s.Slot]
    """Empty if it does not end with RETURN."""


def _misplaced(cause: str, at: int) -> QueryError:
    return syntax_error("InvalidClauseComposition", cause, at)


def _optionally(operators: list[o.Operator], outputs: set[s.Slot]) -> list[o.Operator]:
    """Plans OPTIONAL CALL. The `Eager` around a subquery that writes must stay outside."""
    eager: list[o.Operator] = [o.Eager()] if isinstance(operators[0], o.Eager | Write) else []
    return [*eager, o.Optional(o.Pipeline(operators), [*outputs]), *eager]


class Planner:
    """Plans one statement. `last_uses` is that of its script."""

    def __init__(self, last_uses: dict[str, int]) -> None:
        self._last_uses = last_uses
        self.checker = Checker(self._subquery)
        self.writing_clauses = 0

    def statement(self, query: s.Query) -> Part:
        match query.parts:
            case ((s.CallProcedure() as call,),):
                columns: dict[str, s.Slot] = {}
                return Part(self._call(call, columns, alone=True), columns)
        operators, columns = self._query(query, {}, {})
        return Part([*count_from_indexes(operators)], columns)

    def _query(self, query: s.Query, scope: Scope, constants: Scope, use: str = "") -> Part:
        """Plans a query or a subquery. `use` is the kind of a subquery that stands in an
        expression.
        """
        parts = []
        for clauses in query.parts:
            written = self.writing_clauses
            parts.append(self._clauses(clauses, scope, constants, use == "exists"))
            last = clauses[-1]
            calls = isinstance(last, s.CallProcedure) and not last.yields
            calls |= isinstance(last, s.CallSubquery) and self.writing_clauses > written
            if not (parts[-1].columns or use or calls or isinstance(last, s.Update | s.Finish)):
                raise _misplaced("a query ends with RETURN, or with a clause that writes", last.at)
        if len(parts) == 1:
            return parts[0]
        columns = {name: self.checker.new_slot(ANY, name) for name in parts[0].columns}
        pipelines = []
        for part, clauses in zip(parts, query.parts, strict=True):
            if part.columns.keys() != columns.keys():
                cause = "each part of a UNION must return the same columns"
                raise syntax_error("DifferentColumnsInUnion", cause, clauses[-1].at)
            outputs = [(slot, part.columns[name]) for name, slot in columns.items()]
            pipelines.append(ScanningPipeline([*part.operators, o.Project(outputs)]))
        distinct = [o.Deduplicate([*columns.values()])] if query.distinct else []
        return Part([o.Union(pipelines), *distinct], columns)

    def _clauses(
        self, clauses: Sequence[s.Clause], given: Scope, constants: Scope, only_exists: bool = False
    ) -> Part:
        part, scope, checker = Part([], {}), {**given, **constants}, self.checker
        clauses = move_filters_into_match(clauses)
        for position, (clause, following) in enumerate(ticking(zip_longest(clauses, clauses[1:]))):
            if part.columns:
                cause = "RETURN must be the last clause, and takes ORDER BY, SKIP and LIMIT in turn"
                raise _misplaced(cause, clause.at)
            match clause:
                case s.Match(patterns, where, optional):
                    matcher = Matcher(checker, scope, patterns)
                    is_last = only_exists and following is None
                    found = matcher.plan(
                        where,
                        is_last
                        or ignores_repeats(clauses[position + 1 : position + _LOOKED_AHEAD]),
                        partial(self._is_used_after, clause),
                    )
                    optionally = o.Optional(o.Pipeline(found), matcher.introduced)
                    part.operators.extend([optionally] if optional else found)
                    scope = matcher.scope
                case s.Unwind(source, name):
                    part.operators.append(self._unwind(source, name, scope, clause.at))
                case s.Projection():
                    projector = Projector(checker, clause, scope, constants)
                    part.operators.extend(projector.plan())
                    part.columns.update(projector.columns if clause.final else {})
                    scope = {**constants, **projector.columns}
                case s.CallProcedure() | s.CallSubquery():
                    before = {*scope.values()}
                    if isinstance(clause, s.CallProcedure):
                        found = self._call(clause, scope, alone=False)
                    else:
                        found = self._call_subquery(clause, scope)
                    part.operators.extend(
                        _optionally(found, {*scope.values()} - before) if clause.optional else found
                    )
                case s.Finish() if following:
                    raise _misplaced("FINISH must be the last clause", following.at)
                case s.Update():
                    self.writing_clauses += 1
                    part.operators.append(self._update(clause, scope))
        return part

    def _is_used_after(self, clause: s.Clause, name: str) -> bool:
        last_use = max(self._last_uses.get(name, 0), self._last_uses.get("*", 0))
        return not clause.text or last_use >= clause.at + len(clause.text)

    def _unwind(
        self, source: s.Expression, name: str, scope: dict[str, s.Slot], at: int
    ) -> o.Unwind:
        items = self.checker.bind(source, scope)
        if name in scope:
            raise already_bound(name, at)
        scope[name] = self.checker.new_slot(item_type(items), name)
        return o.Unwind(scope[name], items)

    def _update(self, clause: s.Update, scope: dict[str, s.Slot]) -> o.Operator:
        checker = self.checker
        actions: list[Action] = []
        match clause:
            case s.Create():
                return writes.plan_create(checker, clause, scope)
            case s.Merge():
                return writes.plan_merge(checker, clause, scope)
            case s.CreateConstraint(constraint, if_not_exists):
                actions = [action(partial(create_constraint, constraint, if_not_exists), clause.at)]
            case s.DropConstraint(name, if_exists):
                actions = [action(partial(drop_constraint, name, if_exists), clause.at)]
            case s.Set(assignments):
                actions = writes.assignments(checker, assignments, scope)
            case s.Remove(targets):
                actions = [writes.removal(checker, each, scope) for each in targets]
            case s.Delete(targets, detach):
                actions = [writes.deletion(checker, each, scope, detach) for each in targets]
            case s.Foreach(name, source, clauses):
                if not all(isinstance(each, s.Update) for each in clauses):
                    raise _misplaced("FOREACH holds only clauses that write", clause.at)
                inner = dict(scope)
                unwind = self._unwind(source, name, inner, clause.at)
                body = self._clauses(clauses, inner, {}).operators
                actions = [exhaust(o.Pipeline([unwind, *body]))]
        return Write(clause.text, actions)

    def _call(
        self, clause: s.CallProcedure, scope: dict[str, s.Slot], alone: bool
    ) -> list[o.Operator]:
        """Plans a procedure call. One that is `alone` in its query may omit YIELD and arguments."""
        checker, at = self.checker, clause.at
        if (procedure := PROCEDURES.get(lookup_name(clause.name))) is None:
            cause = unknown("procedure", clause.name, (each.name for each in PROCEDURES.values()))
            raise QueryError("ProcedureError", "ProcedureNotFound", cause, at)
        name, inputs, outputs, _, optional = procedure
        needed, given = len(inputs) - optional, clause.arguments
        if given is None:
            if needed and not alone:
                cause = f"give the arguments of {name} in brackets"
                raise syntax_error("InvalidArgumentPassingMode", cause, at)
            given = tuple(s.Parameter(each, at=at) for each in [*inputs][:needed])
        check_count(name, len(given), needed, len(inputs), at)
        arguments = [checker.bind(each, scope) for each in given]
        for argument, accepted in zip(arguments, inputs.values(), strict=False):
            require(argument, NUMBER if accepted == FLOAT else accepted, name)
        wanted = clause.yields or ()
        if wanted == "*" and not alone:
            raise syntax_error("UnexpectedSyntax", "within a query, name what to YIELD", at)
        if isinstance(wanted, str) or (alone and not wanted):
            wanted = tuple((output, output) for output in outputs)
        if outputs and not wanted:
            cause = f"add YIELD, and some of the outputs of {name}: {', '.join(outputs)}"
            raise syntax_error("UndefinedVariable", cause, at)
        for output, variable in wanted:
            if output not in outputs:
                cause = f"{name} has no output {quoted(output)}; it has {', '.join(outputs)}"
                raise syntax_error("UndefinedVariable", cause, at)
            if variable in scope:
                raise already_bound(variable, at)
            scope[variable] = checker.new_slot(outputs[output], variable)
        invoke = Invoke(procedure, arguments, [(out, scope[name]) for out, name in wanted], at)
        return (
            [invoke, o.Filter(checker.condition(clause.where, scope))] if clause.where else [invoke]
        )

    def _call_subquery(self, clause: s.CallSubquery, scope: dict[str, s.Slot]) -> list[o.Operator]:
        names = scope if clause.imports == ("*",) else clause.imports or ()
        constants = {name: self.checker.look_up(name, scope, clause.at) for name in names}
        imports = clause.imports is None and all(
            isinstance(part[0], s.Projection) and not part[0].final for part in clause.query.parts
        )
        written = self.writing_clauses
        part = self._query(clause.query, scope if imports else {}, constants)
        pipeline = o.Pipeline(part.operators)
        if not part.columns:
            return [Write(clause.text, [exhaust(pipeline)])]
        for name, slot in part.columns.items():
            if scope.setdefault(name, slot) != slot:
                raise already_bound(name, clause.at)
        if self.writing_clauses > written:
            return [o.Eager(), o.Apply(pipeline), o.Eager()]
        return [o.Apply(pipeline)]

    def _subquery(self, syntax: s.Subquery, scope: Scope) -> Planned:
        written, first_use = self.writing_clauses, len(self.checker.used)
        part = self._query(syntax.query, {}, scope, syntax.kind)
        if self.writing_clauses > written:
            raise _misplaced("a subquery in an expression cannot write", syntax.at)
        if syntax.kind == "collect" and len(part.columns) != 1:
            raise _misplaced("COLLECT { ... } must return one column", syntax.at)
        outer = {*scope.values()} & {*self.checker.used[first_use:]}
        result = next((slot.index for slot in part.columns.values()), None)
        pipeline = o.Pipeline(part.operators)
        return Planned(
            syntax.kind, pipeline, result, operands=(*outer,), at=syntax.at, text=syntax.text
        )
