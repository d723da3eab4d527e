"""`client.memory(user)`: the graph of one end user, whose facts are about that user by default."""

import hmac
import re
import unicodedata
from collections.abc import Callable, Coroutine, Generator, Iterable
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

from ...shared.contracts import memory as ops
from ...shared.contracts.graphs import ListNodes
from ...shared.contracts.memory import USER
from ...shared.contracts.records import Node
from ...shared.errors import InvalidRequest
from ...shared.limits import MAX_PAGE_ITEMS
from ...shared.names import KEYS, user_memory_name
from ...shared.properties import Properties, pack
from ...shared.times import When, parse_time
from ..memory.turns import GivenMessage, ReadMessage, read_messages
from ..net.blocking_link import BlockingLink
from ..net.router import Link, Router
from .graph import Graph
from .modes import Async, Mode, either, run_now
from .streams import read_page

if TYPE_CHECKING:
    from ..chat import LanguageModel

Class = TypeVar("Class", bound=type)
Method = Callable[..., Coroutine[Any, Any, Any]]

_FIRST_PERSON = frozenset({"i", "me", "my", "mine", "myself", "user", "the user"})
_BYTES_PER_REQUEST = 2**20  # of text: one request is one event

_keys: WeakKeyDictionary[Router, str] = WeakKeyDictionary()
"""Each client's key for naming users' graphs, once the daemon has been asked for it."""


def _fetching_key_first(cls: Class) -> Class:
    """Makes each of a class's calls fetch the client's key first, if the client lacks it."""

    def wrapped(method: Method) -> Method:
        @wraps(method)
        async def call(self: "UserMemory[Any]", *args: object, **options: object) -> object:
            return await method(await self._opened(), *args, **options)

        return call

    for name in dir(cls):
        if hasattr(method := getattr(cls, name), "is_either"):
            setattr(cls, name, wrapped(method))
    return cls


@_fetching_key_first
class UserMemory(Graph[Mode]):
    """One end user's graph. It has every method of a graph, and the user is its node "user".

    The user's id never leaves this process: the graph is named by a keyed hash of it.
    """

    def __init__(self, router: Router, user: str) -> None:
        if not isinstance(user, str) or not user.strip():
            raise InvalidRequest("a user's id is text that is not empty: use str() on a number")
        self._router = router
        self._user = unicodedata.normalize("NFC", user)

    @cached_property
    def name(self) -> str:  # type: ignore[override]
        """The graph's name.

        A client asks the daemon for its key once. If reading this is an async client's first use
        of any memory, that request blocks; `await client.memory(user)` avoids it.
        """
        if self._router not in _keys:
            blocking = (
                self._router
                if self._router.blocking
                else self._router.copy_with(BlockingLink, True)
            )
            try:
                _keys[self._router] = run_now(_fetch_key(blocking))
            finally:
                if blocking is not self._router:
                    run_now(blocking.close())
        user = self._user.encode(errors="surrogatepass")
        digest = hmac.digest(_keys[self._router].encode(), user, "sha256")
        return user_memory_name(self._router.agent, digest.hex())

    @cached_property
    def _link(self) -> Link:  # type: ignore[override]
        return self._router.route(self.name)

    def __repr__(self) -> str:
        return f"<UserMemory {self.name!r}>" if self._router in _keys else "<UserMemory>"

    def __await__(self: "UserMemory[Async]") -> Generator[Any, None, "UserMemory[Async]"]:
        return self._opened().__await__()

    async def _opened(self) -> "UserMemory[Mode]":
        if self._router not in _keys:
            _keys[self._router] = await _fetch_key(self._router)
        return self

    @either
    async def add(
        self,
        messages: GivenMessage | Iterable[GivenMessage],
        *,
        at: When | None = None,
        conversation: str | None = None,
        learn: bool = False,
        model: "LanguageModel | None" = None,
        cause: str | None = None,
    ) -> list[str]:
        """Store a chat's turns as `Message` nodes, and return their ids in order.

        Turns that are already stored keep their ids, so you may send the whole history each time.
        `at` is when the new ones were said, by default now. With `learn` or a `model`, a chat
        model also finds the facts in the new turns.
        """
        model = self._chat_model(model) if learn or model else None
        turns = [it.turn for it in read_messages(messages, USER, self._subject)]
        chat = self._stored_conversation(conversation)
        ids: list[str] = []
        new: set[int] = set()
        for piece in _requests_of(turns):
            request = ops.AddMessages(self.name, piece, parse_time(at), chat)
            added = await self._link.call(request, cause)
            new.update(len(ids) + position for position in added.new)
            ids += added.ids
        if model:
            from ..memory import learning  # it is slow to import

            stored = [ReadMessage(it, ids[at], at not in new) for at, it in enumerate(turns)]
            await learning.learn(self._router, self.name, stored, parse_time(at), model, cause)
        return ids

    @either
    async def messages(self, conversation: str | None = None) -> list[Node]:
        """Return the `Message` nodes that `add` stored in one conversation, oldest first."""
        where = pack({"type": "Message", "conversation": self._stored_conversation(conversation)})
        nodes = await read_page(self._link, ListNodes(self.name, where, MAX_PAGE_ITEMS), None)
        return sorted(nodes, key=lambda node: node.properties.get("number", 0))

    @either
    async def export(self) -> dict[str, list[Properties]]:
        """Return all that is stored about the user, as data that `json.dumps` takes.

        It has the keys `facts`, `messages`, `nodes` for every other node, and `edges`.
        """
        from ..memory.export import export_memory

        return await export_memory(self._router, self.name)

    def _stored_conversation(self, conversation: str | None) -> str:
        """Returns a conversation's id without the user's id, from which it is often made."""
        chat = "" if conversation is None else str(conversation)
        if len(self._user) <= 2 and chat != self._user:
            return chat  # so short an id would be found by chance
        return re.sub(re.escape(self._user), USER, chat, flags=re.IGNORECASE)

    def _subject(self, name: str) -> str:
        is_user = name.strip().casefold() in (*_FIRST_PERSON, self._user.casefold())
        return USER if is_user else name

    def _default_subjects(self) -> tuple[str, ...]:
        return (USER,)


async def _fetch_key(router: Router) -> str:
    return await router.call(ops.GetUserKey(KEYS))


def _requests_of(turns: list[ops.ChatTurn]) -> list[list[ops.ChatTurn]]:
    """Cuts the turns into lists that each fit one request."""
    pieces: list[list[ops.ChatTurn]] = []
    size = 0
    for turn in turns:
        if not pieces or len(pieces[-1]) == ops.MAX_TURNS or size > _BYTES_PER_REQUEST:
            pieces.append([])
            size = 0
        pieces[-1].append(turn)
        size += len(turn.text.encode()) + len(turn.data)
    return pieces
