"""Learning with the gateway's chat model, and taking in documents. No path comes from a request."""

from typing import Annotated, Any

from msgspec import Meta

from ...shared.contracts.base import Cause, Name
from ...shared.contracts.memory import Remembered
from ...shared.documents import Ingested
from ..forms import Body
from .endpoints import endpoint
from .pool import Caller

_MAX_MESSAGES = 200  # each is a question to the model


class MessagesToLearn(Body, kw_only=True):
    graph: Name
    messages: Annotated[list[str | dict[str, Any]], Meta(max_length=_MAX_MESSAGES)]
    speaker: Name = "user"
    at: str | None = None
    cause: Cause | None = None


@endpoint("POST", "/memory/learn", slow=True)
async def learn(caller: Caller, body: MessagesToLearn) -> list[Remembered]:
    """Remember the facts that the model of the gateway's settings finds in a conversation."""
    graph = caller.client.graph(body.graph)
    return await graph.learn(body.messages, speaker=body.speaker, at=body.at, cause=body.cause)


class DocumentsToIngest(Body, kw_only=True):
    graph: Name
    documents: dict[str, str | None]
    """Each document's text, by its path. Null removes the document."""
    name: Name | None = None
    """A folder's name to put before each path."""
    cause: Cause | None = None


@endpoint("POST", "/memory/ingest", slow=True)
async def ingest(caller: Caller, body: DocumentsToIngest) -> Ingested:
    """Add or update documents, given as text by path. Null removes one, and others are left."""
    graph = caller.client.graph(body.graph)
    return await graph.ingest(body.documents, name=body.name, cause=body.cause)


MEMORY = [learn, ingest]
