"""The operators of a plan, other than those that match patterns or write.

An operator takes rows and gives rows. Each variable has a slot of its own, so an operator fills
in its slots and passes the same row on. One that keeps rows must copy them.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from math import inf
from operator import itemgetter
from typing import Any

from ..errors import QueryError, syntax_error
from ..greenlets import buffer, tick, ticking
from . import syntax as s
from .aggregates import AGGREGATES, Aggregate, Distinct
from .expressions import Planned, compile_expression, compile_items, truth
from .fans import Compiled, Fans, compile_for_fans, in_batches
from .long_lists import group_keys
from .sorting import sort_in_turns
from .symbols import PREDICATES
from .values import INTEGERS, Row, Seen, Value, name_of, order_key

Rows = Iterable[Row]
Output = tuple[s.Slot, s.Expression]

_SPARE_ROWS = 512  # a sort with a limit reads so many rows between dropping those past it


class Operator:
    inner: Sequence["Pipeline"] = ()

    def run(self, rows: Rows, start: Row) -> Rows:
        """Returns the output for these input rows. `start` is the pipeline's first row."""
        raise NotImplementedError

    def describe(self) -> str:
        """Returns the details that EXPLAIN shows beside the operator's name."""
        return ""


class Pipeline:
    def __init__(self, operators: Sequence[Operator]) -> None:
        self.operators = operators

    def run(self, start: Row) -> Rows:
        return run_operators(self.operators, (start,), start)

    def walk(self, indent: str = "") -> Iterator[tuple[str, Operator]]:
        """Yields each operator with its name. Those of nested pipelines are indented."""
        for operator in self.operators:
            yield indent + type(operator).__name__, operator
            for inner in operator.inner:
                yield from inner.walk(indent + "  ")


def run_operators(operators: Sequence[Operator], rows: Rows, start: Row) -> Rows:
    profile = start[0].profile
    for operator in operators:
        rows = operator.run(rows, start)
        if profile:
            rows = profile.counted(operator, rows)
    return rows


def _subqueries(expressions: Iterable[s.Expression]) -> list[Pipeline]:
    return [it.pipeline for each in expressions for it in each.walk() if isinstance(it, Planned)]


def copied(rows: Rows) -> list[Row]:
    copies: list[Row] = buffer([])
    copies += map(list.copy, rows)
    return copies


def _texts(expressions: Iterable[s.Expression]) -> str:
    return ", ".join(each.text for each in expressions)


class Filter(Operator):
    def __init__(self, condition: s.Expression) -> None:
        self.condition, self.inner = condition, _subqueries([condition])
        self._compiled = compile_for_fans(condition)
        self._test = self._compiled.of_row
        self._is_boolean = isinstance(condition, s.HasLabels | s.Logical) or (
            isinstance(condition, s.Operation) and condition.symbol in PREDICATES
        )

    def run(self, rows: Rows, start: Row) -> Rows:
        if not self._is_boolean:
            return self._checking(rows)
        if isinstance(rows, Fans) and self._compiled.of_fan:
            rows.require(self._compiled)
            return rows
        return filter(self._test, rows)

    def _checking(self, rows: Rows) -> Rows:
        return (row for row in rows if truth(self._test(row), self.condition.at))

    def describe(self) -> str:
        return self.condition.text


class Project(Operator):
    def __init__(self, outputs: Sequence[Output]) -> None:
        self.outputs, self.inner = outputs, _subqueries(value for _, value in outputs)
        self._steps = [(slot.index, compile_expression(value)) for slot, value in outputs]

    def run(self, rows: Rows, start: Row) -> Rows:
        steps = self._steps
        for row in rows:
            for index, evaluate in steps:
                row[index] = evaluate(row)
            yield row

    def describe(self) -> str:
        return _texts(value for _, value in self.outputs)


class Unwind(Operator):
    def __init__(self, slot: s.Slot, source: s.Expression) -> None:
        self._index, self._source, self._items = slot.index, source, compile_items(source)

    def run(self, rows: Rows, start: Row) -> Rows:
        for row in rows:
            items = self._items(row)
            if not isinstance(items, list | range):
                items = () if items is None else (items,)
            for row[self._index] in ticking(items):
                yield row

    def describe(self) -> str:
        return self._source.text


def _argument(call: s.Call) -> Compiled:
    """Compiles what an aggregate takes from each row: a value, a pair, or None to skip the row."""
    if len(call.operands) == 1:
        return compile_for_fans(*call.operands)
    first, second = map(compile_expression, call.operands)
    return Compiled(lambda row: None if (value := first(row)) is None else (value, second(row)))


class Group(Operator):
    """Yields a row for each distinct set of keys, with the aggregates of that group's rows."""

    def __init__(self, keys: Sequence[Output], calls: Sequence[tuple[s.Slot, s.Call]]) -> None:
        self.keys, self.calls = keys, calls
        self._keys = [compile_for_fans(key) for _, key in keys]
        self._arguments = [_argument(call) for _, call in calls]
        self._slots = [slot.index for slot, _ in (*keys, *calls)]

    def run(self, rows: Rows, start: Row) -> Rows:
        groups = self._by_keys(rows) if self.keys else [([], self._in_one_group(rows))]
        for keys, aggregates in ticking(groups):
            row = start.copy()
            for index, value in zip(self._slots, keys + [it.result() for it in aggregates]):  # noqa: B905
                row[index] = value
            yield row

    def _by_keys(self, rows: Rows) -> Iterable[tuple[list[Value], list[Aggregate]]]:
        groups: dict[Hashable, tuple[list[Value], list[Aggregate]]] = buffer({})
        width = len(self._keys)
        key_makers = [group_keys() for _ in self._keys]
        for columns in in_batches(rows, self._keys + self._arguments):
            hashes = zip(*map(map, key_makers, columns))  # noqa: B905
            for hashed, values in ticking(zip(hashes, zip(*columns))):  # noqa: B905
                if (group := groups.get(hashed)) is None:
                    group = groups[hashed] = [*values[:width]], self.aggregates()
                for position, aggregate in enumerate(group[1]):
                    if (value := values[width + position]) is not None:
                        try:
                            aggregate.add(value)
                        except QueryError as error:
                            raise error.near(self.calls[position][1].at) from None
        return groups.values()

    def _in_one_group(self, rows: Rows) -> list[Aggregate]:
        """Adds the values in batches, for which most aggregates need no Python loop."""
        aggregates = self.aggregates()
        for columns in in_batches(rows, self._arguments):
            for position, values in enumerate(columns):
                try:
                    aggregates[position].add_all([it for it in values if it is not None])
                except QueryError as error:
                    raise error.near(self.calls[position][1].at) from None
        return aggregates

    def aggregates(self) -> list[Aggregate]:
        made = [(AGGREGATES[call.name](), call.distinct) for _, call in self.calls]
        return [Distinct(each) if distinct else each for each, distinct in made]

    def describe(self) -> str:
        by = f" by {_texts(key for _, key in self.keys)}" if self.keys else ""
        return _texts(call for _, call in self.calls) + by


class Deduplicate(Operator):
    def __init__(self, slots: Sequence[s.Slot]) -> None:
        self.slots = slots

    def run(self, rows: Rows, start: Row) -> Rows:
        seen = Seen()
        columns = [(slot.index, group_keys()) for slot in self.slots]
        for row in rows:
            if seen.add(tuple([key_of(row[index]) for index, key_of in columns])):
                yield row

    def describe(self) -> str:
        return _texts(self.slots)


def row_count(value: Value, at: int) -> int:
    if type(value) is not int:
        cause = f"SKIP and LIMIT take an integer, not {name_of(value)}"
        raise syntax_error("InvalidArgumentType", cause, at)
    if value < 0:
        raise syntax_error("NegativeIntegerArgument", "SKIP and LIMIT cannot be negative", at)
    return min(value, INTEGERS[-1])


class Slice(Operator):
    def __init__(self, skip: s.Expression | None, limit: s.Expression | None) -> None:
        self._given = {"SKIP": skip, "LIMIT": limit}
        self._counts = [(compile_expression(it), it.at) if it else None for it in (skip, limit)]
        self.has_limit = limit is not None
        self._fixed: tuple[int, int | None] | None = None
        if all(it is None or isinstance(it, s.Constant) for it in (skip, limit)):
            self._fixed = self.bounds([])

    def bounds(self, start: Row) -> tuple[int, int | None]:
        """Returns the positions of the first row to keep, and of the first one after those."""
        if self._fixed:
            return self._fixed
        skip, limit = (row_count(it[0](start), it[1]) if it else None for it in self._counts)
        return skip or 0, None if limit is None else min((skip or 0) + limit, INTEGERS[-1])

    def run(self, rows: Rows, start: Row) -> Rows:
        return islice(rows, *self.bounds(start))

    def describe(self) -> str:
        return " ".join(f"{word} {each.text}" for word, each in self._given.items() if each)


class Sort(Operator):
    """Sorts rows. With a limit, it keeps only those that may still end up within it."""

    def __init__(self, keys: Sequence[tuple[s.Expression, bool]], slice: Slice) -> None:
        self.keys, self.slice = keys, slice
        self._keys = [compile_expression(key) for key, _ in keys]
        # The sort is stable, so sorting by each key from the last to the first orders by all.
        self._passes = [(itemgetter(at), it[1]) for at, it in enumerate(keys, 1)][::-1]

    def run(self, rows: Rows, start: Row) -> Rows:
        first, end = self.slice.bounds(start)
        entries: list[list[Any]] = buffer([])
        keys, most = self._keys, inf if end is None else 2 * end + _SPARE_ROWS
        for row in rows:
            entry: list[Any] = [row.copy()]
            entries.append(entry)
            for key in keys:
                entry.append(order_key(key(row)))
            if len(entries) > most:
                self._sort(entries)
                del entries[end:]
        self._sort(entries)
        for entry in islice(ticking(entries), first, end):
            yield entry[0]

    def _sort(self, entries: list[list[Any]]) -> None:
        for key, descends in self._passes:
            tick()
            sort_in_turns(entries, key, descends)

    def describe(self) -> str:
        keys = ", ".join(key.text + " DESC" * descends for key, descends in self.keys)
        return f"{keys} {self.slice.describe()}".strip()


class Optional(Operator):
    """Gives nulls for a row that its pipeline gives nothing for."""

    def __init__(self, pipeline: Pipeline, slots: Sequence[s.Slot]) -> None:
        self.inner, self._slots = (pipeline,), slots

    def run(self, rows: Rows, start: Row) -> Rows:
        for row in rows:
            found = None
            for found in self.inner[0].run(row):
                yield found
            if found is None:
                for slot in self._slots:
                    row[slot.index] = None
                yield row


class Apply(Operator):
    """Runs a subquery for each row."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.inner = (pipeline,)

    def run(self, rows: Rows, start: Row) -> Rows:
        for row in rows:
            yield from self.inner[0].run(row)


class Eager(Operator):
    """Finishes all that comes before it, so that reading and writing do not overlap."""

    def run(self, rows: Rows, start: Row) -> Rows:
        return ticking(copied(rows))


class Union(Operator):
    """Yields the rows of each pipeline in turn. They all fill the same slots."""

    def __init__(self, pipelines: Sequence[Pipeline]) -> None:
        self.inner = pipelines

    def run(self, rows: Rows, start: Row) -> Rows:
        for pipeline in ticking(self.inner):
            yield from pipeline.run(start)
