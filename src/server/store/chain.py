"""Events as they are stored: in segments, each event naming the hash of the one before."""

from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

import msgspec

from ...shared.contracts.events import Event
from ...shared.errors import StorageError

_decode_event = msgspec.msgpack.Decoder(Event).decode
_decode_body = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode

encode = msgspec.msgpack.Encoder().encode


class Segment(NamedTuple):
    """Consecutive events of one graph, written in one commit: a row of the log."""

    graph: str
    version: int
    """The last event's."""
    head: bytes
    """The last event's hash. With it, the chain covers every byte of the body."""
    body: bytes


Row = tuple[str, int, bytes, bytes]
"""A `Segment`'s fields. A plain tuple is quicker to make, and each commit makes one per graph."""


class Stored(NamedTuple):
    event: Event
    hash: bytes
    size: int


def open_segment(segment: Segment) -> list[Stored]:
    """A segment's events, if they are exactly as they were written."""
    try:
        stored = [
            Stored(_decode_event(raw), sha256(raw).digest(), len(raw))
            for raw in _decode_body(segment.body)
        ]
        hashes = [*(item.event.previous for item in stored[1:]), segment.head]
        intact = [item.hash for item in stored] == hashes
    except (ValueError, TypeError, RecursionError):
        intact = False
    if not intact:
        raise damaged(segment.graph, segment.version, "it does not match its hash")
    return stored


def after(segment: Segment, version: int, head: bytes | None) -> Iterator[Stored]:
    """A segment's events past `version`, which they must follow with no gap.

    `head` is the hash that the event at `version` should have, where that is known.
    """
    for stored in open_segment(segment):
        event = stored.event
        if event.version <= version:
            continue
        linked = head is None or event.previous == head
        if event.graph != segment.graph or event.version != version + 1 or not linked:
            raise damaged(
                segment.graph, version + 1, "it is missing, or does not follow the one before"
            )
        version, head = event.version, stored.hash
        yield stored


def damaged(graph: str, version: object, reason: str) -> StorageError:
    return StorageError(
        f"the log of graph {graph!r} is damaged at event {version}: {reason};"
        " restore the data folder from a backup"
    )
