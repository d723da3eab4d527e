"""MCP's JSON-RPC messages, revisions and error codes.

The official SDK takes longer to import than a server may take to start, so only the tests use it.

Revisions up to 2025 begin with an `initialize` handshake. Later ones are stateless: there is no
handshake, and each request gives its revision and the client's capabilities in `_meta`.
"""

from typing import Any, Literal

import msgspec

from ...shared.entities.model import without_surrogates
from .schemas import Json

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_REVISIONS = ("2026-07-28",)

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
UNSUPPORTED_REVISION = -32022

META_PREFIX = "io.modelcontextprotocol/"
MAX_ERROR_CHARS = 4000  # an error may quote what the caller sent

_REVISION_KEY = META_PREFIX + "protocolVersion"
_CAPABILITIES_KEY = META_PREFIX + "clientCapabilities"

RequestId = str | int


class ProtocolError(Exception):
    """A failure that is sent as a JSON-RPC error, unlike a tool's failure, which is a result."""

    def __init__(self, code: int, message: str, **data: object) -> None:
        self.fields: Json = {"code": code, "message": message[:MAX_ERROR_CHARS]}
        if data:
            self.fields["data"] = data

    def reply(self, id: RequestId | None = None) -> Json:
        return {"jsonrpc": "2.0", "id": id, "error": self.fields}


class RpcRequest(msgspec.Struct):
    """A JSON-RPC request, or a notification if it has no id."""

    method: str
    params: Json | None = None
    id: RequestId | None = None
    jsonrpc: Literal["2.0"] = "2.0"

    def get(self, name: str, kind: Any) -> Any:
        """Return a parameter, which must be of the type `kind`."""
        try:
            return msgspec.convert((self.params or {}).get(name), kind)
        except msgspec.ValidationError as error:
            raise ProtocolError(INVALID_PARAMS, f"bad parameter {name!r}: {error}") from None

    @property
    def meta(self) -> Json:
        return self.get("_meta", Json | None) or {}

    @property
    def is_stateless(self) -> bool:
        return _REVISION_KEY in self.meta

    def stateless_revision(self) -> str:
        """Return the revision in `_meta`, after checking that its required fields are there."""
        meta = self.meta
        for key, kind, noun in (_REVISION_KEY, str, "string"), (_CAPABILITIES_KEY, dict, "object"):
            if not isinstance(meta.get(key), kind):
                raise ProtocolError(INVALID_PARAMS, f"params._meta needs the {noun} {key!r}")
        return str(meta[_REVISION_KEY])


def parse(data: bytes | bytearray) -> Any:
    """Decode the JSON of one message or batch."""
    try:
        return msgspec.json.decode(without_surrogates(data.decode(errors="replace")))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ProtocolError(PARSE_ERROR, f"the message is not JSON: {error}") from None


def as_request(message: object) -> RpcRequest:
    try:
        return msgspec.convert(message, RpcRequest)
    except msgspec.ValidationError as error:
        raise ProtocolError(INVALID_REQUEST, f"this is not a request: {error}") from None


def require_supported(revision: str) -> None:
    """Refuse a stateless revision that this server does not speak."""
    if revision not in STATELESS_REVISIONS:
        versions = {"supported": STATELESS_REVISIONS, "requested": revision}
        raise ProtocolError(UNSUPPORTED_REVISION, "Unsupported protocol version", **versions)
