"""What every operation declares."""

from datetime import datetime
from enum import IntEnum
from functools import cache
from typing import Annotated, Any, ClassVar, Generic, TypeVar, get_args

from msgspec import Meta, Struct

from .. import limits
from ..names import DIRECTORY, PLAIN_KINDS, Kind

Result_co = TypeVar("Result_co", covariant=True)

NodeId = Annotated[str, Meta(min_length=1, max_length=limits.MAX_ID_CHARS)]
Name = Annotated[str, Meta(max_length=limits.MAX_NAME_CHARS)]
Version = Annotated[int, Meta(ge=0, le=2**63 - 1)]
PageSize = Annotated[int, Meta(ge=1, le=limits.MAX_PAGE_ITEMS)]
Wait = Annotated[float, Meta(ge=0, le=limits.MAX_WAIT_SECS)]
Cause = Annotated[str, Meta(max_length=limits.MAX_CAUSE_CHARS)]
ExtensionKey = Annotated[str, Meta(pattern=r"^x-[a-z0-9_.-]+$")]
Time = Annotated[datetime, Meta(tz=True)]
"""A time that a caller gives. Each interface reads it with `shared.times.parse_time`."""
Packed = Annotated[bytes, Meta(description="A MessagePack map of properties")]


class Access(IntEnum):
    """What a caller may do with a graph. Each level includes those before it."""

    NONE = 0
    READ = 1
    WRITE = 2
    FULL = 3
    OPERATOR = 4


class Tagged(Struct, array_like=True, tag_field="op", forbid_unknown_fields=True, gc=False):
    """Travels as an array: its tag, then its fields in order."""


class Operation(Tagged, Generic[Result_co]):
    access: ClassVar[Access]
    """What the caller needs on `graph`."""
    kinds: ClassVar[frozenset[Kind]] = frozenset(Kind)
    """The kinds of graph that the operation applies to."""
    writes: ClassVar[bool] = False
    slow: ClassVar[bool] = False
    """Whether it may wait or compute for long, so that a caller who gives up should cancel it."""
    has_own_queue: ClassVar[bool] = False
    """Whether its handler shares its work fairly among agents, so that the dispatcher need not."""
    admits_past_readers: ClassVar[bool] = False
    """Whether one who may read only a channel's past is let in. The handler keeps it to that."""
    spans_shards: ClassVar[bool] = False
    """Whether its result is right only if the client asks every shard, from an up-to-date list."""
    quota_factor: ClassVar[float] = 1
    """How far past the quota it may take a graph."""

    def duration(self) -> float:
        """The seconds that the daemon may take on purpose, on top of the client's timeout."""
        return 0

    def only_node(self) -> str | None:
        """The one node that a read depends on, if so. Writes to others do not hold it up."""
        return None

    def only_graphs(self) -> list[str] | None:
        """Return the graphs to which a call that spans shards is limited, or None for all."""
        return None


class GraphOperation(Operation[Result_co]):
    """Goes to the shard that owns `graph`."""

    graph: str


class ShardOperation(Operation[Result_co]):
    """Concerns a whole shard. It passes the gate as an operation on that shard's directory."""

    graph: ClassVar[str] = DIRECTORY


class Read(GraphOperation[Result_co]):
    access = Access.READ


class Write(GraphOperation[Result_co]):
    access = Access.WRITE
    kinds = PLAIN_KINDS
    writes = True


Request = GraphOperation[Result_co] | ShardOperation[Result_co]


def name_of(operation: type[Operation[Any]]) -> str:
    return str(operation.__struct_config__.tag)


@cache
def result_type(operation: type[Operation[Any]]) -> Any:
    """The `X` in the `Operation[X]` that an operation descends from."""
    return next(
        argument
        for ancestor in operation.__mro__
        for base in vars(ancestor).get("__orig_bases__", ())
        for argument in get_args(base)
        if not isinstance(argument, TypeVar)
    )
