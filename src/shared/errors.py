"""One error tree for both sides. An error crosses the wire as its code and its message."""

from typing import ClassVar


class EpigraphError(Exception):
    """Any failure that Epigraph reports. Programs match on `code`, which never changes."""

    code: ClassVar[str] = "internal"


class AuthError(EpigraphError):
    """One side could not prove who it is."""

    code = "auth"


class AccessDenied(EpigraphError):
    """The caller is known, and may not do this."""

    code = "access_denied"


class NotFound(EpigraphError):
    """Something that the request depends on does not exist."""

    code = "not_found"


class Conflict(EpigraphError):
    """The request does not fit the current state, such as a stale `if_version`."""

    code = "conflict"


class InvalidRequest(EpigraphError):
    """The request or setting is malformed, and would fail in any state."""

    code = "invalid_request"


class LimitExceeded(EpigraphError):
    """The request is past one of the limits in `limits`."""

    code = "limit_exceeded"


class StorageError(EpigraphError):
    """The store cannot be written, or what it holds is damaged."""

    code = "storage"


class ShardUnavailable(EpigraphError, ConnectionError):
    """A daemon gave no answer. This is the one error after which a write may have been applied."""

    code = "shard_unavailable"


class Moved(EpigraphError):
    """The shards have changed, or are changing. The client follows, and raises this only if a
    move outlasts its timeout."""

    code = "moved"


_BY_CODE = {error.code: error for error in EpigraphError.__subclasses__()}


def error_from_wire(code: str, message: str) -> EpigraphError:
    return _BY_CODE.get(code, EpigraphError)(message)
