"""Makes a tool of an operation, from its declaration alone."""

import inspect
from typing import Annotated, Any

import msgspec
from msgspec.structs import FieldInfo

from ...shared.contracts.base import GraphOperation
from ...shared.contracts.descriptions import description_of, field_descriptions
from ..forms import field_form, form_of
from ..operations import sender_of
from .agent import Agent
from .schemas import Json
from .tool import Effect, Function, Group, about


def operation_tool(
    group: Group, operation: type[GraphOperation[Any]], name: str, effect: Effect
) -> None:
    """Adds a tool that sends an operation to the agent's memory, or to the `graph` that it names.

    The tool's arguments are the operation's fields, with their descriptions.
    """
    group.tool(effect)(_function(operation, name))


def _function(operation: type[GraphOperation[Any]], name: str) -> Function:
    sender = sender_of(operation)
    fields = [field for field in msgspec.structs.fields(operation) if field.name != "graph"]

    async def send(agent: Agent, *arguments: Any) -> Json:
        *given, graph = arguments
        values = {
            field.name: field_form(field).read(value)
            for field, value in zip(fields, given, strict=True)
            if value is not None
        }
        request = operation(agent.memory(graph).name, **values)
        result = await sender.send(agent.client.router, request, None)
        shown = msgspec.to_builtins(form_of(sender.result).write(result))
        return shown if isinstance(shown, dict) else {"result": shown}

    descriptions = field_descriptions(operation)
    parameters = [
        inspect.Parameter("agent", inspect.Parameter.POSITIONAL_ONLY),
        *(_parameter(field, descriptions[field.name]) for field in fields),
        inspect.Parameter("graph", inspect.Parameter.KEYWORD_ONLY, default="", annotation=str),
    ]
    send.__name__, send.__doc__ = name, description_of(operation)
    vars(send)["__signature__"] = inspect.Signature(parameters, return_annotation=Json)
    return send


def _parameter(field: FieldInfo, description: str) -> inspect.Parameter:
    """Returns a field as a parameter. If it is optional, None stands for its default."""
    kind = Annotated[field_form(field).type, about(description)]  # type: ignore[valid-type]
    default = inspect.Parameter.empty if field.required else None
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind
    )
