"""Makes a small valid example of a contract, and invalid ones, from its schema alone."""

from collections.abc import Iterator
from typing import Any

from ...shared.names import TOPICS
from .package import Json
from .validation import Schemas

TASK = "3f2b6c1e-8a4d-4e0f-9b7a-5c1d2e3f4a5b"

# Example values by field name. Any other field, or one whose schema refuses the value, gets a
# default value of its type.
_VALUES: Json = {
    **dict.fromkeys(["graph", "name"], "team:core"),
    **dict.fromkeys(["id", "source"], "api"),
    **dict.fromkeys(["agent", "actor", "holder", "owner", "proposer", "sender"], "coder"),
    **dict.fromkeys(["node_id", "root_node_id", "from_node_id", "to_node_id"], TASK),
    **dict.fromkeys(["log_hash", "previous"], ""),
    "target": "db",
    "new": "successor",
    "graphs": ["team:core"],
    "ids": ["api"],
    "grantee": "agent:coder",
    "properties": {"type": "Service"},
    "text": "Which port does the API use?",
    "query": "MATCH (n:Service) RETURN n.id",
    "criterion": "tests pass",
    "time": "2030-01-31T12:00:00Z",
    "action": "create",
    "decision": "allow",
    "rule": "default",
    "state": "leased",
    "signature": "0" * 128,
    "wait": 0.0,
    "salt": 2**63,
}
# Values for the contracts whose names start with the key, where the daemon would refuse the usual
# value.
_OWN_VALUES: dict[str, Json] = {
    "Bus": {"graph": TOPICS},
    "Channel": {"graph": "channel:group:release"},
    "ChannelDirect": {"graph": "channel:p2p:coder:lead"},
    "Team": {"name": "core"},
}
_SHOWN = ("properties", "text", "signature")  # optional fields that examples include anyway
_BY_TYPE = {"string": "example", "integer": 1, "number": 1.0, "boolean": True, "null": None}


def valid_example(schemas: Schemas, name: str) -> Any:
    return _example(schemas, schemas.find(name), {"$ref": f"#/$defs/{name}"})


def _example(schemas: Schemas, path: str, schema: Json) -> Any:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        path, schema = schemas.resolve(path, schema["$ref"])
        values = dict(_VALUES)
        for start, own in _OWN_VALUES.items():
            values |= own if name.startswith(start) else {}
        return {
            field: values[field]
            if field in values
            and "$ref" not in inner
            and not schemas.faults_at(path, ["$defs", name, "properties", field], values[field])
            else _example(schemas, path, inner)
            for field, inner in schema["properties"].items()
            if field in schema.get("required", ()) or field in _SHOWN
        }
    match schema:
        case {"anyOf": [first, *_]}:
            return _example(schemas, path, first)
        case {"enum": [first, *_]}:
            return first
        case {"format": "date-time"}:
            return _VALUES["time"]
        case {"contentEncoding": "base64"}:
            return "AAAAAA=="
        case {"prefixItems": items}:
            return [_example(schemas, path, item) for item in items]
        case {"type": "array"}:
            return [_example(schemas, path, schema.get("items", {}))]
        case {"additionalProperties": values}:
            return {_BY_TYPE["string"]: _example(schemas, path, values)}
        case {"type": "integer", "minimum": least}:
            return max(least, 1)
        case {"type": kind} if kind in _BY_TYPE:
            return _BY_TYPE[kind]
    return {}


def invalid_variants(contract: Json, valid: Json) -> Iterator[tuple[str, Json]]:
    """Yields documents that have one fault each, with the fault's name. The most specific come
    first.
    """
    for field, schema in contract["properties"].items():
        match schema.get("anyOf", [schema])[0]:
            case {"enum": [_, _, *_]}:
                yield "unknown_enum_value", valid | {field: "unheard_of"}
            case {"format": "date-time"}:
                yield "bad_time", valid | {field: "2030-02-30T12:00:00Z"}
            case {"minimum": least}:
                yield "out_of_range", valid | {field: least - 1}
            case {"exclusiveMinimum": bound}:
                yield "out_of_range", valid | {field: bound}
            case {"minLength": _}:
                yield "too_short", valid | {field: ""}
    yield "unknown_field", valid | {"colour": "red"}
    yield "bad_extension_key", valid | {"extensions": {"colour": "red"}}
    for field in contract.get("required", ()):
        yield "missing_field", {name: value for name, value in valid.items() if name != field}
        if contract["properties"][field].get("type") == "string":
            yield "wrong_type", valid | {field: 7}
