"""Works out from a shard map which shard holds a graph. Daemons and clients must agree on this."""

import hashlib
from collections.abc import Iterable

from ..contracts.directory import DirectoryRead, DirectoryWrite
from ..contracts.shards import ShardMap
from .placement import Endpoint, owner, parse_endpoints

LAST_NAME = "\U0010ffff"
"""Sorts after every graph's name, as it is not printable."""

ON_DIRECTORY = (DirectoryRead, DirectoryWrite)

_STAMP_PREFIX = "shards:"


def stamp(endpoints: Iterable[Endpoint]) -> str:
    """Return a hash of a list of shards, which lets a daemon notice a stale list."""
    names = "\n".join(sorted(endpoint.name for endpoint in endpoints))
    return _STAMP_PREFIX + hashlib.sha256(names.encode()).hexdigest()[:16]


def add_stamp(stamp: str, cause: str | None) -> str:
    """Return a call's cause with a stamp in front, which is how a stamp is sent."""
    return stamp if cause is None else f"{stamp} {cause}"


def split_stamp(cause: str | None) -> tuple[str | None, str | None]:
    """Return the stamp in a call's cause, if any, and the rest of the cause."""
    if cause is None or not cause.startswith(_STAMP_PREFIX):
        return None, cause
    found, _, rest = cause.partition(" ")
    return found, rest or None


class Layout:
    """A parsed shard map, with the shards before and after any move that is under way."""

    def __init__(self, map: ShardMap) -> None:
        self.map = map
        self.moving = map.target is not None
        self.before = parse_endpoints(map.shards)
        self.after = parse_endpoints(map.target or map.shards)
        self.members = list({shard.name: shard for shard in self.before + self.after}.values())
        self.stamp = stamp(self.members)

    def holder(self, graph: str) -> Endpoint:
        """Return the shard that holds a graph now.

        Each shard moves its graphs in order of name. So the last name that it has moved says where
        every graph is, even one that does not exist yet.
        """
        old = owner(self.before, graph)
        return owner(self.after, graph) if graph <= self.map.progress.get(old.name, "") else old


def furthest(one: dict[str, str], other: dict[str, str]) -> dict[str, str]:
    """Merge two reports of a move's progress, keeping the later name for each shard."""
    return {shard: max(one.get(shard, ""), other.get(shard, "")) for shard in one | other}
