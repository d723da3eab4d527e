"""Sends a request's JSON form to a daemon unchecked, so that only the daemon validates it."""

from contextlib import suppress
from datetime import datetime
from itertools import count
from time import monotonic
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from msgspec import Struct

from ...client.api.modes import run_now
from ...client.net.blocking_pipe import BlockingNetwork
from ...client.net.dialer import Dialer
from ...client.net.wire import UNSENT, Outgoing, Reply
from ...shared.contracts.base import Packed
from ...shared.contracts.service import Ping
from ...shared.contracts.table import OPERATIONS
from ...shared.errors import InvalidRequest, ShardUnavailable
from ...shared.properties import pack
from ...shared.vectors import pack_vector
from ...shared.wire.handshake import FAREWELL_ID
from ..forms import Extensions
from .package import Json


class RawConnection:
    """One connection that never resends, since a resend could hide a fault."""

    def __init__(self, dialer: Dialer) -> None:
        self._dialer = dialer
        self._ids = count(1)
        try:
            connecting = dialer.connect(BlockingNetwork(), None, [], False, dialer.timeout)
            self._connection = run_now(connecting)
        except OSError as error:
            raise ShardUnavailable(f"cannot reach {dialer.endpoint.name}: {error}") from None

    def call(self, operation: str, request: Json) -> Reply:
        id, fields = next(self._ids), dict(request)
        around = fields.pop("cause", None), fields.pop("extensions", None)
        known = OPERATIONS.get(operation)
        packed = pack([id, _wire_form(known, fields) if known else [operation], *around])
        pipe, wire = self._connection.pipe, self._connection.wire
        deadline = monotonic() + self._dialer.timeout
        try:
            pipe.send(wire.frame([Outgoing(id, Ping(), msgspec.Raw(packed), UNSENT, [])]))
            while monotonic() < deadline:
                for reply in wire.replies(pipe.read()):
                    if reply.id in (id, FAREWELL_ID):
                        return reply
        except OSError as error:
            raise ShardUnavailable(f"the connection failed: {error}") from None
        raise ShardUnavailable(f"no answer came in {self._dialer.timeout} seconds")

    def close(self) -> None:
        self._connection.pipe.close()


def _wire_form(kind: Any, value: Any) -> Any:
    """Converts a value from its JSON form to its wire form. One of the wrong type is kept."""
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if kind == Packed:
        return pack(value) if isinstance(value, dict) else value
    if origin is Annotated:
        return _wire_form(arguments[0], value)
    if origin in (Union, UnionType):
        return _wire_form(_member(arguments, value), value)
    if origin in (bytes, datetime):
        with suppress(ValueError):
            return msgspec.convert(value, origin)
    if isinstance(value, list) and origin in (list, tuple):
        fixed = origin is tuple and arguments[-1] is not Ellipsis
        kinds = (*arguments, *[Any] * len(value)) if fixed else arguments[:1] * len(value)
        return list(map(_wire_form, kinds, value))
    if isinstance(value, dict) and origin is dict:
        return {key: _wire_form(arguments[1], item) for key, item in value.items()}
    if isinstance(value, dict) and isinstance(origin, type) and issubclass(origin, Struct):
        return _struct(origin, dict(value))
    return value


def _member(kinds: tuple[Any, ...], value: Any) -> Any:
    tag = value.get("op") if isinstance(value, dict) else None
    tagged = (kind for kind in kinds if tag is not None and _tag_of(kind) == tag)
    return next(tagged, kinds[0])


def _tag_of(kind: Any) -> object:
    return getattr(getattr(kind, "__struct_config__", None), "tag", None)


def _struct(struct: type[Struct], given: Json) -> Any:
    with suppress(
        ValueError
    ):  # an inner object has no extensions on the wire, so the gateway drops them too
        msgspec.convert(given.get("extensions"), Extensions)
        given.pop("extensions", None)
    config, fields = struct.__struct_config__, {}
    for field in msgspec.structs.fields(struct):
        name = "properties" if field.name == "packed" else field.encode_name
        if name == "vector" and field.type is bytes and name in given:
            fields[name] = _vector(given.pop(name))
        elif name in given:
            fields[name] = _wire_form(field.type, given.pop(name))
        elif config.array_like and field.required:
            break  # the array ends where a field is missing
        elif config.array_like:
            factory = field.default_factory
            fields[name] = factory() if callable(factory) else field.default
    else:
        fields |= {name: item for name, item in given.items() if name != config.tag_field}
    if not config.array_like:
        return given | fields
    if config.tag is None:
        return [*fields.values()]
    tag = config.tag if struct in OPERATIONS.values() else given.get(str(config.tag_field))
    return [tag, *fields.values()]


def _vector(value: Any) -> Any:
    with suppress(ValueError, InvalidRequest):
        return pack_vector(msgspec.convert(value, list[float]))
    return value
