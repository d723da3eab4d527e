"""Decay, touch, prune and evict.

- Each looks at the frozen graph in slices, and then writes all its edits as one batch.
- A missing or unreadable property is never a reason to change or remove anything.
- Reserved nodes, and the edges among them, are as if absent.
- A part is not judged or counted by itself. It goes with its owner.
"""

import heapq
from collections.abc import Callable
from itertools import islice
from math import isfinite
from time import time
from typing import Any

from msgspec.structs import replace

from ....shared import parts
from ....shared.contracts import forgetting as ops
from ....shared.contracts.events import DropEdge, DropNode, Edit, PutEdge, PutNode
from ....shared.contracts.forgetting import MAX_LISTED_REMOVALS
from ....shared.limits import MAX_PROPERTIES_BYTES, SLICE_ITEMS
from ....shared.properties import EMPTY, Properties, pack, unpack
from ....shared.times import stored_time
from ...concurrency.steps import Steps, finish
from ...graph.adjacency import edges_of, keyed_edges
from ...graph.model import Graph
from ...runtime.call import Call, handler
from ...runtime.long_calls import edit_in_slices
from ...runtime.reserved import reserved_prefixes

_CLOCKS = ("last_access", "updated_at", "created_at")  # the first that is present counts
_SPARED_STATES = ("archived", "compacted")


@handler
async def forget(call: Call, request: ops.Forget) -> ops.Forgotten:
    async with call.frozen() as graph:
        sweep = _Sweep(graph, reserved_prefixes(call))
        await finish(_SWEEPS[type(request)](sweep, request))
        report = sweep.report
        if not request.dry_run:
            call.cause = call.cause or type(request).__name__.lower()
            written = await edit_in_slices(
                call,
                sweep.edits,
                lambda version: replace(report, version=version, changed=True, removed=[]),
            )
            report.version, report.changed = written.version, written.changed
        return report


class _Sweep:
    """Gathers edits, and yields after each node or edge so that the caller can pause."""

    def __init__(self, graph: Graph, reserved: tuple[str, ...]) -> None:
        self.edits: list[Edit] = []
        self.report = ops.Forgotten(graph.version, False)
        self._graph = graph
        self._now = int(time())  # epistemic-graph reads only whole seconds
        self._reserved = reserved
        self._gone: set[int] = set()

    def touch(self, request: ops.Touch) -> Steps[None]:
        seen = set()
        for id in request.ids:
            packed = self._graph.get(id)
            if packed is not None and id not in seen and not self._is_reserved(id):
                seen.add(id)
                self.edits.append(PutNode(id, self._stamped(unpack(packed), 1.0)))
                self.report.nodes_updated += 1
            yield

    def decay(self, request: ops.Decay) -> Steps[None]:
        graph, report = self._graph, self.report
        for id, slot in graph.slots.items():
            if self._is_judged(id):
                decayed, faint = self._fade(graph.packed[slot], request)
                report.nodes_updated += decayed is not None
                if faint:
                    self._remove(slot)
                elif decayed:
                    self.edits.append(PutNode(id, decayed))
            yield
        for source in graph.slots.values():
            for target in graph.edges.targets[source]:
                yield from self._decay_edges(source, target, request)
            yield

    def prune(self, request: ops.Prune) -> Steps[None]:
        for id, slot in self._graph.slots.items():
            if self._is_judged(id) and self._is_spent(self._graph.packed[slot], request):
                self._remove(slot)
            yield
        yield from self._count_detached()

    def evict(self, request: ops.Evict) -> Steps[None]:
        graph = self._graph
        if len(graph.slots) <= request.max_nodes:
            return
        runs: list[list[tuple[float, int, int]]] = [[]]  # one sort of them all would stall the loop
        for id, slot in graph.slots.items():
            if self._is_judged(id):
                runs[-1].append((_freshness(graph.packed[slot]), graph.versions[slot], slot))
                if len(runs[-1]) == SLICE_ITEMS:
                    runs[-1].sort()
                    runs.append([])
            yield
        runs[-1].sort()
        surplus = max(sum(map(len, runs)) - request.max_nodes, 0)
        for _, _, slot in islice(heapq.merge(*runs), surplus):
            self._remove(slot)
            yield
        yield from self._count_detached()

    def _decay_edges(self, source: int, target: int, request: ops.Decay) -> Steps[None]:
        ends, report = (self._graph.ids[source], self._graph.ids[target]), self.report
        if all(map(self._is_reserved, ends)):
            yield
            return
        for type, key, packed in keyed_edges(self._graph.edges.link(source, target)):
            decayed, faint = self._fade(packed, request)
            report.edges_updated += decayed is not None
            if faint:
                report.edges_removed += 1
                self.edits.append(DropEdge(*ends, type, key))
            elif source in self._gone or target in self._gone:
                report.edges_detached += 1
            elif decayed:
                self.edits.append(PutEdge(*ends, decayed, key))
            yield

    def _fade(self, packed: bytes, request: ops.Decay) -> tuple[bytes | None, bool]:
        """Return the decayed properties, or None, and whether the confidence is below the floor."""
        properties = unpack(packed)
        confidence = _number(properties.get("confidence", 1))
        if confidence is None:
            return None, False
        age = self._age(next((properties[key] for key in _CLOCKS if key in properties), None))
        decayed = None
        if age:
            half_life = max(_number(properties.get("half_life")) or 0, 0) or request.half_life_secs
            confidence *= 0.5 ** (age / half_life)
            decayed = self._stamped(properties, confidence)
            if len(decayed) > MAX_PROPERTIES_BYTES:  # one full node must not fail every sweep
                return None, False
        return decayed, request.floor > 0 and confidence < request.floor

    def _is_spent(self, packed: bytes, request: ops.Prune) -> bool:
        properties = unpack(packed)
        if properties.get("lifecycle_state") in _SPARED_STATES:
            return False
        age, score = self._age(properties.get("created_at")), _number(properties.get("score"))
        if request.max_age_secs is not None and age > request.max_age_secs:
            return True
        return request.min_score is not None and score is not None and score < request.min_score

    def _count_detached(self) -> Steps[None]:
        edges, report = self._graph.edges, self.report
        for slot in self._gone:
            for link in edges.links_from(slot):
                report.edges_detached += len(edges_of(link))
                yield
            for source in edges.sources[slot]:
                if source not in self._gone:
                    report.edges_detached += len(edges_of(edges.link(source, slot)))
                yield
            yield

    def _remove(self, slot: int) -> None:
        id = self._graph.ids[slot]
        self._gone.add(slot)
        self._gone.update(map(self._graph.slots.__getitem__, self._graph.parts_of(id)))
        self.edits.append(DropNode(id))
        self.report.nodes_removed += 1
        if len(self.report.removed) < MAX_LISTED_REMOVALS:
            self.report.removed.append(id)

    def _is_judged(self, id: str) -> bool:
        """Whether a sweep considers this node by itself. For a part, that is only if its owner is
        missing.
        """
        if id.startswith(parts.PREFIXES):
            return parts.owner_of(id, unpack(self._graph.get(id) or EMPTY)) not in self._graph.slots
        return not self._is_reserved(id)

    def _is_reserved(self, id: str) -> bool:
        return id.startswith(self._reserved)

    def _stamped(self, properties: Properties, confidence: float) -> bytes:
        return pack(properties | {"confidence": confidence, "last_access": self._now})

    def _age(self, moment: object) -> float:
        """Return the seconds since a time, or zero if it is unreadable or in the future."""
        seconds = _unix_time(moment)
        return 0 if seconds is None else max(self._now - seconds, 0)


_SWEEPS: dict[type[ops.Forget], Callable[[_Sweep, Any], Steps[None]]] = {
    ops.Decay: _Sweep.decay,
    ops.Touch: _Sweep.touch,
    ops.Prune: _Sweep.prune,
    ops.Evict: _Sweep.evict,
}


def _freshness(packed: bytes) -> float:
    """Return a decayed node's confidence, or 1. A decay's write does not count as a use."""
    properties = unpack(packed)
    confidence = _number(properties.get("confidence"))
    return min(confidence, 1) if confidence is not None and "last_access" in properties else 1


def _unix_time(value: object) -> float | None:
    """Returns a property's time in Unix seconds, or None if it is neither a time nor a number."""
    moment = stored_time(value)
    return moment.timestamp() if moment else _number(value)


def _number(value: Any) -> float | None:
    return value if type(value) in (int, float) and isfinite(value) else None
