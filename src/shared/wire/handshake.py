"""How a connection opens.

    client: Hello        daemon: Challenge        (plain)
    client: empty frame  daemon: Welcome          (sealed, which proves the key)

In place of either answer the daemon may send a plain Refusal, and close.
"""

import hashlib
from typing import Annotated

import msgspec

from .auth import derive
from .framing import Seal

NONCE_BYTES = 32
FAREWELL_ID = 0
"""No call has it. A reply with it says why the daemon is closing the connection."""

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
    """Stored in the events that this connection causes, so that none is applied twice."""
    position: int
    """The journal's last committed row."""
    folder: str
    """The data folder's fingerprint, so that no client starts a stand-in on another folder."""


def seal_for(key: bytes, hello: bytes, challenge: bytes, *, daemon: bool) -> Seal:
    """One side's seal. Its keys depend on every byte of the two plain frames."""
    transcript = hashlib.sha256(hello + challenge).digest()
    from_client = derive(key, "client-frames", transcript)
    from_daemon = derive(key, "daemon-frames", transcript)
    return Seal(from_daemon, from_client) if daemon else Seal(from_client, from_daemon)
