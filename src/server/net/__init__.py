"""Sockets, the handshake and sessions."""
