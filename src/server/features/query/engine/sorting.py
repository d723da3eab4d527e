"""A stable sort that gives the event loop its turns."""

import heapq
from collections.abc import Callable
from typing import Any, TypeVar

from ..greenlets import buffer, ticking

T = TypeVar("T")

_RUN_ITEMS = 1024  # sorted in one step: under a millisecond


def sort_in_turns(items: list[T], key: Callable[[T], Any], reverse: bool = False) -> None:
    if len(items) <= _RUN_ITEMS:
        items.sort(key=key, reverse=reverse)
        return
    runs: list[list[T]] = buffer([])
    for start in ticking(range(0, len(items), _RUN_ITEMS)):
        runs.append(sorted(items[start : start + _RUN_ITEMS], key=key, reverse=reverse))
    for position, item in enumerate(ticking(heapq.merge(*runs, key=key, reverse=reverse))):
        items[position] = item
    for run in ticking(runs):
        run.clear()
