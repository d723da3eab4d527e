"""Classifying with the gateway's model, and the three routes that AgentX's peers pull from."""

import asyncio
import socket
from functools import cache
from itertools import chain
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from ...client.chat import LanguageModel
from ...client.taxonomy import agentx
from ...client.taxonomy.contents import Contents
from ...client.taxonomy.exchange import MAX_SERVED_LINES
from ...shared.contracts.base import Name
from ...shared.contracts.taxonomy_records import (
    DEFAULT_GRAPH,
    Classification,
    MessageText,
    ReviewStatus,
)
from ..forms import Body
from .endpoints import Parameters, endpoint
from .pool import Caller

_PREVIEW_CHARS = 2000  # a peer's similarity cache reads less of a text than this


class TaxonomyParameter(Parameters, kw_only=True):
    graph: Name = DEFAULT_GRAPH


class MessageToClassify(Body, kw_only=True):
    text: MessageText
    """The message."""
    channel: Name | None = None
    """Where the message was sent, such as `slack`."""
    sender: Name | None = None
    """Who sent the message."""
    ask_model: bool = True
    """Whether to ask the chat model if no cache has an answer."""


@cache
def _model() -> LanguageModel | None:
    return LanguageModel.from_settings()


@endpoint("POST", "/taxonomy/classify", slow=True)
async def classify(
    caller: Caller, body: MessageToClassify, parameters: TaxonomyParameter
) -> Classification:
    """Classify a message. It tries the caches, then the gateway's chat model, then keywords."""
    taxonomy = caller.client.taxonomy(parameters.graph, model=_model())
    ask_model = body.ask_model and _model() is not None
    return await taxonomy.classify(
        body.text, channel=body.channel, sender=body.sender, ask_model=ask_model
    )


@endpoint("GET", "/graph/schema")
async def peer_schema(caller: Caller, parameters: TaxonomyParameter) -> dict[str, Any]:
    """Get a taxonomy's schema, in AgentX's form."""
    setup = await caller.client.taxonomy(parameters.graph).describe()
    return _from_this_node(schema=agentx.write_schema(setup.schema))


@endpoint("GET", "/graph/nodes")
async def peer_nodes(caller: Caller, parameters: TaxonomyParameter) -> dict[str, Any]:
    """Get a taxonomy's nodes, in AgentX's form. Parents come first."""
    taxonomy = caller.client.taxonomy(parameters.graph)
    contents = Contents((await taxonomy.describe()).schema, await taxonomy.nodes())
    nodes = chain.from_iterable(await asyncio.to_thread(contents.node_groups))
    spelling = agentx.Spelling(contents.schema, contents.nodes)
    return _from_this_node(version=1, nodes=[*map(spelling.write_node, nodes)])


class LedgerParameters(TaxonomyParameter, kw_only=True):
    status: ReviewStatus = "approved"
    """Only classifications with this status."""
    limit: Annotated[int, Meta(ge=1)] = MAX_SERVED_LINES
    cursor: Name | None = None


@endpoint("GET", "/graph/classifications")
async def peer_classifications(caller: Caller, parameters: LedgerParameters) -> dict[str, Any]:
    """Get up to 1,000 classifications, newest first, in AgentX's form.

    If there may be more, the result's `next` is the `cursor` that gets them.
    """
    taxonomy = caller.client.taxonomy(parameters.graph)
    page = await taxonomy.ledger(
        parameters.status,
        newest_first=True,
        limit=min(parameters.limit, MAX_SERVED_LINES),
        cursor=parameters.cursor,
    )
    spelling = agentx.Spelling((await taxonomy.describe()).schema, await taxonomy.nodes())
    lines = [
        spelling.write_line(replace(it, text=it.text and it.text[:_PREVIEW_CHARS])) for it in page
    ]
    more = {"next": page.cursor} if page.cursor else {}
    return _from_this_node(
        status=parameters.status, count=len(lines), classifications=lines, **more
    )


def _from_this_node(**fields: object) -> dict[str, Any]:
    return {"nodeId": socket.gethostname(), **fields}


_FOR_PEERS = [peer_schema, peer_nodes, peer_classifications]

TAXONOMY = [
    classify,
    *_FOR_PEERS,
    # A peer can be given only a base URL, so the name of another graph has to be part of that.
    *(replace(route, path="/taxonomies/{graph}" + route.path) for route in _FOR_PEERS),
]
