"""Corrects a node's properties without changing the types of the values in them.

JSON has no times or bytes, and a browser reads 2.0 as 2. So the browser sends each edited value as
JSON text, and the types are taken from the value that it replaces.
"""

from contextlib import suppress
from datetime import datetime
from itertools import zip_longest

import msgspec

from ...shared.contracts.base import Cause, NodeId, Version
from ...shared.contracts.graphs import GetNode, UpdateNode
from ...shared.contracts.records import Written
from ...shared.errors import InvalidRequest
from ...shared.properties import pack_properties
from ...shared.times import parse_time
from ..forms import Body
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .pages import API


class CorrectNode(Body, kw_only=True):
    graph: str
    id: NodeId
    if_version: Version
    edited: dict[str, str]
    """The new values by key, each as JSON text."""
    unset: tuple[str, ...] = ()
    cause: Cause | None = None


@endpoint("POST", API + "correct")
async def correct(caller: Caller, body: CorrectNode) -> Written:
    old = await caller.router.call(GetNode(body.graph, body.id)) or {}
    new = {key: _typed_like(old.get(key), _parse(key, text)) for key, text in body.edited.items()}
    request = UpdateNode(
        body.graph, body.id, pack_properties(new), body.unset, if_version=body.if_version
    )
    return await caller.router.call(request, body.cause)


def _parse(key: str, text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidRequest(f"“{key}” is not JSON: {error}") from None


def _typed_like(old: object, new: object) -> object:
    """Returns `new`, with each value in it given the type of the value that it replaces."""
    match old, new:
        case dict() as before, dict() as after:
            # JSON turns a key that is not text, such as a number, into text.
            keys = {key if isinstance(key, str) else _as_json(key): key for key in before}
            after = {keys.get(key, key): item for key, item in after.items()}
            return {key: _typed_like(before.get(key), item) for key, item in after.items()}
        case list() as before, list() as after:
            # An item that only moved is found by its value, and an edited one by its position.
            unedited = {_as_json(item): item for item in before}
            return [
                _typed_like(unedited.get(_as_json(item), at_position), item)
                for item, at_position in zip_longest(after, before[: len(after)])
            ]
        case float(), int() as number if not isinstance(number, bool):
            return float(number)
        case datetime(), str() as text:
            with suppress(InvalidRequest):
                return parse_time(text)
        case bytes(), str() as text:
            with suppress(msgspec.ValidationError):
                return msgspec.convert(text, bytes)
    return new


def _as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
