"""A user's memory as plain data, to hand to that user."""

import msgspec

from ...shared.properties import Properties
from ..api.contents import read_contents
from ..net.router import Router

_SECTIONS = {"Fact": "facts", "Message": "messages"}


async def export_memory(router: Router, graph: str) -> dict[str, list[Properties]]:
    """Returns one version of the graph, with times as ISO 8601 text and bytes as base64."""
    contents = await read_contents(router, graph, with_vectors=False)
    data: dict[str, list[Properties]] = {"facts": [], "messages": [], "nodes": []}
    for node in contents.nodes:
        section = _SECTIONS.get(str(node.properties.get("type")))
        if section and "id" not in node.properties:
            data[section].append({"id": node.id, **node.properties})
        else:
            data["nodes"].append({"id": node.id, "properties": node.properties})
    plain: dict[str, list[Properties]] = msgspec.to_builtins(
        data | {"edges": contents.edges}, str_keys=True
    )
    return plain
