"""The shard map, and copying a graph's log: to the shard that it moves to, or to a mirror.

Each operation here that changes something is on disk before it is answered, and can be repeated.
"""

from typing import Annotated

from msgspec import Meta, Struct, field

from ..limits import DEFAULT_PAGE_ITEMS
from ..names import PLAIN_KINDS, Kind
from .base import Access, GraphOperation, Name, PageSize, Result_co, ShardOperation, Version
from .directory import DirectoryEntry
from .events import Clear, DropEdge, PutEdge, PutNode
from .feeds import Feed, Poll
from .records import Listing, Record

MAX_SHARDS = 256  # placing a graph takes a hash for each
MAX_ATTEMPTS = 1024  # connections that one write can have lost

Endpoints = Annotated[list[str], Meta(min_length=1, max_length=MAX_SHARDS)]

MIRRORED_KINDS = PLAIN_KINDS - {Kind.BUS}  # every daemon has a `__bus__` of its own


class ShardMap(Record):
    version: Version
    """Rises when a move begins, and when it ends."""
    name: str
    """The shard that holds this copy of the map."""
    shards: Endpoints
    """The endpoints of the shards."""
    target: Endpoints | None = None
    """During a move, what `shards` will be."""
    progress: dict[str, str] = field(default_factory=dict)
    """By shard, the name up to which its graphs are placed by `target`."""
    joining: bool = False
    """Whether this shard is new, and does not have the agents and teams yet."""


class LogRow(Struct, array_like=True, forbid_unknown_fields=True):
    """Consecutive events as they are stored, with the version and the hash at each end."""

    version: Version
    """The version of the last event."""
    head: bytes
    """The hash of the log at that version."""
    body: bytes
    """The events, as they are stored."""
    start: Version = 0
    """The version before the first event."""
    previous: bytes = b""
    """The hash of the log at `start`."""


class LogPage(Record):
    version: Version
    """The graph's version just before the rows were read."""
    head: bytes
    """The hash of the event at that version."""
    rows: list[LogRow]
    """The next parts of the log, in order."""
    origin: Name | None = None
    """Where the graph is pulled from, if it is a mirror."""
    state: dict[str, bytes] | None = None
    """The graph's state that is kept outside its log. Only the first and last pages have it."""


class Shipment(Record):
    """A page for a copy of a graph. It is left out unless the copy is at the version `after`."""

    after: Version
    """The version that the copy must be at for the page to be added."""
    page: LogPage
    """The part of the log that follows that version."""
    begun_at: Version
    """The original's version when the copy began. A later purge empties the copy, which may
    hold what was erased."""


class GetShardMap(ShardOperation[ShardMap | None], tag="shard.map"):
    """Get the daemon's shard map. A daemon that has none serves every graph."""

    access = Access.NONE


class SetPeers(ShardOperation[None], tag="shard.introduce"):
    """Tell a daemon that has no map where the shards are, so that it can catch up with them."""

    access = Access.OPERATOR

    name: str
    """This daemon's own name among `shards`."""
    shards: Endpoints
    """The endpoints of all the shards."""
    only_if_unknown: bool = False
    """Whether to keep a list that the daemon has already."""


class ReadDirectory(ShardOperation[Feed[DirectoryEntry]], tag="shard.directory"):
    """Get the agents and teams, including removed ones, that changed after a version."""

    access = Access.OPERATOR

    after: Version = 0
    """Return only what changed after this version of the directory."""


class FindWrite(GraphOperation[bytes | None], tag="session.find_write"):
    """Get the packed result of a write that was sent on a lost connection, if the log holds it."""

    access = Access.READ

    attempts: Annotated[list[tuple[bytes, int]], Meta(max_length=MAX_ATTEMPTS)]
    """Each session in which it went unanswered, with its id there."""


class MoveStep(ShardOperation[Result_co]):
    access = Access.OPERATOR

    def duration(self) -> float:
        return 600  # it may have to load a large graph


class SetShardMap(MoveStep[None], tag="shard.set_map"):
    """Give a daemon a newer map, or more progress. Answered once the graphs that it gives up
    can change no more."""

    map: ShardMap
    """The new map."""


class SeedDirectory(MoveStep[None], tag="shard.seed"):
    """Repeat changes to agents and teams on a shard that is joining."""

    changes: list[PutNode | PutEdge | DropEdge | Clear]
    """The changes to apply to the directory, in order."""


class ListLogs(MoveStep[Listing[str]], tag="shard.logs"):
    """List the graphs that have a log on this shard, including deleted ones, sorted."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class ExportLog(MoveStep[LogPage], tag="shard.export"):
    """Get a page of a graph's log, whether or not this shard serves the graph."""

    name: Name
    """The graph's name."""
    after: Version
    """Return the events after this version."""


class AdoptLog(MoveStep[int | None], tag="shard.adopt"):
    """Extend the copy of a graph that is moving here. Returns its version, or null once it has
    moved.
    """

    name: Name
    """The graph's name."""
    shipment: Shipment
    """The page to add to the copy."""


class ReleaseGraph(MoveStep[None], tag="shard.release"):
    """Erase what is left here of a graph that has moved away."""

    name: Name
    """The graph's name."""


class ReadLog(Poll[LogPage], tag="mirror.read"):
    """Get a page of a graph's log as it is stored, for a mirror. Its size is bounded in bytes."""

    kinds = MIRRORED_KINDS


class MirrorStep(GraphOperation[Result_co]):
    access = Access.OPERATOR
    kinds = MIRRORED_KINDS

    def duration(self) -> float:
        return 600


class ExtendMirror(MirrorStep[int], tag="mirror.extend"):
    """Add a peer's events to a read-only copy of its graph. Returns the copy's version."""

    shipment: Shipment
    """The page to add to the mirror."""


class DropMirror(MirrorStep[None], tag="mirror.drop"):
    """Erase a mirror."""
