"""Counts what each operator of a plan does, for PROFILE."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class Profile:
    """The counts of one run of a query, by the `id` of each operator."""

    def __init__(self) -> None:
        self.rows: Counter[int] = Counter()
        self.reads: Counter[int] = Counter()
        self.columnar: set[int] = set()

    def counted(self, operator: object, rows: Iterable[T]) -> Iterator[T]:
        for row in rows:
            self.rows[id(operator)] += 1
            yield row

    def ran_on_columns(self, operator: object, rows: int) -> None:
        self.rows[id(operator)] += rows
        self.columnar.add(id(operator))
