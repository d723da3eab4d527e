"""Frames and their MACs, with no I/O.

A frame is a 4-byte big-endian length and that many bytes. Once keys are agreed, those bytes end
with HMAC-SHA256 over a counter and the body. Each direction has its own key and counter, so a
frame cannot be altered, replayed, reordered or sent back.
"""

import struct
from hmac import compare_digest

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

from ..errors import AuthError, LimitExceeded

HEADER_BYTES = 4
MAC_BYTES = 32

MALFORMED = (ValueError, TypeError, OverflowError, RecursionError)
"""What decoding a client's frame can raise."""

_pack_length = struct.Struct(">I").pack
_unpack_length = struct.Struct(">I").unpack_from
_pack_counter = struct.Struct(">Q").pack


def frame(body: bytes) -> bytes:
    return _pack_length(len(body)) + body


class FrameReader:
    """Cuts a stream of bytes into frames, and refuses a large one as soon as it is announced."""

    __slots__ = ("max_bytes", "partial")

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.partial = bytearray()

    @property
    def in_frame(self) -> bool:
        return bool(self.partial)

    def feed(self, data: bytes) -> list[bytes]:
        """Add received bytes, and return the frames that they complete."""
        partial = self.partial
        if not partial and HEADER_BYTES <= len(data) <= self.max_bytes:
            (length,) = _unpack_length(data)
            if length == len(data) - HEADER_BYTES:  # the usual case: exactly one frame
                return [data[HEADER_BYTES:]]
        partial += data
        frames = []
        start = 0
        with memoryview(partial) as view:
            while len(view) - start >= HEADER_BYTES:
                (length,) = _unpack_length(view, start)
                if length > self.max_bytes:
                    raise LimitExceeded(
                        f"a frame of {length} bytes is past the limit of {self.max_bytes}"
                    )
                end = start + HEADER_BYTES + length
                if end > len(view):
                    break
                frames.append(bytes(view[start + HEADER_BYTES : end]))
                start = end
        del partial[:start]
        return frames


class Seal:
    """Signs the frames that one side sends, and checks those that it receives."""

    __slots__ = ("_received", "_receiving", "_sending", "_sent")

    def __init__(self, sending_key: bytes, receiving_key: bytes) -> None:
        # Copying a keyed state is three times as fast as keying a new one.
        self._sending = HMAC(sending_key, SHA256())
        self._receiving = HMAC(receiving_key, SHA256())
        self._sent = 0
        self._received = 0

    def frame(self, body: bytes) -> bytes:
        mac = self._sending.copy()
        mac.update(_pack_counter(self._sent) + body)
        self._sent += 1
        return b"".join((_pack_length(len(body) + MAC_BYTES), body, mac.finalize()))

    def open(self, frame: bytes) -> bytes:
        body = frame[:-MAC_BYTES]
        mac = self._receiving.copy()
        mac.update(_pack_counter(self._received) + body)
        if not compare_digest(mac.finalize(), frame[-MAC_BYTES:]):
            raise AuthError("a frame's MAC is wrong: the keys differ, or the frame was altered")
        self._received += 1
        return body
