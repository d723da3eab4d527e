"""The base classes of operations, and the types that their fields share.

An operation is a class. Its fields are its arguments, its type parameter is its result, and its
class variables tell the gate and the dispatcher how to treat it.
"""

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
LeaseSecs = Annotated[float, Meta(gt=0, le=limits.MAX_LEASE_SECS)]
Share = Annotated[float, Meta(ge=0, le=1)]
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
    """A struct that is encoded as an array: its tag, and then its fields in order."""


class Operation(Tagged, Generic[Result_co]):
    """Something that a client can ask a daemon to do."""

    access: ClassVar[Access]
    """The access to `graph` that the caller needs."""
    kinds: ClassVar[frozenset[Kind]] = frozenset(Kind)
    """The kinds of graph that the operation applies to."""
    writes: ClassVar[bool] = False
    """Whether it may change its graph, so that its reply must wait for a commit."""
    slow: ClassVar[bool] = False
    """Whether it may wait or compute for long. A caller who gives up on it then sends a cancel."""
    has_own_queue: ClassVar[bool] = False
    """Whether its handler limits each agent's concurrent calls, so the dispatcher need not."""
    admits_past_readers: ClassVar[bool] = False
    """Whether the gate admits former members of a channel.

    The handler then shows them only what they may see.
    """
    spans_shards: ClassVar[bool] = False
    """Whether its result is right only if the client asks every shard, from an up-to-date list."""
    quota_factor: ClassVar[float] = 1
    """The multiple of the quota up to which it may fill a graph."""

    def duration(self) -> float:
        """Return the seconds that the daemon may take on purpose, beyond the client's timeout."""
        return 0

    def only_node(self) -> str | None:
        """Return the id of the only node that a read depends on, if there is one.

        Such a read need not wait for the commit of writes to other nodes.
        """
        return None

    def only_graphs(self) -> list[str] | None:
        """Return the graphs to which a call that spans shards is limited, or None for all."""
        return None


class GraphOperation(Operation[Result_co]):
    """An operation on one graph, which is sent to the shard that holds it."""

    graph: str


class ShardOperation(Operation[Result_co]):
    """An operation on a whole shard. The gate treats it as one on the shard's directory graph."""

    graph: ClassVar[str] = DIRECTORY


class Read(GraphOperation[Result_co]):
    access = Access.READ


class Write(GraphOperation[Result_co]):
    access = Access.WRITE
    kinds = PLAIN_KINDS
    writes = True


Request = GraphOperation[Result_co] | ShardOperation[Result_co]


def name_of(operation: type[Operation[Any]]) -> str:
    """Return an operation's name on the wire, such as `node.get`."""
    return str(operation.__struct_config__.tag)


@cache
def result_type(operation: type[Operation[Any]]) -> Any:
    """Return the type of an operation's result: the `X` in its base class `Operation[X]`."""
    return next(
        argument
        for ancestor in operation.__mro__
        for base in vars(ancestor).get("__orig_bases__", ())
        for argument in get_args(base)
        if not isinstance(argument, TypeVar)
    )
