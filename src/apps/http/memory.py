"""End users' memories, learning with the gateway's chat model, and taking in documents.

A user's id is always in a request's body, because proxies log URLs. No request names a file.
"""

import inspect
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from ...client.search.context import Context
from ...shared.contracts import memory as ops
from ...shared.contracts.base import Cause, Name, Request
from ...shared.contracts.memory import Remembered
from ...shared.contracts.search import MIN_CONTEXT_TOKENS, QueryText
from ...shared.documents import Ingested
from ...shared.errors import LimitExceeded
from ...shared.limits import DEFAULT_BUDGET
from ...shared.properties import Properties
from ..forms import Body, body_of, form_of
from .endpoints import Endpoint, endpoint
from .pool import Caller

_MAX_MESSAGES = 200  # each is a question to the model
_RANGE_FIELDS = ("at", "since", "until")

UserId = Annotated[str, Meta(description="Your own id for the end user. It is never stored.")]


class MessagesToLearn(Body, kw_only=True):
    graph: Name
    messages: Annotated[list[str | dict[str, Any]], Meta(max_length=_MAX_MESSAGES)]
    """The conversation, oldest first, in the form of any of the main providers."""
    speaker: Name = "user"
    """Who said the user messages that name nobody."""
    at: str | None = None
    """When the messages were said. By default, now."""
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


class OfUser(Body, kw_only=True):
    user: UserId
    """The end user's id, such as an email address. It is never stored."""


class Chat(OfUser, kw_only=True):
    messages: list[str | dict[str, Any]]
    """The turns, oldest first, in the form of OpenAI, Anthropic, Gemini or LangChain."""
    at: str | None = None
    """When the new turns were said. By default, now."""
    conversation: Name | None = None
    """Your own name for the conversation."""
    learn: bool = False
    """Whether the gateway's chat model also finds the facts in the new turns."""
    cause: Cause | None = None


class Question(OfUser, kw_only=True):
    query: QueryText
    """What the user asks, or the topic."""
    budget: Annotated[int, Meta(ge=MIN_CONTEXT_TOKENS)] = DEFAULT_BUDGET
    """The most tokens that the text may have."""
    since: str | None = None
    """Only what happened or held from this time on."""
    until: str | None = None
    """Only what happened or held before this time."""
    cursor: str | None = None
    """Where the previous page ended."""


async def _call(caller: Caller, method: str, body: Body) -> Any:
    """Calls a method of the user's memory with the body's other fields."""
    arguments = body.arguments()
    return await getattr(caller.client.memory(arguments.pop("user")), method)(**arguments)


def _fact_endpoint(method: str, operation: type[Request[Any]], result: Any, *omit: str) -> Endpoint:
    """Makes an endpoint whose body is that of an operation, with `user` in place of `graph`."""

    async def handler(caller: Caller, body: Body) -> Any:
        return await _call(caller, method, body)

    fields = body_of(operation, operation.__name__, dict.fromkeys(("graph", *omit)))
    name = f"{operation.__name__}OfUser"
    # The client gets times as text, so that it can tell a whole month from its first moment.
    readers = {field: read for field, read in fields.readers.items() if field not in _RANGE_FIELDS}
    return Endpoint(
        path=f"/memory/{method}",
        description=f"In a user's memory: {inspect.getdoc(operation)}",
        handler=handler,
        body=msgspec.defstruct(
            name, [("user", UserId)], bases=(fields,), namespace={"readers": readers}, kw_only=True
        ),
        result=form_of(result),
    )


@endpoint("POST", "/memory/add", slow=True)
async def add(caller: Caller, body: Chat) -> list[str]:
    """Store a chat's turns in a user's memory, and get their ids. A turn is stored only once."""
    if body.learn and len(body.messages) > _MAX_MESSAGES:
        raise LimitExceeded(f"with `learn`, a request has at most {_MAX_MESSAGES} messages")
    ids: list[str] = await _call(caller, "add", body)
    return ids


@endpoint("POST", "/memory/context", slow=True)
async def context(caller: Caller, body: Question) -> Context:
    """Get what is known of a user about a question, as text for a prompt."""
    found: Context = await _call(caller, "context", body)
    return found


@endpoint("POST", "/memory/export", slow=True)
async def export(caller: Caller, body: OfUser) -> dict[str, list[Properties]]:
    """Get all that is stored about a user."""
    return await caller.client.memory(body.user).export()


@endpoint("POST", "/memory/erase")
async def erase(caller: Caller, body: OfUser) -> None:
    """Erase a user's whole memory and its history, for good."""
    await caller.client.memory(body.user).erase()


@endpoint("POST", "/memory/graph")
async def graph_name(caller: Caller, body: OfUser) -> str:
    """Get the name of a user's graph, which every operation takes as `graph`."""
    return (await caller.client.memory(body.user)).name


MEMORY = [
    learn,
    ingest,
    add,
    context,
    export,
    erase,
    graph_name,
    _fact_endpoint("remember", ops.Remember, Remembered),
    _fact_endpoint("facts", ops.ListFacts, list[ops.Fact], "ids", "limit", "cursor"),
    _fact_endpoint("correct", ops.Correct, Remembered),
    _fact_endpoint("retract", ops.Retract, ops.Retracted),
    _fact_endpoint("restore", ops.Restore, Remembered),
]
