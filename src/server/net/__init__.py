"""Sockets, the handshake and open connections."""
