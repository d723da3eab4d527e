"""The parts of batches that are too large for one frame, kept until the batch is applied."""

import asyncio
from dataclasses import dataclass, field

from ...shared.contracts.events import Edit
from ...shared.contracts.graphs import ApplyBatch, StageEdits
from ...shared.errors import Conflict, LimitExceeded
from ...shared.limits import CALL_OVERHEAD_BYTES, MAX_STAGED_BYTES, STAGED_BATCH_SECS
from ...shared.properties import pack

_Key = tuple[str, str, str]  # agent, graph, upload


@dataclass
class _Upload:
    parts: dict[int, list[Edit]] = field(default_factory=dict)
    size: int = 0
    expiry: asyncio.TimerHandle | None = None


class Uploads:
    def __init__(self) -> None:
        self._uploads: dict[_Key, _Upload] = {}
        self._size = 0

    def keep(self, agent: str, request: StageEdits) -> None:
        key = (agent, request.graph, request.upload)
        size = len(pack(request.edits)) + CALL_OVERHEAD_BYTES
        if self._size + size > MAX_STAGED_BYTES:
            self._drop(key)
            raise LimitExceeded(
                f"unfinished batches are past the limit of {MAX_STAGED_BYTES} bytes"
            )
        upload = self._drop(key)
        upload.parts[request.part] = request.edits
        upload.size += size
        upload.expiry = asyncio.get_running_loop().call_later(STAGED_BATCH_SECS, self._drop, key)
        self._uploads[key] = upload
        self._size += upload.size

    def take(self, agent: str, request: ApplyBatch) -> list[list[Edit]]:
        parts = self._drop((agent, request.graph, request.upload)).parts
        if len(parts) != request.parts or max(parts) >= request.parts:
            raise Conflict("parts of the batch expired or were lost in a restart: send it again")
        return [parts[number] for number in range(request.parts)]

    def _drop(self, key: _Key) -> _Upload:
        upload = self._uploads.pop(key, None) or _Upload()
        if upload.expiry:
            upload.expiry.cancel()
        self._size -= upload.size
        return upload
