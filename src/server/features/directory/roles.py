"""An agent's role on a graph, which decides what it may do with its board, its reservations and
its taxonomy."""

from typing import Literal

from ....shared.contracts.base import Access
from ....shared.contracts.events import Event, Mark
from ....shared.errors import AccessDenied
from ....shared.names import DIRECTORY, Kind, account_of, agent_name, parse_graph_name
from ...graph.model import GRANT_PREFIX
from ...runtime.call import Call
from ...runtime.directory import Directory
from ...runtime.gate import denial

Role = Literal["authority", "writer", "reader"]


def role_of(call: Call, agent: str | None = None) -> Role:
    """Return the role of the caller, or of `agent`, in the call's graph.

    An agent is only a writer in its own graphs. Its managers have the authority there.
    """
    gate, name, agent = call.core.gate, call.request.graph, agent or call.agent
    by_role, kind = gate.by_role(agent, name)
    if by_role >= Access.FULL:
        is_owner = kind is Kind.AGENT and parse_graph_name(name).owners[0] == account_of(agent)
        return "writer" if is_owner else "authority"
    if by_role >= Access.WRITE:
        return "writer"
    grants = map(call.graph.metadata.get, gate.grant_keys_on(agent, name))
    return "writer" if "write" in grants else "reader"


def is_self_managing(call: Call) -> bool:
    """Whether the caller belongs to a team whose members run its graph themselves."""
    return call.core.gate.by_role(call.agent, call.request.graph) == (Access.WRITE, Kind.TEAM)


def is_worker(call: Call) -> bool:
    """Whether the caller may claim tasks and reserve files.

    In a team's graph any reader may, and elsewhere only writers.
    """
    return call.loaded.kind is Kind.TEAM or role_of(call) != "reader"


def require_worker(call: Call) -> Role:
    if not is_worker(call):
        raise denial(call.agent, call.request, "outside a team's graph it takes a write grant")
    return role_of(call)


def require_authority(call: Call, act: str) -> None:
    if role_of(call) != "authority":
        raise AccessDenied(
            f"{call.agent} may not {act} in {call.request.graph!r}:"
            " ask the manager of its agent or team, or the operator"
        )


def is_removed(directory: Directory, agent: str) -> bool:
    name = agent_name(agent)
    return directory.entry(name) is not None and not directory.is_active(name)


def has_left(call: Call, agent: str) -> bool:
    """Whether an agent was removed, or has lost the team or the grant that let it work here.

    Leases are checked against this when they are read, so they end in every graph without a write.
    Raises `NotYet` while the directory is loading or changing.
    """
    gate, name = call.core.gate, call.request.graph
    if gate.directory().entry(agent_name(agent)) is None or gate.placement.origin(name):
        return False  # the operator, or an agent of the daemon that the graph came from
    if not gate.is_active(agent):
        return True
    if call.loaded.kind is Kind.TEAM:
        return not gate.may_read(agent, name)
    return role_of(call, agent) == "reader"


class Departures:
    """A cache of which of the agents with leases in one graph may no longer work there."""

    def __init__(self) -> None:
        self.removed: set[str] = set()
        """The agents that were removed from the directory. They have left too."""
        self._left: set[str] = set()
        self._watched: set[str] = set()
        self._unchecked: set[str] = set()
        self._directory_version = -1

    def __contains__(self, agent: str | None) -> bool:
        return bool(self._left and agent and account_of(agent) in self._left)

    def watch(self, agent: str) -> None:
        if (account := account_of(agent)) not in self._watched:
            self._watched.add(account)
            self._unchecked.add(account)

    def on_commit(self, events: list[Event]) -> None:
        """Check every agent again after a grant, which is always an event of its own."""
        firsts = (change for event in events for change in event.changes[:1])
        if any(type(it) is Mark and it.key.startswith(GRANT_PREFIX) for it in firsts):
            self._directory_version = -1

    def refresh(self, call: Call) -> bool:
        """Bring the cache up to date, and return whether it changed. Raises as `has_left` does."""
        directory = call.core.graphs.committed(DIRECTORY).graph
        agents = self._unchecked if directory.version == self._directory_version else self._watched
        left = {agent for agent in agents if has_left(call, agent)}
        removed = {agent for agent in left if is_removed(Directory(directory), agent)}
        changed = (left, removed) != (self._left & agents, self.removed & agents)
        if changed:
            self._left, self.removed = self._left - agents | left, self.removed - agents | removed
        self._unchecked, self._directory_version = set(), directory.version
        return changed
