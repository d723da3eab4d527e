"""A connection in epistemic-graph's protocol.

Its requests run one at a time, so each sees those before it and replies come in their order.
"""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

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
from ...shared.wire.outline import MAP_HEADERS
from ..net.connection import Connection
from ..net.server import Server
from ..runtime.call import Call
from . import admin, algorithms, batches, channels, elements, memory, transfer  # noqa: F401
from .agents import agent_of
from .client import LocalClient, dispatch
from .requests import Bulk, MethodCall, arguments_of, decode_request, split_bulk
from .table import METHODS, Method, unsupported
from .tokens import WRONG_TOKEN, Tokens, check_origin, first_id

logger = logging.getLogger(__name__)

MAX_FRAME_BYTES = MAX_REPLY_FRAME_BYTES  # a whole graph is one frame, in a request or a reply

_ANY_FRAME = 2 * MAX_FRAME_BYTES
_REQUEST_TASK = 0  # the key of the request's task; calls count from 1


class _RequestId(msgspec.Struct, gc=False):
    id: int


_encode = msgspec.msgpack.Encoder().encode
_unpacker = ThreadPoolExecutor(1)  # more threads would take more of the GIL from the event loop


def error_frame(id: int, error: EpigraphError) -> bytes:
    return frame(_encode({"id": id, "error": str(error)}))


class EpistemicProtocol:
    """Recognises and authenticates connections by the token on their first request."""

    def __init__(self, server: Server, secret: str) -> None:
        self._server = server
        self._tokens = Tokens(secret)

    def recognises(self, opening: bytes) -> bool:
        """Whether the first frame is a map. In Epigraph's own protocol it is an array."""
        return opening[HEADER_BYTES] in MAP_HEADERS

    def authenticate(self, opening: bytes, transport: asyncio.Transport) -> bool:
        check_origin(self._server.core.settings, transport)
        if proved := self._tokens.proved_by(opening):
            self._server.connections.check_room(OPERATOR)
        return proved

    def refusal(self, opening: bytes, error: EpigraphError) -> bytes:
        return error_frame(first_id(opening), error)

    def connect(self, transport: asyncio.Transport) -> Connection:
        return EpistemicConnection(self._server, transport, self._tokens)


class EpistemicConnection(Connection):
    _method: Method

    def __init__(self, server: Server, transport: asyncio.Transport, tokens: Tokens) -> None:
        super().__init__(server, transport, OPERATOR)
        self._reader.max_bytes = MAX_FRAME_BYTES
        self._max_unanswered_bytes = _ANY_FRAME
        self._tokens = tokens
        self._request_id = 0
        self._highest_id = -1

    def serve(self, frame: bytes) -> None:
        if self._unanswered_bytes:  # read no more until the current request is answered
            self._frames.appendleft(frame)
            self._max_unanswered_bytes = 0
            return
        self._unanswered_bytes = len(frame) + 1
        if len(frame) > SLICE_BYTES:
            self.tasks[_REQUEST_TASK] = asyncio.create_task(self._serve_large(frame))
        else:
            self._serve(frame)

    def reply(self, call: Call, result: object) -> None:
        self._answer(_shaped(self._method, result))

    def flush(self) -> None:
        """Do nothing, since each reply is written as soon as it is ready."""

    def say_farewell(self, reason: EpigraphError) -> None:
        if isinstance(reason, LimitExceeded):
            self._write(error_frame(0, reason))

    async def _serve_large(self, frame: bytes) -> None:
        try:
            frame, bulk = await asyncio.get_running_loop().run_in_executor(
                _unpacker, split_bulk, frame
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

    def _authenticate(self, frame: bytes) -> MethodCall:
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

    def _start(self, request: MethodCall, bulk: Bulk | None) -> None:
        method = METHODS.get(request.method)
        if method is None:
            raise unsupported(request.method)
        agent, graph = agent_of(request.agent_id) if request.agent_id else OPERATOR, request.graph
        arguments = arguments_of(request, method, bulk)
        loaded = self._server.core.graphs.peek(graph)
        may_be_missing = method.on_graph and not (graph == BUS or (loaded and loaded.graph.exists))
        if method.shape and not may_be_missing:
            self._method = method
            dispatch(self._server, self, agent, self.id, method.function(graph, *arguments))
        else:
            client = LocalClient(self._server, agent, self.id, graph)
            self.tasks[_REQUEST_TASK] = asyncio.create_task(
                self._run(client, method, arguments, may_be_missing)
            )

    async def _run(
        self, client: LocalClient, method: Method, arguments: tuple[Any, ...], may_be_missing: bool
    ) -> None:
        try:
            if may_be_missing:
                await client.require(client.graph)
            if method.shape:
                self._method = method
                request = method.function(client.graph, *arguments)
                dispatch(self._server, self, client.agent, self.id, request)
            else:
                self._answer(await method.function(client, *arguments))
        except EpigraphError as error:
            self._answer(error)
        except Exception:
            logger.exception("%s failed on %r", method.function.__name__, client.graph)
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
    """Convert an operation's result to the form that a direct method replies with."""
    assert method.shape
    if method.none_if_missing and isinstance(result, NotFound):
        result = None
    return result if isinstance(result, EpigraphError) else method.shape(result)


def _id_in(frame: bytes) -> int:
    try:
        return msgspec.msgpack.decode(frame, type=_RequestId).id
    except MALFORMED:
        return 0
