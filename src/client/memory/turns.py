"""Reads a chat's messages in the forms that model providers and agent frameworks use.

These are OpenAI's Chat Completions and Responses items, Anthropic's messages, Gemini's contents,
LangChain's messages and Pydantic AI's, each as a dict or as the library's own object.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, is_dataclass
from datetime import datetime
from typing import Any, NamedTuple

from ...shared.contracts.channels import Message
from ...shared.contracts.memory import ChatTurn, Role
from ...shared.errors import InvalidRequest
from ...shared.limits import MAX_NAME_CHARS
from ...shared.properties import pack
from ...shared.taxonomy import well_formed
from ...shared.times import parse_time, stored_time

GivenMessage = str | Message | Mapping[str, Any] | tuple[str, Any] | object
"""Text, a dict, a `(role, content)` pair, a channel's message, or a library's message object."""

_ROLE_NAMES: dict[Role, str] = {
    "user": "user human request",
    "assistant": "assistant ai model bot chatbot gpt agent response reasoning",
    "system": "system developer",
    "tool": "tool function ipython",
}
_ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}
_CONTENT_KEYS = ("text", "content", "parts", "output")
_TEXT_PARTS = (None, "text", "input_text", "output_text", "user-prompt")
_TOOL_PARTS = ("tool_result", "tool-return")
_TOOL_KEYS = ("function_response", "functionResponse")
_PART_KEYS = ("type", "part_kind", "text", "content", "parts", *_TOOL_KEYS)
_TIME_KEYS = ("timestamp", "created_at")


class ReadMessage(NamedTuple):
    turn: ChatTurn
    source: str | None
    """Where the message is already stored, if the caller says so."""
    is_learned: bool = False
    """Whether its facts are known, so that it only serves as context for later messages."""


def read_messages(
    messages: GivenMessage | Iterable[GivenMessage], speaker: str, rename: Callable[[str], str]
) -> Iterator[ReadMessage]:
    """Reads one message or several.

    `speaker` is the sender of user messages that name none. `rename` is applied to each sender.
    """
    is_pair = isinstance(messages, tuple) and len(messages) == 2 and _role_named(messages[0])
    is_one = is_pair or isinstance(messages, str | Mapping) or hasattr(messages, "model_dump")
    given = messages if isinstance(messages, Iterable) and not is_one else [messages]
    for number, message in enumerate(given, 1):
        fields = _fields_of(message)
        is_tool_use = _role_of(fields) in ("assistant", "tool") and (
            "type" in fields or "tool_calls" in fields or "function_call" in fields
        )
        if not (is_tool_use or any(key in fields for key in _CONTENT_KEYS)):
            raise InvalidRequest(f"message {number} needs a `text` or a `content`")
        source = fields.get("source")
        turn = _turn_of(fields, speaker)
        turn.sender = rename(turn.sender)
        yield ReadMessage(turn, str(source) if source else None)


def _fields_of(message: Any) -> Mapping[str, Any]:
    """Returns a message as a flat dict, which is empty if it is in no known form."""
    match message:
        case str():
            return {"text": message}
        case Message():
            return {
                "role": "user",  # a channel's senders speak for themselves, whatever their names
                "name": message.sender,
                "text": message.text,
                "at": message.at or message.sent_at,
                "source": f"{message.channel}#{message.id}",
            }
        case (str(role), content):
            return {"role": role, "content": content}
        case {"lc": _, "id": [*_, str(kind)], "kwargs": dict(fields)}:  # LangChain's `dumpd`
            return fields | {"type": kind, "id": None}
        case {"type": str(kind), "data": {"content": _} as fields} if "content" not in message:
            return {**fields, "type": kind, "id": None}  # LangChain's `messages_to_dict`
        case {"additional_kwargs": _}:
            # LangGraph gives a message a new id each time that it is passed in.
            return {**message, "id": None}
        case Mapping():
            return message
    if hasattr(message, "model_dump"):
        return _fields_of(message.model_dump())
    return asdict(message) if is_dataclass(message) and not isinstance(message, type) else {}


def _role_named(name: object) -> Role | None:
    """Returns the role that a word such as "human", "Model" or "AIMessageChunk" stands for."""
    if not isinstance(name, str):
        return None
    word = name.strip().lower().removesuffix("chunk").removesuffix("message")
    if word.endswith("_call_output"):
        return "tool"
    return "assistant" if word.endswith("_call") else _ROLES.get(word)


def _role_of(fields: Mapping[str, Any]) -> Role | None:
    author = fields.get("author")
    names = [fields.get(key) for key in ("role", "type", "kind", "sender", "speaker", "from")]
    names.append(author.get("role") if isinstance(author, Mapping) else author)
    return next(filter(None, map(_role_named, names)), None)


def _turn_of(fields: Mapping[str, Any], speaker: str) -> ChatTurn:
    content = next((fields[key] for key in _CONTENT_KEYS if fields.get(key)), "")
    content = _data_as_text(content)
    parts: Sequence[Any] = content if isinstance(content, list | tuple) else [content]
    parts = [it.model_dump() if hasattr(it, "model_dump") else it for it in parts]
    role, text = _role_of(fields) or "user", _text_of(parts)
    # Anthropic and Gemini send a tool's result under the user's role.
    if not text and (results := [*filter(_is_tool_result, parts)]):
        role, text = "tool", "\n".join(_text_of(_data_as_text(it.get("content"))) for it in results)
    # A role that is no known word, such as "Dana", is the sender's name.
    names = (fields.get(key) for key in ("speaker", "sender", "name", "role"))
    name = next((it for it in names if it and not _role_named(it)), None)
    sender = str(name or (speaker if role == "user" else role))[:MAX_NAME_CHARS]
    id, data = fields.get("id"), fields.get("data")
    return ChatTurn(
        role,
        well_formed(sender),
        well_formed(text),
        _time_of(fields),
        None if id is None else str(id)[:MAX_NAME_CHARS],
        pack(data if isinstance(data, Mapping) else {}),
    )


def _time_of(fields: Mapping[str, Any]) -> datetime | None:
    """Returns when a message was said: its `at`, or the date that a log gives beside a role."""
    logged = (stored_time(fields.get(key)) for key in _TIME_KEYS if "role" in fields)
    return parse_time(fields.get("at")) or next(filter(None, logged), None)


def _data_as_text(content: Any) -> Any:
    """Returns content that is a number or a structured answer as JSON, and any other unchanged."""
    is_data = isinstance(content, Mapping) and content.keys().isdisjoint(_PART_KEYS)
    if is_data or isinstance(content, int | float):
        return json.dumps(content, ensure_ascii=False, default=str)
    return content


def _text_of(content: object) -> str:
    """Returns what was said, without images, tool calls or the model's reasoning."""
    if isinstance(content, list | tuple):
        return "\n".join(filter(None, map(_text_of, content)))
    if isinstance(content, Mapping):
        is_text = content.get("type", content.get("part_kind")) in _TEXT_PARTS
        inner = content.get("text") or content.get("content") or content.get("parts")
        return _text_of(inner) if is_text and not content.get("thought") else ""
    return content if isinstance(content, str) else ""


def _is_tool_result(part: object) -> bool:
    return isinstance(part, Mapping) and (
        part.get("type", part.get("part_kind")) in _TOOL_PARTS or any(map(part.get, _TOOL_KEYS))
    )
