"""Tools' JSON schemas, and reading the arguments that hosts really send."""

import reprlib
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import msgspec

from ...shared.errors import InvalidRequest

Json = dict[str, Any]

# The only keywords that are kept. Some hosts and model APIs refuse references, `$schema`,
# `exclusiveMinimum` and `additionalProperties`. Other bounds would cost tokens in every prompt.
_KEYWORDS = ("type", "description", "enum", "format")


def schema_of(shape: type, *, shows_null: bool) -> Json:
    """Return a Struct's JSON schema, without references or keywords that some hosts refuse.

    Unless `shows_null`, a union is shown as its first type that is not null, because some models'
    APIs take no unions in a tool's arguments.
    """
    (root,), definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def expand(schema: Json) -> Json:
        if "anyOf" in schema and not shows_null:
            only = next(option for option in schema["anyOf"] if option.get("type") != "null")
            schema = {key: schema[key] for key in schema.keys() - {"anyOf"}} | only
        if "$ref" in schema:
            definition = definitions[schema["$ref"]]
            schema = {key: definition[key] for key in definition.keys() - {"description"}} | schema
        plain = {keyword: schema[keyword] for keyword in _KEYWORDS if keyword in schema}
        if "enum" in schema:
            plain["type"] = "string"
        if "properties" in schema:
            plain["properties"] = {name: expand(it) for name, it in schema["properties"].items()}
        if schema.get("required"):
            plain["required"] = schema["required"]
        if "items" in schema:
            plain["items"] = expand(schema["items"])
        if "anyOf" in schema:
            plain["anyOf"] = [*map(expand, schema["anyOf"])]
        return plain

    return expand(root)


def normalized(value: Any, schema: Json, path: str = "$", nullable: Collection[str] = ()) -> Any:
    """Return a value converted to its schema's shape, where it can have only one meaning.

    Unknown fields are refused. msgspec then reads numbers from text, and refuses what still does
    not fit. An empty text is refused in a `nullable` list, where it could mean "empty" or "leave as
    it is".
    """
    kind = schema.get("type")
    if kind in ("array", "object") and isinstance(value, str):
        with suppress(msgspec.DecodeError, RecursionError):
            if value.lstrip().startswith(_openers(schema)):
                value = msgspec.json.decode(value)
    if kind == "array" and isinstance(value, str) and value.lstrip().startswith(("['", '["')):
        raise InvalidRequest(f"`{path}` is a text that is not valid JSON: give a list")
    if "enum" in schema:
        if not isinstance(value, str) or value.lower() not in schema["enum"]:
            raise InvalidRequest(f"`{path}` must be one of: {', '.join(schema['enum'])}")
        return value.lower()
    if kind == "string" and type(value) is int:
        return str(value)
    if kind == "array":
        items = value if isinstance(value, list) else [] if value == "" else [value]
        return [normalized(it, schema["items"], f"{path}[{at}]") for at, it in enumerate(items)]
    if "properties" in schema and isinstance(value, dict):
        fields = schema["properties"]
        if unknown := value.keys() - fields:
            raise InvalidRequest(
                f"unknown field `{reprlib.repr(min(unknown))[1:-1]}` at `{path}`;"
                f" the fields are: {', '.join(fields)}"
            )
        for name in nullable:
            if value.get(name) == "" and fields[name].get("type") == "array":
                raise InvalidRequest(f"`{name}` is an empty text: give a list, or leave it out")
        # Some models send null, or an empty text, for each argument that they mean to leave out.
        return {
            name: normalized(it, fields[name], f"{path}.{name}")
            for name, it in value.items()
            if it is not None and not (it == "" and not _takes_empty_text(fields[name]))
        }
    return value


def _takes_empty_text(schema: Json) -> bool:
    return schema.get("type") in ("string", "array") and "enum" not in schema


def _openers(schema: Json) -> tuple[str, ...]:
    """Return the characters that start JSON given as text. In a list of names, `{a}` is a name."""
    return ("[",) if schema.get("items", {}).get("type") == "string" else ("[", "{")
