"""A graph as an agent's memory: facts that know when they were true."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from ...shared.contracts import memory as ops
from ...shared.contracts.entities import ListEntities
from ...shared.contracts.events import Edit, MergeNode
from ...shared.contracts.graphs import ApplyBatch, GetNode, HasNode
from ...shared.contracts.history import SupersedeNode
from ...shared.contracts.records import Written
from ...shared.entities.model import fold_name, query_for_name
from ...shared.errors import InvalidRequest, NotFound
from ...shared.properties import pack
from ...shared.times import When, parse_range, parse_time
from .batch import names
from .elements import GraphHandle
from .modes import Mode, either
from .streams import Page, read_page

if TYPE_CHECKING:
    from ..chat import LanguageModel
    from ..memory.turns import GivenMessage


class Memory(GraphHandle[Mode]):
    @either
    async def remember(
        self,
        text: str,
        *,
        about: Iterable[str] = (),
        key: str | None = None,
        at: When | None = None,
        until: When | None = None,
        pinned: bool | None = None,
        source: ops.FactSource | None = None,
        replaces: Iterable[str] = (),
        mentions: Iterable[str] = (),
        cause: str | None = None,
    ) -> ops.Remembered:
        """Add a fact that holds from `at`, by default from now, up to `until`.

        It ends the facts in `replaces`, and the earlier fact with the same `key` for each subject
        in `about`. `mentions` are only linked to. A `pinned` fact leads every context.
        """
        _, end = parse_range(datetime.now(UTC) if at is None else at, until)
        request = ops.Remember(
            self.name,
            text,
            about=tuple(map(self._subject, names(about))) or self._default_subjects(),
            key=key,
            at=parse_time(at),
            until=end,
            pinned=pinned,
            source=source,
            replaces=names(replaces),
            mentions=tuple(map(self._subject, names(mentions))),
        )
        return await self._link.call(request, cause)

    @either
    async def facts(
        self,
        about: str | None = None,
        *,
        at: When | None = None,
        since: When | None = None,
        until: When | None = None,
        key: str | None = None,
        pinned: bool | None = None,
        told_since: When | None = None,
        history: bool = False,
        newest_first: bool = False,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[ops.Fact]:
        """List the facts that hold now or `at` a time, oldest first.

        With `since` or `until`, list what happened or held in that range. With `history`, list all.
        With `told_since`, list those that were stored after that time, in the order of storing.
        """
        start, end = parse_range(since, until)
        request = ops.ListFacts(
            self.name,
            about and self._subject(about),
            at=parse_time(at),
            since=start,
            until=end,
            key=key,
            pinned=pinned,
            told_since=parse_time(told_since),
            history=history,
            newest_first=newest_first,
        )
        return await read_page(self._link, request, limit, cursor)

    @either
    async def retracted_facts(self, about: str, *, limit: int = 100) -> list[ops.Fact]:
        """List the retracted facts about a node, which `restore` can bring back."""
        return await self._link.call(ops.ListRetracted(self.name, self._subject(about), limit))

    @either
    async def similar_facts(self, id: str) -> list[ops.Fact]:
        """Search for the current facts that resemble one in meaning, the closest first.

        `remember` reports only those that share words with it. This also finds "Lives in Denver"
        for "Moved to Austin", and waits for the embedding model to do so.
        """
        from ..memory.similar import similar_facts

        return await similar_facts(self._router, self.name, id)

    @either
    async def correct(
        self, id: str, text: str, *, if_version: int | None = None, cause: str | None = None
    ) -> ops.Remembered:
        """Change a fact's text. It keeps its subjects, key, dates and links.

        With the fact's `version` as `if_version`, raise `Conflict` if it has changed since.
        """
        return await self._link.call(ops.Correct(self.name, id, text, if_version), cause)

    @either
    async def retract(
        self, id: str, *, if_version: int | None = None, cause: str | None = None
    ) -> ops.Retracted:
        """Remove a fact that was never true. The fact that it ended becomes current again."""
        return await self._link.call(ops.Retract(self.name, id, if_version), cause)

    @either
    async def restore(self, id: str, *, cause: str | None = None) -> ops.Remembered:
        """Bring back a retracted fact, or make an ended one hold beside the fact that ended it."""
        return await self._link.call(ops.Restore(self.name, id), cause)

    @either
    async def add_alias(self, id: str, alias: str, *, cause: str | None = None) -> Written:
        """Give a node another name for `about`. If that name is a node's, merge that into it."""
        id, other = await self._node_named(id), await self._node_named(alias)
        if fold_name(other) in self._default_subjects():  # the user's node must keep its id
            id, other, alias = other, id, id
        if other != id and await self._link.call(HasNode(self.name, other)):
            await self._link.call(SupersedeNode(self.name, other, id), cause)
        node = await self._link.call(GetNode(self.name, id))
        if node is None:
            raise NotFound(f"node {id!r} not found: remember a fact about it first")
        known = node.get(ops.ALIASES)
        is_new = alias != id and not (isinstance(known, list) and alias in known)
        edits: list[Edit] = [MergeNode(id, append=pack({ops.ALIASES: [alias]}))] if is_new else []
        return await self._link.call(ApplyBatch(self.name, edits), cause)

    @either
    async def learn(
        self,
        messages: "GivenMessage | Iterable[GivenMessage]",
        *,
        speaker: str = ops.USER,
        at: When | None = None,
        model: "LanguageModel | None" = None,
        cause: str | None = None,
    ) -> list[ops.Remembered]:
        """Remember the facts that a chat model finds in a conversation, and end those that they
        contradict. `speaker` and `at` are for the messages that do not give their own."""
        from ..memory.learning import learn  # most programs never learn, and start sooner without
        from ..memory.turns import read_messages

        read = [*read_messages(messages, speaker, self._subject)]
        model = self._chat_model(model)
        return await learn(self._router, self.name, read, parse_time(at), model, cause)

    async def _node_named(self, name: str) -> str:
        """Returns the id of the entity that has this name in any spelling, or else the name."""
        name = self._subject(name)
        if await self._link.call(HasNode(self.name, name)):
            return name
        query, cursor = query_for_name(name), None
        while True:
            page = await self._link.call(ListEntities(self.name, None, query, cursor, False))
            for entity in page.entities:
                if fold_name(entity.name) == fold_name(name):
                    return entity.name
            if not (cursor := page.cursor):
                return name

    def _subject(self, name: str) -> str:
        """Returns the name to send for a subject. A user's memory maps "me" to the user."""
        return name

    def _default_subjects(self) -> tuple[str, ...]:
        return ()

    @staticmethod
    def _chat_model(model: "LanguageModel | None") -> "LanguageModel":
        from ..chat import LanguageModel

        if not (model := model or LanguageModel.from_settings()):
            raise InvalidRequest("there is no chat model: set graph_service_chat_model_url")
        return model
