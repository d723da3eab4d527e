"""Signing receipts, and checking them with no daemon.

What is signed is the RFC 8785 form of a receipt's JSON object, less `signature` and `record`.
The next receipt's `previous` is the SHA-256 of those same bytes.
"""

from collections.abc import Iterable
from hashlib import sha256

import msgspec
import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from .contracts.intent_records import Receipt
from .errors import AuthError, InvalidRequest
from .wire.auth import derive


class Signer:
    def __init__(self, secret: str) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(derive(secret.encode(), "receipts"))
        self.public_key = self._key.public_key().public_bytes_raw().hex()

    def sign(self, receipt: Receipt) -> None:
        receipt.signature = self._key.sign(_signed_bytes(receipt)).hex()


def digest(receipt: Receipt) -> str:
    return sha256(_signed_bytes(receipt)).hexdigest()


def verify_receipts(receipts: Iterable[Receipt], *public_keys: str) -> int:
    """Check one graph's receipts from the first on, and return how many there are.

    Raises `AuthError` at the first fault. A chain whose end was cut off still passes, so compare
    the count with one that you know. If the secret was rotated, give the keys oldest first. An
    older key is not accepted after a newer one has signed.
    """
    try:
        keys = [Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)) for key in public_keys]
    except ValueError:
        raise InvalidRequest("a public key is 64 hex digits: see `epigraph intent key`") from None
    count, previous = 0, ""
    for count, receipt in enumerate(receipts, 1):
        while keys and not _is_signed(receipt, keys[0]):
            del keys[0]
        if not keys:
            raise AuthError(f"receipt {receipt.number} was altered, or signed with another key")
        if (receipt.number, receipt.previous) != (count, previous):
            raise AuthError(
                f"the chain breaks at receipt {count}: it is missing, moved or from another chain"
            )
        previous = digest(receipt)
    return count


def _is_signed(receipt: Receipt, key: Ed25519PublicKey) -> bool:
    try:
        key.verify(bytes.fromhex(receipt.signature), _signed_bytes(receipt))
    except (InvalidSignature, ValueError):
        return False
    return True


def _signed_bytes(receipt: Receipt) -> bytes:
    fields = msgspec.to_builtins(receipt)
    del fields["signature"], fields["record"]
    return rfc8785.dumps(fields)
