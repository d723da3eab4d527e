"""Bare connections to a daemon of our own, on each transport."""

import socket
import ssl

from epigraph.shared.wire.placement import parse_endpoint

ON_TCP = ("--tcp-addr", "127.0.0.1:0", "--epistemic-clients", "anywhere")
"""The flags of a daemon that listens on every transport."""

_UNCHECKED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_UNCHECKED.check_hostname, _UNCHECKED.verify_mode = False, ssl.CERT_NONE


def dial(address):
    connection = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
    try:
        connection.connect(address)  # with a timeout, a Unix socket would not wait for its queue
    except OSError:
        connection.close()
        raise
    connection.settimeout(30)
    return connection


def tls_opening():
    """The first bytes that a TLS client sends."""
    sent = ssl.MemoryBIO()
    try:
        _UNCHECKED.wrap_bio(ssl.MemoryBIO(), sent).do_handshake()
    except ssl.SSLWantReadError:
        return sent.read()


class Transports:
    def __init__(self, daemon):
        with daemon.connect_sync() as client:
            [status] = client.status().values()
        self.tcp_endpoint = status.usage.listening[-1]
        self._path = str(daemon.socket)

    def open(self, transport):
        """`transport` is "unix", "tcp" or "tls"."""
        if transport == "unix":
            return dial(self._path)
        connection = dial(parse_endpoint(self.tcp_endpoint).address)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return _UNCHECKED.wrap_socket(connection) if transport == "tls" else connection
