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

BUS = "__bus__"
TOPICS = "__topics__"
DIRECTORY = "__directory__"
REUSABLE_GROUP = "channel:group:with:"

LAST_CHARACTER = "\U0010ffff"  # after a prefix, it ends the range of the texts that start so


ID_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}"


class Kind(StrEnum):
    BUS = "bus"
    TOPICS = "topics"
    DIRECTORY = "directory"
    AGENT = "agent"
    TEAM = "team"
    GLOBAL = "global"
    DIRECT = "direct"
    GROUP = "group"
    OTHER = "other"


CHANNEL_KINDS = frozenset({Kind.DIRECT, Kind.GROUP})
INTERNAL_KINDS = frozenset({Kind.TOPICS, Kind.DIRECTORY})
PLAIN_KINDS = frozenset(Kind) - CHANNEL_KINDS - INTERNAL_KINDS

_PATTERNS = {
    Kind.AGENT: re.compile(rf"agent:({ID_PATTERN})(?:/.+)?"),
    Kind.DIRECT: re.compile(rf"channel:p2p:({ID_PATTERN}):({ID_PATTERN})"),
    Kind.GROUP: re.compile(rf"channel:group:(?:team:({ID_PATTERN})|.+)"),
    Kind.TEAM: re.compile(rf"team:({ID_PATTERN})(?:/.+)?"),
    Kind.GLOBAL: re.compile(r"global:.*"),
    Kind.BUS: re.compile(BUS),
    Kind.TOPICS: re.compile(TOPICS),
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
    """The agent or team from which a graph such as `agent:ID/NAME`, or a team's channel, inherits
    its rights."""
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


def agent_name(agent: str) -> str:
    """The name of an agent's graph, which also stands for the agent in grants and edges."""
    return f"agent:{agent}"


def team_name(team: str) -> str:
    return f"team:{team}"


def direct_channel_name(one: str, other: str) -> str:
    return "channel:p2p:{}:{}".format(*sorted((one, other)))


def group_channel_name(id: str) -> str:
    return f"channel:group:{id}"


def team_channel_name(team: str) -> str:
    return group_channel_name(team_name(team))


def reusable_group_prefix(members: Iterable[str], topic: str) -> str:
    """With a number after it, the name of a group that these agents have for this topic."""
    key = "\n".join([",".join(sorted({*members})), topic]).encode(errors="surrogatepass")
    return f"{REUSABLE_GROUP}{sha256(key).hexdigest()[:24]}:"
