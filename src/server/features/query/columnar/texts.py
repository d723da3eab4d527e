"""Tests of a vector of strings against a constant. They look at each distinct string once, or
search the sorted strings."""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat

import numpy as np

from ....graph.columns import Strings
from ..engine.values import Value
from ..greenlets import ticking
from .vectors import Array, Coded, in_order, mask_of, take, truths

_STEP_CHARS = 200_000
_SEARCHES: dict[str, Callable[[str, str], bool]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "CONTAINS": operator.contains,
    "STARTS WITH": str.startswith,
    "ENDS WITH": str.endswith,
}
_RANGES = ("STARTS WITH", "<", "<=", ">", ">=")
_MOST_STRINGS_PER_ROW = 20  # past this, most of the work would be on strings that no row has


def text_test(
    symbol: str, vector: Coded, changes: Sequence[Callable[[str], str]], wanted: Value
) -> Coded | None:
    """Test every string against a constant, or return None if there is no fast way to.

    `changes` are applied to each string first.
    """
    strings = vector.strings
    if strings is None or True in strings.codes or False in strings.codes:
        return None
    holds = None
    if symbol == "IN" and type(wanted) is list and not changes:
        if all(type(each) is str for each in ticking(wanted)) and wanted:
            holds = _among(strings, wanted)
    elif type(wanted) is not str:
        return None
    elif symbol in ("=", "<>") and not changes:
        holds = _among(strings, [wanted]) ^ (symbol == "<>")
    elif len(strings.values) > _MOST_STRINGS_PER_ROW * len(vector.positions):
        return None
    elif symbol in _RANGES and not changes:
        holds = _in_range(strings, symbol, wanted)
    elif symbol in _SEARCHES:
        holds = _searched(strings, changes, _SEARCHES[symbol], wanted)
    return None if holds is None else truths(take(holds, vector.positions), vector.present())


def _among(strings: Strings, wanted: list[str]) -> Array:
    codes = np.fromiter((strings.codes.get(each, 0) for each in ticking(wanted)), np.intp)
    return mask_of(codes, len(strings.values))


def _in_range(strings: Strings, symbol: str, wanted: str) -> Array:
    order, values = in_order(strings)[:-1], strings.values  # null is last
    length = len(wanted) if symbol == "STARTS WITH" else None
    start, end = (
        find(order, wanted, key=lambda code: values[code][:length])
        for find in (bisect_left, bisect_right)
    )
    within = {"<": order[:start], "<=": order[:end], ">": order[end:], ">=": order[start:]}
    return mask_of(within.get(symbol, order[start:end]), len(values))


def _searched(
    strings: Strings,
    changes: Sequence[Callable[[str], str]],
    test: Callable[[str, str], bool],
    wanted: str,
) -> Array:
    holds = bytearray(1)
    step = 1 + _STEP_CHARS // (strings.longest + 50) // (1 + len(changes))
    for first in ticking(range(1, len(strings.values), step)):
        texts: Iterable[str] = strings.values[first : first + step]
        for change in changes:
            texts = map(change, texts)
        holds.extend(map(test, texts, repeat(wanted)))
    return np.frombuffer(holds, bool)
