"""Builds the OpenAPI document from the same types that check requests."""

from collections.abc import Collection, Sequence
from http import HTTPStatus
from typing import Any

import msgspec

from ...shared.contracts.descriptions import field_descriptions
from ...shared.version import VERSION
from ..forms import described_schemas
from .endpoints import Endpoint
from .feeds import MEDIA_TYPE, Stream
from .replies import STATUSES, Problem

Json = dict[str, Any]

_LAST_EVENT_ID = {
    "name": "Last-Event-ID",
    "in": "header",
    "description": "The id of the last event received. It takes the place of `after`.",
    "schema": {"type": "string", "pattern": "^((0|[1-9][0-9]{0,17})(@[1-9][0-9]{0,17})?)?$"},
}


def document(endpoints: Sequence[Endpoint], open_paths: Collection[str]) -> Json:
    types = [Problem]
    for endpoint in endpoints:
        types += [endpoint.result.type, *filter(None, [endpoint.body])]
    found, components = described_schemas(types, "#/components/schemas/{name}")
    schemas = dict(zip(types, found, strict=True))
    errors = {str(status): HTTPStatus(status).phrase for status in STATUSES.values()}
    paths: Json = {}
    for endpoint in endpoints:
        operation = _operation(endpoint, schemas)
        operation["responses"] |= {
            status: {"$ref": f"#/components/responses/{status}"} for status in errors
        }
        if endpoint.path in open_paths:
            operation["security"] = []
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Epigraph", "version": VERSION},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {
                status: {"description": phrase, **_json(schemas[Problem])}
                for status, phrase in errors.items()
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint, schemas: dict[Any, Json]) -> Json:
    result = schemas[endpoint.result.type]
    operation: Json = {
        "operationId": f"{endpoint.method.lower()}{endpoint.path}".translate(
            str.maketrans("/.", "__", "{}")
        ),
        "description": endpoint.description,
        "parameters": _parameters(endpoint),
        "responses": {str(endpoint.status): {"description": "The result", **_json(result)}},
    }
    if endpoint.body:
        required = any(field.required for field in msgspec.structs.fields(endpoint.body))
        operation["requestBody"] = {"required": required, **_json(schemas[endpoint.body])}
    if isinstance(endpoint, Stream):
        operation["parameters"].append(_LAST_EVENT_ID)
        stream = {"schema": {"type": "string"}, "x-data-schema": result}
        operation["responses"] = {
            "200": {"description": "Server-sent events", "content": {MEDIA_TYPE: stream}},
            "204": {"description": "The feed has ended"},
        }
    return operation


def _parameters(endpoint: Endpoint) -> list[Json]:
    if not endpoint.parameters:
        return []
    descriptions = field_descriptions(endpoint.parameters)
    return [
        {
            "name": field.name,
            "in": "path" if f"{{{field.name}}}" in endpoint.path else "query",
            "description": descriptions.get(field.name, ""),
            "required": field.required or f"{{{field.name}}}" in endpoint.path,
            "schema": _never_null(msgspec.json.schema(field.type)),
        }
        for field in msgspec.structs.fields(endpoint.parameters)
    ]


def _never_null(schema: Json) -> Json:
    """Returns a schema without its null alternative. A URL leaves an optional parameter out."""
    parts: list[Json] = schema.get("anyOf", [schema])
    return next(part for part in parts if part != {"type": "null"})


def _json(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
