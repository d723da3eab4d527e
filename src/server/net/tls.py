"""TLS 1.3 with no certificates to manage: the key is derived from the secret, and tokens pin it."""

import ssl
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from ...shared.wire.auth import tls_key

_NO_EXPIRY = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)  # RFC 5280, 4.1.2.5


def server_context(secret: str, private_folder: Path) -> ssl.SSLContext:
    key = tls_key(secret)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "epigraph")])
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=1,
        not_valid_before=datetime(2020, 1, 1, tzinfo=UTC),
        not_valid_after=_NO_EXPIRY,
    ).sign(key, None)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.num_tickets = 0  # clients never resume
    with tempfile.NamedTemporaryFile(dir=private_folder) as file:  # ssl reads keys only from files
        file.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        file.write(certificate.public_bytes(Encoding.PEM))
        file.flush()
        context.load_cert_chain(file.name)
    return context
