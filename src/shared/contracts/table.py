"""The operation table, gathered from the declarations. Everything else derives from it."""

from typing import Any

from . import (
    algorithms,
    channels,
    directory,
    entities,
    feeds,
    forgetting,
    graphs,
    history,
    intent,
    langgraph,
    memory,
    presence,
    query,
    reconcile,
    reservations,
    search,
    sessions,
    shards,
    taxonomy,
)
from . import service as service
from .base import Operation, Request

OPERATIONS: dict[str, type[Request[Any]]] = {
    declared.__struct_config__.tag: declared  # type: ignore[misc]
    for module in (
        graphs,
        algorithms,
        reconcile,
        search,
        query,
        history,
        forgetting,
        memory,
        intent,
        reservations,
        taxonomy,
        entities,
        langgraph,
        feeds,
        channels,
        directory,
        presence,
        sessions,
        shards,
        service,
    )
    for declared in vars(module).values()
    if isinstance(declared, type)
    and issubclass(declared, Operation)
    and declared.__struct_config__.tag != declared.__name__  # the default, which only bases keep
}
