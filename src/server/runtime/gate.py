"""The one gate. Every call passes it, whichever protocol it came by.

An agent's access to a graph is the greater of two: what its role gives, which follows from the
graph's name and the directory, and what grants on the graph give. An outsider is refused without
the graph in memory, so the refusal is the same whether or not the graph exists.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ...shared.contracts.base import Access, Request, name_of
from ...shared.contracts.events import Mark
from ...shared.contracts.graphs import Level
from ...shared.errors import AccessDenied, InvalidRequest
from ...shared.names import (
    CHANNEL_KINDS,
    DIRECTORY,
    OPERATOR,
    PLAIN_KINDS,
    Kind,
    account_of,
    agent_name,
    hides_conversations,
    parent_of,
    parse_graph_name,
    team_name,
)
from ..concurrency.waiting import NotYet, Signal
from ..graph.inheritance import inherits
from ..graph.model import GRANT_PREFIX
from ..store.cache import GraphCache
from ..store.store import Store
from . import access_log
from .caller import CallInfo
from .directory import Directory
from .placement import Placement
from .quotas import Quotas

_CACHED_PAIRS_PER_MB = 16  # of the memory budget, of which the caches then take 2%
_LEAST_CACHED_PAIRS = 256
_CHECK_PLACEMENT = Access.NONE - 1  # in place of an access, for a graph that may not be here
_GRANTED = {"read": Access.READ, "write": Access.WRITE}
_HOLDERS = {Kind.AGENT: "its owner", Kind.TEAM: "the team's manager"}


def _to_agent_graph(directory: Directory, agent: str, owners: tuple[str, ...]) -> Access:
    return Access.FULL if directory.commands(agent, owners[0]) else Access.NONE


def _to_team_graph(directory: Directory, agent: str, owners: tuple[str, ...]) -> Access:
    if directory.team_manager(owners[0]) == account_of(agent):
        return Access.FULL
    if owners[0] not in directory.teams_of(agent):
        return Access.NONE
    return Access.WRITE if directory.members_write(owners[0]) else Access.READ


def _to_group(directory: Directory, agent: str, owners: tuple[str, ...]) -> Access:
    """Only a team's channel has an owner. Joining any other group is a grant."""
    return Access.READ if owners and owners[0] in directory.teams_served_by(agent) else Access.NONE


def _to_direct_channel(directory: Directory, agent: str, pair: tuple[str, ...]) -> Access:
    return Access.READ if agent in pair or account_of(agent) in pair else Access.NONE


_BY_ROLE: dict[Kind, Access | Callable[[Directory, str, tuple[str, ...]], Access]] = {
    Kind.BUS: Access.WRITE,
    Kind.TOPICS: Access.WRITE,
    Kind.KEYS: Access.NONE,
    Kind.AGENT: _to_agent_graph,
    Kind.TEAM: _to_team_graph,
    Kind.GLOBAL: Access.READ,
    Kind.DIRECT: _to_direct_channel,
    Kind.GROUP: _to_group,
    Kind.DIRECTORY: Access.NONE,
    Kind.OTHER: Access.NONE,
}


def grant(grantee: str, level: Level | None) -> Mark:
    return Mark(GRANT_PREFIX + grantee, level, indexed=True)


def past_grant_key(agent: str) -> str:
    """The mark that admits an agent to the operations that have `admits_past_readers`."""
    return f"{GRANT_PREFIX}past/{agent}"


class Gate:
    def __init__(self, store: Store, graphs: GraphCache, quotas: Quotas, memory_mb: float) -> None:
        self._store = store
        self._graphs = graphs
        self.placement = Placement(graphs)
        self._quotas = quotas
        self.catch_up: Callable[[float], None] | None = None
        """On one of several shards, it raises `NotYet` while the directory may lack what the others
        knew at a time of the monotonic clock."""
        self._holds: set[Signal] = set()
        pairs = max(int(memory_mb * _CACHED_PAIRS_PER_MB), _LEAST_CACHED_PAIRS)
        self.is_active = lru_cache(pairs)(self._find_is_active)
        self._quick_access = lru_cache(pairs)(self._find_quick_access)
        self.by_role = lru_cache(pairs)(self._find_by_role)
        self.grant_keys = lru_cache(pairs)(self._grant_keys)

    def admit(self, call: CallInfo) -> None:
        """Give the call its graph, if it may have it and the graph is ready for it."""
        request = call.request
        if self.catch_up and call.agent != OPERATOR:
            self.catch_up(0)
        access, kind = self._quick_access(call.agent, request.graph)
        if access < request.access or kind not in request.kinds:
            if access == _CHECK_PLACEMENT:
                self.placement.check_placement(call)
            self.authorize(call.agent, request)
            if access == _CHECK_PLACEMENT:
                self.placement.check_list(call)
        call.loaded = loaded = self._graphs.get(request.graph, call.agent)
        if request.writes:
            if waiting := loaded.frozen or loaded.awaited:
                raise NotYet(waiting)
            if loaded.parent or not loaded.knows_quota:
                self._quotas.prepare(loaded)
        elif call.caller.stalled:
            raise NotYet(call.caller.stalled)  # a reply could be large, and nobody takes them
        elif loaded.uncommitted or loaded.hidden:
            loaded.check_readable(request)

    def authorize(self, agent: str, request: Request[Any]) -> None:
        by_role, kind = self.by_role(agent, request.graph)
        access, _ = self._quick_access(agent, request.graph)
        if access == _CHECK_PLACEMENT:
            self.placement.check_served(request.graph)  # or its grants would not be here
        if by_role < request.access and self._granted(agent, request) < request.access:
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
        return by_role >= Access.READ or bool(self._grants(self.grant_keys(agent), graph))

    def directory(self) -> Directory:
        """As committed. Raises `NotYet` while it is loading or changing."""
        for hold in self._holds:
            raise NotYet(hold)
        return Directory(self._graphs.committed(DIRECTORY).graph)

    def hold(self, until: Signal) -> None:
        """Admit no agent until some work of the daemon's start is done."""
        self._holds.add(until)
        until.add_done_callback(self._holds.discard)

    def forget(self) -> None:
        """Call this on each change to the directory."""
        self.is_active.cache_clear()
        self._quick_access.cache_clear()
        self.by_role.cache_clear()
        self.grant_keys.cache_clear()

    def _find_quick_access(self, agent: str, graph: str) -> tuple[int, Kind]:
        """The access up to which a call needs no look at the grants or at the shard map."""
        by_role, kind = self.by_role(agent, graph)
        return by_role if self.placement.is_plain(graph) else _CHECK_PLACEMENT, kind

    def _find_by_role(self, agent: str, graph: str) -> tuple[Access, Kind]:
        kind, owners = parse_graph_name(graph)
        if agent == OPERATOR:
            return Access.OPERATOR, kind
        directory = self.directory()
        directory.check_active(agent)
        if hides_conversations(graph, agent):
            return Access.NONE, kind
        rule = _BY_ROLE[kind]
        access = rule(directory, agent, owners) if callable(rule) else rule
        if access and parent_of(graph) and not self.inherits(graph, agent):
            return Access.NONE, kind
        return access, kind

    def inherits(self, name: str, agent: str) -> bool:
        """Whether a graph has the rights of its parent. It is loaded on behalf of `agent`."""
        graph = self._graphs.get(name, agent).graph
        # An empty mirror is about to get a log that may be of either sort.
        return inherits(graph) and bool(graph.version or not self.placement.origin(name))

    def _find_is_active(self, agent: str) -> bool:
        return self.directory().is_active(agent_name(agent))

    def _grant_keys(self, agent: str) -> list[str]:
        """The marks that would give an agent access to a graph."""
        grantees = [*map(agent_name, dict.fromkeys([agent, account_of(agent)]))]
        grantees += map(team_name, self.directory().teams_served_by(agent))
        return [GRANT_PREFIX + grantee for grantee in grantees]

    def _granted(self, agent: str, request: Request[Any]) -> Access:
        keys = self.grant_keys(agent)
        if request.admits_past_readers:
            keys = [*keys, past_grant_key(agent)]
        return max(
            map(_GRANTED.__getitem__, self._grants(keys, request.graph)), default=Access.NONE
        )

    def _grants(self, keys: list[str], graph: str) -> list[Level]:
        if loaded := self._graphs.peek(graph):
            return [loaded.graph.metadata[key] for key in keys if key in loaded.graph.metadata]
        return self._store.metadata_now(keys, graph)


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
