"""The operations that take more than one call, or whose results the client must merge.

Each stands in for the table's operation of the same name, and leaves the work to the client.
"""

from typing import Annotated, Any, TypeVar, cast

from msgspec import UNSET, Meta, Struct, UnsetType

from ...client.api.inbox import Inbox
from ...client.api.modes import Async
from ...client.api.streams import Page
from ...client.net.wire import RESULT_DECODERS
from ...client.search.context import DEFAULT_BUDGET, Context
from ...client.search.hits import DEFAULT_HITS, Options
from ...shared.contracts import search as ops
from ...shared.contracts.base import Cause, Name, NodeId, PageSize, Read, Version, Wait, result_type
from ...shared.contracts.channels import Agents, ConversationRecord, Message
from ...shared.contracts.directory import Handover, Teams
from ...shared.contracts.history import PurgeContent, ReadAsOf
from ...shared.contracts.presence import Presence, Status
from ...shared.contracts.records import Listing, Written
from ...shared.contracts.search import (
    MAX_CONTEXT_DEPTH,
    MAX_HITS,
    MAX_NAMED_GRAPHS,
    MIN_CONTEXT_TOKENS,
)
from ...shared.contracts.table import OPERATIONS
from ...shared.errors import InvalidRequest
from ...shared.limits import DEFAULT_PAGE_ITEMS
from ...shared.properties import Properties, pack
from .endpoints import convert, endpoint
from .forms import Body, Vector, form_of
from .pool import Caller

T = TypeVar("T")

PREFIX = "/ops/"

Graphs = Annotated[list[Name], Meta(max_length=MAX_NAMED_GRAPHS)]


class RotateKey(Body, kw_only=True):
    id: Name


class AddAgent(RotateKey, kw_only=True):
    manager: Name | None = None
    teams: Teams = ()


class Token(Struct):
    token: str


@endpoint("POST", PREFIX + "agent.add")
async def add_agent(caller: Caller, body: AddAgent) -> Token:
    """Register an agent and get its token. Doing so again gives the current one."""
    return Token(await caller.client.agents.add(body.id, manager=body.manager, teams=body.teams))


@endpoint("POST", PREFIX + "agent.rotate")
async def rotate_key(caller: Caller, body: RotateKey) -> Token:
    """End an agent's token, requests and feeds, and get a new token."""
    return Token(await caller.client.agents.rotate(body.id))


class HandOver(Body, kw_only=True):
    old: Name
    new: Name


@endpoint("POST", PREFIX + "agent.hand_over")
async def hand_over(caller: Caller, body: HandOver) -> Handover:
    """Pass an agent's memory, open tasks and past conversations to its successor."""
    return await caller.client.agents.handover(body.old, body.new)


class Purge(Body, kw_only=True):
    graph: Name
    node: NodeId | UnsetType = UNSET
    """Never null, which is what a lookup that failed would send."""
    cause: Cause | None = None


@endpoint("POST", PREFIX + "history.purge", slow=PurgeContent.slow)
async def purge(caller: Caller, body: Purge) -> Written:
    """Erase a node with its edges from the present and the past, or with no `node` the whole graph.
    On the bus, `node` is the version of a message."""
    node = None if body.node is UNSET else body.node
    return await caller.router.call(PurgeContent(body.graph, node), body.cause)


class ListPresence(Body, kw_only=True):
    pass


@endpoint("POST", PREFIX + "presence.list")
async def list_presence(caller: Caller, body: ListPresence) -> list[Presence]:
    """The caller, its teammates and those above and below it, with what each holds."""
    return await caller.client.agents.presence()


class SetStatus(Body, kw_only=True):
    status: Status


@endpoint("POST", PREFIX + "presence.set_status")
async def set_status(caller: Caller, body: SetStatus) -> None:
    """Say in one line what the caller is doing."""
    await caller.client.agents.set_status(body.status)


class ListGraphs(Body, kw_only=True):
    prefix: Name = ""


@endpoint("POST", PREFIX + "graph.list")
async def list_graphs(caller: Caller, body: ListGraphs) -> list[str]:
    """The names of all the graphs that the caller may read, sorted."""
    return await caller.client.graphs(body.prefix)


class ReadInbox(Body, kw_only=True):
    wait: Wait = 0
    limit: PageSize = DEFAULT_PAGE_ITEMS


@endpoint("POST", PREFIX + "inbox.read", slow=True)
async def read_inbox(caller: Caller, body: ReadInbox) -> list[Message]:
    """Others' messages that the caller has not acknowledged, waiting `wait` seconds for one."""
    # Not the pooled client's inbox, which would keep from one request what it gave to another.
    inbox: Inbox[Async] = Inbox(caller.router)
    return await inbox.wait(body.wait, limit=body.limit)


@endpoint("POST", PREFIX + "inbox.page", slow=True)
async def read_inbox_page(caller: Caller, body: ReadInbox) -> Listing[Message]:
    """As `inbox.read`, with the shards and channels that were left out in `missing`."""
    return _listing(await read_inbox.answer(caller, body))


class ListClosed(Body, kw_only=True):
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: str | None = None


@endpoint("POST", PREFIX + "channel.closed", slow=True)
async def list_closed(caller: Caller, body: ListClosed) -> Listing[ConversationRecord]:
    """A page of the caller's closed conversations, the latest first."""
    return _listing(await caller.client.channels.closed(limit=body.limit, cursor=body.cursor))


class ReuseGroup(Body, kw_only=True):
    members: Agents = ()
    topic: Name = ""


@endpoint("POST", PREFIX + "channel.reuse")
async def reuse_group(caller: Caller, body: ReuseGroup) -> str:
    """The name of the one group of the caller and `members` for `topic`. It is made if need be."""
    return (await caller.client.channels.group(body.members, topic=body.topic, reuse=True)).name


def _listing(page: Page[T]) -> Listing[T]:
    return Listing([*page], page.cursor, [*page.missing])


class QueryObject(Body, kw_only=True):
    """The contract's form of a query. What it gives replaces the same option beside it."""

    text: ops.QueryText = ""
    mode: ops.Mode | None = None
    vector: Vector | None = None
    neighbours: bool | None = None
    where: Properties | None = None
    since: ops.Moment | None = None
    until: ops.Moment | None = None


class _Query(Body, kw_only=True):
    query: ops.QueryText | QueryObject = ""
    graphs: Graphs | None = None
    mode: ops.Mode = "hybrid"
    vector: Vector | None = None
    neighbours: bool = True
    type: Name | None = None
    where: Properties | None = None
    since: ops.Moment | None = None
    until: ops.Moment | None = None
    wait: bool = False

    def text_and_options(self) -> tuple[str, Options]:
        options = {name: getattr(self, name) for name in Options.__annotations__}
        given = self.query.arguments() if isinstance(self.query, Body) else {"text": self.query}
        options |= {name: it for name, it in given.items() if it is not None}
        return options.pop("text"), cast(Options, options)


class Search(_Query, kw_only=True):
    k: Annotated[int, Meta(ge=1, le=MAX_HITS)] = DEFAULT_HITS


class Hits(Struct):
    hits: list[ops.Hit]
    used: list[ops.Method]
    pending: int
    notes: list[str]
    missing: list[str]


@endpoint("POST", PREFIX + "search.query", slow=True)
async def search(caller: Caller, body: Search) -> Hits:
    """The `k` best nodes of `graphs`, by default of all that the caller may read."""
    text, options = body.text_and_options()
    hits = await caller.client.search(text, body.k, graphs=body.graphs, **options)
    return Hits([*hits], hits.used, hits.pending, hits.notes, hits.missing)


class Gather(_Query, kw_only=True):
    budget: Annotated[int, Meta(ge=MIN_CONTEXT_TOKENS)] = DEFAULT_BUDGET
    roots: Annotated[tuple[tuple[Name, NodeId], ...], Meta(max_length=MAX_HITS)] = ()
    depth: Annotated[int, Meta(ge=0, le=MAX_CONTEXT_DEPTH)] = 1
    cursor: str | None = None
    fields: Annotated[tuple[Name, ...], Meta(max_length=ops.MAX_FIELDS)] | None = None


@endpoint("POST", PREFIX + "context.gather", slow=True)
async def gather(caller: Caller, body: Gather) -> Context:
    """Text for a prompt, from around a query's hits or around `roots`, given as [graph, id]."""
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
    wait: bool = False


@endpoint("POST", PREFIX + "search.reembed", slow=True)
async def reembed(caller: Caller, body: Reembed) -> int:
    """Embed again after a change of model. Gives the number of graphs that had vectors."""
    return await caller.client.reembed(body.graphs, wait=body.wait)


class ReadPast(Body, kw_only=True):
    graph: str
    version: Version
    operation: Name
    request: dict[str, Any] = {}  # noqa: RUF012


@endpoint("POST", PREFIX + "history.as_of", slow=True)
async def read_past(caller: Caller, body: ReadPast) -> Any:
    """What a read of nodes, edges or paths gave at a version. `request` holds its fields."""
    operation: Any = OPERATIONS.get(body.operation)
    if operation is None or not issubclass(operation, Read):
        raise InvalidRequest(f"{body.operation!r} is not an operation that reads a graph")
    if "graph" in body.request:
        raise InvalidRequest("give `graph` beside `request`, not in it")
    form = form_of(operation)
    read = form.read(convert(body.request | {"graph": body.graph}, form.type, "request"))
    result = await caller.router.call(ReadAsOf(body.graph, body.version, pack(read)))
    return form_of(result_type(operation)).write(RESULT_DECODERS[operation](result))


COMPOSED = [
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
