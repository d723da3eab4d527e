"""Tags the nodes of any graph with a path in a taxonomy.

A search uses only a tag's last id, and looks it up in the current taxonomy. So a tag that a merge
could not rewrite, such as one in another agent's graph, still ranks correctly.
"""

from contextlib import suppress

from ...shared.contracts import graphs as graph_ops
from ...shared.contracts import taxonomy as ops
from ...shared.contracts.records import Node, Written
from ...shared.contracts.taxonomy_records import TAG_GRAPH, TAG_PATH
from ...shared.errors import AccessDenied, Conflict, NotFound
from ...shared.limits import MAX_NAME_CHARS, MAX_PAGE_ITEMS
from ...shared.names import PLAIN_KINDS, parse_graph_name
from ...shared.properties import pack
from ...shared.taxonomy import repair_path
from ..api.streams import read_everywhere, read_page
from ..net.router import Router
from .examples import GivenPath, path_of


async def existing_path(router: Router, taxonomy: str, given: GivenPath) -> list[str]:
    """Returns the current form of a path, which may be given whole or by its last id alone."""
    ids = repair_path(path_of(given))
    paths = await router.call(ops.ResolveIds(taxonomy, ids))
    # Merged ids become their successors.
    present = [paths[id][-1] if paths[id] else id for id in ids]
    path = paths[ids[-1]] if ids else []
    if not path or (len(ids) > 1 and present != path and present[-1] == ids[-1]):
        raise NotFound(f"the taxonomy has no path {'/'.join(ids)!r}: see `epigraph taxonomy tree`")
    return path


async def set_tag(
    router: Router,
    taxonomy: str,
    graph: str,
    id: str,
    path: list[str],
    if_version: int | None = None,
) -> Written:
    """Sets a node's tag. An empty path removes it."""
    tag = {TAG_GRAPH: taxonomy, TAG_PATH: path}
    patch, unset = (tag, ()) if path else ({}, tuple(tag))
    return await router.call(
        graph_ops.UpdateNode(graph, id, pack(patch), unset=unset, if_version=if_version)
    )


async def refresh_tags(router: Router, taxonomy: str) -> int:
    """Rewrites the outdated tags in every graph that the caller may write. Returns how many."""
    rewritten = 0
    paths: dict[str, list[str]] = {}
    for graph in await read_everywhere(router, graph_ops.ListGraphs("", MAX_PAGE_ITEMS)):
        if parse_graph_name(graph).kind not in PLAIN_KINDS:
            continue
        with suppress(AccessDenied):
            for node in await _tagged(router, taxonomy, graph):
                tag = node.properties[TAG_PATH]
                if tag[-1] not in paths:
                    paths |= await router.call(ops.ResolveIds(taxonomy, tag[-1:]))
                if paths[tag[-1]] != tag:
                    with suppress(Conflict, NotFound):  # the node has changed since it was read
                        await set_tag(
                            router, taxonomy, graph, node.id, paths[tag[-1]], node.version
                        )
                        rewritten += 1
    return rewritten


async def _tagged(router: Router, taxonomy: str, graph: str) -> list[Node]:
    request = graph_ops.ListNodes(graph, where=pack({TAG_GRAPH: taxonomy}))
    return [
        node
        for node in await read_page(router.route(graph), request, None)
        if isinstance(tag := node.properties.get(TAG_PATH), list)
        and tag
        and isinstance(tag[-1], str)
        and len(tag[-1]) <= MAX_NAME_CHARS
    ]
