"""Decodes this protocol's requests.

A frame may hold a whole graph, as a list with a number for each byte. Decoding that at once would
stall the event loop for seconds. So a large frame is first split in a thread, and its *bulk*
parameters stay encoded for the method to decode in steps.
"""

from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import astuple, replace

from ...shared.contracts.algorithms import MAX_SEEDS
from ...shared.errors import InvalidRequest, LimitExceeded
from ...shared.limits import MAX_FRAME_VALUES
from ...shared.names import BUS
from ...shared.wire import outline
from ...shared.wire.framing import MALFORMED
from .table import METHODS, NIL, Method

Bulk = dict[str, Raw]

_NO_PARAMS = Raw(b"\x80")
_MAX_FIELDS = 16  # more than a request or a method has
_MAX_CONTAINERS = 2 * MAX_SEEDS  # seeds are the only parameter that nests many


class MethodCall(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    id: int
    auth_token: str
    method: str
    graph: str = BUS
    params: Raw = NIL
    agent_id: str | None = None


_decode = msgspec.msgpack.Decoder(MethodCall).decode
_encode = msgspec.msgpack.Encoder().encode


def decode_request(frame: bytes) -> MethodCall:
    try:
        return _decode(frame)
    except MALFORMED as error:
        raise _invalid(error) from None


def split_bulk(frame: bytes) -> tuple[bytes, Bulk]:
    """Returns the frame with nil for its method's bulk parameters, and those parameters."""
    try:
        fields, bulk = _fields(frame), {}
        method = METHODS.get(msgspec.msgpack.decode(fields.get("method", NIL), type=str))
        if method and method.bulk and "params" in fields:
            params = _fields(fields["params"])
            bulk = {name: params[name] for name in method.bulk & params.keys()}
            fields["params"] = Raw(_encode(params | dict.fromkeys(bulk, NIL)))
            frame = _encode(fields)
        if outline.holds_more_than(frame, MAX_FRAME_VALUES * 2):  # the largest properties fit
            raise LimitExceeded(f"the request is past the limit of {MAX_FRAME_VALUES * 2} values")
    except MALFORMED as error:
        raise _invalid(error) from None
    return frame, bulk


def arguments_of(request: MethodCall, method: Method, bulk: Bulk | None) -> tuple[Any, ...]:
    try:
        params = method.decode(_NO_PARAMS if request.params == NIL else request.params)
    except MALFORMED as error:
        raise InvalidRequest(f"bad params of {request.method}: {error!s:.200}") from None
    return astuple(replace(params, **bulk) if bulk else params)


def _fields(packed: outline.Packed) -> dict[str, Raw]:
    if outline.width(packed) > 2 * _MAX_FIELDS:
        raise ValueError("it has unknown fields")
    return dict(outline.entries(packed, _MAX_CONTAINERS))


def _invalid(error: Exception) -> InvalidRequest:
    return InvalidRequest(f"invalid request: {error!s:.200}")
