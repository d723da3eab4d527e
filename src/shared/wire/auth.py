"""Keys and tokens.

    secret ─┬─▶ TLS key, whose public half every token pins
            └─▶ operator key ─▶ agent key (per agent and epoch)

Each arrow is HKDF-SHA256, so a key reveals nothing of those to its left.
"""

import base64
import hashlib
from typing import TYPE_CHECKING, Self

import msgspec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from ..errors import AuthError
from ..names import OPERATOR, account_of

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

KEY_BYTES = 32
OPERATOR_EPOCH = 0
"""The epoch of the operator's key, which may act as any agent. Agents' epochs start at 1."""

_TOKEN_PREFIX = "eg1."


def derive(key: bytes, purpose: str, salt: bytes | None = None) -> bytes:
    return HKDF(SHA256(), KEY_BYTES, salt, f"epigraph/1/{purpose}".encode()).derive(key)


def tls_key(secret: str) -> "Ed25519PrivateKey":
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    return Ed25519PrivateKey.from_private_bytes(derive(secret.encode(), "tls"))


def pin_of(public_key: bytes) -> bytes:
    return hashlib.sha256(public_key).digest()


class Credentials(msgspec.Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """Who a client is, the key that proves it, and how it recognises the daemon."""

    agent: str
    epoch: int
    key: bytes
    pin: bytes

    def __repr__(self) -> str:
        return f"<Credentials of {self.agent}>"

    @classmethod
    def from_secret(cls, secret: str) -> Self:
        pin = pin_of(tls_key(secret).public_key().public_bytes_raw())
        return cls(OPERATOR, OPERATOR_EPOCH, derive(secret.encode(), "operator"), pin)

    @classmethod
    def from_token(cls, token: str) -> Self:
        prefix, _, text = token.strip().partition(_TOKEN_PREFIX)
        try:
            if prefix:
                raise ValueError(prefix)
            return msgspec.msgpack.decode(base64.urlsafe_b64decode(text + "=="), type=cls)
        except ValueError:
            raise AuthError(
                f"the token is malformed: copy all of it, from {_TOKEN_PREFIX!r} to the end"
            ) from None

    @property
    def token(self) -> str:
        text = base64.urlsafe_b64encode(msgspec.msgpack.encode(self)).decode()
        return _TOKEN_PREFIX + text.rstrip("=")

    def issue(self, agent: str, epoch: int) -> "Credentials":
        """Derive an agent's credentials from the operator's. A session has its account's key."""
        purpose = f"agent/{account_of(agent)}/{epoch}"
        key = self.key if epoch == OPERATOR_EPOCH else derive(self.key, purpose)
        return Credentials(agent, epoch, key, self.pin)

    def for_session(self, session: str) -> "Credentials":
        """Return an account's credentials under the id of one of its sessions."""
        return Credentials(session, self.epoch, self.key, self.pin)
