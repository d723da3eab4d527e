"""TLS to a daemon, which is recognised by the key that the token pins rather than by a name."""

import ssl
from functools import cache

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ..errors import AuthError
from .auth import pin_of


@cache
def client_context() -> ssl.SSLContext:
    """Return a TLS context that accepts any certificate. The caller must then call `check_pin`.

    The TLS handshake proves only that the peer holds its certificate's key.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def check_pin(certificate: bytes, pin: bytes) -> None:
    key = x509.load_der_x509_certificate(certificate).public_key()
    if not (isinstance(key, Ed25519PublicKey) and pin_of(key.public_bytes_raw()) == pin):
        raise AuthError(
            "the daemon's TLS key is not the one that the token or secret belongs to:"
            " check the address, and that both sides have the same secret"
        )
