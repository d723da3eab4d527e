"""Agent ids and graph names. A graph's name decides its kind, and so its access rules."""

import re
from collections.abc import Iterable
from enum import StrEnum
from hashlib import sha256
from typing import NamedTuple

from .errors import InvalidRequest
from .limits import MAX_NAME_CHARS

# Agent ids start with a letter or digit, so no agent can pass for either of these.
OPERATOR = "@operator"
DAEMON = "@daemon"
HUMAN = "human"
"""As an address, another name for the operator, unless an agent has this id."""

BUS = "__bus__"
TOPICS = "__topics__"
KEYS = "__keys__"
DIRECTORY = "__directory__"
REUSABLE_GROUP = "channel:group:with:"

LAST_CHARACTER = "\U0010ffff"  # a prefix plus this sorts after every text with that prefix


ID_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}"

# A session's id is NAME~ACCOUNT~PROJECT, or NAME~ACCOUNT if the last two are the same. No
# registered agent has a tilde in its id, so the id alone says whose rights a session has.
_SESSION = re.compile(rf"([a-z]{{1,16}}[0-9]{{0,9}})~({ID_PATTERN})(?:~({ID_PATTERN}))?")
_CONVERSATIONS = re.compile(rf"agent:({ID_PATTERN})/sessions~({ID_PATTERN})")
_USER_MEMORY = re.compile(rf"(?:agent:{ID_PATTERN}/)?@user/[0-9a-f]{{32}}")
_PARTICIPANT = rf"{OPERATOR}|{ID_PATTERN}(?:~{ID_PATTERN}){{0,2}}"


class Kind(StrEnum):
    BUS = "bus"
    TOPICS = "topics"
    KEYS = "keys"
    DIRECTORY = "directory"
    AGENT = "agent"
    TEAM = "team"
    GLOBAL = "global"
    DIRECT = "direct"
    GROUP = "group"
    OTHER = "other"


CHANNEL_KINDS = frozenset({Kind.DIRECT, Kind.GROUP})
INTERNAL_KINDS = frozenset({Kind.TOPICS, Kind.KEYS, Kind.DIRECTORY})
PLAIN_KINDS = frozenset(Kind) - CHANNEL_KINDS - INTERNAL_KINDS

_PATTERNS = {
    Kind.AGENT: re.compile(rf"agent:({ID_PATTERN})(?:/.+)?"),
    Kind.DIRECT: re.compile(rf"channel:p2p:({_PARTICIPANT}):({_PARTICIPANT})"),
    Kind.GROUP: re.compile(rf"channel:group:(?:team:({ID_PATTERN})|.+)"),
    Kind.TEAM: re.compile(rf"team:({ID_PATTERN})(?:/.+)?"),
    Kind.GLOBAL: re.compile(r"global:.*"),
    Kind.BUS: re.compile(BUS),
    Kind.TOPICS: re.compile(TOPICS),
    Kind.KEYS: re.compile(KEYS),
    Kind.DIRECTORY: re.compile(DIRECTORY),
}


class GraphName(NamedTuple):
    kind: Kind
    owners: tuple[str, ...] = ()
    """The agent, the team or the pair of agents in the name."""


def parse_graph_name(name: str) -> GraphName:
    if not (0 < len(name) <= MAX_NAME_CHARS and name.isprintable()):
        raise InvalidRequest(
            f"a graph's name is 1 to {MAX_NAME_CHARS} printable characters, unlike {name[:80]!r}"
        )
    for kind, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(name):
            if kind is Kind.DIRECT and match[1] >= match[2]:
                raise InvalidRequest(f"{name!r} must name two different agents, in sorted order")
            return GraphName(kind, tuple(filter(None, match.groups())))
    return GraphName(Kind.OTHER)


def parent_of(name: str) -> str | None:
    """Return the agent or team whose access rules a graph such as `agent:ID/NAME` inherits."""
    kind, owners = parse_graph_name(name)
    if kind is Kind.GROUP and owners:
        return team_name(owners[0])
    return name.partition("/")[0] if owners and "/" in name else None


def check_id(id: str, what: str = "agent") -> str:
    if not re.fullmatch(ID_PATTERN, id):
        raise InvalidRequest(
            f"{id[:80]!r} is not a valid {what} id: use up to 64 letters, digits and _.@-,"
            " starting with a letter or digit"
        )
    return id


def check_agent_id(id: str) -> str:
    """Return the id of a registered agent or of a session, and refuse anything else."""
    return id if is_session(id) else check_id(id)


def session_id(name: str, account: str, project: str) -> str:
    return f"{name}~{account}" if account == project else f"{name}~{account}~{project}"


def is_session(agent: str) -> bool:
    return account_of(agent) != agent


def account_of(agent: str) -> str:
    """Return the registered agent whose rights a session has. Any other id is returned as it is."""
    return match[2] if "~" in agent and (match := _SESSION.fullmatch(agent)) else agent


def project_of(agent: str) -> str | None:
    """Return the team that a session works in, or None if `agent` is not a session."""
    return (match[3] or match[2]) if (match := _SESSION.fullmatch(agent)) else None


def short_name(agent: str) -> str:
    """Return what an agent is called in its project, such as `otter` for `otter~coder~shop`."""
    return agent.partition("~")[0] if is_session(agent) else agent


def conversations_name(account: str, project: str) -> str:
    """Return the name of the graph that keeps what an account's sessions said in a project."""
    return f"{agent_name(account)}/sessions~{project}"


def holds_conversations(graph: str) -> bool:
    return "~" in graph and _CONVERSATIONS.fullmatch(graph) is not None  # every commit asks


def hides_conversations(graph: str, agent: str) -> bool:
    """Whether `graph` keeps the conversations of an account or a project other than `agent`'s."""
    match = _CONVERSATIONS.fullmatch(graph)
    return match is not None and match.groups() != (account_of(agent), project_of(agent))


def agent_name(agent: str) -> str:
    """The name of an agent's graph, which also stands for the agent in grants and edges."""
    return f"agent:{agent}"


def user_memory_name(agent: str, digest: str) -> str:
    """Return the name of an end user's graph under an agent, given a keyed hash of the user."""
    owner = "" if agent == OPERATOR else f"{agent_name(account_of(agent))}/"
    return f"{owner}@user/{digest[:32]}"


def is_user_memory(graph: str) -> bool:
    """Whether a graph is the memory of one end user, as `client.memory` names it."""
    return "@user/" in graph and _USER_MEMORY.fullmatch(graph) is not None


def team_name(team: str) -> str:
    return f"team:{team}"


def direct_channel_name(one: str, other: str) -> str:
    return "channel:p2p:{}:{}".format(*sorted((one, other)))


def group_channel_name(id: str) -> str:
    return f"channel:group:{id}"


def team_channel_name(team: str) -> str:
    return group_channel_name(team_name(team))


def reusable_group_prefix(members: Iterable[str], topic: str) -> str:
    """Return the start of the names of the groups that these agents have on this topic."""
    key = "\n".join([",".join(sorted({*members})), topic]).encode(errors="surrogatepass")
    return f"{REUSABLE_GROUP}{sha256(key).hexdigest()[:24]}:"
