"""Rewrites segments of a log without the content that a purge erases."""

import asyncio
from collections.abc import Callable, Collection, Iterable

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from ....shared.contracts.events import ERASED_RESULT, Change
from ...store import chain, packing
from ...store.database import Rewrite
from ...store.log_scan import EVERYTHING, LogScan, Range
from ...store.store import Store

Erases = Callable[[int, Change], bool]
"""Whether to erase a change of the event with this version."""


def without_text(replies: Iterable[chain.Reply]) -> list[chain.Reply]:
    """Return stored replies less the results that hold text, which may be the id of what is purged.

    The replies themselves stay, so that a write which is sent again is not applied again.
    """
    return [replace(it, result=ERASED_RESULT) if _has_text(it.result) else it for it in replies]


def _has_text(result: object) -> bool:
    if isinstance(result, dict):
        return any(map(_has_text, result.values()))
    return any(map(_has_text, result)) if isinstance(result, list) else isinstance(result, str)


class Redaction:
    """Stages new segments for one purge. Nothing changes until `rewrite` is committed."""

    def __init__(self, store: Store, graph: str, version: int) -> None:
        """`version` is the one that the purge's own event will have."""
        self.rewrite = Rewrite(graph, [], [], is_purge=True)
        self.proofs: list[bytes] = []
        """One for each redacted run, in order. The purge's event holds a hash of them."""
        self.erased_names: set[str] = set()
        """The index names, such as node ids, that the erased changes mentioned."""
        self._store, self._version = store, version

    async def stage(
        self,
        log: LogScan,
        ranges: Iterable[Range],
        erases: Erases,
        patterns: Collection[bytes] = EVERYTHING,
    ) -> None:
        """Redact the segments in these ranges. A change to erase contains one of the patterns."""

        def redact(runs: list[chain.Run]) -> packing.Packed | None:
            made = len(self.proofs)
            runs = [self._redact(run, erases, patterns) for run in runs]
            return packing.pack(chain.segment_of(runs), runs) if len(self.proofs) > made else None

        async for segment, runs in log.segments(ranges, [*patterns, chain.REPLIES_FIELD]):
            if packed := await asyncio.to_thread(redact, runs):
                self.rewrite.ranges.append((segment.start, segment.version))
                self.rewrite.staged.append(await self._store.stage(packed))

    def _redact(self, run: chain.Run, erases: Erases, patterns: Collection[bytes]) -> chain.Run:
        writes, notes = run.writes, run.notes
        if notes.replies:
            notes = replace(notes, replies=without_text(notes.replies))
        if packing.has_any(run.entry, patterns):
            writes = list(writes)
            for number, event in enumerate(stored.event for stored in run.events()):
                kept: list[Change] = []
                erased: list[Change] = []
                for change in event.changes:
                    (erased if erases(event.version, change) else kept).append(change)
                if erased:
                    writes[number] = _with_only(writes[number], kept)
                    self.erased_names |= packing.names_in(erased)
                if erased and notes.nodes:
                    left = packing.names_in(kept) & notes.nodes.keys()
                    notes = replace(notes, nodes={id: notes.nodes[id] for id in left})
        if writes == run.writes and notes == run.notes:
            return run
        redacted = chain.redact(replace(run, notes=notes), writes, self._version)
        self.proofs.append(redacted.notes.proofs[-1][1])
        return redacted


def _with_only(packed: Raw, changes: list[Change]) -> Raw:
    """Return a write with only these changes. Its cause and result may quote the others."""
    write = chain.decode_write(packed)
    write.changes, write.cause = Raw(chain.encode(changes)), None
    if _has_text(msgspec.msgpack.decode(write.result)):
        write.result = Raw(chain.encode(ERASED_RESULT))
    return Raw(chain.encode(write))
