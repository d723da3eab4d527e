"""A connection in epistemic-graph's protocol.

Its requests run one at a time, so each sees those before it and replies come in their order.
"""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import msgspec

from ...shared.errors import AuthError, EpigraphError, InvalidRequest, LimitExceeded, NotFound
from ...shared.limits import (
    CALL_OVERHEAD_BYTES,
    MAX_GREETING_BYTES,
    MAX_REPLY_FRAME_BYTES,
    SLICE_BYTES,
)
from ...shared.names import BUS, OPERATOR
from ...shared.wire.framing import HEADER_BYTES, MALFORMED, frame
from ..features.feeds import ledger  # noqa: F401
from ..net.connection import Connection
from ..runtime.call import Call
from . import algorithms, batches, channels, elements, memory, transfer  # noqa: F401
from .agents import agent_of
from .client import Errand, dispatch
from .requests import Bulk, Request, arguments_of, decode_request, lighten
from .table import METHODS, Method, unsupported
from .tokens import WRONG_TOKEN, Tokens, first_id

if TYPE_CHECKING:
    from ..process.assembly import Shard

logger = logging.getLogger(__name__)

MAX_FRAME_BYTES = MAX_REPLY_FRAME_BYTES  # a whole graph travels in one frame, either way

_ANY_FRAME = 2 * MAX_FRAME_BYTES
_ERRAND = 0  # the key of the request's task; calls count from 1


class _Numbered(msgspec.Struct, gc=False):
    id: int


_encode = msgspec.msgpack.Encoder().encode
_unpacker = ThreadPoolExecutor(1)  # each busy thread takes a turn at the GIL from the loop


def error_frame(id: int, error: EpigraphError) -> bytes:
    return frame(_encode({"id": id, "error": str(error)}))


class EpistemicConnection(Connection):
    _method: Method

    def __init__(self, shard: "Shard", transport: asyncio.Transport, tokens: Tokens) -> None:
        super().__init__(shard, transport, OPERATOR)
        self._reader.max_bytes = MAX_FRAME_BYTES
        self._max_unanswered_bytes = _ANY_FRAME
        self._tokens = tokens
        self._request_id = 0
        self._highest_id = -1

    def serve(self, frame: bytes) -> None:
        if self._unanswered_bytes:  # the client is ahead: take no more until it has its answer
            self._frames.appendleft(frame)
            self._max_unanswered_bytes = 0
            return
        self._unanswered_bytes = len(frame) + 1
        if len(frame) > SLICE_BYTES:
            self.tasks[_ERRAND] = asyncio.create_task(self._serve_large(frame))
        else:
            self._serve(frame)

    def reply(self, call: Call, result: object) -> None:
        self._answer(_shaped(self._method, result))

    def flush(self) -> None:
        """Each reply has been written as it came."""

    def say_farewell(self, reason: EpigraphError) -> None:
        if isinstance(reason, LimitExceeded):
            self._write(error_frame(0, reason))

    async def _serve_large(self, frame: bytes) -> None:
        try:
            frame, bulk = await asyncio.get_running_loop().run_in_executor(
                _unpacker, lighten, frame
            )
        except EpigraphError as error:
            self._request_id = first_id(bytes(HEADER_BYTES) + frame[:MAX_GREETING_BYTES])
            self._answer(error)
        else:
            self._serve(frame, bulk)

    def _serve(self, frame: bytes, bulk: Bulk | None = None) -> None:
        try:
            self._start(self._authenticate(frame), bulk)
        except EpigraphError as error:
            self._answer(error)

    def _authenticate(self, frame: bytes) -> Request:
        try:
            request = decode_request(frame)
        except InvalidRequest:
            self._request_id = _id_in(frame)
            raise
        self._request_id = id = request.id
        if not self._tokens.is_valid(id, request.auth_token):
            raise AuthError(WRONG_TOKEN)
        if id <= self._highest_id:
            raise AuthError(f"ids must rise within a connection: {id} follows {self._highest_id}")
        self._highest_id = id
        return request

    def _start(self, request: Request, bulk: Bulk | None) -> None:
        method = METHODS.get(request.method)
        if method is None:
            raise unsupported(request.method)
        agent, graph = agent_of(request.agent_id) if request.agent_id else OPERATOR, request.graph
        arguments = arguments_of(request, method, bulk)
        resident = self._shard.library.peek(graph)
        in_doubt = method.on_graph and not (graph == BUS or (resident and resident.graph.exists))
        if method.shape and not in_doubt:
            self._method = method
            dispatch(self._shard, self, agent, self.id, method.function(graph, *arguments))
        else:
            errand = Errand(self._shard, agent, self.id, graph)
            self.tasks[_ERRAND] = asyncio.create_task(
                self._run(errand, method, arguments, in_doubt)
            )

    async def _run(
        self, errand: Errand, method: Method, arguments: tuple[Any, ...], in_doubt: bool
    ) -> None:
        try:
            if in_doubt:
                await errand.require(errand.graph)
            if method.shape:
                self._method = method
                request = method.function(errand.graph, *arguments)
                dispatch(self._shard, self, errand.agent, self.id, request)
            else:
                self._answer(await method.function(errand, *arguments))
        except EpigraphError as error:
            self._answer(error)
        except Exception:
            logger.exception("%s failed on %r", method.function.__name__, errand.graph)
            self._answer(EpigraphError("the call failed inside the daemon: its log has the cause"))

    def _answer(self, result: object) -> None:
        if isinstance(result, EpigraphError):
            reply = error_frame(self._request_id, result)
        else:
            reply = frame(_encode({"id": self._request_id, "result": result}))
        if len(reply) > MAX_FRAME_BYTES:
            self._answer(LimitExceeded(f"the result is past the limit of {MAX_FRAME_BYTES} bytes"))
            return
        self._unanswered_bytes, self._max_unanswered_bytes = 0, _ANY_FRAME
        self._write(reply)
        if (self._frames or self.held > CALL_OVERHEAD_BYTES) and not self._flush_due:
            self._schedule()


def _shaped(method: Method, result: object) -> object:
    assert method.shape
    if method.tolerant and isinstance(result, NotFound):
        result = None
    return result if isinstance(result, EpigraphError) else method.shape(result)


def _id_in(frame: bytes) -> int:
    try:
        return msgspec.msgpack.decode(frame, type=_Numbered).id
    except MALFORMED:
        return 0
