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

_WHOLE_CHARS = 2000  # more than the default model reads
_LONG_CHARS = 1000  # about as much as it does read
_LONG_LIST_CHARS = 200  # past this, a list's items blur each other in one vector
_SHORT_FIELD_CHARS = 40
_DIGIT = re.compile(r"\d")
_NAMES = ("name", "title", "topic", "sender")

# A channel's other nodes and properties are bookkeeping.
_CHANNEL_TYPES = {
    "Message": NodeType("sender", ("sender", "text", "data")),
    "Conversation": NodeType("conversation", ("topic", "summary", "participants")),
}

_BREAK = re.compile(r"\n(?:[ \t\r]*\n|(?=[ \t]*(?:[-*+]|\d{1,3}\.) ))")
_SPLITTER = TextSplitter(_PASSAGE_CHARS)
# The splitter's time is quadratic in a stretch with no sentence's end, so it is given blocks.
_BLOCK = re.compile(r".{1,8000}(?:\Z|\n|[.!?] )|.{1,8000}\s|.{8000}", re.DOTALL)


def split_text(text: str) -> list[str]:
    """Each paragraph and list item stands alone, and a long one is cut at sentences."""
    if len(text) <= _PASSAGE_CHARS:
        return [text.strip()] if text.strip() else []
    blocks = (block for paragraph in _BREAK.split(text) for block in _BLOCK.findall(paragraph))
    return [passage for block in blocks for passage in _SPLITTER.chunks(block)]


class Document:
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
        self.values = leaves(searched.values())
        strings = [value for value in self.values if isinstance(value, str)]
        self.is_message = in_channel and properties["type"] == "Message"
        self.named = not (in_channel or id.startswith(parts.PREFIXES))
        """Whether its id is a word that someone may search for."""
        at, until = properties.get("at"), properties.get("until")
        if at is None and self.is_message:
            at = properties.get("sent_at")
        self.at = stored_time(at)
        """When it happened, or began to hold."""
        self.until = stored_time(until)
        replaced = isinstance(properties.get(SUCCESSOR), str)
        self.end = self.until.timestamp() if self.until else -inf if replaced else inf
        """The timestamp from which it no longer holds."""
        # An id with digits is mostly a serial number or a hash, which would blur the meaning.
        meaningful = self.named and not _DIGIT.search(id)
        self.text = "\n".join([id, *strings] if meaningful else strings).strip()

    @property
    def words(self) -> str:
        """For keywords."""
        words = "\n".join(map(str, self.values))
        return f"{self.id}\n{words}" if self.named else words

    @property
    def number(self) -> int:
        """A message's, in its channel."""
        return int(self.id.rpartition(":")[2])

    @property
    def name(self) -> str | None:
        names = (self.properties.get(key) for key in _NAMES)
        return next((name for name in names if name and isinstance(name, str)), None)

    @property
    def continued(self) -> str | None:
        """The node that this one only continues, as a part with no type of its own does."""
        return None if "type" in self.properties else parts.owner_of(self.id, self.properties)

    @property
    def essence(self) -> bytes:
        """What duplicates have in common. It leaves out when they were written."""
        numbers = [it for it in self.values if not isinstance(it, str) and not _is_time(it)]
        numbers += [value for value in self.searched.values() if isinstance(value, bool)]
        text = self.text.casefold().rstrip(".").encode().translate(None, b" \t\r\n,!")
        return (
            b"%a%a%b" % (self.end, numbers, text) if text and (numbers or self.end < inf) else text
        )

    def passages(self) -> list[str]:
        """What the model embeds: its start, and of a long node each passage and list item."""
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
        self._skipped_prefixes = (*rules.skipped_prefixes, parts.VECTORS_PREFIX)
        self._skipped_keys = {*rules.skipped_keys, SUCCESSOR}
        self._types = rules.types

    def read(self, id: str, packed: bytes, in_channel: bool) -> Document | None:
        if id.startswith(self._skipped_prefixes):
            return None
        searched = properties = unpack(packed)
        type = properties.get("type")
        types = _CHANNEL_TYPES if in_channel else self._types
        if isinstance(type, str) and type in types and (known := types[type]).marker in properties:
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


def _is_time(number: float) -> bool:
    return isinstance(number, float) and 1e9 < number < 4e9  # in seconds since 1970


def leaves(values: Iterable[object]) -> list[str | float]:
    """The texts and numbers at any depth. Keys are the same in many nodes, and say little."""
    found: list[str | float] = []
    for value in values:
        if isinstance(value, str) or (isinstance(value, int | float) and type(value) is not bool):
            found.append(value)
        elif isinstance(value, dict | list):
            found += leaves(value.values() if isinstance(value, dict) else value)
    return found
