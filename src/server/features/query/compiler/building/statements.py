"""Builds clauses and statements, and walks the parser's tree."""

from dataclasses import replace
from typing import Any

from lark import ParseTree, Token, Tree

from ......shared.contracts.query import MAX_QUERY_CLAUSES, MAX_QUERY_NESTING, Constraint
from ...engine import syntax as s
from ...engine.procedures import PROCEDURES, lookup_name
from ...engine.syntax import Expression, constant
from ...errors import QueryError, past_limit, quoted, syntax_error, unexpected_syntax
from ...greenlets import buffer, ticking
from .expressions import ExpressionBuilder
from .literals import parse_number
from .patterns import as_tuple


def _statement(*clauses: s.Clause) -> s.Query:
    return s.Query((clauses,))


class Builder(ExpressionBuilder):
    items = order = yield_items = yields = merge_action = constrained = shown = as_tuple
    skip = limit = ExpressionBuilder.parenthesised

    def __init__(self, text: str) -> None:
        super().__init__()
        self._text = text
        self._made: Any = buffer([])  # so that a large tree is freed node by node

    def build(self, tree: ParseTree, depth: int) -> Any:
        start, end = tree.meta.start_pos, tree.meta.end_pos
        if depth > MAX_QUERY_NESTING:
            raise past_limit("Nesting", f"it is nested past {MAX_QUERY_NESTING} levels", start)
        try:
            match tree.data, tree.children:
                case "prefix", ["-", Tree(data="number", children=[Token() as digits])]:
                    # The sign is read with the digits, as 2**63 alone would not fit in 64 bits.
                    built: Any = constant(parse_number(digits, -1))
                case rule, children:
                    built = getattr(self, rule)(
                        *[
                            each
                            if each is None or isinstance(each, Token)
                            else self.build(each, depth + 1)
                            for each in ticking(children)
                        ]
                    )
        except QueryError as error:
            raise error.near(start) from None
        self._made.append(built)
        if isinstance(built, s.Syntax):
            vars(built).update(at=start, text=self._text[start:end])
        return built

    def script(self, mode: Token | None, *statements: s.Query) -> s.Script:
        return s.Script(statements, mode.type if mode else "", self.last_uses)

    def create_constraint(
        self, name: str | None, if_not_exists: Any, chain: s.Pattern, keys: Any, rule: Token, _: Any
    ) -> s.Query:
        element = chain.edges[0] if chain.edges else chain.nodes[0]
        match element.labels:
            case s.HasLabels(((label,),)) if len(chain.edges) < 2 and not element.properties:
                pass
            case _:
                cause = "a constraint is FOR one label or type, as in (n:Label) or ()-[r:TYPE]-()"
                raise unexpected_syntax(cause, chain.at)
        for variable, _ in keys:
            if variable != element.name:
                raise syntax_error("UndefinedVariable", f"there is no variable {quoted(variable)}")
        kind = rule.split()[-1].lower().replace("null", "not null")
        names = tuple(dict.fromkeys(key for _, key in keys))
        constraint = Constraint(name or "", label, names, kind, bool(chain.edges))  # type: ignore[arg-type]
        return _statement(s.CreateConstraint(constraint, bool(if_not_exists), at=chain.at))

    def key_of(self, variable: str, key: Token) -> tuple[str, str]:
        return variable, self.name(key)

    def drop_constraint(self, name: str, if_exists: Token | None) -> s.Query:
        return _statement(s.DropConstraint(name, bool(if_exists)))

    def create_index(self, *_: Any) -> s.Query:
        """Does nothing, because an index is built when a query first needs it."""
        return _statement(s.Finish())

    drop_index = create_index

    def show(self, words: Token, rest: Any) -> s.Query:
        """Rewrites SHOW as a call of the procedure that lists the same things."""
        if "constraint" in words.lower():
            kind = constant(words.lower())
            call = s.CallProcedure("db.constraints", (kind,), "all", None)
        else:
            call = s.CallProcedure("db.indexes", (), "all", None)
        columns = PROCEDURES[lookup_name(call.name)].outputs
        everything = s.Projection(tuple(s.Item(s.Variable(name), None) for name in columns))
        yielded, where, returned = rest if isinstance(rest, tuple) else (everything, rest, None)
        if returned is None:
            names = (item.alias or item.expression.text for item in yielded.items)
            items = tuple(s.Item(s.Variable(name), None) for name in names)
            returned = everything if yielded.star or yielded is everything else s.Projection(items)
        return _statement(call, replace(yielded, final=False, where=where), returned)

    def clauses(self, *clauses: s.Clause) -> tuple[s.Clause, ...]:
        if len(clauses) > MAX_QUERY_CLAUSES:
            raise past_limit("QuerySize", f"a query has at most {MAX_QUERY_CLAUSES} clauses")
        return clauses

    def query(self, *children: Any) -> s.Query:
        if len(kinds := {*children[1::2]}) > 1:
            raise syntax_error("InvalidClauseComposition", "UNION and UNION ALL cannot be mixed")
        return s.Query(children[::2], distinct=True in kinds)

    def union(self, word: Token | None) -> bool:
        return word is None or word.type == "DISTINCT"

    def match(self, optional: Token | None, patterns: Any, where: Any) -> s.Match:
        return s.Match(patterns, where, bool(optional))

    def unwind(self, source: Expression, name: str) -> s.Unwind:
        return s.Unwind(source, name)

    def with_clause(self, projection: s.Projection, where: Any) -> s.Projection:
        return replace(projection, final=False, where=where)

    def return_clause(self, projection: s.Projection) -> s.Projection:
        return projection

    def projection(self, distinct: Any, items: Any, order: Any, skip: Any, limit: Any) -> s.Clause:
        star = isinstance(items[0], Token)
        if star:
            self.last_uses["*"] = items[0].start_pos
        return s.Projection(items[star:], True, star, bool(distinct), order or (), skip, limit)

    def paging(self, order: Any, skip: Any, limit: Any) -> s.Clause:
        """Rewrites an ORDER BY, SKIP or LIMIT that stands alone as `WITH *` followed by it."""
        return s.Projection((), False, True, False, order or (), skip, limit)

    def skipping(self, skip: Expression, limit: Any) -> s.Clause:
        return self.paging(None, skip, limit)

    def limiting(self, limit: Expression) -> s.Clause:
        return self.paging(None, None, limit)

    def finish(self, _: Token) -> s.Finish:
        return s.Finish()

    def imports(self, *names: Any) -> tuple[str, ...]:
        if names and isinstance(names[0], Token):
            self.last_uses["*"] = names[0].start_pos or 0
        return names

    def item(self, expression: Expression, alias: str | None) -> s.Item:
        return s.Item(expression, alias)

    def sort_key(self, key: Expression, direction: Token | None) -> tuple[Expression, bool]:
        return key, direction is not None and direction.type.startswith("DESC")

    def call(self, optional: Any, name: str, arguments: Any, yields: Any) -> s.CallProcedure:
        outputs, where = yields or (None, None)
        return s.CallProcedure(name, arguments, outputs, where, bool(optional))

    def procedure(self, *names: str) -> str:
        return ".".join(names)

    def arguments(self, expressions: Any) -> Any:
        return expressions or ()

    def yield_item(self, output: str, alias: str | None) -> tuple[str, str]:
        return output, alias or output

    def call_subquery(self, optional: Any, imports: Any, query: s.Query) -> s.CallSubquery:
        return s.CallSubquery(imports, query, bool(optional))

    def create(self, patterns: Any) -> s.Create:
        return s.Create(patterns)

    def merge(self, pattern: s.Pattern, *actions: tuple[Token, s.Set]) -> s.Merge:
        on_match, on_create = (
            tuple(each for on, action in actions if on.type == event for each in action.assignments)
            for event in ("MATCH", "CREATE")
        )
        return s.Merge(pattern, on_match, on_create)

    def set(self, *assignments: s.Assignment) -> s.Set:
        return s.Set(assignments)

    def assignment(self, target: Expression, symbol: Any, value: Any) -> s.Assignment:
        return s.Assignment(target, symbol and str(symbol), value)

    def remove(self, *targets: Expression) -> s.Remove:
        return s.Remove(targets)

    def delete(self, detach: Token | None, targets: Any) -> s.Delete:
        return s.Delete(targets, detach is not None and detach.type == "DETACH")

    def foreach(self, name: str, source: Expression, clauses: Any) -> s.Foreach:
        return s.Foreach(name, source, clauses)
