"""What a purge of a taxonomy's content must take with it. `reserved.py` guards the rest."""

import asyncio
from typing import TYPE_CHECKING

from ...shared.contracts.taxonomy_records import PREFIX
from ...shared.errors import Conflict
from ...shared.limits import SLICE_ITEMS
from .stored import GONE, HOLDS_TAXONOMY, LINE, MESSAGE, NODE, decode_line, fingerprint_in

if TYPE_CHECKING:
    from ..call import Call


async def widen_taxonomy_purge(call: "Call", nodes: set[str] | None) -> set[str] | None:
    """What a purge of `nodes`, or of everything, must erase. The graph must be frozen.

    A message goes with its lines, and a removed node with every message that named it."""
    graph = call.graph
    reserved = {id for id in nodes or () if id.startswith(PREFIX)}
    if HOLDS_TAXONOMY not in graph.marks or (nodes is not None and not reserved):
        return nodes
    if nodes is None:
        call.resident.derived.clear()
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
    call.resident.derived.clear()
    erased = (id for message in messages for id in (MESSAGE + message, *lines.get(message, ())))
    return {*nodes, *erased, *(GONE + name for name in names)}
