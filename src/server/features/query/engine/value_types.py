"""The names of types, for `valueType()` and `IS ::`."""

from collections.abc import Iterable, Sequence

from ..greenlets import ticking
from .syntax import ValueType
from .temporal import Duration, Moment
from .values import Edge, Node, Path, Value

_NAMES: dict[object, str] = {
    bool: "BOOLEAN",
    str: "STRING",
    int: "INTEGER",
    float: "FLOAT",
    "date": "DATE",
    "localtime": "LOCAL TIME",
    "time": "ZONED TIME",
    "localdatetime": "LOCAL DATETIME",
    "datetime": "ZONED DATETIME",
    Duration: "DURATION",
    Node: "NODE",
    Edge: "RELATIONSHIP",
    dict: "MAP",
    list: "LIST",
    Path: "PATH",
}
"""By class, or by kind of time, in the order in which Neo4j lists the types of a union."""
_ORDER = [*_NAMES.values()]
_SYNONYMS = {"BOOL": "BOOLEAN", "INT": "INTEGER", "VARCHAR": "STRING", "ANY VALUE": "ANY"}
_SYNONYMS |= {"VERTEX": "NODE", "EDGE": "RELATIONSHIP"}


def canonical_name(written: str) -> str:
    name = " ".join(written.upper().split())
    return _SYNONYMS.get(name, name)


def _name_of(value: Value) -> str:
    """Returns the name of a value's type. Cypher has none for bytes, so they count as a list."""
    return _NAMES.get(value.kind if type(value) is Moment else type(value), "LIST")


def has_type(value: Value, types: Sequence[ValueType]) -> bool:
    if value is None:
        return any(each.nullable and each.name != "NOTHING" for each in types)
    name = _name_of(value)
    return any(
        each.name in ("ANY", name)
        and (not each.items or all(has_type(item, each.items) for item in ticking(value)))
        for each in types
    )


def value_type(value: Value) -> str:
    """Returns the most precise type of a value, such as `LIST<INTEGER NOT NULL> NOT NULL`."""
    return _union([value])


def _union(values: Iterable[Value]) -> str:
    names: dict[str, int] = {}  # with the position of each in the order of types
    has_null = False
    for value in ticking(values):
        if value is None:
            has_null = True
        else:
            name = _name_of(value)
            names[f"LIST<{_union(value)}>" if name == "LIST" else name] = _ORDER.index(name)
    if sum(name.startswith("LIST") for name in names) > 1:
        names.pop("LIST<NOTHING>", None)  # an empty list belongs to every type of list
    if not names:
        return "NULL" if has_null else "NOTHING"
    ending = "" if has_null else " NOT NULL"
    return " | ".join(name + ending for name in sorted(names, key=names.__getitem__))
