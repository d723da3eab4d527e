"""The writes that span graphs: sessions, their turns, users' memories and the operator's inbox."""

from collections import Counter
from contextlib import suppress
from typing import Any

from epigraph import Client, Node, ShardUnavailable, connect
from epigraph.shared.contracts.memory import AddMessages, ChatTurn
from epigraph.shared.names import (
    OPERATOR,
    conversations_name,
    direct_channel_name,
    session_id,
    team_name,
)

from ..campaign import require
from .features import StampedWrites

TEAM = "project"
USERS = ("ann", "bob", "cy")
_ROLES = ("user", "assistant")


class People(StampedWrites):
    kinds = ("session", "turn", "memory", "question")

    def __init__(self, counts: Counter[str], options: dict[str, Any]) -> None:
        super().__init__(team_name(TEAM), counts, options)
        self._agent = options["agent"]
        self._conversations = conversations_name(self._agent, TEAM)
        self._session_names: dict[str, str] = {}

    async def _write_session(self, client: Client[Any], stamp: str) -> None:
        self._session_names[stamp] = (await client.sessions.open(TEAM, stamp, host=stamp)).name

    async def _read_session(self, admin: Client[Any]) -> list[str]:
        """Each session must keep its name, and be found by its key, or it could not be resumed."""
        sessions = await admin.sessions.list(TEAM, ended=True)
        async with connect(**self._options) as client:
            for it in sessions:
                name = self._session_names.setdefault(it.host, it.name)
                require(name == it.name, f"the session {name} has become {it.name}")
                self._require_whole("session", await client.sessions.find(TEAM, it.host))
        return [session.host for session in sessions]

    async def _write_turn(self, client: Client[Any], stamp: str) -> None:
        """Store a turn as the hooks do, who send it again if they are unsure that it arrived."""
        turns = [ChatTurn(role, role, stamp, None, f"{stamp}/{role}") for role in _ROLES]
        request = AddMessages(self._conversations, turns, conversation="otter")
        options = self._options | {"agent": session_id("otter", self._agent, TEAM)}
        async with connect(**options) as session:
            await session.router.call(request)
            with suppress(ShardUnavailable):
                await session.router.call(request)

    async def _read_turn(self, admin: Client[Any]) -> list[str]:
        return self._whole_turns("turn", await admin.graph(self._conversations).find("Message"))

    async def _write_memory(self, client: Client[Any], stamp: str) -> None:
        await client.memory(_user_of(stamp)).add([(role, stamp) for role in _ROLES])

    async def _read_memory(self, admin: Client[Any]) -> list[str]:
        """A new client asks again for the key that names users' graphs, which must be the same."""
        stamps = []
        async with connect(**self._options) as client:
            for user in USERS:
                own = self._whole_turns("memory", await client.memory(user).find("Message"))
                require({*map(_user_of, own)} <= {user}, f"{user} has another user's message")
                stamps += own
        return stamps

    async def _write_question(self, client: Client[Any], stamp: str) -> None:
        await client.channels.get(direct_channel_name(self._agent, OPERATOR)).ask(stamp)

    async def _read_question(self, admin: Client[Any]) -> list[str]:
        """Each new question must be open and unread in the operator's inbox. Then answer it."""
        channel, messages = admin.channels.get(direct_channel_name(self._agent, OPERATOR)), []
        while page := await channel.messages(len(messages)):
            messages += page
        questions = [it for it in messages if it.sender == self._agent]
        answered = {it.reply_to for it in messages}
        new = [it.id for it in questions if it.id not in answered]
        for listed in await admin.inbox.questions(), await admin.inbox.unread():
            ids = [it.id for it in listed]
            require(ids == new, f"the operator's inbox has the questions {ids}, not {new}")
        for id in new:
            await channel.send("Yes", reply_to=id)
            await channel.acknowledge(id)
        return [it.text for it in questions]

    def _whole_turns(self, kind: str, messages: list[Node]) -> list[str]:
        prompts, answers = (
            sorted(it.properties["text"] for it in messages if it.properties["role"] == role)
            for role in _ROLES
        )
        self._require_whole(kind, prompts == answers)
        return prompts


def _user_of(stamp: str) -> str:
    return USERS[sum(stamp.encode()) % len(USERS)]
