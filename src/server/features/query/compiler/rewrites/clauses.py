"""Moves a filter from a later WITH into the MATCH before it, where it can guide the search."""

from collections.abc import Sequence
from dataclasses import replace

from ...engine import syntax as s
from ...greenlets import ticking


def _only_passes_variables_on(clause: s.Projection) -> bool:
    changes_rows = clause.distinct or clause.skip or clause.limit
    return not changes_rows and all(
        isinstance(item.expression, s.Variable) and item.alias is None for item in clause.items
    )


def move_filters_into_match(clauses: Sequence[s.Clause]) -> list[s.Clause]:
    """Rewrites `MATCH ... WITH a, b WHERE test` as `MATCH ... WHERE test WITH a, b`."""
    result: list[s.Clause] = []
    for clause in ticking(clauses):
        match result[-1:], clause:
            case [s.Match(patterns, earlier, False) as match], s.Projection(where=where) if (
                where
                and _only_passes_variables_on(clause)
                and not any(it.selector and it.selector.is_function for it in patterns)
            ):
                both = s.Logical("AND", operands=(earlier, where)) if earlier else where
                result[-1:] = replace(match, where=both), replace(clause, where=None)
            case _:
                result.append(clause)
    return result
