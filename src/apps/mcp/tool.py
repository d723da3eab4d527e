"""A tool is a function. Its signature gives the schemas, and its docstring the description."""

import inspect
from collections.abc import Awaitable, Callable
from enum import Enum
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import msgspec

from ...shared.errors import InvalidRequest
from . import paging
from .agent import Agent, used_graphs
from .schemas import Json, normalized, schema_of

Function = Callable[..., Awaitable[Any]]
"""Takes an `Agent` and then the tool's arguments, and returns a Struct."""

MAX_WAIT_SECS = 50  # Hosts commonly give up on a call after 60 seconds.
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")

WaitSeconds = Annotated[float, msgspec.Meta(ge=0)]
"""The type of an argument `wait_seconds`. A longer wait than `MAX_WAIT_SECS` is cut to that."""
NonEmpty = Annotated[str, msgspec.Meta(min_length=1)]


class Effect(Enum):
    """What a tool does to the data. Each value lists the MCP annotations that are true of it."""

    READS = ("readOnlyHint", "idempotentHint")
    ADDS = ()
    SETTLES = ("idempotentHint",)
    CHANGES = ("destructiveHint",)
    DELETES = ("destructiveHint", "idempotentHint")


def about(description: str) -> msgspec.Meta:
    return msgspec.Meta(description=description)


def compact(value: object) -> str:
    return msgspec.json.encode(value).decode()


def indented(value: object) -> str:
    return msgspec.json.format(compact(value), indent=2)


def cursor_line(cursor: str) -> str:
    """Return the line that gives a cursor. A result that ends with it gets no further note."""
    return f"[cursor: {cursor}]"


class Brief(NamedTuple):
    """A shorter listing of a tool. The arguments that it leaves out are still accepted."""

    description: str
    arguments: str
    """The names of the arguments to list, separated by spaces."""


class Tool:
    def __init__(
        self, function: Function, effect: Effect, render: paging.Render, brief: Brief | None = None
    ) -> None:
        self.name = function.__name__
        self._function, self._effect, self._render, self._brief = function, effect, render, brief
        self._signature = inspect.signature(function)

    def listed_as(self, brief: Brief) -> "Tool":
        return Tool(self._function, self._effect, self._render, brief)

    def listing(self) -> Json:
        if self._brief:
            return self._brief_listing(self._brief)
        listing = {
            "name": self.name,
            "title": self.name.replace("_", " ").title(),
            "description": " ".join((self._function.__doc__ or "").split()),
            "inputSchema": self._input_schema,
            "annotations": {hint: hint in self._effect.value for hint in _HINTS},
        }
        if (result := self._signature.return_annotation) is not Json:
            listing["outputSchema"] = schema_of(result, shows_null=True)
        return listing

    def _brief_listing(self, brief: Brief) -> Json:
        fields = self._input_schema["properties"]
        # MCP assumes that a tool which may write is destructive and reaches the outside world.
        is_read = "readOnlyHint" in self._effect.value
        hints = ["readOnlyHint"] if is_read else ["destructiveHint", "openWorldHint"]
        return {
            "name": self.name,
            "description": brief.description,
            "inputSchema": self._input_schema
            | {"properties": {name: fields[name] for name in brief.arguments.split()}},
            "annotations": {hint: hint in self._effect.value for hint in hints},
        }

    async def call(self, agent: Agent, given: object) -> Json:
        try:
            given = normalized(given, self._input_schema, nullable=self._nullable)
            arguments = msgspec.convert(given, self._arguments, strict=False)
        except (InvalidRequest, msgspec.ValidationError) as error:
            raise InvalidRequest(f"Invalid arguments for tool {self.name}: {error}") from None
        if getattr(arguments, "wait_seconds", 0) > MAX_WAIT_SECS:
            arguments = msgspec.structs.replace(arguments, wait_seconds=MAX_WAIT_SECS)
        cursor = getattr(arguments, "cursor", None)
        # One gateway serves an agent's end users and teams, which must not share cursors.
        owner = "\n".join([agent.name, agent.memory_name, agent.board_name])
        if cursor and paging.is_page_cursor(cursor):
            await paging.check_sources(agent.client, owner, cursor)
            text, data = paging.next_page(owner, cursor)
        else:
            used_graphs.set(graphs := set[str]())
            result = await self._function(agent, *msgspec.structs.astuple(arguments))
            text, data = paging.first_page(owner, msgspec.to_builtins(result), self._render)
            await paging.note_sources(agent.client, owner, data.get("cursor"), graphs)
        texts = [text]
        if (more := data.get("cursor")) and not text.endswith(cursor_line(more)):
            is_own = cursor is not None and not (self._brief and paging.is_page_cursor(more))
            tool = f"{self.name} with the same arguments and" if is_own else "read_more"
            texts.append(f"There is more, perhaps of the last item too: call {tool} cursor={more}")
        content = [{"type": "text", "text": text} for text in texts]
        return {"content": content, "structuredContent": data}

    @cached_property
    def _arguments(self) -> type[msgspec.Struct]:
        _, *parameters = self._signature.parameters.values()
        fields = [
            (it.name, it.annotation, msgspec.NODEFAULT if it.default is it.empty else it.default)
            for it in parameters
        ]
        return msgspec.defstruct(self.name, fields, rename="camel")

    @cached_property
    def _nullable(self) -> set[str]:
        return {
            it.encode_name for it in msgspec.structs.fields(self._arguments) if it.default is None
        }

    @cached_property
    def _input_schema(self) -> Json:
        return schema_of(self._arguments, shows_null=False)


class Group(list[Tool]):
    """The tools that one word of `--tools` stands for."""

    def tool(self, effect: Effect, render: paging.Render = compact) -> Callable[[Function], None]:
        return lambda function: self.append(Tool(function, effect, render))
