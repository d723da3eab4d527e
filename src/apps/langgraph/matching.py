"""LangGraph's filters on values, and its conditions on namespaces."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from langgraph.store.base import MatchCondition

from ...shared.errors import InvalidRequest
from ...shared.filters import Test, compile_filter
from ...shared.properties import check, pack_properties
from .entries import Namespace

_ANY_LABEL = "*"


def value_test(filter: Mapping[str, Any]) -> Test:
    """Its values are converted as those of a put are. LangGraph's stores raise `ValueError`."""
    try:
        return compile_filter(check(pack_properties(filter)), loose=True)
    except InvalidRequest as error:
        raise ValueError(str(error)) from None


def namespace_test(condition: MatchCondition) -> Test:
    if condition.match_type not in ("prefix", "suffix"):
        raise ValueError(f"unsupported match type {condition.match_type!r}; known: prefix, suffix")
    path, step = condition.path, 1 if condition.match_type == "prefix" else -1
    return lambda namespace: (
        len(namespace) >= len(path)
        and all(
            wanted in (label, _ANY_LABEL)
            for wanted, label in zip(path[::step], namespace[::step], strict=False)
        )
    )


def fixed_start(condition: MatchCondition) -> Namespace:
    """The labels that every namespace which meets the condition starts with."""
    path = condition.path if condition.match_type == "prefix" else ()
    return tuple(takewhile(lambda label: label != _ANY_LABEL, path))
