"""A tool is a function. Its signature gives the schemas, and its docstring the description."""

import inspect
from collections.abc import Awaitable, Callable
from enum import Enum
from typing import Annotated, Any

import msgspec

from ...shared.errors import InvalidRequest
from .agent import Agent

Function = Callable[..., Awaitable[Any]]
"""Takes an `Agent` and then the tool's arguments, and returns a Struct."""
Json = dict[str, Any]

_MAX_WAIT_SECS = 50  # hosts commonly give a call up after 60
_DIALECT = {"$schema": "http://json-schema.org/draft-07/schema#"}


class Effect(Enum):
    """Which of MCP's hints hold."""

    READS = ("readOnlyHint", "idempotentHint")
    ADDS = ()
    SETTLES = ("idempotentHint",)
    DELETES = ("destructiveHint", "idempotentHint")


_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


def about(description: str, **bounds: Any) -> msgspec.Meta:
    return msgspec.Meta(description=description, **bounds)


WaitSeconds = Annotated[
    float, about("How long to wait if there is none yet.", ge=0, le=_MAX_WAIT_SECS)
]


def indented(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()


class Tool:
    def __init__(
        self, function: Function, effect: Effect, text: Callable[[Any], str], lenient: bool
    ) -> None:
        self.name = function.__name__
        self._function, self._effect, self._text = function, effect, text
        self._signature = inspect.signature(function)
        _, *parameters = self._signature.parameters.values()
        fields = [
            (it.name, it.annotation, msgspec.NODEFAULT if it.default is it.empty else it.default)
            for it in parameters
        ]
        self._arguments = msgspec.defstruct(
            self.name, fields, rename="camel", forbid_unknown_fields=not lenient
        )

    def listing(self) -> Json:
        return {
            "name": self.name,
            "title": self.name.replace("_", " ").title(),
            "description": " ".join((self._function.__doc__ or "").split()),
            "inputSchema": _schema(self._arguments, closed=False),
            "outputSchema": _schema(self._signature.return_annotation, closed=True),
            "annotations": {hint: hint in self._effect.value for hint in _HINTS},
            "execution": {"taskSupport": "forbidden"},
        }

    async def call(self, agent: Agent, arguments: Json) -> tuple[str, Json]:
        """The result as text, and as data."""
        # Some models send null for each argument that they mean to leave out.
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            checked = msgspec.convert(given, self._arguments)
        except msgspec.ValidationError as error:
            raise InvalidRequest(f"Invalid arguments for tool {self.name}: {error}") from None
        result = await self._function(agent, *msgspec.structs.astuple(checked))
        return self._text(result), msgspec.to_builtins(result)


class Toolbox(list[Tool]):
    def __init__(self, *, lenient: bool = False) -> None:
        """`lenient` tools pass over arguments that they do not know."""
        self._lenient = lenient

    def tool(
        self, effect: Effect, text: Callable[[Any], str] = indented
    ) -> Callable[[Function], None]:
        return lambda function: self.append(Tool(function, effect, text, self._lenient))


def _schema(shape: type, *, closed: bool) -> Json:
    """Without references, which many hosts do not follow."""
    (root,), definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def expand(schema: Json) -> Json:
        if "$ref" in schema:
            fields = definitions[schema["$ref"]]
            properties = {name: expand(field) for name, field in fields["properties"].items()}
            expanded = {"type": "object", "properties": properties}
            if fields["required"]:
                expanded["required"] = fields["required"]
            if closed or "additionalProperties" in fields:
                return expanded | {"additionalProperties": False}
            return expanded
        if "items" in schema:
            return schema | {"items": expand(schema["items"])}
        if "anyOf" in schema:
            return schema | {"anyOf": [*map(expand, schema["anyOf"])]}
        return schema

    return _DIALECT | expand(root)
