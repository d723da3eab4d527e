"""The operations that take more than one call, or whose results the client must merge.

Each stands in for the table's operation of the same name, and leaves the work to the client.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast

from msgspec import UNSET, Meta, Struct, UnsetType

from ...client.api.inbox import Inbox
from ...client.api.modes import Async
from ...client.api.streams import Page
from ...client.net.wire import RESULT_DECODERS
from ...client.search.context import Context
from ...client.search.hits import Options
from ...shared.contracts import channels, directory, presence
from ...shared.contracts import search as ops
from ...shared.contracts.base import (
    Cause,
    Name,
    NodeId,
    Read,
    Request,
    Version,
    name_of,
    result_type,
)
from ...shared.contracts.graphs import ListGraphs
from ...shared.contracts.history import PurgeContent, ReadAsOf
from ...shared.contracts.records import Listing, Written
from ...shared.contracts.search import (
    MAX_CONTEXT_DEPTH,
    MAX_HITS,
    MAX_NAMED_GRAPHS,
    MIN_CONTEXT_TOKENS,
)
from ...shared.contracts.table import OPERATIONS
from ...shared.errors import InvalidRequest
from ...shared.limits import DEFAULT_BUDGET, DEFAULT_HITS
from ...shared.properties import Properties, pack
from ..forms import Body, Vector, body_of, form_of
from .endpoints import Endpoint, Handler, convert, endpoint
from .pool import Caller

T = TypeVar("T")

PREFIX = "/ops/"

Graphs = Annotated[list[Name], Meta(max_length=MAX_NAMED_GRAPHS)]


def _composed(operation: type[Request[Any]], *omit: str) -> Callable[[Handler], Endpoint]:
    """Makes the endpoint of an operation. Its body has the operation's fields, except `omit`."""
    body = body_of(operation, operation.__name__, dict.fromkeys(omit))
    return endpoint("POST", PREFIX + name_of(operation), body=body, slow=operation.slow)


class Token(Struct):
    token: str
    """The agent's token, which it presents with each request."""


@_composed(directory.AddAgent, "cause")
async def add_agent(caller: Caller, body: Body) -> Token:
    """Register an agent and get its token. Doing so again gives the current one."""
    return Token(await caller.client.agents.add(**body.arguments()))


@_composed(directory.RotateKey, "epoch", "cause")
async def rotate_key(caller: Caller, body: Body) -> Token:
    """End an agent's token, requests and feeds, and get a new token."""
    return Token(await caller.client.agents.rotate(**body.arguments()))


@_composed(directory.HandOverGraphs)
async def hand_over(caller: Caller, body: Body) -> directory.Handover:
    """Pass an agent's memory, open tasks and past conversations to its successor."""
    return await caller.client.agents.handover(**body.arguments())


class Purge(Body, kw_only=True):
    graph: Name
    node: NodeId | UnsetType = UNSET
    """The node to erase. Leave it out to erase the whole graph. Null is refused, because a script
    whose lookup failed would send it."""
    if_version: Version | None = None
    """Fail with `Conflict` unless the node, or without one the graph, is at this version."""
    cause: Cause | None = None


@endpoint("POST", PREFIX + "history.purge", slow=PurgeContent.slow)
async def purge(caller: Caller, body: Purge) -> Written:
    """Erase a node with its edges from the present and the past, or with no `node` the whole graph.
    On the bus, `node` is the version of a message."""
    node = None if body.node is UNSET else body.node
    return await caller.router.call(PurgeContent(body.graph, node, body.if_version), body.cause)


@_composed(presence.ListPresence, "limit", "cursor")
async def list_presence(caller: Caller, body: Body) -> list[presence.Presence]:
    """List the caller, its teammates and those above and below it, with what each holds."""
    return await caller.client.agents.presence()


@_composed(presence.SetStatus)
async def set_status(caller: Caller, body: Body) -> None:
    """Say in one line what the caller is doing."""
    await caller.client.agents.set_status(**body.arguments())


@_composed(ListGraphs, "limit", "cursor")
async def list_graphs(caller: Caller, body: Body) -> list[str]:
    """List the names of all the graphs that the caller may read, sorted."""
    return await caller.client.graphs(**body.arguments())


@_composed(channels.ReadInbox, "seen", "epochs")
async def read_inbox(caller: Caller, body: Any) -> list[channels.Message]:
    """Get others' messages that the caller has not acknowledged. It waits for one if asked to."""
    # The pooled client's own inbox would hide from one request what it had given to another.
    inbox: Inbox[Async] = Inbox(caller.router)
    return await inbox.wait(body.wait, limit=body.limit)


@_composed(channels.ReadInboxPage, "seen", "epochs")
async def read_inbox_page(caller: Caller, body: Body) -> Listing[channels.Message]:
    """The same as `inbox.read`. `missing` names the shards and channels that were left out."""
    return _listing(await read_inbox.handler(caller, body))


@_composed(channels.ListClosed)
async def list_closed(caller: Caller, body: Body) -> Listing[channels.ConversationRecord]:
    """Get a page of the caller's closed conversations, the latest first."""
    return _listing(await caller.client.channels.closed(**body.arguments()))


@_composed(channels.ReuseGroup, "graph", "cause")
async def reuse_group(caller: Caller, body: Body) -> str:
    """Get the name of the group of the caller and `members` for `topic`. It is made if need be."""
    return (await caller.client.channels.group(**body.arguments(), reuse=True)).name


def _listing(page: Page[T]) -> Listing[T]:
    return Listing([*page], page.cursor, [*page.missing])


class QueryObject(Body, kw_only=True):
    """The contract's form of a query. What it gives replaces the same option beside it."""

    text: ops.QueryText = ""
    """Words or a question. It may name a time, such as "in July" or "last month"."""
    mode: ops.Mode | None = None
    """With "keywords", no vector is made or compared."""
    vector: Vector | None = None
    """The caller's own vector, which is compared with callers' vectors."""
    neighbours: bool | None = None
    """Whether the nodes and messages around a node count towards its score."""
    where: Properties | None = None
    """A filter on the nodes' properties."""
    since: str | None = None
    """Finds only what happened or held at or after this time, in ISO 8601."""
    until: str | None = None
    """Finds only what happened or held before this time, in ISO 8601."""
    now: str | None = None
    """The present in ISO 8601, for words such as "yesterday"."""


class _Query(Body, kw_only=True):
    query: ops.QueryText | QueryObject = ""
    """Words or a question. It may name a time, such as "in July" or "last month"."""
    graphs: Graphs | None = None
    """The graphs to search. By default all that the caller may read, except users' memories."""
    mode: ops.Mode = "hybrid"
    """With "keywords", no vector is made or compared."""
    vector: Vector | None = None
    """The caller's own vector, which is compared with callers' vectors."""
    neighbours: bool = True
    """Whether the nodes and messages around a node count towards its score."""
    type: Name | None = None
    """Finds only nodes of this type."""
    where: Properties | None = None
    """A filter on the nodes' properties."""
    since: str | None = None
    """Finds only what happened or held at or after this time, in ISO 8601."""
    until: str | None = None
    """Finds only what happened or held before this time, in ISO 8601."""
    now: str | None = None
    """The present in ISO 8601, for words such as "yesterday"."""
    profile: bool = True
    """Whether pinned facts and standing instructions lead a context."""
    wait: bool = False
    """Wait until the model has loaded and has embedded the searched nodes."""

    def text_and_options(self) -> tuple[str, Options]:
        options = {name: getattr(self, name) for name in Options.__annotations__}
        given = self.query.arguments() if isinstance(self.query, Body) else {"text": self.query}
        options |= {name: it for name, it in given.items() if it is not None}
        return options.pop("text"), cast(Options, options)


class Search(_Query, kw_only=True):
    k: Annotated[int, Meta(ge=1, le=MAX_HITS)] = DEFAULT_HITS
    """How many hits to return."""


class Hits(Struct):
    hits: list[ops.Hit]
    """The hits, best first."""
    used: list[ops.Method]
    """Whether keywords, vectors or both ranked them."""
    pending: int
    """How many of the searched nodes have no vector yet."""
    notes: list[str]
    """What kept the search from doing all that was asked."""
    missing: list[str]
    """The notes that name a shard or a graph that was left out."""


@endpoint("POST", PREFIX + "search.query", slow=True)
async def search(caller: Caller, body: Search) -> Hits:
    """Get the `k` best nodes of `graphs`, by default of all that the caller may read."""
    text, options = body.text_and_options()
    hits = await caller.client.search(text, body.k, graphs=body.graphs, **options)
    return Hits([*hits], hits.used, hits.pending, hits.notes, hits.missing)


class Gather(_Query, kw_only=True):
    budget: Annotated[int, Meta(ge=MIN_CONTEXT_TOKENS)] = DEFAULT_BUDGET
    """The most tokens that the text may have."""
    roots: Annotated[tuple[tuple[Name, NodeId], ...], Meta(max_length=MAX_HITS)] = ()
    """The nodes to start from in place of the query's hits, each as its graph and id."""
    depth: Annotated[int, Meta(ge=0, le=MAX_CONTEXT_DEPTH)] = 1
    """How many edges to follow from a hit or a root."""
    cursor: str | None = None
    fields: Annotated[tuple[Name, ...], Meta(max_length=ops.MAX_FIELDS)] | None = None
    """The only properties to show."""


@endpoint("POST", PREFIX + "context.gather", slow=True)
async def gather(caller: Caller, body: Gather) -> Context:
    """Get text for a prompt, from around a query's hits or around `roots`, given as [graph, id]."""
    text, options = body.text_and_options()
    return await caller.client.context(
        text,
        body.budget,
        graphs=body.graphs,
        roots=body.roots,
        depth=body.depth,
        cursor=body.cursor,
        fields=body.fields,
        **options,
    )


class Reembed(Body, kw_only=True):
    graphs: Graphs | None = None
    """The graphs to embed again. By default, all that the caller may read."""
    wait: bool = False
    """Wait until every node has its new vectors."""


@endpoint("POST", PREFIX + "search.reembed", slow=True)
async def reembed(caller: Caller, body: Reembed) -> int:
    """Embed again after a change of model. Gives the number of graphs that had vectors."""
    return await caller.client.reembed(body.graphs, wait=body.wait)


class ReadPast(Body, kw_only=True):
    graph: str
    version: Version
    """The version of the graph to read."""
    operation: Name
    """The name of an operation that reads nodes, edges or paths, such as `node.get`."""
    request: dict[str, Any] = {}  # noqa: RUF012
    """That operation's fields, without `graph`."""


@endpoint("POST", PREFIX + "history.as_of", slow=True)
async def read_past(caller: Caller, body: ReadPast) -> Any:
    """Run a read of nodes, edges or paths on a past version. `request` holds its fields."""
    operation: Any = OPERATIONS.get(body.operation)
    if operation is None or not issubclass(operation, Read):
        raise InvalidRequest(f"{body.operation!r} is not an operation that reads a graph")
    if "graph" in body.request:
        raise InvalidRequest("give `graph` beside `request`, not in it")
    form = form_of(operation)
    read = form.read(convert(body.request | {"graph": body.graph}, form.type, "request"))
    result = await caller.router.call(ReadAsOf(body.graph, body.version, pack(read)))
    return form_of(result_type(operation)).write(RESULT_DECODERS[operation](result))


COMPOSED_ENDPOINTS = [
    add_agent,
    rotate_key,
    hand_over,
    purge,
    list_presence,
    set_status,
    list_graphs,
    read_inbox,
    read_inbox_page,
    list_closed,
    reuse_group,
    search,
    gather,
    reembed,
    read_past,
]
