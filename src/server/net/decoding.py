"""Decodes the calls in a frame. A bad call gets its own error, and the others still run."""

import re
from typing import Annotated, Any, Union

import msgspec

from ...shared.contracts.base import Cause, ExtensionKey
from ...shared.contracts.table import OPERATIONS
from ...shared.errors import EpigraphError, InvalidRequest, LimitExceeded
from ...shared.limits import MAX_CALLS_PER_FRAME, MAX_FRAME_VALUES
from ...shared.validation import explain_field
from ...shared.wire import outline
from ...shared.wire.framing import MALFORMED

CallId = Annotated[int, msgspec.Meta(ge=1, le=2**63 - 1)]


class Envelope(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """One call as it travels: its id, its request, and optionally a cause and extensions."""

    id: CallId
    request: Union[*OPERATIONS.values()]  # type: ignore[valid-type]
    cause: Cause | None = None
    extensions: dict[ExtensionKey, msgspec.Raw] | None = None


class _Numbered(msgspec.Struct, array_like=True):
    id: CallId


class _Named(_Numbered):
    request: list[msgspec.Raw]


_PATH = re.compile(r"(?:key` in `)?\$\[(\d+)\](?:\[(\d+)\])?(.*)`")

_decode_calls = msgspec.msgpack.Decoder(list[Envelope]).decode
_decode_call = msgspec.msgpack.Decoder(Envelope).decode


def decode_calls(body: bytes) -> list[Envelope]:
    """Return a frame's calls. The `request` of a bad call is the error to answer it with.

    Raises if the frame is not a list of calls at all, or is too large.
    """
    try:
        if len(body) > MAX_CALLS_PER_FRAME:
            _check_size(body)
        try:
            return _decode_calls(body)
        except MALFORMED:
            calls = msgspec.msgpack.decode(body, type=list[msgspec.Raw])
            return list(map(_decode_or_explain, calls))
    except MALFORMED as error:
        raise InvalidRequest(
            f"a frame must be an array of [id, request] arrays: {error!s:.200}"
        ) from None


def _check_size(body: bytes) -> None:
    """Refuse a frame with too many calls or values, before any of them is decoded."""
    if outline.width(body) > MAX_CALLS_PER_FRAME:
        raise LimitExceeded(f"a frame holds at most {MAX_CALLS_PER_FRAME} calls")
    if outline.holds_more_than(body, MAX_FRAME_VALUES):
        raise LimitExceeded(f"a frame holds at most {MAX_FRAME_VALUES} values")


def _decode_or_explain(raw: msgspec.Raw) -> Envelope:
    try:
        return _decode_call(raw)
    except MALFORMED as error:
        return Envelope(msgspec.msgpack.decode(raw, type=_Numbered).id, _explain(raw, str(error)))


def _explain(raw: msgspec.Raw, problem: str) -> EpigraphError:
    """Turn the decoder's complaint about an array index into one that names the field."""
    try:
        tag = msgspec.msgpack.decode(msgspec.msgpack.decode(raw, type=_Named).request[0], type=str)
    except (*MALFORMED, IndexError):
        return InvalidRequest("a request must be an array that starts with an operation's name")
    operation: Any = OPERATIONS.get(tag)
    if operation is None:
        return InvalidRequest(f"unknown operation {tag[:80]!r}")
    fields = operation.__struct_fields__
    complaint, _, location = problem.rpartition(" - at `")  # the last, as it may quote the caller
    if path := _PATH.fullmatch(location):
        problem = complaint
    if path and path[1] != "1":
        sentence = explain_field(Envelope.__struct_fields__[int(path[1])], problem)
    elif path and path[2]:
        sentence = explain_field(fields[int(path[2]) - 1] + path[3], problem)
    else:
        sentence = f"{problem[:200]} (its fields are {', '.join(fields) or 'none'})"
    too_large = problem.startswith("Expected") and "<=" in problem
    return (LimitExceeded if too_large else InvalidRequest)(f"bad {tag}: {sentence}")
