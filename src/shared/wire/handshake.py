"""How a connection opens.

    client: Hello        daemon: Challenge        (plain)
    client: its release  daemon: Welcome          (sealed, which proves the key)

In place of either answer the daemon may send a plain Refusal, and close.
"""

import hashlib
import os
from collections.abc import Awaitable, Callable
from typing import Annotated

import msgspec

from ..errors import AuthError, error_from_wire
from ..version import PROTOCOL_VERSION, VERSION
from .auth import Credentials, derive
from .framing import Seal, frame

NONCE_BYTES = 32
FAREWELL_ID = 0
"""The call id of the reply that says why the daemon is closing the connection. No call has it."""

Nonce = Annotated[bytes, msgspec.Meta(min_length=NONCE_BYTES, max_length=NONCE_BYTES)]


class Greeting(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    pass


class Hello(Greeting, tag="epigraph"):
    protocol: int
    agent: str
    epoch: int
    nonce: Nonce


class Challenge(Greeting, tag="challenge"):
    nonce: Nonce


class Refusal(Greeting, tag="refusal"):
    code: str
    message: str


class Welcome(Greeting, tag="welcome"):
    session: bytes
    """The connection's id. Its events record it, so that a resent write is not applied twice."""
    position: int
    """The journal's last committed row."""
    folder: str
    """The data folder's fingerprint, so that a client knows whether it may auto-start this daemon.
    """
    release: str = ""
    """The daemon's release, if the client named its own. Daemons before 0.3 never send it."""


def seal_for(key: bytes, hello: bytes, challenge: bytes, *, daemon: bool) -> Seal:
    """Return one side's frame signer. Its keys depend on every byte of the two plain frames."""
    transcript = hashlib.sha256(hello + challenge).digest()
    from_client = derive(key, "client-frames", transcript)
    from_daemon = derive(key, "daemon-frames", transcript)
    return Seal(from_daemon, from_client) if daemon else Seal(from_client, from_daemon)


async def greet(
    credentials: Credentials,
    certificate: bytes | None,
    exchange: Callable[[bytes], Awaitable[bytes]],
) -> tuple[Seal, Welcome]:
    """Run the client's side of the handshake. `exchange` sends a frame and returns the reply's
    body.
    """
    if certificate:
        from .tls import check_pin  # slow to import

        check_pin(certificate, credentials.pin)
    nonce = os.urandom(NONCE_BYTES)
    hello = msgspec.msgpack.encode(
        Hello(PROTOCOL_VERSION, credentials.agent, credentials.epoch, nonce)
    )
    try:
        challenge = _unless_refusal(await exchange(frame(hello)))
        msgspec.msgpack.decode(challenge, type=Challenge)
        seal = seal_for(credentials.key, hello, challenge, daemon=False)
        welcome = seal.open(_unless_refusal(await exchange(seal.frame(VERSION.encode()))))
        return seal, msgspec.msgpack.decode(welcome, type=Welcome)
    except ValueError:
        raise AuthError("what answers there is not an Epigraph daemon: check the address") from None


def _unless_refusal(body: bytes) -> bytes:
    try:
        refusal = msgspec.msgpack.decode(body, type=Refusal)
    except ValueError:
        return body
    raise error_from_wire(refusal.code, refusal.message)
