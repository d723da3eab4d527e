"""A session for the OpenAI Agents SDK that keeps its history in an end user's memory.

The SDK's `Session` is a protocol, so this module does not need to import the SDK.
"""

import json
from typing import Any
from uuid import uuid4

from ..client.api.modes import Async
from ..client.api.user_memory import UserMemory
from ..shared.contracts.records import Node

_ITEM = "openai_agents_item"
"""The key in a message's `data` that holds the SDK's whole item, as JSON in bytes. Search and
contexts ignore bytes, so they see only the message's text."""


class EpigraphSession:
    """One conversation of one user, to pass to `Runner.run(..., session=)`.

    Each item is a message in `memory`, so `memory.context` finds it from the user's other
    conversations, and `memory.erase` erases it. `session_settings` is the SDK's `SessionSettings`.
    """

    def __init__(
        self, session_id: str, memory: UserMemory[Async], session_settings: Any = None
    ) -> None:
        self.session_id = session_id
        self.memory = memory
        self.session_settings = session_settings

    async def get_items(self, limit: int | None = None) -> list[Any]:
        """Returns the conversation's items, or the latest `limit` of them, oldest first."""
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        messages = await self._messages()
        first = 0 if limit is None else max(len(messages) - limit, 0)
        return [*map(_item_of, messages[first:])]

    async def add_items(self, items: list[Any]) -> None:
        """Appends items to the conversation."""
        await self.memory.add([*map(_turn_of, items)], conversation=self.session_id)

    async def pop_item(self) -> Any:
        """Removes the latest item and returns it, or returns None if there is none."""
        for message in reversed(await self._messages()):
            if (await self.memory.remove_node(message.id)).changed:  # or another caller took it
                return _item_of(message)
        return None

    async def clear_session(self) -> None:
        """Removes all of the conversation's items. The graph's history still has them."""
        messages = await self._messages()
        async with self.memory.batch() as batch:
            for message in messages:
                batch.remove_node(message.id)

    async def _messages(self) -> list[Node]:
        """Returns the messages that can be replayed to a model. A tool's output that was stored
        by `memory.add` cannot, because the call that it answers is missing."""
        return [
            message
            for message in await self.memory.messages(self.session_id)
            if _ITEM in message.properties.get("data", {}) or message.properties["role"] != "tool"
        ]


def _turn_of(item: dict[str, Any]) -> dict[str, Any]:
    is_output = str(item.get("type")).endswith("_output")
    return {
        "role": item.get("role") or ("tool" if is_output else "assistant"),
        "content": item.get("output" if is_output else "content") or "",
        "id": uuid4().hex,  # the SDK sends each item once, so equal words are a new turn
        "data": {_ITEM: json.dumps(item).encode()},
    }


def _item_of(message: Node) -> Any:
    properties = message.properties
    if stored := properties.get("data", {}).get(_ITEM):
        return json.loads(stored)
    return {"role": properties["role"], "content": properties["text"]}
