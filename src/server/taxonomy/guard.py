"""Keeps every other kind of write away from a graph's taxonomy.

It looks at final changes, so it does not matter which operation or protocol they came by. Plain
nodes may still have edges to a taxonomy's.
"""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...shared.contracts.events import Change, Clear, DropEdge, DropNode, Mark, PutEdge, PutNode
from ...shared.contracts.taxonomy import TaxonomyWrite
from ...shared.contracts.taxonomy_records import PREFIX
from ...shared.errors import Conflict
from ...shared.limits import SLICE_ITEMS
from ..store.resident import Resident
from .stored import GONE, HOLDS_TAXONOMY, LINE, MESSAGE, NODE, decode_line, fingerprint_in

if TYPE_CHECKING:
    from ..call import Call

_DELETION = Mark(HOLDS_TAXONOMY, None, True)


def guard_taxonomy(call: "Call", changes: Sequence[Change]) -> None:
    """For a graph that holds a taxonomy, before anything is applied."""
    if isinstance(call.request, TaxonomyWrite):
        return
    for change in changes:
        if isinstance(change, PutNode | DropNode):
            if change.id.startswith(PREFIX):
                raise _gated(f"node {change.id!r}")
        elif isinstance(change, PutEdge | DropEdge):
            if change.source.startswith(PREFIX) and change.target.startswith(PREFIX):
                raise _gated(f"edge {change.source!r} -> {change.target!r}")
        elif isinstance(change, Clear):
            if _DELETION not in changes:
                raise Conflict(
                    f"graph {call.request.graph!r} holds a taxonomy, so it cannot be cleared:"
                    " delete it"
                )
            _forget(call.resident)


async def widen_taxonomy_purge(call: "Call", nodes: set[str] | None) -> set[str] | None:
    """What a purge of `nodes`, or of everything, must erase. The graph must be frozen.

    A message goes with its lines, and a removed node with every message that named it."""
    graph = call.graph
    reserved = {id for id in nodes or () if id.startswith(PREFIX)}
    if HOLDS_TAXONOMY not in graph.marks or (nodes is not None and not reserved):
        return nodes
    if nodes is None:
        _forget(call.resident)
        return None
    for id in reserved:
        if not id.startswith(MESSAGE) and (not id.startswith(NODE) or id in graph.slots):
            raise Conflict(
                f"{id!r} cannot be purged: of a taxonomy, purge {MESSAGE}<fingerprint>,"
                f" or {NODE}<id> once it is merged or removed"
            )
    names = {id.removeprefix(NODE) for id in reserved if id.startswith(NODE)}
    messages = {id.removeprefix(MESSAGE) for id in reserved if id.startswith(MESSAGE)}
    lines: dict[str, list[str]] = {}
    for slot, id in enumerate(graph.ids):
        if id.startswith(LINE):
            lines.setdefault(fingerprint_in(id), []).append(id)
            if names and not names.isdisjoint(decode_line(graph.packed[slot]).path):
                messages.add(fingerprint_in(id))
        if slot % (SLICE_ITEMS // 4) == 0:
            await asyncio.sleep(0)
    _forget(call.resident)
    erased = (id for message in messages for id in (MESSAGE + message, *lines.get(message, ())))
    return {*nodes, *erased, *(GONE + name for name in names)}


def _forget(resident: Resident) -> None:
    for kind in [*resident.derived]:
        if kind.__module__.startswith(f"{__package__}."):
            del resident.derived[kind]


def _gated(what: str) -> Conflict:
    return Conflict(f"{what} belongs to the taxonomy: change it with the taxonomy's operations")
