"""BatchUpdate. Steps that cannot be done are reported and left out, and the rest are one write."""

from collections import Counter
from collections.abc import Iterator
from itertools import count, islice

import msgspec

from ...shared.contracts.events import DropNode, Edit, PutEdge, PutNode
from ...shared.contracts.graphs import HasNode
from ...shared.epistemic.batch import read_operations
from ...shared.errors import EpigraphError, InvalidRequest, NotFound
from ...shared.wire import outline
from ...shared.wire.framing import MALFORMED
from ..concurrency.steps import pause
from .client import LocalClient
from .shapes import bytes_of
from .table import composite

_STEPS_PER_SLICE = 512


@composite("BatchUpdate")
async def batch_update(client: LocalClient, operations_msgpack: msgspec.Raw) -> object:
    batch, steps = _Batch(), outline.items(await bytes_of(operations_msgpack))
    try:
        for start in count(0, _STEPS_PER_SLICE):
            if not (some := list(islice(steps, _STEPS_PER_SLICE))):
                break
            batch.read(some, start)
            await pause()
    except MALFORMED as error:
        raise InvalidRequest(f"the operations must be a list: {error}") from None
    try:
        await client.apply(batch.edits.values())
    except NotFound:
        await batch.drop_dangling_edges(client)
        await client.apply(batch.edits.values())
    return {**batch.counts, "errors": list(batch.errors())}


class _Batch:
    def __init__(self) -> None:
        self.edits: dict[int, Edit] = {}  # by the step's number
        self.counts = Counter(read_operations([])[1])
        self._errors: dict[int, str] = {}

    def errors(self) -> Iterator[str]:
        return (f"op[{number}]: {self._errors[number]}" for number in sorted(self._errors))

    def read(self, steps: list[msgspec.Raw], first: int) -> None:
        """Decode steps numbered from `first`. If one is bad, decode them singly to find which."""
        try:
            edits, counts = read_operations(list(map(msgspec.msgpack.decode, steps)))
        except (EpigraphError, *MALFORMED) as error:
            if len(steps) == 1:
                self._errors[first] = f"{error!s:.200}"
            else:
                for number, step in enumerate(steps, first):
                    self.read([step], number)
        else:
            self.edits.update(enumerate(edits, first))
            self.counts.update(counts)

    async def drop_dangling_edges(self, client: LocalClient) -> None:
        """Leave out the steps that would add an edge when one of its ends is missing."""
        exists: dict[str, bool] = {}
        for number, edit in list(self.edits.items()):
            if isinstance(edit, PutNode | DropNode):
                exists[edit.id] = isinstance(edit, PutNode)
            elif isinstance(edit, PutEdge):
                for role, id in (("Source", edit.source), ("Target", edit.target)):
                    if id not in exists:
                        exists[id] = await client.call(HasNode(client.graph, id))
                    if not exists[id]:
                        self._errors[number] = f"{role} node {id!r} not found"
                        self.counts["added_edges"] -= 1
                        del self.edits[number]
                        break
            await pause()
