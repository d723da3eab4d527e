"""JSON replies, and the status of each error."""

from collections.abc import Mapping

import msgspec
from starlette.responses import Response

from ...client.chat import ModelFailed
from ...shared import errors
from ..cli.output import plain


class Problem(msgspec.Struct):
    """What went wrong. Programs match on `code`."""

    code: str
    """The kind of error, such as `not_found`."""
    message: str
    """What went wrong, for a person or a model to read."""


class Unavailable(errors.EpigraphError):
    """The gateway cannot take the request now, and may later."""

    code = "unavailable"


STATUSES: dict[type[errors.EpigraphError], int] = {
    errors.InvalidRequest: 400,
    errors.AuthError: 401,
    errors.AccessDenied: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.LimitExceeded: 413,
    errors.StorageError: 500,
    ModelFailed: 502,
    errors.ShardUnavailable: 503,
    errors.Moved: 503,
    Unavailable: 503,
}

# Replies hold agents' text: no browser may take it for a page, and no cache may keep it.
HEADERS = {"x-content-type-options": "nosniff", "cache-control": "no-store"}

_encode = msgspec.json.Encoder().encode


def to_json(value: object) -> bytes:
    try:
        return _encode(value)
    except TypeError:  # a map inside properties may have keys that JSON lacks, such as null
        return _encode(plain(value))


def reply(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(value), status, {**HEADERS, **(headers or {})}, "application/json")


def refusal(error: errors.EpigraphError) -> Response:
    status = STATUSES.get(type(error), 500)
    challenge = {"www-authenticate": "Bearer"} if status == 401 else None
    return reply(Problem(error.code, str(error)), status, challenge)
