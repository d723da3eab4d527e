"""A graph as an agent's memory: facts that know when they were true."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time

from ...shared.contracts import memory as ops
from ...shared.errors import InvalidRequest
from .batch import names
from .elements import GraphHandle
from .modes import Mode, either
from .streams import Page, read_page

When = datetime | date | str
"""A time, a day's start, or either in ISO 8601. With no zone, it is local time."""


def time_of(when: When | None) -> datetime | None:
    try:
        when = datetime.fromisoformat(when) if isinstance(when, str) else when
        if when is None or isinstance(when, datetime):
            return when and when.astimezone(UTC)
        return datetime.combine(when, time()).astimezone(UTC)
    except (ValueError, OverflowError, TypeError):
        raise InvalidRequest(f"{when!r} is not a time such as 2024-05-01T09:30Z") from None


class Facts(GraphHandle[Mode]):
    @either
    async def remember(
        self,
        text: str,
        *,
        about: Iterable[str] = (),
        key: str | None = None,
        at: When | None = None,
        source: str | None = None,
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
            time_of(at),
            source,
            names(replaces),
            names(mentions),
        )
        return await self._link.call(request, cause)

    @either
    async def facts(
        self,
        about: str | None = None,
        *,
        at: When | None = None,
        key: str | None = None,
        history: bool = False,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[ops.Fact]:
        """Those that hold at a time, by default now, oldest first. With `history`, all of them."""
        request = ops.ListFacts(self.name, about, time_of(at), key, history)
        return await read_page(self._link, request, limit, cursor)

    @either
    async def correct(self, id: str, text: str, *, cause: str | None = None) -> ops.Told:
        """Put a fact's text right. It keeps its subjects, key, dates and links."""
        return await self._link.call(ops.Correct(self.name, id, text), cause)

    @either
    async def retract(self, id: str, *, cause: str | None = None) -> ops.Retracted:
        """Remove a fact that was never true, so that what it ended holds on."""
        return await self._link.call(ops.Retract(self.name, id), cause)
