"""The entities and relations of MCP's memory server, as nodes and edges.

- An entity is a node that has a `type` or `observations`. Its id is its name.
- A relation is an edge. Its `order` keeps the order of insertion, which a graph does not.
- An end of a relation that is no entity is a node with neither property.
- Observations past a page's size go on in further nodes, each announced by `continued`.
- A name that cannot be an id, or an edge's type, is kept in `name` and stood for by its hash.
"""

import re
import reprlib
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import count
from typing import Annotated

from msgspec import Meta, Struct, field

from ..contracts.intent_records import PREFIX as INTENT_PREFIX
from ..errors import LimitExceeded
from ..limits import KIB, MAX_ID_CHARS, MAX_NAME_CHARS
from ..names import PAGE_PREFIX, pages_prefix
from ..properties import Properties

EdgeKey = tuple[str, str, str]

_MAX_TEXT_BYTES = 256 * KIB  # a name, a type or an observation: a node has room for one of each

_HASH_PREFIX = "@name/"
_WORKSPACE = "@workspace"
HIDDEN_PREFIXES = (PAGE_PREFIX, INTENT_PREFIX)
"""Nodes with these are bookkeeping, and so are their edges."""
_RESERVED_PREFIXES = (_HASH_PREFIX, *HIDDEN_PREFIXES)

# Escaped backslashes and whole pairs are matched too, so that no part of one passes for a half.
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|u(d[89a-f][0-9a-f]{2}))", re.IGNORECASE)
_STAND_IN = re.compile("\ufffd(d[89a-f][0-9a-f]{2})")


class Entity(Struct, rename="camel", gc=False):
    name: Annotated[str, Meta(description="Its unique name. Letter case counts.")]
    entity_type: Annotated[str, Meta(description="What kind of thing it is, such as person.")]
    observations: Annotated[list[str], Meta(description="Facts about it, one a string.")]

    def check(self) -> None:
        check_sizes([self.name, self.entity_type, *self.observations])


class Relation(Struct, rename="camel", frozen=True, gc=False):
    source: Annotated[str, Meta(description="The subject's name.")] = field(name="from")
    target: Annotated[str, Meta(description="The object's name.")] = field(name="to")
    relation_type: Annotated[str, Meta(description="The verb, such as depends_on.")]

    def check(self) -> None:
        check_sizes([self.source, self.target, self.relation_type])

    @property
    def key(self) -> EdgeKey:
        label = self.relation_type
        fits = len(label) <= MAX_NAME_CHARS and not label.startswith(_HASH_PREFIX)
        return id_of(self.source), id_of(self.target), label if fits else _hashed(label)


class Knowledge(Struct):
    entities: list[Entity]
    relations: list[Relation]


def check_sizes(texts: Iterable[str]) -> None:
    for text in texts:
        if len(text.encode()) > _MAX_TEXT_BYTES:
            raise LimitExceeded(
                f"a name, a type or an observation has at most {_MAX_TEXT_BYTES:,} bytes,"
                f" unlike {reprlib.repr(text)}: split it"
            )


def id_of(name: str) -> str:
    fits = 0 < len(name) <= MAX_ID_CHARS and not name.startswith(_RESERVED_PREFIXES)
    return name if fits else _hashed(name)


def naming(key: str, name: str) -> Properties:
    """What a node or an edge needs so that `name_of` can find its name."""
    return {} if key == name else {"name": name}


def name_of(key: str, properties: Properties) -> str:
    """`key` is a node's id or an edge's type."""
    return str(properties.get("name", key)) if key.startswith(_HASH_PREFIX) else key


def is_entity(id: str, properties: Properties | None) -> bool:
    if not properties or id.startswith(HIDDEN_PREFIXES):
        return False
    # A workspace's files are no entities, though an entity may be named as they are.
    return "observations" in properties or ("type" in properties and not id.startswith(_WORKSPACE))


def is_relation(source: str, target: str) -> bool:
    return not (source.startswith(HIDDEN_PREFIXES) or target.startswith(HIDDEN_PREFIXES))


def type_of(properties: Properties) -> str:
    label = properties.get("type")
    return "" if label is None else str(label)


def page_id(id: str, number: int) -> str:
    """The entity's own node is page 0."""
    return f"{pages_prefix(id)}{number}" if number else id


def pages_of(id: str, get: Callable[[str], Properties | None]) -> Iterator[Properties]:
    for number in count():
        if (page := get(page_id(id, number))) is None:
            return
        yield page
        if page.get("continued") is not True:
            return


def observations_in(page: Properties) -> list[str]:
    """Other programs write nodes too, so what is not text is passed over."""
    held = page.get("observations")
    return [item for item in held if type(item) is str] if isinstance(held, list) else []


def shows_all_of(id: str, node: Properties) -> bool:
    """Whether entities and relations say all that a node does."""
    rest = node.keys() - naming(id, name_of(id, node)) - {"type", "observations", "continued"}
    intact = node.get("observations", []) == observations_in(node)
    return id.startswith(PAGE_PREFIX) or (intact and not rest)


def shows_all_of_edge(key: EdgeKey, edge: Properties) -> bool:
    return not edge.keys() - naming(key[2], name_of(key[2], edge)) - {"type", "order"}


def without_surrogates(json: str) -> str:
    """JavaScript can write half a character, which is not UTF-8 and which many readers refuse.
    It becomes U+FFFD and its number, so that names stay distinct and an export can restore it."""
    return _ESCAPE.sub(lambda found: f"\ufffd{found[1].lower()}" if found[1] else found[0], json)


def with_surrogates(json: str) -> str:
    return _STAND_IN.sub(r"\\u\1", json)


def _hashed(name: str) -> str:
    return _HASH_PREFIX + sha256(name.encode()).hexdigest()[:32]
