"""The intent graph's short routes, with the fields of the Allternit Intent Graph Kernel's API."""

from typing import Annotated, Literal
from uuid import uuid4

from msgspec import Meta, Struct

from ...client.api.intent import Intent
from ...client.api.modes import Async
from ...shared.contracts import intent as ops
from ...shared.contracts.base import Name
from ...shared.contracts.intent_records import IntentEdge, IntentNode, Outcome
from ...shared.contracts.search import MAX_CONTEXT_DEPTH, MIN_CONTEXT_TOKENS
from ...shared.errors import InvalidRequest
from ...shared.limits import DEFAULT_BUDGET
from ...shared.names import OPERATOR, agent_name
from ..forms import Body, body_of
from .endpoints import Parameters, endpoint
from .pool import Caller

_GRAPH_IN_URL = {"graph": None}


class GraphParameter(Parameters, kw_only=True):
    graph: Name | None = None
    """The graph that has the board. By default it is the calling agent's own."""

    def intent(self, caller: Caller) -> Intent[Async]:
        if self.graph is not None:
            return caller.client.graph(self.graph).intent
        if caller.client.agent == OPERATOR:
            raise InvalidRequest("the operator has no graph of its own: add ?graph=NAME")
        return caller.client.graph(agent_name(caller.client.agent)).intent


class NodeParameters(GraphParameter, kw_only=True):
    node_id: Name
    """The intent node's id."""


@endpoint("GET", "/nodes/{node_id}")
async def get_node(caller: Caller, parameters: NodeParameters) -> IntentNode:
    """Get an intent node."""
    return await parameters.intent(caller).get(parameters.node_id)


class _Created(Struct, kw_only=True):
    status: Literal["created", "proposed"]
    """"proposed" if policy makes the change wait for approval."""
    proposal_id: str | None
    """The proposal's id, if the change waits for approval."""
    receipt: int | None
    """The number of the receipt that records policy's decision."""


class CreatedNode(_Created):
    node_id: str
    """The new node's id."""


class CreatedEdge(_Created):
    edge_id: str
    """The new edge's id."""


def _status(outcome: Outcome) -> Literal["created", "proposed"]:
    return "proposed" if outcome.decision == "ask" else "created"


@endpoint("POST", "/nodes", body=body_of(ops.CreateIntent, "NewNode", _GRAPH_IN_URL), status=201)
async def create_node(caller: Caller, body: Body, parameters: GraphParameter) -> CreatedNode:
    """Add an intent node. Policy may make it wait as a proposal, or deny it."""
    arguments = body.arguments()
    # The kernel's API gives a new node a UUID.
    arguments["node_id"] = arguments.get("node_id") or str(uuid4())
    made = await parameters.intent(caller).create(**arguments)
    return CreatedNode(
        made.id, status=_status(made), proposal_id=made.proposal_id, receipt=made.receipt
    )


@endpoint("POST", "/edges", body=body_of(ops.LinkIntents, "NewEdge", _GRAPH_IN_URL), status=201)
async def create_edge(caller: Caller, body: Body, parameters: GraphParameter) -> CreatedEdge:
    """Add an edge between two intent nodes. Policy may make it wait as a proposal, or deny it."""
    made = await parameters.intent(caller).link(**body.arguments())
    return CreatedEdge(
        made.id, status=_status(made), proposal_id=made.proposal_id, receipt=made.receipt
    )


class RootedSubgraph(Struct):
    node: IntentNode
    """The root."""
    edges: list[IntentEdge]
    """The edges that were followed."""
    edge_count: int
    """How many edges there are in `edges`."""
    nodes: list[IntentNode]
    """The root, and then the other nodes by their distance from it."""
    complete: bool
    """False if a limit cut the result short."""


@endpoint("POST", "/query/subgraph", body=body_of(ops.ReadSubgraph, "Reach", _GRAPH_IN_URL))
async def query_subgraph(caller: Caller, body: Body, parameters: GraphParameter) -> RootedSubgraph:
    """Get the nodes within `depth` edges of a root, and the edges that were followed."""
    found = await parameters.intent(caller).subgraph(**body.arguments())
    nodes, edges = found.nodes, found.edges
    return RootedSubgraph(nodes[0], edges, len(edges), nodes, found.complete)


class Counts(Struct):
    now: int
    """How many nodes are for now."""
    next: int
    """How many nodes come next."""
    later: int
    """How many nodes are for later."""
    now_ids: list[str]
    """The ids of the nodes for now, by priority."""
    next_ids: list[str]
    """The ids of the nodes that come next, by priority."""
    later_ids: list[str]
    """The ids of the nodes for later, by priority."""


@endpoint("POST", "/query/projections", body=body_of(ops.Project, "Outlook", _GRAPH_IN_URL))
async def query_projections(caller: Caller, body: Body, parameters: GraphParameter) -> Counts:
    """Sort the open nodes that are connected to a root into now, next and later."""
    found = await parameters.intent(caller).project(**body.arguments())
    buckets = found.now, found.next, found.later
    now, next, later = ([node.node_id for node in bucket.nodes] for bucket in buckets)
    return Counts(found.now.count, found.next.count, found.later.count, now, next, later)


class ReadWindow(Body, kw_only=True):
    root_node_id: Name
    """The intent node to start from."""
    token_budget: Annotated[int, Meta(ge=MIN_CONTEXT_TOKENS)] = DEFAULT_BUDGET
    """The most tokens that the text may have."""
    depth: Annotated[int, Meta(ge=0, le=MAX_CONTEXT_DEPTH)] = 2
    """How many edges to follow from the root."""
    cursor: str | None = None


class Window(Struct):
    token_count: int
    """How many tokens the text has."""
    budget: int
    """The budget that was asked for."""
    within_budget: bool
    """Whether the text fits the budget."""
    node_count: int
    """How many nodes the text describes."""
    text: str
    """The text for the prompt."""
    cut: bool
    """Whether something was left out to fit the budget."""
    cursor: str | None
    """Pass this back to get what was left out."""


@endpoint("POST", "/context/window", slow=True)
async def context_window(caller: Caller, body: ReadWindow, parameters: GraphParameter) -> Window:
    """Get text for a prompt: a node with its source excerpts, and then the nodes around it."""
    budget = body.token_budget
    made = await parameters.intent(caller).window(
        body.root_node_id, budget, depth=body.depth, cursor=body.cursor
    )
    nodes = {source.id for source in made.sources if source.target is None}
    fits = made.tokens <= budget
    return Window(made.tokens, budget, fits, len(nodes), made.text, made.cut, made.cursor)


INTENT = [get_node, create_node, create_edge, query_subgraph, query_projections, context_window]
