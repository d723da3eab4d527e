"""Reads the data exports of ChatGPT and Claude as `Message` nodes.

Each is a zip file that holds `conversations.json`, a list of conversations. ChatGPT cuts a large
one into `conversations-000.json` and so on. A message's id is a hash of the ids in the export, so
that a later export replaces the messages that an earlier one had.
"""

import json
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from hashlib import sha256
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from zipfile import BadZipFile, ZipFile

import msgspec
from msgspec import Struct, field

from ...shared.contracts.memory import MESSAGE_PREFIX
from ...shared.contracts.records import Node
from ...shared.limits import MAX_PROPERTIES_BYTES, MIB
from ...shared.taxonomy import well_formed
from ...shared.times import with_zone
from .files import InputFile
from .items import quote

T = TypeVar("T", "_ChatGptNode", "_ClaudeMessage")

_FILE_NAME = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json", re.IGNORECASE)
_START = re.compile(rb'\s*\[\s*\{.*?"(?:mapping|chat_messages)"\s*:', re.DOTALL)
# ChatGPT marks citations, links and widgets with private-use characters: a kind, then its fields.
_MARKUP = re.compile("\ue200(\\w+)\ue202([^\ue200\ue201]*)\ue201")
_ROLES = {"user": "user", "human": "user", "assistant": "assistant"}
_MAX_TITLE_CHARS = 100
_MAX_TEXT_CHARS = MAX_PROPERTIES_BYTES // 5  # a character takes up to four bytes
_MAX_FILE_BYTES = 2048 * MIB
_LIST_START = re.compile(r"\s*\[\s*(?P<end>\]\s*\Z)?")
_AFTER_ITEM = re.compile(r"\s*(?:,\s*|(?P<end>\]\s*\Z))")
_decode_at = json.JSONDecoder().raw_decode


class _Turn(NamedTuple):
    id: str
    role: str
    text: str
    at: datetime | None


class _Author(Struct):
    role: str


class _ChatGptMessage(Struct):
    author: _Author
    content: dict[str, Any] | None = None
    create_time: float | None = None
    recipient: str | None = None
    metadata: dict[str, Any] | None = None


class _ChatGptNode(Struct):
    message: _ChatGptMessage | None = None
    parent: str | None = None


class _ChatGptConversation(Struct):
    mapping: dict[str, _ChatGptNode]
    id: str | None = None
    conversation_id: str | None = None
    title: str | None = None
    create_time: float | None = None
    current_node: str | None = None


class _ClaudeMessage(Struct):
    uuid: str
    sender: str
    text: str | None = None
    content: list[dict[str, Any]] | None = None
    attachments: list[dict[str, Any]] | None = None
    created_at: datetime | None = None
    parent: str | None = field(name="parent_message_uuid", default=None)


class _ClaudeConversation(Struct):
    uuid: str
    chat_messages: list[_ClaudeMessage]
    name: str | None = None
    created_at: datetime | None = None


def conversation_files(folder: Path) -> list[Path]:
    """Returns the files of conversations in an unpacked export."""
    return sorted(file for file in folder.glob("*") if _FILE_NAME.fullmatch(file.name))


def is_chat_export(path: Path) -> bool:
    if path.is_dir():
        return bool(conversation_files(path))
    if path.suffix.lower() != ".json" or not path.is_file():
        return path.suffix.lower() == ".zip"
    try:
        with path.open("rb") as file:
            return bool(_START.match(file.read(MIB).removeprefix(BOM_UTF8)))
    except OSError:
        return False  # whichever format reads it will say why


def read(source: InputFile) -> Iterator[Node]:
    try:
        for content in _contents(source.path):
            for number, fields in enumerate(_items(content.decode("utf-8-sig")), 1):
                try:
                    yield from _messages(source, fields)
                except (msgspec.ValidationError, OverflowError) as error:
                    raise ValueError(f"conversation {number}: {error}") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"the zip file is damaged, incomplete or encrypted: {error}") from None


def _contents(path: Path) -> Iterator[bytes]:
    """Yields the content of each file of conversations in a zip file or a folder, or of one."""
    if path.is_dir() or path.suffix.lower() != ".zip":
        for file in conversation_files(path) if path.is_dir() else [path]:
            _check_size(file.stat().st_size)
            yield file.read_bytes()
        return
    with ZipFile(path) as archive:
        if not (names := sorted(filter(_FILE_NAME.fullmatch, archive.namelist()))):
            raise ValueError("it holds no conversations.json, as ChatGPT's and Claude's exports do")
        for name in names:
            _check_size(archive.getinfo(name).file_size)
            yield archive.read(name)


def _check_size(size: int) -> None:
    if size > _MAX_FILE_BYTES:
        raise ValueError(f"a file of conversations has at most {_MAX_FILE_BYTES} bytes")


def _items(text: str) -> Iterator[object]:
    """Yields the items of a JSON list one at a time. Parsed all at once, an export of some years
    would take gigabytes."""
    if not (between := _LIST_START.match(text)):
        raise ValueError("it is not a JSON list of conversations")
    while not between["end"]:
        item, end = _decode_at(text, between.end())
        yield item
        if not (between := _AFTER_ITEM.match(text, end)):
            raise json.JSONDecodeError("Expecting ',' or the end of the list", text, end)


def _messages(source: InputFile, fields: Any) -> Iterator[Node]:
    if isinstance(fields, dict) and "chat_messages" in fields:
        claude = msgspec.convert(fields, _ClaudeConversation)
        id, title, at = claude.uuid, claude.name, claude.created_at
        turns = _claude_turns(source, claude)
    else:
        chat = msgspec.convert(fields, _ChatGptConversation, strict=False)
        id = chat.conversation_id or chat.id or next(iter(chat.mapping), "")
        title, at = chat.title, _from_timestamp(chat.create_time)
        turns = _chatgpt_turns(source, chat)
    title = well_formed(title or "").strip()[:_MAX_TITLE_CHARS]
    conversation = f"{title} #{_hash(id)[:8]}".lstrip()
    number = 0
    for turn in chain.from_iterable(map(_pieces, turns)):
        role = _ROLES.get(turn.role.strip().lower())
        if role is None:
            source.warn(f"messages from {quote(turn.role)} are left out")
        if not (role and turn.text.strip()):
            continue
        number, at = number + 1, turn.at or at
        if at is None:
            source.warn("messages that have no time are dated 1970")
        yield Node(
            MESSAGE_PREFIX + _hash(f"{id}/{turn.id}"),
            {"type": "Message", "role": role, "sender": role, "text": well_formed(turn.text)}
            | {"at": with_zone(at or datetime.fromtimestamp(0, UTC))}
            | {"conversation": conversation, "number": number, "turn_id": turn.id},
        )


def _pieces(turn: _Turn) -> Iterator[_Turn]:
    """Yields a turn, or several if it is too long for one node, as with a large attachment."""
    for start in range(0, len(turn.text), _MAX_TEXT_CHARS):
        id = f"{turn.id}+{start}" if start else turn.id
        yield turn._replace(id=id, text=turn.text[start : start + _MAX_TEXT_CHARS])


def _shown_text(markup: re.Match[str]) -> str:
    """Returns the words that ChatGPT shows in a sentence for its markup. A citation has none."""
    kind, (first, *others) = markup[1], markup[2].split("\ue202")
    if kind == "url":
        return f"[{first}]({others[0]})" if others and others[0].startswith("http") else first
    if kind not in ("entity", "product_entity"):
        return ""
    try:  # such as ["city", "Oslo", "the capital of Norway"]
        return str(msgspec.json.decode(first, type=list[Any])[1])
    except (msgspec.DecodeError, IndexError):
        return first


def _chatgpt_turns(source: InputFile, chat: _ChatGptConversation) -> Iterator[_Turn]:
    last = chat.current_node
    if last not in chat.mapping:
        parents = {node.parent for node in chat.mapping.values()}
        times = {id: it.message and it.message.create_time for id, it in chat.mapping.items()}
        leaves = (id for id in reversed(chat.mapping) if id not in parents)
        last = max(leaves, key=lambda id: times[id] or 0, default=None)
    for id, node in _branch(source, chat.mapping, last):
        if not (message := node.message):
            continue
        content = message.content or {}
        parts = content.get("parts") or []
        # A part is text, an image, or a voice message with its transcript as `text`.
        texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
        text = "\n".join(it for it in texts if isinstance(it, str) and it)
        is_hidden = (message.metadata or {}).get("is_visually_hidden_from_conversation")
        if is_hidden or message.author.role == "system":
            continue
        if message.recipient not in (None, "all") or message.author.role == "tool" or not text:
            source.warn("tool calls, reasoning and images are left out")
            continue
        at = _from_timestamp(message.create_time)
        yield _Turn(id, message.author.role, _MARKUP.sub(_shown_text, text), at)


def _claude_turns(source: InputFile, chat: _ClaudeConversation) -> Iterator[_Turn]:
    messages = chat.chat_messages
    by_id = {message.uuid: message for message in messages}
    for before, message in pairwise(messages):
        # A message whose parent is missing must not cut off everything that came before it.
        is_root = message.parent is not None and message.parent == messages[0].parent
        if not is_root and message.parent not in by_id:
            message.parent = before.uuid
    if messages and messages[-1].parent in by_id:
        messages = [message for _, message in _branch(source, by_id, messages[-1].uuid)]
    for message in messages:
        blocks = message.content or [{"type": "text", "text": message.text}]
        texts = [block.get("text") for block in blocks if block.get("type") == "text"]
        if len(texts) < len(blocks):
            source.warn("tool calls, reasoning and images are left out")
        elif not any(texts):
            texts = [message.text]
        texts += [attachment.get("extracted_content") for attachment in message.attachments or ()]
        text = "\n\n".join(it.strip() for it in texts if isinstance(it, str) and it.strip())
        yield _Turn(message.uuid, message.sender, text, message.created_at)


def _branch(source: InputFile, tree: Mapping[str, T], last: str | None) -> list[tuple[str, T]]:
    """Returns the messages on the way from the tree's root to `last`, with their ids."""
    branch: dict[str, T] = {}
    while last in tree and last is not None and last not in branch:
        branch[last] = tree[last]
        last = tree[last].parent
    if len(branch) < len(tree):
        source.warn("earlier versions of edited messages and regenerated answers are left out")
    return list(branch.items())[::-1]


def _from_timestamp(seconds: float | None) -> datetime | None:
    if not seconds:
        return None
    is_milliseconds = seconds > 1e11  # as it is for a few messages of some exports
    return datetime.fromtimestamp(seconds / 1000 if is_milliseconds else seconds, UTC)


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]
