"""Who a server is, settled before it says a word: a mistake in the config ends it at once."""

from typing import Unpack

from ...client.api.client import Options, connect_sync, unopened_client
from ...shared.errors import Conflict, InvalidRequest
from ...shared.names import OPERATOR, PLAIN_KINDS, agent_name, parse_graph_name


def memory_graph(graph: str | None, **options: Unpack[Options]) -> str:
    """The graph to serve: by default, the agent's own. It asks no daemon."""
    agent = unopened_client(**options).agent
    if agent == OPERATOR:
        raise InvalidRequest(
            "say which agent this is: give --agent NAME, or set GRAPH_SERVICE_TOKEN to its token"
        )
    if graph is not None and parse_graph_name(graph).kind not in PLAIN_KINDS:
        raise InvalidRequest(f"{graph!r} cannot hold entities: name a graph such as team:core")
    return graph or agent_name(agent)


def join(graph: str, **options: Unpack[Options]) -> None:
    """Start the daemon if none runs, register a new agent, and see that it may read `graph`."""
    if (agent := options.get("agent")) is not None:
        as_holder = options.copy()
        del as_holder["agent"]
        with connect_sync(**as_holder) as holder:
            if holder.agent == OPERATOR:
                try:
                    holder.agents.add(agent)  # which any number of hosts may do at once
                except Conflict:
                    if holder.agents.get(agent) is None:  # else it has a manager or teams
                        raise
    with connect_sync(**options) as client:
        client.graph(graph).version()
