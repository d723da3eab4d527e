"""Summarises a graph: its labels and edge types, with their counts and property keys."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from heapq import nlargest

from .....shared.contracts.query import EdgeSummary, LabelSummary, Schema
from .....shared.limits import MAX_NAME_CHARS
from .....shared.properties import Properties
from ..greenlets import buffer, ticking
from ..mapping import labels_in, properties_in
from .temporal import from_tagged
from .view import View

_MOST_NAMES = 50  # of labels, and of edge types
_MOST_KEYS = 20
_MOST_ENDS = 5
_TYPES = {
    str: "string",
    int: "integer",
    float: "float",
    bool: "boolean",
    list: "list",
    dict: "map",
    bytes: "bytes",
    datetime: "datetime",
}


@dataclass
class Tally:
    count: int = 0
    keys: Counter[str] = field(default_factory=Counter)
    types: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    ends: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, properties: Properties) -> None:
        self.count += 1
        for key, value in ticking(properties.items()):
            if value is not None:
                time = from_tagged(value) if type(value) is dict and len(value) == 1 else None
                self.keys[key] += 1
                self.types[key].add(time.kind if time else _TYPES[type(value)])

    def commonest_keys(self) -> dict[str, str]:
        return {key: "|".join(sorted(self.types[key])) for key in _top(self.keys, _MOST_KEYS)}


def tally(view: View) -> tuple[dict[str, Tally], dict[str, Tally]]:
    """Scans the graph, and returns a tally for each label and one for each edge type."""
    labels: defaultdict[str, Tally] = buffer(defaultdict(Tally))
    types: defaultdict[str, Tally] = buffer(defaultdict(Tally))
    first_labels: list[str] = buffer([])
    for packed in map(view.packed.__getitem__, ticking(view.all_slots())):
        own = labels_in(packed) or [""] if packed else []
        first_labels.append(own[0] if own else "")
        properties = properties_in(packed) if own else {}
        for label in ticking(own):
            labels[label].add(properties)
    for source, target, type, _, packed in view.all_edges():
        types[type].add(properties_in(packed, is_node=False))
        types[type].ends[first_labels[source], first_labels[target]] += 1
    return labels, types


def _top(counts: dict[str, int], most: int) -> list[str]:
    short: Iterable[str] = (name for name in ticking(counts) if len(name) <= MAX_NAME_CHARS)
    return nlargest(most, short, key=counts.__getitem__)


def schema(view: View) -> Schema:
    labels, types = tally(view)
    shown_labels, shown_types = (
        {name: of[name] for name in _top({n: of[n].count for n in ticking(of)}, _MOST_NAMES)}
        for of in (labels, types)
    )
    shown = [*shown_labels.values(), *shown_types.values()]
    return Schema(
        len(view.graph.slots),
        view.graph.edges.count,
        {name: LabelSummary(it.count, it.commonest_keys()) for name, it in shown_labels.items()},
        {
            name: EdgeSummary(
                it.count,
                it.commonest_keys(),
                nlargest(_MOST_ENDS, ticking(it.ends), it.ends.__getitem__),
            )
            for name, it in shown_types.items()
        },
        complete=len(shown) == len(labels) + len(types)
        and all(len(it.commonest_keys()) == len(it.keys) for it in shown)
        and all(len(it.ends) <= _MOST_ENDS for it in shown),
        constraints=view.constraints(),
    )
