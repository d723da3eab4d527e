"""The one gate. Every call passes it, whichever protocol it came by.

An agent's access to a graph is the greater of two: what its role gives, which follows from the
graph's name and the directory, and what grants on the graph give. Neither needs the graph in
memory, so a refusal is the same whether or not the graph exists.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ...shared.contracts.base import Access, Request
from ...shared.contracts.events import Mark
from ...shared.contracts.graphs import Level
from ...shared.contracts.table import name_of
from ...shared.errors import AccessDenied, InvalidRequest
from ...shared.names import (
    CHANNEL_KINDS,
    DIRECTORY,
    OPERATOR,
    PLAIN_KINDS,
    Kind,
    agent_name,
    parse_graph_name,
    team_name,
)
from ..concurrency.waiting import NotYet
from ..graph.model import GRANT_PREFIX
from ..store.cache import GraphCache
from ..store.store import Store
from . import access_log
from .directory import Directory
from .placement import Placement

if TYPE_CHECKING:
    from .call import Call

_CACHED_PAIRS = 8192
_UNCLEARED = Access.NONE - 1
_GRANTED = {"read": Access.READ, "write": Access.WRITE}
_HOLDERS = {Kind.AGENT: "its owner", Kind.TEAM: "the team's manager"}


def _to_agent_graph(directory: Directory, agent: str, owners: tuple[str, ...]) -> Access:
    return Access.FULL if directory.commands(agent, owners[0]) else Access.NONE


def _to_team_graph(directory: Directory, agent: str, owners: tuple[str, ...]) -> Access:
    if directory.team_manager(owners[0]) == agent:
        return Access.FULL
    return Access.READ if owners[0] in directory.teams_of(agent) else Access.NONE


_BY_ROLE: dict[Kind, Access | Callable[[Directory, str, tuple[str, ...]], Access]] = {
    Kind.BUS: Access.WRITE,
    Kind.TOPICS: Access.WRITE,
    Kind.AGENT: _to_agent_graph,
    Kind.TEAM: _to_team_graph,
    Kind.GLOBAL: Access.READ,
    Kind.DIRECT: lambda _, agent, pair: Access.READ if agent in pair else Access.NONE,
    Kind.GROUP: Access.NONE,  # joining is a grant
    Kind.DIRECTORY: Access.NONE,
    Kind.OTHER: Access.NONE,
}


def grant(grantee: str, level: Level | None) -> Mark:
    return Mark(GRANT_PREFIX + grantee, level, indexed=True)


class Gate:
    def __init__(self, store: Store, graphs: GraphCache) -> None:
        self._store = store
        self._graphs = graphs
        self.placement = Placement(graphs)
        self._clearance = lru_cache(_CACHED_PAIRS)(self._find_clearance)
        self.by_role = lru_cache(_CACHED_PAIRS)(self._find_by_role)
        self.grant_keys = lru_cache(_CACHED_PAIRS)(self._grant_keys)

    def admit(self, call: "Call") -> None:
        """Give the call its graph, if it may have it and the graph is ready for it."""
        request = call.request
        clearance, kind = self._clearance(call.agent, request.graph)
        if clearance < request.access or kind not in request.kinds:
            if clearance == _UNCLEARED:
                self.placement.check_placement(call)
            self.authorize(call.agent, request)
        call.loaded = loaded = self._graphs.get(request.graph, call.agent)
        if request.writes:
            if waiting := loaded.frozen or loaded.awaited:
                raise NotYet(waiting)
        elif call.caller.stalled:
            raise NotYet(call.caller.stalled)  # a reply could be large, and nobody takes them
        elif loaded.uncommitted or loaded.hidden:
            loaded.check_readable(request)

    def authorize(self, agent: str, request: Request[Any]) -> None:
        by_role, kind = self.by_role(agent, request.graph)
        clearance, _ = self._clearance(agent, request.graph)
        if clearance == _UNCLEARED:
            self.placement.check_served(request.graph)  # or its grants would not be here
        if by_role < request.access and self._granted(agent, request.graph) < request.access:
            raise denial(agent, request)
        if request.writes and (origin := self.placement.origin(request.graph)):
            raise denial(agent, request, f"it is a read-only mirror, so write to it at {origin}")
        if kind not in request.kinds:
            raise InvalidRequest(
                f"{name_of(type(request))} does not apply to {request.graph!r},"
                f" which is a graph of the kind {kind.value!r}"
            )

    def may_read(self, agent: str, graph: str) -> bool:
        by_role, _ = self.by_role(agent, graph)
        return by_role >= Access.READ or self._granted(agent, graph) >= Access.READ

    def directory(self) -> Directory:
        """As committed. Raises `NotYet` while it is loading or changing."""
        return Directory(self._graphs.committed(DIRECTORY).graph)

    def forget(self) -> None:
        """Call this on each change to the directory."""
        self._clearance.cache_clear()
        self.by_role.cache_clear()
        self.grant_keys.cache_clear()

    def _find_clearance(self, agent: str, graph: str) -> tuple[int, Kind]:
        """The access up to which a call needs no further check."""
        by_role, kind = self.by_role(agent, graph)
        return by_role if self.placement.is_plain(graph) else _UNCLEARED, kind

    def _find_by_role(self, agent: str, graph: str) -> tuple[Access, Kind]:
        kind, owners = parse_graph_name(graph)
        if agent == OPERATOR:
            return Access.OPERATOR, kind
        directory = self.directory()
        directory.check_active(agent)
        rule = _BY_ROLE[kind]
        return (rule(directory, agent, owners) if callable(rule) else rule), kind

    def _grant_keys(self, agent: str) -> list[str]:
        """The marks that would give an agent access to a graph."""
        grantees = [agent_name(agent), *map(team_name, self.directory().teams_served_by(agent))]
        return [GRANT_PREFIX + grantee for grantee in grantees]

    def _granted(self, agent: str, graph: str) -> Access:
        keys = self.grant_keys(agent)
        if loaded := self._graphs.peek(graph):
            levels = [loaded.graph.marks[key] for key in keys if key in loaded.graph.marks]
        else:
            levels = self._store.marks_now(keys, graph)
        return max(map(_GRANTED.__getitem__, levels), default=Access.NONE)


def denial(agent: str, request: Request[Any], remedy: str | None = None) -> AccessDenied:
    operation = name_of(type(request))
    access_log.denied(agent, operation, request.graph)
    if request.access is Access.OPERATOR:
        return AccessDenied(f"only the operator may call {operation}: connect with the secret")
    return AccessDenied(
        f"{agent} may not call {operation} on {request.graph!r}: {remedy or _remedy(request)}"
    )


def _remedy(request: Request[Any]) -> str:
    """It follows from the request alone, and so tells nothing of the graph."""
    kind = parse_graph_name(request.graph).kind
    if kind in CHANNEL_KINDS and request.access is Access.READ:
        return "only its participants may, so ask one of them"
    if kind not in request.kinds:
        return f"it does not apply to a graph of the kind {kind.value!r}"
    holder = _HOLDERS.get(kind, "the operator")
    if request.access is Access.FULL or kind not in PLAIN_KINDS:
        return f"ask {holder} to do it"
    return f"ask {holder} for a {request.access.name.lower()} grant"
