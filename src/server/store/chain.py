"""Events as they are stored: in segments, each event naming the hash of the one before.

A purge replaces an event with a redaction: the event's original hash, so that the chain holds,
then a proof, then what is left of the event. The proof is a hash of the other two. It shows
damage at once; and as each purge's own event holds a hash of all the graph's proofs, the chain
shows a redaction that no purge made.
"""

from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

import msgspec

from ...shared.contracts.events import Event, Purge
from ...shared.errors import StorageError

_HASH_BYTES = 32
_MALFORMED = (ValueError, TypeError, IndexError, RecursionError)

_decode_event = msgspec.msgpack.Decoder(Event).decode
_decode_entry = msgspec.msgpack.Decoder(Event | bytes).decode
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


class Stored(msgspec.Struct, gc=False):
    event: Event
    hash: bytes
    entry: msgspec.Raw
    """Its place in the segment's body."""
    proof: bytes = b""
    """Empty unless it is redacted."""

    @property
    def size(self) -> int:
        return len(self.entry)


class RedactionAudit:
    """Checks, over a graph's whole log, that its latest purge vouches for every redaction."""

    def __init__(self) -> None:
        self._proofs = sha256()
        self._vouched = self._proofs.digest()
        self._version = 0

    def add(self, stored: Stored) -> None:
        if stored.proof:
            self._proofs.update(stored.proof)
            self._version = stored.event.version
        match stored.event.changes:
            # A redacted event is outside the chain, so it cannot vouch.
            case [*_, Purge(proof=proof)] if not stored.proof:
                self._vouched = proof

    def finish(self, graph: str) -> None:
        if self._vouched != self._proofs.digest():
            raise damaged(graph, self._version, "it or one before it was redacted by no purge")


def redact(hash: bytes, remains: Event) -> Stored:
    packed = encode(remains)
    proof = sha256(hash + packed).digest()
    return Stored(remains, hash, msgspec.Raw(encode(hash + proof + packed)), proof)


def open_segment(segment: Segment) -> list[Stored]:
    """A segment's events, if they are exactly as they were written or redacted."""
    try:
        stored = list(map(_open_entry, _decode_body(segment.body)))
        hashes = [*(item.event.previous for item in stored[1:]), segment.head]
        if [item.hash for item in stored] == hashes:
            return stored
    except _MALFORMED:
        pass
    raise damaged(segment.graph, segment.version, "it does not match its hash")


def event_in(segment: Segment, version: int) -> Event:
    """One event, checked against its hash, without the cost of opening the others."""
    try:
        entries = _decode_body(segment.body)[version - segment.version - 1 :][:2]
        stored, *following = map(_open_entry, entries)
        hash = following[0].event.previous if following else segment.head
        if (stored.hash, stored.event.version) == (hash, version):
            return stored.event
    except _MALFORMED:
        pass
    raise damaged(segment.graph, version, "it does not match its hash")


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
    if version != segment.version:
        raise damaged(segment.graph, version, "its row has another version")


def damaged(graph: str, version: object, reason: str) -> StorageError:
    return StorageError(
        f"the log of graph {graph!r} is damaged at event {version}: {reason};"
        " restore the data folder from a backup"
    )


def _open_entry(entry: msgspec.Raw) -> Stored:
    decoded = _decode_entry(entry)
    if isinstance(decoded, Event):
        return Stored(decoded, sha256(entry).digest(), entry)
    hash, proof = decoded[:_HASH_BYTES], decoded[_HASH_BYTES : 2 * _HASH_BYTES]
    packed = decoded[2 * _HASH_BYTES :]
    if sha256(hash + packed).digest() != proof:
        raise ValueError("a redaction does not match its proof")
    return Stored(_decode_event(packed), hash, entry, proof)
