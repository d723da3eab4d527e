"""Epigraph: the shared memory and meeting place of a fleet of AI agents."""

from typing import TYPE_CHECKING

from .client.api.batch import Batch
from .client.api.channels import Channel
from .client.api.client import Client, connect, connect_sync
from .client.api.graph import Graph
from .client.api.modes import Async, Blocking
from .client.api.streams import Page, Stream
from .client.api.transfer import Exported, Imported
from .shared.contracts.channels import ChannelInfo, ConversationRecord, Message
from .shared.contracts.directory import Agent, Team
from .shared.contracts.events import Event
from .shared.contracts.feeds import BusMessage
from .shared.contracts.records import Edge, GraphInfo, Node, Written
from .shared.errors import (
    AccessDenied,
    AuthError,
    Conflict,
    EpigraphError,
    InvalidRequest,
    LimitExceeded,
    NotFound,
    ShardUnavailable,
    StorageError,
)
from .shared.version import VERSION

if TYPE_CHECKING:
    from .client.engine import GraphComputeEngine
else:

    def __getattr__(name):
        if name != "GraphComputeEngine":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .client.engine import GraphComputeEngine

        return GraphComputeEngine


__version__ = VERSION

__all__ = [
    "AccessDenied",
    "Agent",
    "Async",
    "AuthError",
    "Batch",
    "Blocking",
    "BusMessage",
    "Channel",
    "ChannelInfo",
    "Client",
    "Conflict",
    "ConversationRecord",
    "Edge",
    "EpigraphError",
    "Event",
    "Exported",
    "Graph",
    "GraphComputeEngine",
    "GraphInfo",
    "Imported",
    "InvalidRequest",
    "LimitExceeded",
    "Message",
    "Node",
    "NotFound",
    "Page",
    "ShardUnavailable",
    "StorageError",
    "Stream",
    "Team",
    "Written",
    "connect",
    "connect_sync",
]
