"""Events as they are stored, and the hash chain over them.

The events that one graph gains in one commit are a *run*. They share a time, a salt and a hash,
which covers the graph's name, the hash before, and the run's bytes. Consecutive runs are stored
as a *segment*, which keeps only the hashes at its two ends.

Four kinds of run have `Notes`:

- An event of format 1 is hashed as that format did, so that the hashes that users kept stay true.
- A run that a purge redacted keeps its original hash, so that the chain holds, and gains a proof:
  a hash of what is left. The purge's own event holds a hash of the proofs that it made, so the
  chain shows a redaction that no purge made.
- *Base* runs take the place of a compacted beginning, and build the graph as it was at its end.
- A *lost* run takes the place of events that a repair could not read.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import sha256
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct

from ...shared.contracts.events import Change, Event, Purge
from ...shared.errors import NotFound, StorageError
from ...shared.limits import MIB
from ...shared.names import DAEMON

SEGMENT_BYTES = MIB  # enough for the versions of a large node to be compressed together
SEGMENT_EVENTS = 512  # reading or purging one event means opening its whole segment

SHORT_HASHES = 2**16  # how many values an item of `Notes.dropped` can have

REPLIES_FIELD = b"answers"
"""The stored name of `Notes.replies`."""

MALFORMED = (ValueError, TypeError, IndexError, RecursionError)
BEGINNING = datetime.fromtimestamp(0, UTC)
MICROSECOND = timedelta(microseconds=1)

_ARRAY = b"\xdd"  # MessagePack's array with a count of four bytes, so that bodies join cheaply
_ARRAY_BYTES = 5
_ONE = _ARRAY + (1).to_bytes(4)
_NIL = Raw(b"\xc0")

encode = msgspec.msgpack.Encoder().encode


class Segment(NamedTuple):
    graph: str
    start: int
    """The version before its first event."""
    version: int
    previous: bytes
    """The hash at `start`."""
    head: bytes
    time: int | None
    """When its first event was written, in microseconds. None if it holds a base."""
    body: bytes
    """Empty if it is known to be damaged."""


class Write(Struct, array_like=True, gc=False):
    """The stored form of an event, without the fields that its run has.

    Trailing fields that have their defaults are left out.
    """

    call: int
    changes: Raw
    cause: str | None = None
    result: Raw = _NIL
    actor: str | None = None
    """None repeats the actor and the session of the write before."""
    session: bytes = b""


class _Changes(Struct, array_like=True, gc=False):
    """The first two fields of a `Write`, which are quicker to decode alone."""

    call: int
    changes: list[Change]


class Reply(Struct, array_like=True):
    """The result that a write was given. It is kept so that a resent write is not applied twice."""

    actor: str
    session: bytes
    call: int
    version: int
    result: object


class Notes(Struct, omit_defaults=True):
    format1: bool = False
    hash: bytes = b""
    """The run's hash, for a run whose hash cannot be computed from its bytes."""
    proofs: list[tuple[int, bytes]] = []
    """For each purge that redacted the run, its version and the proof of what it left."""
    span: int = 0
    """How many versions a base run or a lost run stands for. Such a run has one write."""
    lost: bool = False
    nodes: dict[str, tuple[int, int]] = {}
    """The version and the serial of each node that a base puts."""
    last_serial: int = 0
    replies: list[Reply] = msgspec.field(default_factory=list, name=REPLIES_FIELD.decode())
    """The replies to the latest of the writes that a base replaces."""
    inherited: list[tuple[int, bytes]] = []
    """The proofs of the replaced runs, for purges whose own events come after the base."""
    after_loss: bool = False
    dropped: Raw = _NIL
    """Short hashes of the ids that the replaced events dropped. Format 2 did not keep them.

    They stay packed, because there can be tens of thousands and opened runs are cached.
    """

    def dropped_hashes(self) -> list[int] | None:
        """Return `dropped`, or None if it is not known."""
        try:
            return _decode_hashes(self.dropped)
        except MALFORMED:
            return None


_PLAIN = Notes()


class _Entry(Struct, array_like=True, gc=False):
    time: datetime
    salt: int
    writes: list[Raw]
    notes: Notes | None = None


_split = msgspec.msgpack.Decoder(list[Raw]).decode
_decode_entry = msgspec.msgpack.Decoder(_Entry).decode
_decode_hashes = msgspec.msgpack.Decoder(list[Annotated[int, Meta(ge=0, lt=SHORT_HASHES)]]).decode
decode_write = msgspec.msgpack.Decoder(Write).decode
_decode_changes_of = msgspec.msgpack.Decoder(_Changes).decode
decode_changes = msgspec.msgpack.Decoder(list[Change]).decode


class Stored(Struct, gc=False):
    event: Event
    hash: bytes
    """The hash of the log up to the last run that ends at or before this event."""
    size: int
    notes: Notes

    @property
    def is_base(self) -> bool:
        return bool(self.notes.span) and not self.notes.lost


class Run(Struct, gc=False):
    graph: str
    start: int
    version: int
    previous: bytes
    hash: bytes
    time: datetime
    salt: int
    writes: list[Raw]
    notes: Notes
    entry: bytes
    """The run's bytes, as they are stored in its segment."""

    @property
    def is_base(self) -> bool:
        return bool(self.notes.span) and not self.notes.lost

    def events(self, numbers: Sequence[int] | None = None, whole: bool = True) -> Iterator[Stored]:
        """Decode the run's events, or only those that hold the changes with these sorted numbers.

        Changes are counted from 0 over the whole run. Unless `whole` is set, the events hold only
        those changes, which spares decoding the rest of a large batch.
        """
        actor, session, skipped = "", b"", 0
        for version, raw in enumerate(self.writes, self.version - len(self.writes) + 1):
            try:
                write = decode_write(raw)
                if write.actor is not None:
                    actor, session = write.actor, write.session
                if numbers is not None:
                    packed = _split(write.changes)
                    first, skipped = skipped, skipped + len(packed)
                    own = numbers[bisect_left(numbers, first) : bisect_left(numbers, skipped)]
                    if not own:
                        continue
                    if not whole:
                        write.changes = Raw(encode([packed[number - first] for number in own]))
                changes = decode_changes(write.changes)
                result = None if write.result == _NIL else msgspec.msgpack.decode(write.result)
            except MALFORMED:
                raise Damaged(self.graph, version, "it cannot be read") from None
            event = Event(
                self.graph,
                version,
                self.time,
                actor,
                write.cause,
                session,
                write.call,
                result,
                self.previous,
                self.salt,
                changes,
            )
            hash = self.hash if version == self.version else self.previous
            yield Stored(event, hash, len(raw), self.notes)

    def changes(self) -> list[Change]:
        """Return the changes of all its events. This is much quicker than decoding the events."""
        try:
            return [it for raw in self.writes for it in _decode_changes_of(raw).changes]
        except MALFORMED:
            raise Damaged(self.graph, self.start + 1, "it cannot be read") from None

    def replies(self) -> Iterator[Reply]:
        yield from self.notes.replies
        for event in (stored.event for stored in self.events() if not self.notes.span):
            yield Reply(event.actor, event.session, event.call, event.version, event.result)

    def proof(self) -> bytes:
        content = self._as_format1() if self.notes.format1 else encode((self.time, self.writes))
        return sha256(self.hash + content).digest()

    def _as_format1(self) -> bytes:
        (it,) = map(decode_write, self.writes)
        where = self.graph, self.version, self.time
        request = it.actor, it.cause, it.session, it.call, it.result
        return encode((*where, *request, self.previous, self.salt, it.changes))


class Damaged(StorageError):
    def __init__(self, graph: str, version: int, reason: str) -> None:
        super().__init__(
            f"the log of graph {graph!r} is damaged at event {version}: {reason};"
            " run `epigraph repair`, or restore a backup"
        )
        self.graph = graph


class RedactionAudit:
    """Checks, over a graph's whole log, that every redaction was made by a recorded purge."""

    def __init__(self) -> None:
        self.pending: defaultdict[int, list[bytes]] = defaultdict(list)
        """The proofs so far, by the version of the purge that is still to come."""
        self.after_loss = False
        """Whether events have been lost. Their proofs went with them, so the check cannot fail."""

    def add(self, run: Run) -> None:
        notes = run.notes
        if notes is not _PLAIN:
            self.after_loss |= notes.lost or notes.after_loss
            for purge, proof in (*notes.inherited, *notes.proofs):
                if purge <= run.version:
                    raise Damaged(run.graph, run.version, "it was redacted by no purge")
                self.pending[purge].append(proof)
        if run.version in self.pending:
            match [stored.event.changes for stored in run.events()]:
                case [[*_, Purge(proof=proof)]] if proof == combine_proofs(
                    self.pending[run.version]
                ):
                    del self.pending[run.version]

    def finish(self, graph: str) -> None:
        if self.pending and not self.after_loss:
            raise Damaged(graph, min(self.pending), "an event before it was redacted by no purge")


def combine_proofs(proofs: Iterable[bytes]) -> bytes:
    return sha256(b"".join(proofs)).digest()


def seal(
    graph: str, start: int, previous: bytes, time: datetime, salt: int, writes: list[Raw]
) -> Segment:
    """Hash a new run, and return it as a segment of its own. Every commit calls this."""
    entry = encode((time, salt, writes))
    hashed = sha256(graph.encode() + previous)
    hashed.update(entry)  # joining them would copy a run of megabytes
    head = hashed.digest()
    fields = graph, start, start + len(writes), previous, head, _microseconds(time), _ONE + entry
    return tuple.__new__(Segment, fields)  # its constructor costs as much as the hash


@lru_cache(1)  # all the runs of a commit have the same time
def _microseconds(time: datetime) -> int:
    since = time - BEGINNING  # dividing it would cost more than the hash
    return (since.days * 86_400 + since.seconds) * 1_000_000 + since.microseconds


def daemons_write(changes: list[Change], cause: str | None) -> Raw:
    """Return the single write of a base run or a lost run."""
    return Raw(encode((0, changes, cause, None, DAEMON, b"")))


def noted_run(
    graph: str,
    start: int,
    previous: bytes,
    time: datetime,
    salt: int,
    writes: list[Raw],
    notes: Notes,
) -> Run:
    """Return a run that has notes. Raises ValueError if they do not agree with its writes."""
    return _open_run(graph, start, previous, encode((time, salt, writes, notes)))


def redact(run: Run, writes: list[Raw], purge: int) -> Run:
    """Return the run with other writes, and a proof for the purge with this version.

    The salt is erased too, so that nobody can use the hash to confirm a guess at the content.
    """
    proof = msgspec.structs.replace(run, salt=0, writes=writes).proof()
    proofs = [*run.notes.proofs, (purge, proof)]
    notes = msgspec.structs.replace(run.notes, hash=run.hash, proofs=proofs)
    return noted_run(run.graph, run.start, run.previous, run.time, 0, writes, notes)


def open_segment(segment: Segment) -> list[Run]:
    """Return a segment's runs. Raises `Damaged` unless they match their hashes and proofs."""
    graph, version, head, runs = segment.graph, segment.start, segment.previous, []
    try:
        for entry in _split(segment.body):
            runs.append(run := _open_run(graph, version, head, bytes(entry)))
            version, head = run.version, run.hash
        if runs and (version, head) == (segment.version, segment.head):
            return runs
    except MALFORMED:
        pass
    others = f" or one up to {segment.version}" if segment.version > segment.start + 1 else ""
    raise Damaged(graph, segment.start + 1, f"it{others} does not match its hash")


def following(runs: list[Run], version: int, head: bytes | None) -> list[Run]:
    """Return the runs that end after `version`, and check that they follow it with no gap.

    `head` is the hash at `version`, or None if the caller does not know it.
    """
    runs = [run for run in runs if run.version > version]
    for first in runs[:1]:
        joins = first.start == version and head in (None, first.previous)
        if not (joins or (first.start < version and head is None and not first.is_base)):
            if first.is_base and version:
                raise NotFound(f"graph {first.graph!r} has been compacted past version {version}")
            reason = "it is missing, or does not follow the one before"
            raise Damaged(first.graph, version + 1, reason)
    return runs


def segment_of(runs: Sequence[Run]) -> Segment:
    first, last = runs[0], runs[-1]
    time = None if first.is_base else _microseconds(first.time)
    body = b"".join([_ARRAY, len(runs).to_bytes(4), *(run.entry for run in runs)])
    return Segment(first.graph, first.start, last.version, first.previous, last.hash, time, body)


def merged(segments: Iterable[Segment]) -> Iterator[Segment]:
    """Join consecutive segments of one graph, up to the size limit, without opening them."""
    group: list[Segment] = []
    size = first = 0
    end: object = None  # the version and the hash that the group's next segment must start from
    for segment in segments:
        _, start, version, previous, head, time, body = segment
        size += len(body)
        if not (time and body and end == (start, previous) and fits(version - first, size)):
            if group:
                yield _joined(group)
            group, size, first = [], len(body), start
        group.append(segment)
        end = time and body and (version, head)
    if group:
        yield _joined(group)


def fits(events: int, size: int) -> bool:
    return events <= SEGMENT_EVENTS and size <= SEGMENT_BYTES


def _joined(group: list[Segment]) -> Segment:
    if len(group) == 1:
        return group[0]
    count = sum([int.from_bytes(segment.body[1:_ARRAY_BYTES]) for segment in group])
    body = b"".join([_ARRAY, count.to_bytes(4), *[it.body[_ARRAY_BYTES:] for it in group]])
    return group[0]._replace(version=group[-1].version, head=group[-1].head, body=body)


def _open_run(graph: str, start: int, previous: bytes, packed: bytes) -> Run:
    entry = _decode_entry(packed)
    notes, writes = entry.notes or _PLAIN, entry.writes
    version = start + (notes.span or len(writes))
    run = Run(graph, start, version, previous, b"", entry.time, entry.salt, writes, notes, packed)
    if not writes or notes.span < 0 or (notes.span and len(writes) > 1):
        raise ValueError("a run has the wrong number of writes")
    if notes.hash:
        run.hash = notes.hash
        if not (notes.proofs[-1][1] == run.proof() if notes.proofs else notes.span):
            raise ValueError("a redaction does not match its proof")
    elif notes.format1:
        run.hash = sha256(run._as_format1()).digest()
    else:
        run.hash = sha256(graph.encode() + previous + packed).digest()
    return run
