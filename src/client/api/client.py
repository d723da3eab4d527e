"""Connecting, and what a client offers besides its handles."""

import os
from collections.abc import Callable, Generator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from msgspec.structs import replace

from ...shared.contracts.service import Checkpoint, GetStatus, Ping, Shutdown, Status
from ...shared.contracts.taxonomy_records import DEFAULT_GRAPH
from ...shared.errors import InvalidRequest
from ...shared.limits import MAX_PAGE_ITEMS
from ...shared.settings import load_settings
from ..net.dialer import Dialer
from ..net.links import ShardLink
from ..net.local import autostart_is_on
from ..net.router import Router
from .modes import Async, Blocking, Mode, either, run_now
from .search import Searching
from .streams import Page, read_reachable

if TYPE_CHECKING:
    from ..chat import LanguageModel
    from ..taxonomy.handle import Taxonomy
    from .bus import Bus
    from .channels import Channels
    from .directory import Agents, Teams
    from .graph import Graph
    from .inbox import Inbox
    from .mirrors import Mirrors
    from .sessions import Sessions
    from .shards import Shards
    from .storage import Storage
    from .user_memory import UserMemory

DEFAULT_TIMEOUT_SECS = 30


class Options(TypedDict, total=False):
    """The options of `connect`. One that is left out comes from the environment, then config.json,
    then the defaults.
    """

    token: str | None
    """An agent's token. With none, the client uses the secret and is the operator."""
    agent: str | None
    """The agent to act as, for the secret's holder."""
    secret: str | None
    """The operator's secret. By default it is read from the data folder."""
    endpoints: Sequence[str] | str | None
    """The shards, as `[name=]unix://PATH` or `[name=]tcp://HOST:PORT`."""
    gateway: str | None
    """The URL of an HTTP gateway, for a client with a token that cannot reach the daemons."""
    socket: str | os.PathLike[str] | None
    """The path of the local daemon's Unix socket."""
    persist_dir: str | os.PathLike[str] | None
    """The data folder of the local daemon."""
    autostart: bool
    """Whether to start a local daemon if none runs, as is done by default."""
    timeout: float
    """Seconds to wait for an answer, reconnecting included."""


class Client(Searching[Mode]):
    def __init__(self, router: Router) -> None:
        super().__init__(router)
        self.router = router
        """The low-level interface, for programs that send the operations of `shared.contracts`.

        Its `call` goes to the graph's shard, and `everywhere` to all shards. Both return an
        awaitable, even on a blocking client. There, pass the coroutine that awaits it to `run_now`.
        """
        self.agent = router.agent

    # Each handle's module is imported on first use, because a command needs one of them at most.

    @cached_property
    def agents(self) -> "Agents[Mode]":
        """Registers agents, and shows who is present."""
        from .directory import Agents

        return Agents(self._router)

    @cached_property
    def teams(self) -> "Teams[Mode]":
        """Groups agents into teams."""
        from .directory import Teams

        return Teams(self._router)

    @cached_property
    def sessions(self) -> "Sessions[Mode]":
        """The sessions of coding agents."""
        from .sessions import Sessions

        return Sessions(self._router)

    @cached_property
    def channels(self) -> "Channels[Mode]":
        """Opens and lists channels."""
        from .channels import Channels

        return Channels(self._router)

    @cached_property
    def inbox(self) -> "Inbox[Mode]":
        """The caller's unread messages."""
        from .inbox import Inbox

        return Inbox(self._router)

    @cached_property
    def bus(self) -> "Bus[Mode]":
        """Publishes and subscribes by topic."""
        from .bus import Bus

        return Bus(self._router)

    @cached_property
    def storage(self) -> "Storage[Mode]":
        """Reports what each graph takes in the store, and repairs damage."""
        from .storage import Storage

        return Storage(self._router)

    @cached_property
    def shards(self) -> "Shards[Mode]":
        """Lists, adds and removes shards."""
        from .shards import Shards

        return Shards(self._router)

    @cached_property
    def mirrors(self) -> "Mirrors[Mode]":
        """Read-only copies of peers' graphs."""
        from .mirrors import Mirrors

        return Mirrors(self._router)

    def graph(self, name: str) -> "Graph[Mode]":
        """Return a handle on a graph, without contacting the daemon."""
        from .graph import Graph  # it brings most of the contracts, which many commands do not use

        return Graph(self._router, name)

    def memory(self, user: str) -> "UserMemory[Mode]":
        """Return one end user's memory, which is a graph of its own under the calling agent."""
        from .user_memory import UserMemory

        return UserMemory(self._router, user)

    def taxonomy(
        self, graph: str = DEFAULT_GRAPH, *, model: "LanguageModel | None" = None
    ) -> "Taxonomy[Mode]":
        """Return a graph's taxonomy of intents. By default it asks the model that the settings
        name.
        """
        from ..taxonomy.handle import Taxonomy  # most programs have none, and start sooner

        return Taxonomy(self._router, graph, model)

    @either
    async def graphs(self, prefix: str = "") -> Page[str]:
        """Return the names of the graphs that the caller may read, channels included."""
        from ...shared.contracts.graphs import ListGraphs

        names = await read_reachable(self._router, ListGraphs(prefix, MAX_PAGE_ITEMS))
        names[:] = sorted({*names})  # each shard that has no map lists its own `__bus__`
        return names

    @either
    async def status(self) -> dict[str, Status]:
        """Return each daemon's status, by the name of its shard."""
        statuses = await self._router.everywhere(GetStatus())
        names = [link.endpoint.name for link in self._router.links]
        return dict(zip(names, statuses, strict=True))

    @either
    async def checkpoint(self) -> int:
        """Checkpoint every shard, which shortens its next start. Returns the number of graphs."""
        return sum(await self._router.everywhere(Checkpoint()))

    @either
    async def shutdown(self) -> None:
        """Ask every shard's daemon to stop."""
        await self._router.everywhere(Shutdown())

    @either
    async def close(self) -> None:
        """Close the client's connections."""
        await self._router.close()

    async def _open(self) -> Self:
        """Connect now if there is only one shard, so that a bad token or address fails early.

        With several, each is reached when it is first needed, so that one being down does not block
        the others.
        """
        if len(self._router.links) == 1:
            try:
                await self._router.call(Ping())
            except BaseException:
                await self._router.close()
                raise
        return self

    def __await__(self: "Client[Async]") -> Generator[Any, None, "Client[Async]"]:
        return self._open().__await__()

    async def __aenter__(self: "Client[Async]") -> "Client[Async]":
        return await self._open()

    async def __aexit__(self: "Client[Async]", *exception: object) -> None:
        await self._router.close()

    def __enter__(self: "Client[Blocking]") -> "Client[Blocking]":
        if not self._router.blocking:
            raise TypeError("use `async with connect()`, or `with connect_sync()`")
        return self

    def __exit__(self: "Client[Blocking]", *exception: object) -> None:
        self.close()


def connect(**options: Unpack[Options]) -> Client[Async]:
    """Return an async client, for `async with` or `await`. It starts a local daemon if none
    runs."""
    import asyncio  # it takes a blocking program 50 ms to import

    from ..net.async_link import AsyncLink

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        raise RuntimeError("connect() is for async code: elsewhere, use connect_sync()") from None
    return Client(_router(options, AsyncLink, blocking=False))


def connect_sync(**options: Unpack[Options]) -> Client[Blocking]:
    """Return a blocking client with the same API as `connect`. Threads may share it."""
    return run_now(unopened_client(**options)._open())


def unopened_client(**options: Unpack[Options]) -> Client[Blocking]:
    """Return a blocking client that connects only at its first call."""
    from ..net.blocking_link import BlockingLink

    return Client(_router(options, BlockingLink, blocking=True))


def client_of_any_release(**options: Unpack[Options]) -> Client[Blocking]:
    """Return a blocking client that also talks to daemons of earlier releases, to stop them."""
    from ..net.blocking_link import BlockingLink

    def new_link(dialer: Dialer) -> BlockingLink:
        dialer.accepts_outdated = True
        return BlockingLink(dialer)

    return Client(_router(options, new_link, blocking=True))


def _router(options: Options, new_link: Callable[[Dialer], ShardLink], blocking: bool) -> Router:
    # A misspelt `token` must not quietly give the operator's rights.
    if unknown := options.keys() - Options.__annotations__:
        raise TypeError(
            f"unknown option {min(unknown)!r}; known: {', '.join(Options.__annotations__)}"
        )
    timeout = options.get("timeout", DEFAULT_TIMEOUT_SECS)
    if not timeout > 0:
        raise InvalidRequest(f"the timeout must be above zero, unlike {timeout}")
    settings = load_settings(
        token=options.get("token"),
        auth_secret=options.get("secret"),
        endpoints=options.get("endpoints"),
        gateway=options.get("gateway"),
        socket=options.get("socket"),
        persist_dir=options.get("persist_dir"),
    )
    # An explicit option overrides any setting in the environment that serves the same purpose, as
    # `socket` overrides `endpoints`.
    if options.get("secret") and options.get("token") is None:
        settings = replace(settings, token=None)
    if options.get("socket") and not options.get("endpoints"):
        settings = replace(settings, endpoints=())
    if not options.get("gateway") and (options.get("socket") or options.get("endpoints")):
        settings = replace(settings, gateway=None)
    autostart = options.get("autostart", autostart_is_on())
    return Router(settings, options.get("agent"), timeout, autostart, new_link, blocking)
