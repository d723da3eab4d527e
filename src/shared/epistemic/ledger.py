"""The ledger: changes to nodes and edges as lines of text, in epistemic-graph's format.

    ADD_NODE|id|properties              REMOVE_NODE|id
    ADD_EDGE|source|target|properties   REMOVE_EDGE|source|target

Properties are packed, in hex. That format cannot give an edge's key, say which type of edge to
remove, or say where an edge's source ends if an id holds a bar. Such a change is `EDIT|` and the
packed change, in hex.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator

import msgspec

from ..contracts.events import Change, DropEdge, DropNode, Edit, PutEdge, PutNode
from ..contracts.reconcile import LedgerPage, ReadLedger
from ..errors import InvalidRequest
from ..properties import pack
from .snapshot import packed_properties

_decode_edit = msgspec.msgpack.Decoder(PutEdge | DropEdge).decode


async def read(call: Callable[[ReadLedger], Awaitable[LedgerPage]], graph: str) -> list[str]:
    lines: list[str] = []
    cursor: int | None = 0
    while cursor is not None:
        page = await call(ReadLedger(graph, cursor))
        if page.restarts:
            lines.clear()
        lines += page.lines
        cursor = page.cursor
    return lines


def line_of(change: Change) -> str | None:
    """Return a change's line in the ledger, or None if it concerns no node or edge."""
    match change:
        case PutNode(id, packed):
            return f"ADD_NODE|{id}|{packed.hex()}"
        case DropNode(id):
            return f"REMOVE_NODE|{id}"
        case PutEdge(source, target, packed, "") if "|" not in source + target:
            return f"ADD_EDGE|{source}|{target}|{packed.hex()}"
        case DropEdge(source, target, None, None) if "|" not in source + target:
            return f"REMOVE_EDGE|{source}|{target}"
        case PutEdge() | DropEdge():
            return f"EDIT|{pack(change).hex()}"
    return None


def edits_of(lines: Iterable[str]) -> Iterator[Edit]:
    for number, line in enumerate(lines, 1):
        try:
            yield _edit_of(line)
        except (ValueError, RecursionError) as error:
            raise InvalidRequest(f"line {number} of the ledger, {line[:80]!r}: {error}") from None


def _edit_of(line: str) -> Edit:
    match line.split("|"):
        case ["ADD_NODE", *id, digits] if id:
            return PutNode("|".join(id), packed_properties(bytes.fromhex(digits)))
        case ["REMOVE_NODE", *id] if id:
            return DropNode("|".join(id))
        case ["ADD_EDGE", source, target, digits]:
            return PutEdge(source, target, packed_properties(bytes.fromhex(digits)))
        case ["REMOVE_EDGE", source, target]:
            return DropEdge(source, target)
        case ["EDIT", digits]:
            edit: Edit = _decode_edit(bytes.fromhex(digits))
            return edit
    raise ValueError("it is not ADD_NODE, REMOVE_NODE, ADD_EDGE or REMOVE_EDGE with its fields")
