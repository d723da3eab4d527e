"""Who may speak this protocol, and the token on each of its requests.

A token is HMAC-SHA256 of the request's id alone. It covers no body and can be replayed, which is
why the protocol is kept to the daemon's own user unless a setting says otherwise.
"""

import asyncio
import os
import re
import socket
import struct
import sys
from hmac import compare_digest

import msgspec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

from ...shared.errors import AuthError
from ...shared.limits import MAX_GREETING_BYTES
from ...shared.settings import Settings, variable_name
from ...shared.wire.framing import HEADER_BYTES

WRONG_TOKEN = (
    f"Authentication failed: give the client the daemon's secret ({variable_name('auth_secret')})"
)

# Only the start of the first request is read before authentication. No decoder accepts half a
# message, so these patterns find its id and token.
_ID = re.compile(rb"\xa2id([\x00-\x7f]|\xcc.|\xcd..|\xce.{4}|[\xcf\xd3].{8})", re.DOTALL)
_TOKEN = re.compile(rb"\xaaauth_token(?:\xd9\x40|\xda\x00\x40)([0-9a-f]{64})")

# SO_PEERCRED and macOS's LOCAL_PEERCRED both put the user's id in their second word.
_PEER_OPTION = (socket.SOL_SOCKET, socket.SO_PEERCRED) if sys.platform == "linux" else (0, 1)
_PEER = struct.Struct("4xI4x")


class Tokens:
    def __init__(self, secret: str) -> None:
        self._keyed = HMAC(secret.encode(), SHA256())

    def is_valid(self, id: int, token: str) -> bool:
        mac = self._keyed.copy()
        mac.update(b"%d" % id)
        return compare_digest(mac.finalize().hex().encode(), token.encode())

    def proved_by(self, opening: bytes) -> bool:
        """Return whether a connection's first bytes hold a valid token, or False if more are
        needed.

        Raises `AuthError` once it is clear that they do not.
        """
        token = _TOKEN.search(opening, HEADER_BYTES, MAX_GREETING_BYTES)
        if token and self.is_valid(first_id(opening), token[1].decode()):
            return True
        if len(opening) >= HEADER_BYTES + int.from_bytes(opening[:HEADER_BYTES]):
            raise AuthError(WRONG_TOKEN)
        if len(opening) >= MAX_GREETING_BYTES:
            raise AuthError(
                f"{WRONG_TOKEN}, and put id and auth_token in the first {MAX_GREETING_BYTES} bytes"
            )
        return False


def first_id(opening: bytes) -> int:
    """Return the request id in a connection's first bytes, or 0."""
    id = _ID.search(opening, HEADER_BYTES, MAX_GREETING_BYTES)
    return msgspec.msgpack.decode(id[1], type=int) if id else 0


def check_origin(settings: Settings, transport: asyncio.Transport) -> None:
    """Raise `AuthError` unless the settings allow this protocol from this peer."""
    allowed = settings.epistemic_clients
    if allowed == "none" or (allowed == "local" and not _is_own_user(transport)):
        where = "nowhere" if allowed == "none" else "only on its Unix socket, from its own user"
        raise AuthError(
            f"this daemon accepts epistemic-graph's clients {where}:"
            " see `epigraph serve --epistemic-clients`"
        )


def _is_own_user(transport: asyncio.Transport) -> bool:
    peer = transport.get_extra_info("socket")
    if peer.family != socket.AF_UNIX:
        return False
    return _PEER.unpack(peer.getsockopt(*_PEER_OPTION, _PEER.size)) == (os.geteuid(),)
