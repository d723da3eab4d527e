"""What follows from a shard map. Daemons and clients must agree on all of it."""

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
    """Tells a daemon which shards a client takes to be all of them."""
    names = "\n".join(sorted(endpoint.name for endpoint in endpoints))
    return _STAMP_PREFIX + hashlib.sha256(names.encode()).hexdigest()[:16]


def add_stamp(stamp: str, cause: str | None) -> str:
    """A stamp travels at the start of a call's cause."""
    return stamp if cause is None else f"{stamp} {cause}"


def split_stamp(cause: str | None) -> tuple[str | None, str | None]:
    if cause is None or not cause.startswith(_STAMP_PREFIX):
        return None, cause
    found, _, rest = cause.partition(" ")
    return found, rest or None


class Layout:
    def __init__(self, map: ShardMap) -> None:
        self.map = map
        self.moving = map.target is not None
        self.before = parse_endpoints(map.shards)
        self.after = parse_endpoints(map.target or map.shards)
        self.members = list({shard.name: shard for shard in self.before + self.after}.values())
        self.stamp = stamp(self.members)

    def holder(self, graph: str) -> Endpoint:
        """A shard's graphs move in order of name, so one name says how far it has come, even
        for the graphs that do not exist yet."""
        old = owner(self.before, graph)
        return owner(self.after, graph) if graph <= self.map.progress.get(old.name, "") else old


def furthest(one: dict[str, str], other: dict[str, str]) -> dict[str, str]:
    """Two reports of a move's progress, merged."""
    return {shard: max(one.get(shard, ""), other.get(shard, "")) for shard in one | other}
