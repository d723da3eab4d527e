"""Signing receipts, and checking them with no daemon.

What is signed is the RFC 8785 form of a receipt's JSON object, less its `signature`. The next
receipt's `previous` is the SHA-256 of those same bytes.
"""

from collections.abc import Iterable
from hashlib import sha256

import msgspec
import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from .auth import derive
from .contracts.intent_records import Receipt
from .errors import AuthError, InvalidRequest


class Signer:
    def __init__(self, secret: str) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(derive(secret.encode(), "receipts"))
        self.public_key = self._key.public_key().public_bytes_raw().hex()

    def sign(self, receipt: Receipt) -> str:
        """Fill in the signature. Returns the receipt's digest."""
        signed = _signed_bytes(receipt)
        receipt.signature = self._key.sign(signed).hex()
        return sha256(signed).hexdigest()


def digest(receipt: Receipt) -> str:
    return sha256(_signed_bytes(receipt)).hexdigest()


def verify_receipts(receipts: Iterable[Receipt], public_key: str) -> int:
    """Check one graph's chain from its first receipt, and return its length. Raises `AuthError`
    at the first fault. A chain whose end was cut off is still a chain: compare the length."""
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
    except ValueError:
        raise InvalidRequest("a public key is 64 hex digits: see `epigraph intent key`") from None
    count, previous = 0, ""
    for count, receipt in enumerate(receipts, 1):
        try:
            signed = _signed_bytes(receipt)
            key.verify(bytes.fromhex(receipt.signature), signed)
        except (InvalidSignature, ValueError):
            raise AuthError(
                f"receipt {receipt.number} was altered, or signed with another key"
            ) from None
        if (receipt.number, receipt.previous) != (count, previous):
            raise AuthError(
                f"the chain breaks at receipt {count}: it is missing, moved or from another chain"
            )
        previous = sha256(signed).hexdigest()
    return count


def _signed_bytes(receipt: Receipt) -> bytes:
    fields = msgspec.to_builtins(receipt)
    del fields["signature"]
    return rfc8785.dumps(fields)
