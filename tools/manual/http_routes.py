"""The page of HTTP routes, made from the gateway's OpenAPI document."""

from collections.abc import Iterator

from epigraph.apps.http.app import openapi_document
from epigraph.apps.http.composed import PREFIX

from .json_schemas import Json, fields_table, type_of
from .markdown import page, prose

INTRODUCTION = """
This page lists the routes of the [HTTP gateway](../guides/http.md). A running gateway serves the
same information as an OpenAPI document, at `GET /openapi.json`. Bodies and replies are JSON.
[HTTP: details](details/http.md) has the errors and the limits.
"""


def render() -> str:
    document = openapi_document()
    schemas = document["components"]["schemas"]
    routes = ["## Routes"]
    operations = ["## Operations"]
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            section = operations if path.startswith(PREFIX) else routes
            section += [f"### {method.upper()} {path}", *_entry(route, schemas)]
    blocks = [INTRODUCTION, *routes, *operations]
    return page("HTTP routes", [*blocks, "## Types", *_types(schemas, "\n".join(blocks))])


def _entry(route: Json, schemas: Json) -> Iterator[str]:
    yield prose(route["description"])
    parameters = {
        "properties": {it["name"]: it | it["schema"] for it in route["parameters"]},
        "required": [it["name"] for it in route["parameters"] if it.get("required")],
    }
    yield fields_table(parameters, "Parameter")
    if body := route.get("requestBody"):
        name = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        yield fields_table(schemas[name], "Body field")
    status, reply = next(iter(route["responses"].items()))
    [content] = reply["content"].values()
    if event := content.get("x-data-schema"):
        yield f"Each event's data is {type_of(event)}."
    else:
        yield f"Reply ({status}): {type_of(content['schema'])}."


def _types(schemas: Json, text: str) -> Iterator[str]:
    """Yields the entries of the types that `text` links to, directly or through another type."""
    entries: dict[str, list[str]] = {}
    while linked := [it for it in schemas.keys() - entries.keys() if f"[{it}](#" in text]:
        for name in linked:
            schema = schemas[name]
            entries[name] = [f"### {name}", prose(schema.get("description")), fields_table(schema)]
            text += entries[name][-1]
    for name in sorted(entries):
        yield from entries[name]
