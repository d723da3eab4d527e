"""Describes JSON Schemas in a few words, for the pages of MCP tools and HTTP routes."""

import json
from typing import Any

from .markdown import code, link, prose, table

Json = dict[str, Any]


def fields_table(schema: Json, title: str = "Field") -> str:
    """Returns a table of an object's fields. `extensions`, which every body has, is left out."""
    rows = [
        (
            code(name),
            type_of(field),
            "required" if name in schema.get("required", ()) else _default_of(field),
            prose(field.get("description")),
        )
        for name, field in schema.get("properties", {}).items()
        if name != "extensions"
    ]
    return table([title, "Type", "Default", "Description"], rows)


def type_of(schema: Json) -> str:
    match schema:
        case {"$ref": path}:
            return link(path.rpartition("/")[2])
        case {"enum": values}:
            return " or ".join(code(json.dumps(value)) for value in values)
        case {"anyOf": options} | {"oneOf": options}:
            return " or ".join(dict.fromkeys(map(type_of, options)))
        case {"prefixItems": items}:
            return f"array ({', '.join(map(type_of, items))})"
        case {"items": {"anyOf": _} | {"oneOf": _} | {"enum": _} as item}:
            return f"array of ({type_of(item)})"
        case {"items": dict(item)}:
            return f"array of {type_of(item)}"
        case {"properties": fields} if fields:
            return f"object with {', '.join(map(code, fields))}"
        case {"additionalProperties": dict(value)} if value:
            return f"map of {type_of(value)}"
        case {"type": list(kinds)}:
            return " or ".join(kinds)
    return str(schema.get("type", "any"))


def _default_of(field: Json) -> str:
    return "" if field.get("default") is None else code(json.dumps(field["default"]))
