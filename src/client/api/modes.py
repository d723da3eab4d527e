"""One definition of the API for async and blocking callers.

Each method is written once, as a coroutine, and marked `@either`. An async client calls it as it
is. A blocking client's links never suspend, so there the coroutine is run to its end on the spot.
Type checkers see the right signature for each, through the `Mode` of the object.

A method must not call another `@either` method, which may or may not need an `await`.
"""

from collections.abc import Callable, Coroutine
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from ..net.router import Router

P = ParamSpec("P")
R = TypeVar("R")


class Async:
    """The mode of the client that `connect` returns, as in `Client[Async]` or `Graph[Async]`."""


class Blocking:
    """The mode of the client that `connect_sync` returns."""


Mode = TypeVar("Mode", bound=Async | Blocking)


class Handle(Generic[Mode]):
    """The base class of the API's objects.

    Given a blocking router, it creates a subclass whose `@either` methods are plain functions.
    """

    def __new__(cls, router: Router, *args: object) -> Self:
        kind: type = cls
        handle: Self = object.__new__(_blocking_twin(kind) if router.blocking else cls)
        return handle

    def __init__(self, router: Router) -> None:
        self._router = router


if TYPE_CHECKING:

    class either(Generic[P, R]):  # noqa: N801
        def __init__(
            self, method: Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]
        ) -> None: ...

        @overload
        def __get__(
            self, handle: Handle[Async], owner: type
        ) -> Callable[P, Coroutine[Any, Any, R]]: ...
        @overload
        def __get__(self, handle: Handle[Blocking], owner: type) -> Callable[P, R]: ...
        def __get__(self, handle: object, owner: type) -> object: ...

else:

    def either(method):
        method.is_either = True
        return method


def run_now(coroutine: Coroutine[Any, Any, R]) -> R:
    """Run a coroutine that never suspends, and return its result."""
    try:
        awaited = coroutine.send(None)
    except StopIteration as end:
        result: R = end.value
        return result
    awaited.cancel()
    coroutine.close()
    raise TypeError("this client is async: use `await`, `async with` or `async for`")


@cache
def _blocking_twin(cls: type) -> Any:
    methods = {name: getattr(cls, name) for name in dir(cls) if not name.startswith("__")}
    blocking = {name: _blocking(m) for name, m in methods.items() if hasattr(m, "is_either")}
    return type(
        cls.__name__, (cls,), {"__module__": cls.__module__, "__doc__": cls.__doc__, **blocking}
    )


def _blocking(method: Callable[P, Coroutine[Any, Any, R]]) -> Callable[P, R]:
    @wraps(method)
    def blocking(*args: P.args, **kwargs: P.kwargs) -> R:
        return run_now(method(*args, **kwargs))

    return blocking
