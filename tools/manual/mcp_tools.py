"""The page of MCP tools, made from what `tools/list` returns."""

from collections.abc import Iterator

from epigraph.apps.mcp.table import GROUPS, select_tools

from .json_schemas import Json, fields_table
from .markdown import code, link, page, prose, table

INTRODUCTION = """
This page lists every tool of the [MCP server](../guides/mcp.md), with the description that a model
sees. `--tools` takes the names of groups, separated by commas. `default` is what `epigraph mcp`
offers with no `--tools`, `coding` is what `epigraph setup` offers, and `all` is every group.
"""


def render() -> str:
    groups = [
        (code(name), ", ".join(map(link, select_tools(name)))) for name in ["coding", *GROUPS]
    ]
    default = select_tools("default").keys()
    in_default = [code(name) for name in GROUPS if select_tools(name).keys() <= default]
    blocks = [
        INTRODUCTION,
        table(["Group", "Tools"], groups),
        f"`default` has the groups {', '.join(in_default)}. `coding` lists its tools with shorter"
        " descriptions and only their everyday arguments, but accepts all of the arguments below.",
    ]
    for tool in select_tools("all").values():
        blocks += _entry(tool.listing())
    return page("MCP tools", blocks)


def _entry(listing: Json) -> Iterator[str]:
    yield f"## {listing['name']}"
    yield prose(listing["description"])
    yield fields_table(listing["inputSchema"], "Argument")
    notes = []
    if fields := listing.get("outputSchema", {}).get("properties"):
        notes.append(f"The result has {', '.join(map(code, fields))}.")
    if listing["annotations"]["readOnlyHint"]:
        notes.append("The tool only reads.")
    if listing["annotations"]["destructiveHint"]:
        notes.append("The tool is marked as destructive.")
    yield " ".join(notes)
