"""Collects the changes of one write to a taxonomy, and applies them together.

It works on a copy of the tree, so a write that is refused halfway changes nothing.
"""

from collections.abc import Callable
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from ....shared.contracts.events import DropEdge, DropNode, PutEdge, PutNode
from ....shared.contracts.records import Written
from ....shared.contracts.taxonomy_records import (
    MAX_TAXONOMY_RECORD_BYTES,
    LedgerEntry,
    TaxonomyNode,
)
from ....shared.errors import LimitExceeded
from ....shared.limits import SLICE_BYTES, SLICE_ITEMS
from ....shared.properties import pack
from ...concurrency.steps import Steps, finish
from ...runtime.call import Call
from ...runtime.derived import build, updating
from ...runtime.long_calls import edit_in_slices
from . import stored
from .learning import learner_of
from .stored import TaxonomyIndex
from .tree import Route

_CHILD_OF = pack({"type": "child_of"})


class Transaction:
    def __init__(self, call: Call, index: TaxonomyIndex) -> None:
        self.call, self.index = call, index
        self.tree = index.tree.copy()
        self.now = datetime.now(UTC)
        self.changes: list[PutNode | DropNode | PutEdge | DropEdge] = []
        self.bytes = 0
        self._lines: dict[str, tuple[int, LedgerEntry]] = {}

    def latest(self, fingerprint: str) -> LedgerEntry | None:
        appended = self._lines.get(fingerprint)
        return appended[1] if appended else self.index.latest(fingerprint)

    def append(self, entry: LedgerEntry) -> None:
        """Appends a line to the ledger. The message's text is stored once, in its own node."""
        fingerprint = entry.fingerprint
        if entry.text and entry.text != stored.text_of(self.index.graph, fingerprint):
            self.put(stored.MESSAGE + fingerprint, stored.Message(entry.text))
        appended = self._lines.get(fingerprint)
        number = 1 + (appended[0] if appended else self.index.lines.get(fingerprint, 0))
        self._lines[fingerprint] = number, entry
        self.put(stored.line_id(fingerprint, number), checked_record(replace(entry, text=None)))

    def commit_route(self, route: Route, author: str | None) -> None:
        """Adds the new nodes that a route needs."""
        for node in route.new:
            self.put_node(replace(node, created_at=self.now, created_by=author))

    def put_node(self, node: TaxonomyNode) -> None:
        """Adds or replaces a node. Its parent must already exist."""
        id, before = stored.NODE + node.id, self.tree.nodes.get(node.id)
        self.tree.put(node)
        self.put(id, checked_record(node))
        if node.id in self.tree.retired:
            del self.tree.retired[node.id]
            self.changes.append(DropNode(stored.RETIRED + node.id))
        if node.parent_id and not (before and before.parent_id == node.parent_id):
            self.changes.append(PutEdge(id, stored.NODE + node.parent_id, _CHILD_OF))

    def retire(self, id: str, into: str | None) -> None:
        """Records that a node is merged `into` another or removed, and drops it if it exists."""
        if id in self.tree.nodes:
            self.tree.drop(id)
            self.changes.append(DropNode(stored.NODE + id))
        self.tree.retired[id] = into
        self.put(stored.RETIRED + id, stored.RetiredNode(id, into))

    def put(self, id: str, record: object) -> None:
        self.changes.append(change := PutNode(id, pack(record)))
        self.bytes += len(change.packed)

    def write(self, result: object = None) -> Written:
        """Applies the changes and updates the index. A resent request is answered with `result`."""
        call = self.call
        written = call.write([*self.changes], result)
        with updating(call.loaded, self.index):
            for change in self.changes:
                if isinstance(change, PutNode | DropNode):
                    self.index.note(change.id)
        learner_of(call, self.index)
        return written


def checked_record(record: TaxonomyNode | LedgerEntry) -> object:
    """Returns a packed record, after checking its size and that it can be decoded again.

    A record that could not be decoded would stop the index from ever being built.
    """
    packed = pack(record)
    try:
        msgspec.msgpack.decode(packed, type=type(record))
    except msgspec.ValidationError as error:
        raise LimitExceeded(f"a taxonomy cannot keep this: {error}") from None
    if len(packed) > MAX_TAXONOMY_RECORD_BYTES:
        raise LimitExceeded(f"a path and its axes have at most {MAX_TAXONOMY_RECORD_BYTES} bytes")
    return msgspec.Raw(packed)


async def write_in_steps(call: Call, work: Callable[[Transaction], Steps[None]]) -> Written:
    """Runs a transaction of any size in steps, so that it does not stall the event loop."""
    async with call.frozen():
        transaction = Transaction(call, await build(call.loaded, TaxonomyIndex))
        await finish(work(transaction))
        if len(transaction.changes) <= SLICE_ITEMS // 4 and transaction.bytes <= SLICE_BYTES:
            return transaction.write()
        try:
            return await edit_in_slices(call, transaction.changes)
        finally:
            call.loaded.derived.pop(TaxonomyIndex, None)
