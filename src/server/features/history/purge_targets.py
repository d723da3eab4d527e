"""Works out what a purge of some nodes has to erase, and where in the log that lies."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Self

from ....shared import parts
from ....shared.contracts.events import Purge, PutNode
from ....shared.contracts.history import MAX_PURGED_NODES
from ....shared.errors import NotFound
from ...concurrency.steps import pause
from ...runtime.call import Call
from ...runtime.feature import Feature, PurgeScope
from ...store import chain, packing
from ...store.log_scan import LogScan, Range, patterns_for
from .bases import last_base_run, short_hash
from .renames import follow_renames
from .revisions import last_written


async def widened_scope(call: Call, log: LogScan, nodes: set[str] | None) -> PurgeScope:
    """Return the scope of a purge of these nodes, with all that must go along with them."""
    scope = PurgeScope(nodes, log, partial(last_written, call))
    if nodes is not None:
        await follow_renames(call.graph, scope)
    for feature in call.core.features.all(Feature):
        await feature.widen_purge(call, scope)
    return scope


@dataclass
class PurgeTargets:
    """The nodes that a purge names, and the scope that they lead to. The graph must be frozen."""

    call: Call
    ids: Collection[str]
    prefix: str | None
    has_prefixed_nodes: bool
    scope: PurgeScope
    nodes: set[str]
    """The scope's nodes."""
    base: chain.Run | None
    """The last run of the log's base, if the graph has been compacted."""

    @classmethod
    async def find(cls, call: Call, ids: Collection[str], prefix: str | None) -> Self:
        log, prefixed = LogScan(call.core.store, call.loaded.name), []
        if prefix:
            prefixed = await log.find(partial(_ids_under, prefix), [prefix.encode()], prefix=prefix)
        scope = await widened_scope(call, log, {*ids, *prefixed})
        assert scope.nodes is not None
        base = await last_base_run(log, call.loaded.horizon)
        return cls(call, ids, prefix, bool(prefixed), scope, scope.nodes, base)

    async def ranges(self) -> list[Range]:
        """Return the parts of the log that may hold something to erase, in order."""
        names = {*map(packing.metadata_name, self.scope.metadata)}
        for id in (*self.nodes, *self.scope.earlier):
            names.update((id, *map(packing.parts_name, parts.keys_of(id))))
            await pause()
        ranges = await self.call.core.store.mentioning(self.call.loaded.name, names)
        base = self.base
        if base and base.notes.replies and not any(a < base.version <= b for a, b in ranges):
            ranges.append((base.start, base.version))  # no index covers its stored replies
        return sorted(ranges)

    def patterns(self) -> list[bytes]:
        """Return byte strings of which every change to erase contains at least one."""
        prefixes = (*parts.PREFIXES, self.prefix) if self.prefix else parts.PREFIXES
        ids = (id for id in (*self.nodes, *self.scope.earlier) if not id.startswith(prefixes))
        return [*patterns_for([*ids, *self.scope.metadata]), *map(str.encode, prefixes)]

    def added(self) -> list[str]:
        """Return the ids that the purge takes although it names neither them nor their owners."""
        prefixes = (*parts.PREFIXES, self.prefix) if self.prefix else parts.PREFIXES
        others = (id for id in self.nodes.difference(self.ids) if not id.startswith(prefixes))
        return sorted(islice(others, MAX_PURGED_NODES - len(self.ids)))

    async def check_held(self, erased_names: set[str]) -> bool:
        """Refuse a target that the graph never held, since it is probably mistyped.

        Returns whether a target may have been dropped by a compaction. The purge must then be
        recorded although the log has nothing to erase, because mirrors may still hold the content.
        """
        unknown = {
            id
            for id in {*self.ids} - erased_names - self.scope.found
            if erased_names.isdisjoint(map(packing.parts_name, parts.keys_of(id)))
        }
        prefix = None if self.has_prefixed_nodes else self.prefix
        if unknown or prefix:  # purging something a second time is no mistake
            for record in await self.scope.log.find(_purges_in, [b"purge"], [packing.PURGE]):
                unknown = {id for id in unknown if not record.concerns(id)}
                prefix = None if prefix and record.concerns(prefix) else prefix
                await pause()

        dropped = self.base.notes.dropped_hashes() if self.base else []
        hashes = {*(dropped or ())}
        never_held = [id for id in unknown if dropped is not None and short_hash(id) not in hashes]
        if never_held or (prefix and dropped == []):
            what = repr(min(never_held)) if never_held else f"that starts with {prefix!r}"
            loaded = self.call.loaded
            since = f" since version {loaded.horizon}" if loaded.horizon else ""
            raise NotFound(
                f"graph {loaded.name!r} has never held a node {what}{since}: check what to purge"
            )
        return bool(unknown or prefix)


def _ids_under(prefix: str, stored: chain.Stored) -> Iterator[str]:
    return (
        it.id for it in stored.event.changes if type(it) is PutNode and it.id.startswith(prefix)
    )


def _purges_in(stored: chain.Stored) -> Iterator[Purge]:
    return (it for it in stored.event.changes if type(it) is Purge and it.node_hash)
