"""A graph as an agent's memory: facts that know when they were true, and documents."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ...shared.contracts import memory as ops
from ...shared.contracts.channels import Message
from ...shared.errors import InvalidRequest
from ...shared.times import When, parse_time
from ..memory.similar import remember
from .batch import names
from .elements import GraphHandle
from .modes import Mode, either
from .streams import Page, read_page

if TYPE_CHECKING:
    from ..chat import LanguageModel
    from ..memory.learning import GivenMessage


class Memory(GraphHandle[Mode]):
    @either
    async def remember(
        self,
        text: str,
        *,
        about: Iterable[str] = (),
        key: str | None = None,
        at: When | None = None,
        source: ops.FactSource | None = None,
        replaces: Iterable[str] = (),
        mentions: Iterable[str] = (),
        cause: str | None = None,
    ) -> ops.Told:
        """Add a fact that holds from `at`, by default from now. A repeat adds none.

        Facts that share a subject in `about` and a `key` end each other in the order of `at`, and
        so do this one and those in `replaces`. `mentions` are only linked to.
        """
        request = ops.Remember(
            self.name,
            text,
            names(about),
            key,
            parse_time(at),
            source,
            names(replaces),
            names(mentions),
        )
        return await remember(self._router, request, cause)

    @either
    async def facts(
        self,
        about: str | None = None,
        *,
        at: When | None = None,
        key: str | None = None,
        history: bool = False,
        newest_first: bool = False,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[ops.Fact]:
        """Those that hold at a time, by default now, oldest first. With `history`, all of them."""
        request = ops.ListFacts(
            self.name, about, parse_time(at), key, history, newest_first=newest_first
        )
        return await read_page(self._link, request, limit, cursor)

    @either
    async def correct(self, id: str, text: str, *, cause: str | None = None) -> ops.Told:
        """Put a fact's text right. It keeps its subjects, key, dates and links."""
        return await self._link.call(ops.Correct(self.name, id, text), cause)

    @either
    async def retract(self, id: str, *, cause: str | None = None) -> ops.Retracted:
        """Remove a fact that was never true, so that what it ended holds on."""
        return await self._link.call(ops.Retract(self.name, id), cause)

    @either
    async def learn(
        self,
        messages: "GivenMessage | Iterable[GivenMessage]",
        *,
        speaker: str = "user",
        at: When | None = None,
        model: "LanguageModel | None" = None,
        cause: str | None = None,
    ) -> list[ops.Told]:
        """Remember the facts that a chat model finds in a conversation, and end those that they
        contradict. `speaker` and `at` are for the messages that do not give their own."""
        from ..chat import LanguageModel  # most programs need neither, and start sooner without
        from ..memory.learning import learn

        if not (model := model or LanguageModel.from_settings()):
            raise InvalidRequest("there is no chat model: set graph_service_chat_model_url")
        given = [messages] if isinstance(messages, str | Message | Mapping) else messages
        return await learn(self._router, self.name, given, speaker, parse_time(at), model, cause)
