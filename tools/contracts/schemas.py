"""Builds the schema files from the JSON forms of the daemon's types."""

from typing import Any

import msgspec

from epigraph.apps.contracts.package import ORDER, SCHEMAS, Json
from epigraph.apps.contracts.validation import DIALECT
from epigraph.apps.forms import Extensions, described_schemas
from epigraph.shared.contracts.descriptions import description_of
from epigraph.shared.version import PROTOCOL_VERSION

from .catalogue import COMMON, CataloguedType, catalogue
from .rules import RULES

# Names carry the protocol's version and not the package's, so that a new package renames no type in
# a user's program.
CONTRACT_VERSION = f"V{PROTOCOL_VERSION}"

_BASE64 = "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"


def file_of(family: str) -> str:
    return f"{family}.schema.json"


def name_in(entry: CataloguedType) -> str:
    return entry.name + CONTRACT_VERSION if entry.struct else entry.name


def schema_files(base: str) -> dict[str, Json]:
    entries = list(catalogue().values())
    found, components = described_schemas([entry.form for entry in entries])
    targets = {
        schema["$ref"]: (entry.family, name_in(entry))
        for entry, schema in zip(entries, found, strict=True)
        if entry.struct
    } | {"extensions": (COMMON, "Extensions")}
    extensions = {
        "description": "Optional data. A receiver ignores the keys that it does not know."
    }
    families: dict[str, Json] = {
        COMMON: {"Extensions": extensions | _tidy(msgspec.json.schema(Extensions), COMMON, {})}
    }
    for entry, schema in zip(entries, found, strict=True):
        if entry.struct:
            schema = _contract(entry.struct, components[schema["$ref"]])
        definitions = families.setdefault(entry.family, {})
        definitions[name_in(entry)] = _tidy(schema, entry.family, targets)
    return {
        SCHEMAS + file_of(family): {
            "$schema": DIALECT,
            "$id": base + file_of(family),
            "title": f"Epigraph: {family}",
            "$defs": definitions,
        }
        for family, definitions in families.items()
    }


def _contract(struct: type[msgspec.Struct], generated: Json) -> Json:
    fields = dict(generated["properties"])
    fields.pop("extensions", None)
    contract = {
        "description": description_of(struct),
        "type": "object",
        "properties": fields | {"extensions": {"$ref": "extensions"}},
        "required": generated["required"],
        "additionalProperties": False,
        "allOf": [{"title": f"no {rule.breach}", **rule.clause} for rule in RULES.get(struct, ())],
    }
    if struct.__struct_config__.array_like:
        contract[ORDER] = [
            "properties" if name == "packed" else name for name in struct.__struct_encode_fields__
        ]
    return {keyword: value for keyword, value in contract.items() if value or value is False}


def _tidy(schema: Any, family: str, targets: dict[str, tuple[str, str]]) -> Any:
    """Points references at their files, and replaces msgspec's annotations with JSON Schema."""
    if isinstance(schema, list):
        return [_tidy(item, family, targets) for item in schema]
    if not isinstance(schema, dict):
        return schema
    tidy = {key: _tidy(value, family, targets) for key, value in schema.items()}
    if "anyOf" in tidy:
        tidy.pop("discriminator", None)
    if "$ref" in tidy:
        home, name = targets[tidy["$ref"]]
        tidy["$ref"] = f"{'' if home == family else file_of(home)}#/$defs/{name}"
    if tidy.get("contentEncoding") == "base64":
        tidy["pattern"] = _BASE64
    return tidy
