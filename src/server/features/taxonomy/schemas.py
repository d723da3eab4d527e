"""What makes a schema and a policy sound."""

import re
from collections import Counter
from collections.abc import Iterable

from ....shared.contracts.taxonomy_records import (
    EVERYONE,
    MAX_TAXONOMY_SCHEMA_BYTES,
    Axis,
    TaxonomyPolicy,
    TaxonomySchema,
)
from ....shared.errors import InvalidRequest, LimitExceeded
from ....shared.names import ID_PATTERN
from ....shared.properties import pack


def check_schema(schema: TaxonomySchema) -> None:
    if len(pack(schema)) > MAX_TAXONOMY_SCHEMA_BYTES:
        raise LimitExceeded(f"a schema has at most {MAX_TAXONOMY_SCHEMA_BYTES} bytes")
    ids = [level.id for level in schema.levels]
    _check_names(ids, "the schema's levels")
    for level in schema.levels:
        _check_names([axis.name for axis in level.axes], f"the axes of level {level.id!r}")
        for axis in level.axes:
            _check_axis(axis, ids)
    for axis in filter(None, (schema.leaf_input, schema.leaf_output)):
        _check_axis(axis, ids)


def check_policy(policy: TaxonomyPolicy) -> None:
    for party in (*policy.open_to, *policy.reviewers):
        if party != EVERYONE and not re.fullmatch(f"(agent|team):{ID_PATTERN}", party):
            raise InvalidRequest(
                f"{party!r} names nobody: write agent:<id>, team:<name> or {EVERYONE}"
            )


def _check_names(names: Iterable[str], what: str) -> None:
    for name, count in Counter(names).items():
        if not name.strip():
            raise InvalidRequest(f"one of {what} has no name")
        if count > 1:
            raise InvalidRequest(f"{name!r} is {count} times among {what}")


def _check_axis(axis: Axis, levels: list[str]) -> None:
    if axis.type == "enum" and not axis.values:
        raise InvalidRequest(f"the enum axis {axis.name!r} lists no values")
    if axis.type == "ref" and axis.ref_level not in levels:
        raise InvalidRequest(
            f"the ref axis {axis.name!r} must refer to one of the levels {', '.join(levels)},"
            f" not {axis.ref_level!r}"
        )
