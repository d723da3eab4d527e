"""What of a node is searched, embedded and shown."""

import re
from collections.abc import Iterable
from math import inf

from semantic_text_splitter import TextSplitter

from .....shared import parts
from .....shared.properties import Properties, unpack
from .....shared.times import stored_time
from ....runtime.search_rules import NodeType, SearchRules

SUCCESSOR = "replaced_by"
_PASSAGE_CHARS = 400

_WHOLE_CHARS = 2000  # How much of a node's start is embedded. It is more than the model reads.
_LONG_CHARS = 1000  # about what the default model reads; a longer node is embedded in passages
_LONG_LIST_CHARS = 200  # past this, a list's items blur each other in one vector
_SHORT_FIELD_CHARS = 40
_DIGIT = re.compile(r"\d")
_NUMBER = re.compile(r"[0-9]{1,18}")
_CHANNEL_MESSAGE = re.compile(r"(channel:.+)#([0-9]+)")  # how a fact cites one
_ENTITY_KEYS = {"type", "name", "aliases"}
_NAMES = ("name", "title", "topic", "sender")

# A channel's other nodes and properties are bookkeeping.
_MESSAGE = NodeType("sender", ("sender", "text", "data"))
_CHANNEL_TYPES = {
    "Message": _MESSAGE,
    "Conversation": NodeType("conversation", ("topic", "summary", "participants")),
}

_BREAK = re.compile(r"\n(?:[ \t\r]*\n|(?=[ \t]*(?:[-*+]|\d{1,3}\.) ))")
_SPLITTER = TextSplitter(_PASSAGE_CHARS)
# The splitter's time is quadratic in a stretch with no sentence's end, so it is given blocks.
_BLOCK = re.compile(r".{1,8000}(?:\Z|\n|[.!?] )|.{1,8000}\s|.{8000}", re.DOTALL)


def split_text(text: str) -> list[str]:
    """Returns a text's passages: its paragraphs and list items, with long ones cut at sentences."""
    if len(text) <= _PASSAGE_CHARS:
        return [text.strip()] if text.strip() else []
    blocks = (block for paragraph in _BREAK.split(text) for block in _BLOCK.findall(paragraph))
    return [passage for block in blocks for passage in _SPLITTER.chunks(block)]


class Document:
    """A node as search sees it."""

    shown: tuple[str, ...] | None = None
    """The properties that a context shows, if a feature has named them."""
    is_passage = False
    """Whether a context shows it whole, and not in excerpts."""

    def __init__(
        self, id: str, properties: Properties, searched: Properties, in_channel: bool
    ) -> None:
        self.id = id
        self.properties = properties
        self.searched = searched
        self._values: list[str | float] | None = None  # showing a node does not need them
        self.in_channel = in_channel
        self.is_message = "conversation" in properties and is_message(properties)
        self.named = not (in_channel or self.is_message or id.startswith(parts.PREFIXES))
        """Whether its id is a word that someone may search for."""
        at, until = properties.get("at"), properties.get("until")
        if at is None and self.is_message:
            at = properties.get("sent_at")
        self.at = stored_time(at) if at else None
        """When it happened, or began to hold."""
        self.until = stored_time(until) if until else None

    @property
    def end(self) -> float:
        """The timestamp from which it no longer holds."""
        if self.until:
            return self.until.timestamp()
        return -inf if isinstance(self.properties.get(SUCCESSOR), str) else inf

    @property
    def values(self) -> list[str | float]:
        """The texts and numbers that are searched."""
        if self._values is None:
            self._values = leaves(self.searched.values())
        return self._values

    @property
    def text(self) -> str:
        """The text whose meaning counts."""
        strings = [value for value in self.values if isinstance(value, str)]
        # An id with digits is mostly a serial number or a hash, which would blur the meaning.
        is_meaningful = self.named and not _DIGIT.search(self.id)
        return "\n".join([self.id, *strings] if is_meaningful else strings).strip()

    @property
    def words(self) -> str:
        """The text whose terms the keyword index holds."""
        words = "\n".join(map(str, self.values))
        return f"{self.id}\n{words}" if self.named else words

    @property
    def number(self) -> int:
        """A message's position in the order of sending, or 0 if it has none."""
        number = self.properties.get("number", self.id.rpartition(":")[2])
        return int(number) if _NUMBER.fullmatch(str(number)) else 0

    @property
    def is_bare(self) -> bool:
        """Whether it has nothing but a name, as an empty node and the subject of a fact have."""
        return self.is_bare_entity or (self.named and not self.properties)

    @property
    def is_bare_entity(self) -> bool:
        return self.properties.get("type") == "Entity" and self.properties.keys() <= _ENTITY_KEYS

    def cited(self, graph: str) -> tuple[str, str] | None:
        """Returns the graph and the id of the node that a fact in `graph` gives as its source."""
        source = self.properties.get("source") if self.properties.get("type") == "Fact" else None
        if not isinstance(source, str):
            return None
        in_channel = _CHANNEL_MESSAGE.fullmatch(source)
        return (in_channel[1], f"message:{in_channel[2]}") if in_channel else (graph, source)

    @property
    def name(self) -> str | None:
        for key in _NAMES:
            if (name := self.properties.get(key)) and isinstance(name, str):
                return name
        return None

    @property
    def continued(self) -> str | None:
        """The id of the node that this one continues, if it is a part with no type of its own."""
        return None if "type" in self.properties else parts.owner_of(self.id, self.properties)

    @property
    def content_key(self) -> bytes:
        """What duplicates have in common: their text, their numbers, and the days of their dates.

        When they were written does not count. The same words with another `at` are another event.
        """
        numbers = [it for it in self.values if not isinstance(it, str) and not _is_time(it)]
        numbers += [value for value in self.searched.values() if isinstance(value, bool)]
        text = self.text.casefold().rstrip(".").encode().translate(None, b" \t\r\n,!")
        day = self.at.toordinal() if self.at else 0
        end = self.end
        has_more = numbers or day or end < inf
        return b"%d%a%a%b" % (day, end, numbers, text) if text and has_more else text

    def passages(self) -> list[str]:
        """Returns the texts to embed: the node's start and, if it is long, each of its passages."""
        text = self.text
        if len(text) <= _LONG_LIST_CHARS:
            return [text] if text else []
        lists = (value for value in self.searched.values() if isinstance(value, list | dict))
        items = [item for item in leaves(lists) if isinstance(item, str)]
        if len(text) <= _LONG_CHARS and len(items) < 2:
            return [text]
        fields = [value for value in self.searched.values() if isinstance(value, str)]
        short = "\n".join(field for field in fields if len(field) <= _SHORT_FIELD_CHARS)
        pieces = [*(field for field in fields if len(field) > _SHORT_FIELD_CHARS), *items]
        if len(short) > _LONG_LIST_CHARS:
            pieces.append(short)
        passages = (passage for piece in pieces for passage in split_text(piece))
        return [text[:_WHOLE_CHARS], *dict.fromkeys(passages)]


class Reader:
    """Applies the rules that features declare about their nodes."""

    def __init__(self, rules: SearchRules) -> None:
        self._skipped_prefixes = (*rules.skipped_prefixes, *parts.DERIVED_PREFIXES)
        self._skipped_keys = {*rules.skipped_keys, SUCCESSOR}
        self._types = rules.types
        self._by_prefix = rules.types_by_prefix
        self._prefixes = tuple(self._by_prefix)

    def read(self, id: str, packed: bytes, in_channel: bool) -> Document | None:
        """Returns a node's document, or None if the node is bookkeeping."""
        if id.startswith(self._skipped_prefixes):
            return None
        searched = properties = unpack(packed)
        type = properties.get("type")
        types = _CHANNEL_TYPES if in_channel else self._types
        known = types.get(type) if isinstance(type, str) else None
        if "role" in properties and not in_channel and is_message(properties):  # a turn of a chat
            if properties["role"] == "system" or not properties["text"]:
                return None
            known = _MESSAGE
        if id.startswith(self._prefixes):
            prefix = max(filter(id.startswith, self._prefixes), key=len)
            known = self._by_prefix[prefix]
        if known and known.marker in properties:
            searched = {key: properties[key] for key in known.searched if key in properties}
            document = Document(id, properties, searched, in_channel)
            document.shown = ("type", *known.searched, *known.also_shown)
            document.is_passage = known.is_passage
            return document
        if in_channel:
            return None
        if not self._skipped_keys.isdisjoint(properties):
            searched = {key: it for key, it in properties.items() if key not in self._skipped_keys}
        return Document(id, properties, searched, in_channel)


def is_message(properties: Properties) -> bool:
    """Returns whether a node is a turn of a conversation, in a channel or in any other graph."""
    return (
        properties.get("type") == "Message"
        and isinstance(properties.get("conversation"), str | int)
        and isinstance(properties.get("sender"), str)
        and isinstance(properties.get("text"), str)
    )


def _is_time(number: float) -> bool:
    return isinstance(number, float) and 1e9 < number < 4e9  # in seconds since 1970


def leaves(values: Iterable[object]) -> list[str | float]:
    """Returns the texts and numbers at any depth. Keys are left out, as many nodes share them."""
    found: list[str | float] = []
    for value in values:
        if isinstance(value, str) or (isinstance(value, int | float) and type(value) is not bool):
            found.append(value)
        elif isinstance(value, dict | list):
            found += leaves(value.values() if isinstance(value, dict) else value)
    return found
