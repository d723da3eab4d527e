"""Waiting for an agent's messages and its board's notices together, and putting them into words."""

import asyncio
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from ...client.api.inbox import Inbox
from ...client.api.modes import Async
from ...shared.contracts.channels import Message
from ...shared.contracts.intent_records import Notice, NoticeKind
from ...shared.errors import AccessDenied
from ...shared.limits import DEFAULT_PAGE_ITEMS
from .agent import Agent, note_use

_SENTENCES: dict[NoticeKind, str] = {
    "assigned": "{task} is assigned to you{detail}.",
    "unblocked": "{task} is no longer blocked, and can be claimed.",
    "verify": "{task} was reported done by {by}, and awaits your verdict: use verify_task.",
    "failed": "{task} failed a check by {by}{detail}. Claim it again to fix that.",
    "lost": "{task} is no longer yours{taker}. Stop working on it.",
    "cancelled": "{task} was cancelled. Stop working on it.",
}
_DETAIL_CHARS = 400


class Mail:
    """One pass over an agent's unread messages. It leaves out other teams' channels."""

    def __init__(
        self,
        agent: Agent,
        wanted: Callable[[Message], bool] = lambda message: True,
        inbox: Inbox[Async] | None = None,
        limit: int = DEFAULT_PAGE_ITEMS,
    ) -> None:
        """An `inbox` that has been waited on before does not return the same messages again."""
        self.missing: list[str] = []
        """What could not be read, such as a shard that is down."""
        self._agent, self._wanted, self._limit = agent, wanted, limit
        self._inbox = inbox or Inbox[Async](agent.client.router)
        self._skipped: set[str] = set()  # the channels in which an unread message was passed over

    async def wait(self, seconds: float) -> list[Message]:
        """Return the next wanted messages, or none once `seconds` have passed."""
        deadline = monotonic() + seconds
        while True:
            page = await self._inbox.wait(max(deadline - monotonic(), 0), limit=self._limit)
            self.missing, found = [*page.missing], []
            for message in page:
                if self._wanted(message) and not self._agent.is_other_teams(message.channel):
                    note_use(message.channel)
                    found.append(message)
                else:
                    self.keep_unread(message)
            if found or not page:
                return found

    def keep_unread(self, message: Message) -> None:
        """Leave a message in the inbox. So the rest of its channel cannot be acknowledged."""
        self._skipped.add(message.channel)

    async def acknowledge(self, messages: list[Message]) -> None:
        await self._inbox.acknowledge(it for it in messages if it.channel not in self._skipped)


class Arrivals(NamedTuple):
    messages: list[Message]
    notices: list[Notice]


async def wait_for_news(agent: Agent, mail: Mail, seconds: float) -> Arrivals:
    """Return the unread messages and notices, waiting up to `seconds` until there is either."""
    board = agent.board().intent
    try:
        notices = await board.notices()
    except AccessDenied:  # it has left the team, and still gets its mail
        return Arrivals(await mail.wait(seconds), [])
    messages = await mail.wait(0)
    if messages or notices or not seconds:
        return Arrivals(messages, notices)
    for_mail = asyncio.ensure_future(mail.wait(seconds))
    for_board = asyncio.ensure_future(board.notices(wait=seconds))
    try:
        done, _ = await asyncio.wait([for_mail, for_board], return_when=asyncio.FIRST_COMPLETED)
    finally:
        for_mail.cancel()
        for_board.cancel()
    return Arrivals(
        for_mail.result() if for_mail in done else [],
        for_board.result() if for_board in done else [],
    )


async def notice_lines(agent: Agent, notices: list[Notice], *, acknowledge: bool) -> list[str]:
    """Return a sentence for each notice, and for each agent that has taken over reserved files."""
    board, lines = agent.board(), [notice_text(agent, notice) for notice in notices]
    try:
        lost = await board.reservations(holder=agent.name, lost=True)
    except AccessDenied:
        return lines
    for taker in dict.fromkeys(it.lost_to or "" for it in lost):
        patterns = listed([quoted(it.pattern) for it in lost if it.lost_to == taker])
        lines.append(f"{agent.short(taker)} has ended your reservation of {patterns}.")
    if acknowledge:
        await board.intent.acknowledge(notices)
        if lost:
            await board.release(lost=True)
    return lines


def notice_text(agent: Agent, notice: Notice) -> str:
    by = agent.short(notice.by or "")
    detail = quoted(notice.detail, _DETAIL_CHARS) if notice.kind == "failed" else notice.detail
    return _SENTENCES[notice.kind].format(
        task=f"Task {notice.node_id} {quoted(notice.title)}",
        by=by,
        detail=f" ({detail})" if notice.detail else "",
        taker=f": {by} has taken it over" if by else ": it was taken back",
    )


def quoted(text: str, most_chars: int = 80) -> str:
    """Return someone's text on one line and in quotes, so that it cannot pass for Epigraph's."""
    return repr(text if len(text) <= most_chars else f"{text[:most_chars]}...")


def listed(items: list[str], most: int = 5) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most} more" * (len(items) > most)
