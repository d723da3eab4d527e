"""A client that follows docs/reference/protocol.md, and shares no code with the package."""

import base64
import hashlib
import hmac
import os
import socket
from collections import deque

from msgspec.msgpack import decode, encode


class RemoteError(Exception):
    """Its arguments are the code and the message."""


def mac(key, message):
    return hmac.digest(key, message, "sha256")


def derive(key, purpose, salt=bytes(32)):
    return mac(mac(salt, key), f"epigraph/1/{purpose}".encode() + b"\x01")


def from_secret(secret):
    return "@operator", 0, derive(secret.encode(), "operator")


def from_token(token):
    text = token.removeprefix("eg1.")
    agent, epoch, key, _pin = decode(base64.urlsafe_b64decode(text + "=" * (-len(text) % 4)))
    return agent, epoch, key


def owner(names, graph):
    return max(names, key=lambda name: hashlib.md5(f"{name}-{graph}".encode()).digest())


def framed(payload):
    return len(payload).to_bytes(4, "big") + payload


class TinyClient:
    def __init__(self, place):
        """`place` is a Unix socket's path, or a socket that is connected."""
        self.socket = place
        if not isinstance(place, socket.socket):
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.settimeout(30)
            self.socket.connect(str(place))
        self.stream = self.socket.makefile("rb")
        self.replies = deque()
        self.sent = self.received = self.last_id = 0

    def greet(self, agent, epoch, key, protocol=1):
        hello = encode(["epigraph", protocol, agent, epoch, os.urandom(32)])
        self.socket.sendall(framed(hello))
        transcript = hashlib.sha256(hello + self.read_greeting()).digest()
        self.sending_key = derive(key, "client-frames", transcript)
        self.receiving_key = derive(key, "daemon-frames", transcript)
        self.socket.sendall(self.seal(b""))
        _, self.session, self.position, _ = decode(self.open(self.read_greeting()))
        return self

    def call(self, *request):
        self.last_id += 1
        self.send([[self.last_id, request]])
        id, code, value = self.reply()
        if code is not None:
            raise RemoteError(code, value)
        assert id == self.last_id
        return value

    def send(self, calls):
        self.socket.sendall(self.seal(encode(calls)))

    def reply(self):
        while not self.replies:
            self.position, replies = decode(self.open(self.read_frame()))
            self.replies += replies
        return self.replies.popleft()

    def seal(self, body):
        self.sent += 1
        return framed(body + mac(self.sending_key, (self.sent - 1).to_bytes(8, "big") + body))

    def open(self, payload):
        body = payload[:-32]
        expected = mac(self.receiving_key, self.received.to_bytes(8, "big") + body)
        assert hmac.compare_digest(expected, payload[-32:])
        self.received += 1
        return body

    def read_frame(self):
        header = self.stream.read(4)
        if not header:
            raise EOFError
        return self.stream.read(int.from_bytes(header, "big"))

    def read_greeting(self):
        payload = self.read_frame()
        if payload.startswith(b"\x93" + encode("refusal")):
            raise RemoteError(*decode(payload)[1:])
        return payload

    def close(self):
        self.stream.close()
        self.socket.close()
