"""What of a node is searched."""

from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

from .....shared.contracts.taxonomy_records import LEDGER_PREFIXES, TAG_GRAPH, TAG_PATH
from .....shared.properties import Properties, unpack
from .terms import terms_of

SENT_BY = "\0"
"""With a name's term, the term of what that sender sent. No text gives it."""

_EMBEDDED_CHARS = 2000  # more than the model reads

# A channel's other nodes and properties are bookkeeping.
_CHANNEL_TEXTS = {
    "Message": ("sender", "text", "data"),
    "Conversation": ("topic", "summary", "participants"),
}


class Document(NamedTuple):
    words: list[str]
    """Texts and numbers, for keywords."""
    text: str
    """For the model."""
    type: object
    sender: object
    vector: bytes | None = None
    """A conversation record's, which `model` made or else a caller."""
    model: str | None = None
    tag: int = 0

    def terms(self) -> list[str]:
        terms = terms_of("\n".join(self.words))
        if isinstance(self.sender, str):
            # The last term is the whole name, if that has several parts.
            terms += [SENT_BY + name for name in terms_of(self.sender)[-1:]]
        return terms


def document_of(id: str, packed: bytes, in_channel: bool) -> Document | None:
    if id.startswith(LEDGER_PREFIXES):
        return None
    properties = unpack(packed)
    labels = properties.get("type"), properties.get("sender")
    if not in_channel:
        tag = _take_tag(properties)
        values = [*leaves(properties)]
        # An id with digits is mostly a serial number or a hash, which would blur the meaning.
        meaningful = values if any(map(str.isdigit, id)) else [id, *values]
        return Document([id, *map(str, values)], _text(meaningful), *labels, tag=tag)
    keys = _CHANNEL_TEXTS.get(properties.get("type", ""))
    if keys is None:
        return None
    values = [*leaves([properties.get(key) for key in keys])]
    embedding = properties.get("embedding"), properties.get("model")
    return Document([*map(str, values)], _text(values), *labels, *embedding)


def hash_of_tag(taxonomy: str, id: str) -> int:
    """It means something in this process alone."""
    return hash((taxonomy, id)) or 1


def _take_tag(properties: Properties) -> int:
    """A tag counts by its place in the taxonomy, so its words must not count too."""
    taxonomy, path = properties.get(TAG_GRAPH), properties.get(TAG_PATH)
    if not (isinstance(taxonomy, str) and isinstance(path, list) and path):
        return 0
    del properties[TAG_GRAPH], properties[TAG_PATH]
    return hash_of_tag(taxonomy, str(path[-1]))


def hash_of_type(type: object) -> int:
    """Equal types have equal hashes, so a filter can rule most nodes out without opening them."""
    return crc32(type.encode()) if isinstance(type, str) else 0


def leaves(value: object) -> Iterator[str | float]:
    """The texts and numbers at any depth. Keys are the same in many nodes, and say little."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield value


def _text(values: list[str | float]) -> str:
    return "\n".join(value for value in values if isinstance(value, str)).strip()[:_EMBEDDED_CHARS]
