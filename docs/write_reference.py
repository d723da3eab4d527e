"""Writes operations.md from the operation table. Run it after changing a contract."""

import inspect
import re
from pathlib import Path

from msgspec import inspect as types

from epigraph.shared.contracts.base import GraphOperation
from epigraph.shared.contracts.table import OPERATIONS, result_type

PAGE = Path(__file__).with_name("operations.md")

INTRODUCTION = """# Operations

Generated from the operation table by `docs/write_reference.py`. [The protocol](protocol.md) says
how they travel: a request is an array of the operation's name and its fields in order, and may
leave out trailing fields that have a default. `bytes` that hold properties are a MessagePack map.
Access is what the caller needs on `graph`.
"""

SCALARS = {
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
            "| Operation | Access | Result | What it does |",
            "|---|---|---|---|",
        ]
        for name, operation in OPERATIONS.items():
            access = operation.access.name.lower()
            if access == "none" and not issubclass(operation, GraphOperation):
                access = "any agent"
            request = f"{name}({self.fields(types.type_info(operation))})"
            result = self.describe(types.type_info(result_type(operation)))
            lines.append(row(f"`{request}`", access, f"`{result}`", summary(operation)))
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
                name = re.sub(r"[\w.]+\.|<class '|'>", "", str(kind.cls))
                self.structs[name] = kind
                return name
        return SCALARS[type(kind)]


def summary(operation: type) -> str:
    return " ".join(inspect.cleandoc(operation.__doc__ or "").split())


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(Reference().render())
