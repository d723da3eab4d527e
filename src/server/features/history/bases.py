"""Makes a *base*: runs that replace the beginning of a log, and build the graph as it was then."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import compress, count
from secrets import randbits
from typing import TypeVar

from msgspec import Raw

from ....shared.contracts.events import Change, Mark, PutEdge, PutNode, PutVector
from ....shared.limits import MAX_EVENT_CHANGES
from ....shared.slicing import cut
from ...graph.model import Graph
from ...store import chain, packing
from ...store.database import Staged
from ...store.loading import open_segment
from ...store.log_scan import LogScan
from ...store.store import Store

T = TypeVar("T")

_KEPT_REPLIES = 1024  # of the latest writes, whose callers may still ask for them again


@dataclass
class Past:
    """A graph at the end of a run, with what else a base must carry."""

    graph: Graph
    indexed: set[str] = field(default_factory=set)
    """The keys of its indexed metadata."""
    audit: chain.RedactionAudit = field(default_factory=chain.RedactionAudit)
    replies: list[chain.Reply] = field(default_factory=list)
    dropped: bytearray | None = field(default_factory=lambda: bytearray(chain.SHORT_HASHES))
    """Has a 1 at the `short_hash` of each id that was ever dropped. None if not all are known."""


def short_hash(id: str) -> int:
    """Return 16 bits of an id's hash: enough to catch most typos, and too few to reveal the id."""
    return int.from_bytes(sha256(id.encode()).digest()[:2])


async def last_base_run(log: LogScan, horizon: int) -> chain.Run | None:
    """Return the run that ends the log's base, or None if the log has no base."""
    if not horizon:
        return None
    segment = await log.segment_after(horizon - 1)
    if segment.time is not None and segment.start:  # the horizon lies just after the base
        segment = await log.segment_after(segment.start - 1)
    return (await open_segment(segment))[-1] if segment.time is None else None


async def latest_replies(store: Store, name: str, version: int) -> list[chain.Reply]:
    """Return the stored replies of the latest events up to a version, skipping damaged ones."""
    replies: deque[chain.Reply] = deque(maxlen=_KEPT_REPLIES)
    after = max(version - _KEPT_REPLIES, 0)
    for _ in range(4):  # enough for that many small writes; large writes are fewer
        segments = await store.segments(name, version - 1, 0) if version > after else []
        for segment in segments[:1]:
            with suppress(chain.Damaged):
                runs = [it for it in await open_segment(segment) if after < it.version <= version]
                found = await asyncio.to_thread(_replies_in, runs)
                replies.extendleft(found[::-1][: _KEPT_REPLIES - len(replies)])
            version = segment.start
    return list(replies)


async def stage_base(store: Store, name: str, past: Past) -> list[Staged]:
    """Stage the segments of a base. Another thread reads `past`, so nothing else may use it."""
    staged, pieces = [], _packed_base(name, past)
    while packed := await asyncio.to_thread(next, pieces, None):
        staged.append(await store.stage(packed))
    return staged


async def run_to_the_end(task: "asyncio.Task[T]") -> T:
    """Wait for a task even through a cancellation, which is raised afterwards."""
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])
        raise


def _replies_in(runs: list[chain.Run]) -> list[chain.Reply]:
    return [answer for run in runs for answer in run.replies() if answer.session]


def _packed_base(name: str, past: Past) -> Iterator[packing.Packed]:
    """Yield the base's segments. Their runs have the versions 1, 2 and so on, except the last,
    which has the graph's own version.
    """
    graph, start, previous = past.graph, 0, b""
    pieces = cut(_contents(past), MAX_EVENT_CHANGES, chain.SEGMENT_BYTES)
    changes = next(pieces, [])
    while start < graph.version:
        following = next(pieces, None)
        while following and start + 1 == graph.version:  # no version is left for another run
            changes, following = changes + following, next(pieces, None)
        slots = {it.id: graph.slots[it.id] for it in changes if type(it) is PutNode}
        nodes = {id: (graph.versions[slot], graph.serials[slot]) for id, slot in slots.items()}
        notes = chain.Notes(span=1, nodes=nodes, after_loss=past.audit.after_loss)
        if not start:
            pending = past.audit.pending.items()
            notes.inherited = [(purge, proof) for purge, proofs in pending for proof in proofs]
        if following is None:
            notes.span, notes.hash = graph.version - start, graph.head
            notes.last_serial, notes.replies = graph.last_serial, past.replies
            if past.dropped is not None:
                notes.dropped = Raw(chain.encode([*compress(count(), past.dropped)]))
        writes = [chain.daemons_write(changes, None)]
        run = chain.noted_run(name, start, previous, graph.time, randbits(64), writes, notes)
        yield packing.pack(chain.segment_of([run]), [run])
        start, previous, changes = run.version, run.hash, following or []


def _contents(past: Past) -> Iterator[Change]:
    graph = past.graph
    for key, value in graph.metadata.items():
        yield Mark(key, value, key in past.indexed)
    for id, slot in graph.slots.items():
        yield PutNode(id, graph.packed[slot])
    for id, vector in graph.vectors.items():
        yield PutVector(id, vector)
    for source, target, _, key, packed in graph.all_edges():
        yield PutEdge(source, target, packed, key)
