"""The page that lists the operations as they travel, under the package's names and classes."""

import inspect
from typing import Any

from msgspec import inspect as types

from epigraph.shared.contracts.base import GraphOperation, result_type
from epigraph.shared.contracts.table import OPERATIONS

from .catalogue import catalogue
from .rules import classes_of

INTRODUCTION = """# Operations

Generated from the operation table by `python -m tools.contracts`, as are the
[JSON Schemas](../guides/contracts.md). [The protocol](protocol.md) says how operations travel: a request is
an array of the operation's name and its fields in order, and may leave out trailing fields that
have a default. `bytes` that hold properties are a MessagePack map. Access is what the caller needs
on `graph`, and [the classes](../guides/contracts.md#the-registry) say what kind of work it is.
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


class Reference:
    def __init__(self) -> None:
        self.structs: dict[str, types.StructType] = {}

    def render(self) -> str:
        lines = [
            INTRODUCTION,
            "| Operation | Access | Class | Result | What it does |",
            "|---|---|---|---|---|",
        ]
        for name, operation in OPERATIONS.items():
            access = operation.access.name.lower()
            if access == "none" and not issubclass(operation, GraphOperation):
                access = "any agent"
            request = f"{name}({self.fields(struct_info(operation))})"
            result = self.describe(types.type_info(result_type(operation)))
            classes = " ".join(classes_of(operation))
            lines.append(row(f"`{request}`", access, classes, f"`{result}`", summary(operation)))
        lines += ["", "## Types", "", "| Type | Travels as | Fields |", "|---|---|---|"]
        listed: set[str] = set()
        while unlisted := sorted(self.structs.keys() - listed):
            for name in unlisted:
                struct = self.structs[name]
                form = f'array, after `"{struct.tag}"`' if struct.tag else "array"
                fields = self.fields(struct)
                lines.append(
                    row(name, form if struct.array_like else "map", fields and f"`{fields}`")
                )
            listed.update(unlisted)
        return "\n".join(lines) + "\n"

    def fields(self, struct: types.StructType) -> str:
        return ", ".join(
            f"{field.name}{'' if field.required else '?'}: {self.describe(field.type)}"
            for field in struct.fields
        )

    def describe(self, kind: types.Type) -> str:
        match kind:
            case types.Metadata():
                return self.describe(kind.type)
            case types.UnionType():
                return " | ".join(map(self.describe, kind.types))
            case types.LiteralType():
                return " | ".join(f'"{value}"' for value in kind.values)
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


def summary(operation: type) -> str:
    return " ".join(inspect.cleandoc(operation.__doc__ or "").split())


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
