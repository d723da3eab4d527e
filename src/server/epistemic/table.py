"""The table of the protocol's methods, and the decorators that fill it.

A decorated function's parameters, after the first, declare the method's `params`: their names,
types and defaults. One that may hold a whole graph is typed `Raw`, and is decoded in steps.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import msgspec

from ...shared.errors import InvalidRequest

Function = TypeVar("Function", bound=Callable[..., Any])
Shape = Callable[[Any], object]


class Method(NamedTuple):
    decode: Callable[[msgspec.Raw], Any]
    bulk: frozenset[str]
    """The parameters that are `Raw`."""
    function: Callable[..., Any]
    shape: Shape | None
    """Turns the operation's result into the reply's. None for a composite method."""
    on_graph: bool = True
    """Whether the request's graph must exist: in this protocol, no write creates one."""
    none_if_missing: bool = False
    """Whether a missing node gives the result None in place of an error."""


METHODS: dict[str, Method] = {}
NIL = msgspec.Raw(b"\xc0")


def direct(
    name: str, shape: Shape = lambda result: result, **options: bool
) -> Callable[[Function], Function]:
    """Register a method that is one operation, and so needs no task.

    The function takes the graph's name and returns the operation. `shape` converts its result.
    """
    return _entry(name, shape, options)


def composite(name: str, *, on_graph: bool = True) -> Callable[[Function], Function]:
    """Register a method whose coroutine takes a `LocalClient` and runs any number of operations."""
    return _entry(name, None, {"on_graph": on_graph})


def ok(_: object) -> str:
    return "ok"


def unsupported(name: str) -> InvalidRequest:
    return InvalidRequest(f"the method {name[:80]!r} is unsupported by Epigraph")


def _entry(
    name: str, shape: Shape | None, options: dict[str, bool]
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _, *parameters = inspect.signature(function).parameters.values()
        fields = [
            (p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default)
            for p in parameters
        ]
        params = msgspec.defstruct(name, fields, forbid_unknown_fields=True, gc=False)
        bulk = frozenset(p.name for p in parameters if p.annotation is msgspec.Raw)
        decode = msgspec.msgpack.Decoder(params).decode
        METHODS[name] = Method(decode, bulk, function, shape, **options)
        return function

    return register
