"""The page of operations as they travel, under the contract package's names and classes."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, get_origin

from msgspec import inspect as types

from epigraph.shared.contracts.base import GraphOperation, result_type
from epigraph.shared.contracts.descriptions import description_of, field_descriptions
from epigraph.shared.contracts.table import OPERATIONS
from tools.contracts.catalogue import catalogue
from tools.contracts.rules import classes_of

from .markdown import code, page, prose, table

INTRODUCTION = """
This page lists every operation of the daemon, as it travels in [the protocol](protocol.md).
`epigraph call NAME` runs one from the command line, and the [HTTP routes](http-routes.md) offer
them as JSON.

A request is an array of the operation's name and its fields, in the order shown. A field that is
marked `?` has a default, and trailing ones may be left out. `bytes` that hold properties are a
MessagePack map. *Access* is what the caller needs on `graph`. *Class* says
[what kind of work](details/contracts.md#the-registry) the operation is.
"""

SCALARS: dict[type, str] = {
    types.AnyType: "any",
    types.RawType: "any",
    types.NoneType: "nil",
    types.BoolType: "bool",
    types.IntType: "int",
    types.FloatType: "float",
    types.StrType: "str",
    types.BytesType: "bytes",
    types.DateTimeType: "timestamp",
}


def render() -> str:
    writer = _Writer()
    return page("Operations", [INTRODUCTION, *writer.operations(), *writer.used_types()])


class _Writer:
    """Writes the operations, and then the types that they turned out to use."""

    def __init__(self) -> None:
        self.structs: dict[str, types.StructType] = {}

    def operations(self) -> Iterator[str]:
        for family, names in groupby(sorted(OPERATIONS), lambda name: name.partition(".")[0]):
            yield f"## {family}.*"
            for name in names:
                operation = OPERATIONS[name]
                access = operation.access.name.lower()
                if access == "none" and not issubclass(operation, GraphOperation):
                    access = "any agent"
                result = self.describe(types.type_info(result_type(operation)))
                classes = ", ".join(classes_of(operation))
                yield f"### {name}"
                yield prose(description_of(operation))
                yield self.fields(struct_info(operation))
                yield f"Result: `{result}`. Access: {access}. Class: {classes}."

    def used_types(self) -> Iterator[str]:
        tables: dict[str, str] = {}
        while unlisted := self.structs.keys() - tables.keys():
            tables |= {name: self.fields(self.structs[name]) for name in unlisted}
        yield "## Types"
        for name, struct in sorted(self.structs.items()):
            array = f'an array that starts with `"{struct.tag}"`' if struct.tag else "an array"
            form = array if struct.array_like else "a map"
            yield f"### {name}"
            yield f"{prose(description_of(_class_of(struct)))} It travels as {form}.".strip()
            yield tables[name]

    def fields(self, struct: types.StructType) -> str:
        descriptions = field_descriptions(_class_of(struct))
        rows = [
            (
                code(field.name + ("" if field.required else "?")),
                code(self.describe(field.type)),
                prose(descriptions.get(field.name)),
            )
            for field in struct.fields
        ]
        return table(["Field", "Type", "Description"], rows)

    def describe(self, kind: types.Type) -> str:
        match kind:
            case types.Metadata():
                return self.describe(kind.type)
            case types.UnionType():
                return " or ".join(map(self.describe, kind.types))
            case types.LiteralType():
                return " or ".join(f'"{value}"' for value in kind.values)
            case types.ListType() | types.VarTupleType():
                return f"[{self.describe(kind.item_type)}]"
            case types.TupleType():
                return f"({', '.join(map(self.describe, kind.item_types))})"
            case types.DictType():
                return f"{{{self.describe(kind.key_type)}: {self.describe(kind.value_type)}}}"
            case types.StructType():
                name = catalogue()[kind.cls].name
                self.structs[name] = kind
                return name
        return SCALARS[type(kind)]


def struct_info(struct: Any) -> types.StructType:
    info = types.type_info(struct)
    assert isinstance(info, types.StructType)
    return info


def _class_of(struct: types.StructType) -> type:
    """Returns a struct's class, without the type arguments of a generic one."""
    return get_origin(struct.cls) or struct.cls
