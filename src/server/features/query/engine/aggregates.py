"""The aggregating functions. One instance takes the values of one group, and never a null."""

import math
from typing import ClassVar

from ..errors import argument_error
from ..greenlets import buffer, ticking
from .sorting import sort_in_turns
from .symbols import SYMBOLS
from .values import (
    ANY,
    DURATION,
    FLOAT,
    INTEGER,
    LIST,
    NUMBER,
    OWN_KEYS,
    Seen,
    Type,
    Value,
    check_list_size,
    expect,
    group_key,
    order_key,
)

_add, _divide = SYMBOLS["+"], SYMBOLS["/"]
_LARGE_ITEMS = 4096


class Aggregate:
    takes: ClassVar[tuple[Type, ...]] = (ANY,)
    returns: ClassVar[Type] = ANY

    def add(self, value: Value) -> None:
        """Adds one row's value. For a function of two arguments, that is the pair."""
        raise NotImplementedError

    def add_all(self, values: list[Value]) -> None:
        for value in ticking(values):
            self.add(value)

    def result(self) -> Value:
        raise NotImplementedError


class Distinct(Aggregate):
    def __init__(self, inner: Aggregate) -> None:
        self._inner = inner
        self._seen = Seen()

    def add(self, value: Value) -> None:
        kind = type(value)
        key = value if kind in OWN_KEYS else group_key(value[0] if kind is tuple else value)
        if self._seen.add(key):
            self._inner.add(value)

    def add_all(self, values: list[Value]) -> None:
        if OWN_KEYS.issuperset(map(type, values)):
            self._inner.add_all(self._seen.add_all(values))
        else:
            super().add_all(values)

    def result(self) -> Value:
        return self._inner.result()


class _Count(Aggregate):
    returns = INTEGER
    _count = 0

    def add(self, value: Value) -> None:
        self._count += 1

    def add_all(self, values: list[Value]) -> None:
        self._count += len(values)

    def result(self) -> Value:
        return self._count


class _Collect(Aggregate):
    returns = LIST

    def __init__(self) -> None:
        self._items: list[Value] = []

    def add(self, value: Value) -> None:
        self._items.append(value)
        if len(self._items) >= _LARGE_ITEMS:
            check_list_size(len(self._items))
            if len(self._items) == _LARGE_ITEMS:
                buffer(self._items)

    def result(self) -> Value:
        return self._items


class _Sum(Aggregate):
    takes = (NUMBER | DURATION,)
    returns = NUMBER | DURATION
    _total: Value = 0
    _count = 0

    def add(self, value: Value) -> None:
        expect(value, self.takes[0], "a sum or an average")
        self._total = _add(self._total, value) if self._count else value
        self._count += 1

    def result(self) -> Value:
        return self._total


class _Average(_Sum):
    def add(self, value: Value) -> None:
        super().add(float(value) if type(value) is int else value)

    def result(self) -> Value:
        return _divide(self._total, self._count) if self._count else None


class _Minimum(Aggregate):
    _best: Value = None
    _key: Value = None

    def add(self, value: Value) -> None:
        key = order_key(value)
        if self._key is None or self._beats(key):
            self._best, self._key = value, key

    def _beats(self, key: Value) -> Value:
        return key < self._key

    def result(self) -> Value:
        return self._best


class _Maximum(_Minimum):
    def _beats(self, key: Value) -> Value:
        return self._key < key


class _Deviation(Aggregate):
    """The standard deviation of a sample, by Welford's method."""

    takes = (NUMBER,)
    returns = FLOAT
    _correction = 1
    _count, _mean, _squares = 0, 0.0, 0.0

    def add(self, value: Value) -> None:
        step = expect(value, NUMBER, "a standard deviation") - self._mean
        self._count += 1
        self._mean += step / self._count
        self._squares += step * (value - self._mean)

    def result(self) -> Value:
        if self._count < 2:
            return 0.0
        return math.sqrt(abs(self._squares) / (self._count - self._correction))


class _PopulationDeviation(_Deviation):
    _correction = 0


class _DiscretePercentile(_Collect):
    takes = (NUMBER, NUMBER)
    returns = NUMBER

    def add(self, value: Value) -> None:
        number, self._share = (expect(each, NUMBER, "a percentile") for each in value)
        if self._share is None or not 0 <= self._share <= 1:
            raise argument_error("a percentile is from 0 to 1", "NumberOutOfRange")
        super().add(number)

    def result(self) -> Value:
        sort_in_turns(self._items, order_key)
        return self._pick(self._items) if self._items else None

    def _pick(self, numbers: list[Value]) -> Value:
        return numbers[max(math.ceil(self._share * len(numbers)) - 1, 0)]


class _ContinuousPercentile(_DiscretePercentile):
    def _pick(self, numbers: list[Value]) -> Value:
        position = self._share * (len(numbers) - 1)
        below, above = numbers[math.floor(position)], numbers[math.ceil(position)]
        return float(below + (above - below) * (position % 1))


AGGREGATES: dict[str, type[Aggregate]] = {
    "count": _Count,
    "collect": _Collect,
    "sum": _Sum,
    "avg": _Average,
    "min": _Minimum,
    "max": _Maximum,
    "stdev": _Deviation,
    "stdevp": _PopulationDeviation,
    "percentiledisc": _DiscretePercentile,
    "percentilecont": _ContinuousPercentile,
}
