"""The access gate, which every call passes, whichever protocol it came by.

An agent's access to a graph is the greater of two levels. One comes from its role, which follows
from the graph's name and the directory. The other comes from grants on the graph. An outsider is
refused without loading the graph, so the refusal does not reveal whether the graph exists.

A session has its account's rights, less those in the account's other projects: their teams' graphs,
and the channels that belong to them.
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
    holds_conversations,
    is_session,
    parent_of,
    parse_graph_name,
    project_of,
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

PROJECT_KEY = f"{GRANT_PREFIX}project"
"""The metadata key of the project that a channel belongs to.

A grant to an account on such a channel covers only the account's sessions in that project.
"""

_CACHED_PAIRS_PER_MB = 16  # of the memory budget, of which the caches then take 2%
_LEAST_CACHED_PAIRS = 256
_CHECK_PLACEMENT = Access.NONE - 1
"""Stands in for the access level of a graph that is a mirror, or may be on another shard.

It is below every real level, so each call on such a graph gets the full checks.
"""
_GRANTED = {"read": Access.READ, "write": Access.WRITE}
_HOLDERS = {Kind.AGENT: "its owner", Kind.TEAM: "the team's manager"}


def _to_agent_graph(directory: Directory, agent: str, owners: tuple[str, ...]) -> Access:
    return Access.FULL if directory.commands(agent, owners[0]) else Access.NONE


def _to_team_graph(directory: Directory, agent: str, owners: tuple[str, ...]) -> Access:
    if owners[0] in directory.teams_managed_by(agent):
        return Access.FULL
    if owners[0] not in directory.teams_of(agent):
        return Access.NONE
    return Access.WRITE if directory.members_write(owners[0]) else Access.READ


def _to_group(directory: Directory, agent: str, owners: tuple[str, ...]) -> Access:
    """Return the access to a group channel by role. Only a team's channel gives any."""
    return Access.READ if owners and owners[0] in directory.teams_served_by(agent) else Access.NONE


def _to_direct_channel(directory: Directory, agent: str, pair: tuple[str, ...]) -> Access:
    return Access.READ if agent in pair else Access.NONE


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
    """Return the change that sets a grant, or with None removes it."""
    return Mark(GRANT_PREFIX + grantee, level, indexed=True)


def past_grant_key(agent: str) -> str:
    """Return the metadata key that lets a former member of a channel read its past."""
    return f"{GRANT_PREFIX}past/{agent}"


class Gate:
    """Decides whether a call may run. It caches each agent's access to each graph by role."""

    def __init__(self, store: Store, graphs: GraphCache, quotas: Quotas, memory_mb: float) -> None:
        self._store = store
        self._graphs = graphs
        self.placement = Placement(graphs)
        self._quotas = quotas
        self.catch_up: Callable[[float], None] | None = None
        """Set when there are several shards.

        Given a time of the monotonic clock, it raises `NotYet` until this shard's directory has all
        that the others had at that time.
        """
        self._holds: set[Signal] = set()
        pairs = max(int(memory_mb * _CACHED_PAIRS_PER_MB), _LEAST_CACHED_PAIRS)
        self.is_active = lru_cache(pairs)(self._find_is_active)
        self._quick_access = lru_cache(pairs)(self._find_quick_access)
        self.by_role = lru_cache(pairs)(self._find_by_role)
        self.grant_keys = lru_cache(pairs)(self._grant_keys)

    def admit(self, call: CallInfo) -> None:
        """Check a call's access, and set `call.loaded` to its graph.

        Raises `NotYet` if the call must wait, as for the graph to be loaded or committed.
        """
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
            raise NotYet(call.caller.stalled)  # the client is not reading its replies
        elif loaded.uncommitted or loaded.hidden:
            loaded.check_readable(request)

    def authorize(self, agent: str, request: Request[Any]) -> None:
        """Raise unless the agent may make this request. This is the full check, with grants."""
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
        return by_role >= Access.READ or self._has_grant(agent, graph)

    def is_listed(self, agent: str, graph: str) -> bool:
        """Whether a graph is in an agent's listings, and so in a search that names no graph.

        An account's own graphs may hold any of its projects' notes, so a session must name them.
        """
        is_accounts = is_session(agent) and self.by_role(agent, graph)[1] is Kind.AGENT
        if is_accounts and not holds_conversations(graph):
            return self._has_grant(agent, graph)
        return self.may_read(agent, graph)

    def grant_keys_on(self, agent: str, graph: str) -> list[str]:
        """Return the metadata keys of the grants that would apply to an agent on one graph."""
        keys = self.grant_keys(agent)
        if is_session(agent) and self._is_in_other_project(agent, graph):
            return [key for key in keys if key != GRANT_PREFIX + agent_name(account_of(agent))]
        return keys

    def directory(self) -> Directory:
        """Return the committed directory. Raises `NotYet` while it is loading or changing."""
        for hold in self._holds:
            raise NotYet(hold)
        return Directory(self._graphs.committed(DIRECTORY).graph)

    def hold(self, until: Signal) -> None:
        """Make agents' calls wait until a signal fires, for work that must finish at the start."""
        self._holds.add(until)
        until.add_done_callback(self._holds.discard)

    def forget(self) -> None:
        """Clear the cached access levels. This must be called on each change to the directory."""
        self.is_active.cache_clear()
        self._quick_access.cache_clear()
        self.by_role.cache_clear()
        self.grant_keys.cache_clear()

    def _find_quick_access(self, agent: str, graph: str) -> tuple[int, Kind]:
        """Return the access that an agent has without looking at grants or the shard map."""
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
        """Whether a graph such as `agent:ID/NAME` has its parent's access rules.

        This loads the graph, which counts against `agent`.
        """
        graph = self._graphs.get(name, agent).graph
        # An empty mirror does not inherit yet: the log that it is about to copy decides that.
        return inherits(graph) and bool(graph.version or not self.placement.origin(name))

    def _find_is_active(self, agent: str) -> bool:
        return self.directory().is_active(agent_name(agent))

    def _grant_keys(self, agent: str) -> list[str]:
        """Return the metadata keys of the grants that would apply to an agent."""
        grantees = [*map(agent_name, dict.fromkeys([agent, account_of(agent)]))]
        grantees += map(team_name, self.directory().teams_served_by(agent))
        return [GRANT_PREFIX + grantee for grantee in grantees]

    def _is_in_other_project(self, session: str, graph: str) -> bool:
        """Whether a session's account has its rights to a graph for the sake of another project."""
        (kind, owners), project = parse_graph_name(graph), project_of(session)
        if kind is Kind.TEAM and owners[0] != project:
            return GRANT_PREFIX + team_name(owners[0]) in self.grant_keys(account_of(session))
        return kind in CHANNEL_KINDS and self._metadata([PROJECT_KEY], graph) not in ([], [project])

    def _has_grant(self, agent: str, graph: str) -> bool:
        return bool(self._metadata(self.grant_keys_on(agent, graph), graph))

    def _granted(self, agent: str, request: Request[Any]) -> Access:
        keys = self.grant_keys_on(agent, request.graph)
        if request.admits_past_readers:
            keys = [*keys, past_grant_key(agent)]
        return max(
            map(_GRANTED.__getitem__, self._metadata(keys, request.graph)), default=Access.NONE
        )

    def _metadata(self, keys: list[str], graph: str) -> list[str]:
        """Return the values of those indexed keys that a graph has, without loading it."""
        if loaded := self._graphs.peek(graph):
            return [loaded.graph.metadata[key] for key in keys if key in loaded.graph.metadata]
        return self._store.metadata_now(keys, graph)


def denial(agent: str, request: Request[Any], remedy: str | None = None) -> AccessDenied:
    """Log that a request was denied, and return the error for it."""
    operation = name_of(type(request))
    access_log.denied(agent, operation, request.graph)
    if request.access is Access.OPERATOR:
        return AccessDenied(f"only the operator may call {operation}: connect with the secret")
    remedy = remedy or _remedy(agent, request)
    return AccessDenied(f"{agent} may not call {operation} on {request.graph!r}: {remedy}")


def _remedy(agent: str, request: Request[Any]) -> str:
    """Return advice for a denied caller. It uses only the request, so it reveals nothing."""
    kind, owners = parse_graph_name(request.graph)
    if kind in CHANNEL_KINDS and request.access is Access.READ:
        return "only its participants may, so ask one of them"
    if kind not in request.kinds:
        return f"it does not apply to a graph of the kind {kind.value!r}"
    holder = _HOLDERS.get(kind, "the operator")
    if request.access is Access.FULL or kind not in PLAIN_KINDS:
        return f"ask {holder} to do it"
    advice = f"ask {holder} for a {request.access.name.lower()} grant"
    if kind is Kind.TEAM and (project := project_of(agent)) and project != owners[0]:
        return f"a session works in its own project, so {advice} to {team_name(project)}"
    return advice
