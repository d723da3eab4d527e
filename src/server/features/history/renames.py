"""Records renames and merges, and finds every id that a purged node has had.

A rename copies a node's content to another id, so a purge has to follow it in both directions.
An id can be used again after its node is gone, and the purge must then spare the newcomer. So the
unit here is a *life*: the time from when an id is put until it is next dropped. A rename joins the
life that it ends to the life that it writes to, and a purge takes a whole group of joined lives.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from math import inf
from typing import NamedTuple

from ....shared import parts
from ....shared.contracts.events import Clear, DropNode, Mark, PutNode
from ...concurrency.steps import pause
from ...graph.model import Graph
from ...runtime.feature import PurgeScope
from ...store import chain, packing
from ...store.log_scan import LogScan, patterns_for

_KEY_PREFIX = "renamed/"
"""Followed by a version, the metadata key that holds the old and the new id of a rename.

Metadata survives compaction, so a purge by the old id still finds the node afterwards.
"""

_IN_DEFAULT_CAUSE = " supersedes "
_COMPACTED = -(2**62)  # added to a compacted rename's version, to order it before the whole log


def rename_record(graph: Graph, old: str, new: str, number: int = 0) -> Mark:
    """Return the change that records a rename which is about to be written.

    `number` tells apart the renames of one write.
    """
    suffix = f"/{number}" if number else ""
    return Mark(f"{_KEY_PREFIX}{graph.version + 1}{suffix}", [old, new])


def default_cause(old: str, new: str) -> str:
    return f"{new}{_IN_DEFAULT_CAUSE}{old}"


class _Rename(NamedTuple):
    old: str
    new: str
    version: int
    key: str | None
    """Its metadata key. A rename in a store of format 1 or 2 has none."""


class _Life(NamedTuple):
    id: str
    end: float
    """The version that dropped the node, or infinity if it still exists."""


async def follow_renames(graph: Graph, scope: PurgeScope) -> None:
    """Add the earlier and later ids of the scope's nodes to it, with the records of the renames."""
    assert scope.nodes is not None
    named, lineage = frozenset(scope.nodes), _Lineage(graph, scope.log)
    owners = {id: parts.owner_key(id) or "" for id in named if id.startswith(parts.PART_PREFIX)}
    await lineage.read({*named, *owners.values()})

    for id in named & lineage.renames.keys():
        scope.found.add(id)
        for life in lineage.lives_to_purge(id):
            if lineage.is_used_after(life):
                scope.earlier[life.id] = max(life.end, scope.earlier.get(life.id, 0))
            else:
                scope.nodes.add(life.id)
            for rename in lineage.renames_of(life):
                _erase_record(graph, scope, rename)
        for rename in lineage.renames[id]:  # the id itself must go, even from a rename not followed
            _erase_record(graph, scope, rename)
        await pause()

    for part, owner in owners.items():  # a part was renamed whenever its owner was
        if owner in lineage.renames:
            former = (f"{part.removesuffix(owner)}{it.id}" for it in lineage.lives_to_purge(owner))
            scope.nodes.update(id for id in former if id not in graph.slots)


def _erase_record(graph: Graph, scope: PurgeScope, rename: _Rename) -> None:
    if rename.key and rename.key not in scope.metadata:
        scope.metadata[rename.key] = lambda value: True
        if rename.key in graph.metadata:
            scope.restored.append(Mark(rename.key, None))


class _Lineage:
    """The renames that some ids took part in, and when each id in them was put and dropped."""

    def __init__(self, graph: Graph, log: LogScan) -> None:
        self.renames: dict[str, set[_Rename]] = {}
        """By each of their two ids."""
        self._graph, self._log = graph, log
        self._drops: defaultdict[str, list[float]] = defaultdict(list)
        self._last_puts: dict[str, int] = {}

    async def read(self, ids: set[str]) -> None:
        """Find the renames of these ids, then those of the ids at their other ends, and so on."""
        by_id: defaultdict[str, set[_Rename]] = defaultdict(set)

        async def note(renames: list[_Rename]) -> None:
            for rename in renames:
                by_id[rename.old].add(rename)
                by_id[rename.new].add(rename)
                await pause()

        index_prefix = packing.metadata_name(_KEY_PREFIX)
        await note(await self._log.find(_recorded, [_KEY_PREFIX.encode()], prefix=index_prefix))
        while ids:
            await note(await self._log.find(_unrecorded, [_IN_DEFAULT_CAUSE.encode()], ids))
            found = {id: by_id[id] for id in ids if id in by_id}
            self.renames |= found
            ends = {id for each in found.values() for it in each for id in (it.old, it.new)}
            ids = ends - self.renames.keys()
        if self.renames:
            await self._read_lives()

    def lives_to_purge(self, id: str) -> set[_Life]:
        """Return the lives that go with an id.

        These are the lives joined to its latest one. Those joined to an earlier one go too, unless
        they lead to a node that still exists: that is not the node which the id now stands for.
        """
        last_held = self._last_puts.get(id) or max(self._drops[id], default=0)
        lives = self._joined_to(self._life_at(id, inf if id in self._graph.slots else last_held))
        for end in self._drops[id]:
            group = self._joined_to(_Life(id, end))
            if all(life.end < inf for life in group):
                lives |= group
        return lives

    def renames_of(self, life: _Life) -> Iterator[_Rename]:
        return (it for it in self.renames[life.id] if life in self._lives_in(it))

    def is_used_after(self, life: _Life) -> bool:
        return self._last_puts.get(life.id, -inf) > life.end

    async def _read_lives(self) -> None:
        ids = self.renames.keys()
        patterns = patterns_for([*ids, str(Clear.__struct_config__.tag)])
        pick = partial(_puts_and_drops, ids)
        for id, version, is_put in await self._log.find(pick, patterns, {*ids, packing.CLEAR}):
            if is_put:
                self._last_puts[id] = version
            else:
                self._drops[id].append(version)
        for id, renames in self.renames.items():
            compacted = (it.version for it in renames if it.old == id and it.version < 0)
            self._drops[id] = sorted([*self._drops[id], *compacted])

    def _joined_to(self, first: _Life) -> set[_Life]:
        group, waiting = {first}, [first]
        while waiting:
            for rename in self.renames_of(waiting.pop()):
                new_lives = {*self._lives_in(rename)} - group
                group |= new_lives
                waiting += new_lives
        return group

    def _lives_in(self, rename: _Rename) -> tuple[_Life, _Life]:
        old, new, version, _ = rename
        return self._life_at(old, version), self._life_at(new, version + 1)

    def _life_at(self, id: str, version: float) -> _Life:
        """Return the life that the first drop at or after this version ends."""
        drops = self._drops[id]
        position = bisect_left(drops, version)
        return _Life(id, drops[position] if position < len(drops) else inf)


def _recorded(stored: chain.Stored) -> Iterator[_Rename]:
    for change in stored.event.changes:
        if type(change) is Mark and change.key.startswith(_KEY_PREFIX) and change.value:
            (old, new), version = change.value, int(change.key.split("/")[1])
            yield _Rename(old, new, version + _COMPACTED * stored.is_base, change.key)


def _unrecorded(stored: chain.Stored) -> Iterator[_Rename]:
    """Yield the event's rename if its cause shows one. Formats 1 and 2 kept no other record."""
    match stored.event.changes:
        case [PutNode(id=new), *rest]:
            for old in (change.id for change in rest if type(change) is DropNode):
                if stored.event.cause == default_cause(old, new):
                    yield _Rename(old, new, stored.event.version, None)


def _puts_and_drops(ids: Collection[str], stored: chain.Stored) -> Iterator[tuple[str, int, bool]]:
    """Yield an id, the event's version, and whether the event puts that node or drops it."""
    for change in stored.event.changes:
        if type(change) is Clear:
            yield from ((id, stored.event.version, False) for id in ids)
        elif isinstance(change, PutNode | DropNode) and change.id in ids:
            yield change.id, stored.event.version, type(change) is PutNode
