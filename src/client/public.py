"""The names that `epigraph` offers."""

from ..shared.contracts.channels import ChannelInfo, ConversationRecord, Message
from ..shared.contracts.directory import Agent, Handover, Team
from ..shared.contracts.entities import Entity, Knowledge, Observations, Relation
from ..shared.contracts.events import Event
from ..shared.contracts.feeds import BusMessage
from ..shared.contracts.forgetting import Forgotten
from ..shared.contracts.history import Difference, Revision
from ..shared.contracts.intent_records import (
    Attempt,
    IntentEdge,
    IntentNode,
    Lease,
    Outcome,
    Proposal,
    Receipt,
    SourceRef,
    Task,
    TaskNote,
)
from ..shared.contracts.memory import Fact, Remembered, Retracted
from ..shared.contracts.presence import Presence
from ..shared.contracts.query import Schema
from ..shared.contracts.reconcile import Reconciled
from ..shared.contracts.records import Edge, GraphInfo, Node, Written
from ..shared.contracts.reservations import Reservation
from ..shared.contracts.search import Hit
from ..shared.contracts.taxonomy_records import (
    Classification,
    Example,
    LedgerEntry,
    PendingClassification,
    TaxonomyNode,
)
from ..shared.errors import (
    AccessDenied,
    AuthError,
    Conflict,
    EpigraphError,
    InvalidRequest,
    LimitExceeded,
    Moved,
    NotFound,
    ShardUnavailable,
    StorageError,
)
from ..shared.parts import part_id
from .api.batch import Batch
from .api.channels import Channel
from .api.client import Client, connect, connect_sync
from .api.graph import Graph
from .api.history import PastGraph
from .api.intent import Intent
from .api.modes import Async, Blocking
from .api.query import Path, Rows
from .api.streams import Follower, Page, Stream
from .api.transfer import Exported, Imported
from .api.user_memory import UserMemory
from .search.context import Context, Source
from .search.hits import Hits

__all__ = [
    "AccessDenied",
    "Agent",
    "Async",
    "Attempt",
    "AuthError",
    "Batch",
    "Blocking",
    "BusMessage",
    "Channel",
    "ChannelInfo",
    "Classification",
    "Client",
    "Conflict",
    "Context",
    "ConversationRecord",
    "Difference",
    "Edge",
    "Entity",
    "EpigraphError",
    "Event",
    "Example",
    "Exported",
    "Fact",
    "Follower",
    "Forgotten",
    "Graph",
    "GraphInfo",
    "Handover",
    "Hit",
    "Hits",
    "Imported",
    "Intent",
    "IntentEdge",
    "IntentNode",
    "InvalidRequest",
    "Knowledge",
    "Lease",
    "LedgerEntry",
    "LimitExceeded",
    "Message",
    "Moved",
    "Node",
    "NotFound",
    "Observations",
    "Outcome",
    "Page",
    "PastGraph",
    "Path",
    "PendingClassification",
    "Presence",
    "Proposal",
    "Receipt",
    "Reconciled",
    "Relation",
    "Remembered",
    "Reservation",
    "Retracted",
    "Revision",
    "Rows",
    "Schema",
    "ShardUnavailable",
    "Source",
    "SourceRef",
    "StorageError",
    "Stream",
    "Task",
    "TaskNote",
    "TaxonomyNode",
    "Team",
    "UserMemory",
    "Written",
    "connect",
    "connect_sync",
    "part_id",
]
