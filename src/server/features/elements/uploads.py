"""The parts of batches that are too large for one frame, kept packed until the batch is applied."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain

import msgspec

from ....shared.contracts.events import Edit
from ....shared.contracts.graphs import StageEdits
from ....shared.errors import Conflict
from ....shared.limits import CALL_OVERHEAD_BYTES, STAGED_BATCH_SECS
from ....shared.names import account_of
from ....shared.properties import pack
from ...runtime.call import Call
from ...runtime.feature import Feature

_Key = tuple[str, str, str]  # agent, graph, upload

_decode = msgspec.msgpack.Decoder(list[Edit]).decode


@dataclass
class _Upload:
    parts: dict[int, bytes] = field(default_factory=dict)
    size: int = 0
    expiry: asyncio.TimerHandle | None = None


class Uploads(Feature):
    def __init__(self) -> None:
        self._uploads: dict[_Key, _Upload] = {}
        self._sizes: Counter[str] = Counter()  # by agent

    def keep(self, call: Call, request: StageEdits) -> None:
        key = (call.agent, request.graph, request.upload)
        packed = pack(request.edits)
        upload = self._drop(key)  # it stays dropped if this part is refused
        upload.parts[request.part] = packed
        upload.size += len(packed) + CALL_OVERHEAD_BYTES
        call.core.quotas.check_batch_size(call, self._sizes[account_of(call.agent)] + upload.size)
        upload.expiry = asyncio.get_running_loop().call_later(STAGED_BATCH_SECS, self._drop, key)
        self._uploads[key] = upload
        self._sizes[account_of(call.agent)] += upload.size

    @contextmanager
    def take(self, call: Call, name: str, count: int) -> Iterator[Iterator[Edit]]:
        """Give the edits of an upload of `count` parts. They count against the quota in this
        block."""
        upload = self._drop((call.agent, call.request.graph, name)) if count else _Upload()
        if len(upload.parts) != count or max(upload.parts, default=-1) >= count:
            raise Conflict("parts of the batch expired or were lost in a restart: send it again")
        self._sizes[account_of(call.agent)] += upload.size
        try:
            yield chain.from_iterable(map(_decode, map(upload.parts.pop, range(count))))
        finally:
            self._sizes[account_of(call.agent)] -= upload.size

    def _drop(self, key: _Key) -> _Upload:
        upload = self._uploads.pop(key, None) or _Upload()
        if upload.expiry:
            upload.expiry.cancel()
        self._sizes[account_of(key[0])] -= upload.size
        return upload
