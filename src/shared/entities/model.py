"""How entities and relations are stored.

- An entity is a node that has a `type` or `observations`. Its id is its name.
- A relation is an edge. Its `order` keeps the order of insertion, which a graph does not.
- An end of a relation that is no entity is a node with neither property.
- Observations past a page's size go on in parts of the node. `continued` says that one follows.
- A name that cannot be an id, or an edge's type, is kept in `name`, and its hash is used instead.
"""

import re
import reprlib
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import count

from ..contracts.entities import MAX_TEXT_BYTES, Entity, Relation
from ..contracts.intent_records import PREFIX as INTENT_PREFIX
from ..contracts.memory import ALIASES
from ..errors import LimitExceeded
from ..limits import MAX_ID_CHARS, MAX_NAME_CHARS
from ..parts import PART_PREFIX, owner_key
from ..properties import Properties
from .pages import PAGE_PREFIX, pages_prefix

Triple = tuple[str, str, str]
"""An edge's source, target and type. Edges that differ only in their keys are one relation."""
GetNode = Callable[[str], Properties | None]

HASH_PREFIX = "@name/"
_RESERVED_PREFIXES = (HASH_PREFIX, PAGE_PREFIX, PART_PREFIX, INTENT_PREFIX)
_WORKSPACE = "@workspace"
_FACT_ID = re.compile("fact:[0-9a-f]{12}")
_MESSAGE_ID = re.compile("message:[0-9a-f]{12,16}")
_MAX_ORDER = 2**53  # a greater `order` is another program's property, and is ignored

# The pattern also matches escaped backslashes and whole surrogate pairs, so that no part of those
# is mistaken for a lone surrogate.
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|u(d[89a-f][0-9a-f]{2}))", re.IGNORECASE)
_STAND_IN = re.compile("\ufffd(d[89a-f][0-9a-f]{2})")


def check_sizes(texts: Iterable[str]) -> None:
    for text in texts:
        if len(text.encode()) > MAX_TEXT_BYTES:
            raise LimitExceeded(
                f"a name, a type or an observation has at most {MAX_TEXT_BYTES:,} bytes,"
                f" unlike {reprlib.repr(text)}: split it"
            )


def _no_node(id: str) -> None:
    """The `GetNode` of a caller who has no graph at hand."""


def is_bookkeeping(id: str, get: GetNode) -> bool:
    """Whether a node and its edges are hidden from the tools, as pages and passages are.

    Release 0.1 had no parts, and stored an entity named `@part/...` under that id. Those are shown.
    """
    if id.startswith(PART_PREFIX):
        return owner_key(id) is not None and "observations" not in (get(id) or {})
    return id.startswith((PAGE_PREFIX, INTENT_PREFIX))


def id_of(name: str, get: GetNode = _no_node) -> str:
    """Return the id of the node that holds an entity, or that would hold it."""
    if name.startswith(PART_PREFIX) and get(name) is not None and not is_bookkeeping(name, get):
        return name
    fits = 0 < len(name) <= MAX_ID_CHARS and not name.startswith(_RESERVED_PREFIXES)
    return name if fits else _hashed(name)


def triple_of(relation: Relation, get: GetNode = _no_node) -> Triple:
    label = relation.relation_type
    fits = len(label) <= MAX_NAME_CHARS and not label.startswith(HASH_PREFIX)
    source, target = id_of(relation.source, get), id_of(relation.target, get)
    return source, target, label if fits else _hashed(label)


def naming(key: str, name: str) -> Properties:
    """Returns the properties that keep a name which could not serve as the id or type `key`."""
    return {} if key == name else {"name": name}


def name_of(key: str, properties: Properties) -> str:
    """Returns the name that a node's id or an edge's type stands for."""
    return str(properties.get("name", key)) if key.startswith(HASH_PREFIX) else key


def is_entity(id: str, properties: Properties | None) -> bool:
    if not properties or is_bookkeeping(id, lambda _: properties):
        return False
    # Facts, messages and a workspace's files are not entities, unless they have observations.
    is_other = id.startswith(_WORKSPACE) or _FACT_ID.fullmatch(id) or _MESSAGE_ID.fullmatch(id)
    return "observations" in properties or ("type" in properties and not is_other)


def is_only_named(id: str, properties: Properties | None) -> bool:
    """Returns whether a node is only the bare entity that `remember` adds for a new subject.

    It may since have been given aliases, or renamed, which leaves its first name among those.
    """
    if not properties or properties.keys() - {ALIASES} != {"type", "name"}:
        return False
    return properties["type"] == "Entity" and properties["name"] in (id, *aliases_of(properties))


def aliases_of(properties: Properties) -> list[str]:
    aliases = properties.get(ALIASES)
    listed = aliases if isinstance(aliases, list) else [aliases]
    return [it for it in listed if isinstance(it, str)]


def fold_name(name: str) -> str:
    """Returns the form in which names are compared, so that "Ann O'Neil" matches "ann_o'neil".

    A typographic apostrophe counts as a plain one.
    """
    return "_".join(unicodedata.normalize("NFC", name).casefold().replace("\u2019", "'").split())


def query_for_name(name: str) -> str:
    """Returns a query that finds an entity however its name is spelled: the name's first word."""
    return re.split(r"[\s_'\u2019]", name.strip())[0]


def is_relation(source: str, target: str, get: GetNode = _no_node) -> bool:
    hidden = is_bookkeeping(source, get) or is_bookkeeping(target, get)
    return not (hidden or _FACT_ID.fullmatch(source))


def type_of(properties: Properties) -> str:
    label = properties.get("type")
    return "" if label is None else str(label)


def order_of(edge: Properties) -> int:
    order = edge.get("order")
    return order if type(order) is int and order < _MAX_ORDER else 0


def entity_of(id: str, node: Properties, observations: list[str]) -> Entity:
    return Entity(name_of(id, node), type_of(node), observations)


def relations_of(edges: dict[Triple, Properties], get: GetNode) -> list[Relation]:
    """Returns the edges that are relations, in the order of their creation."""

    def name(id: str) -> str:
        return name_of(id, get(id) or {}) if id.startswith(HASH_PREFIX) else id

    return [
        Relation(name(source), name(target), name_of(label, edges[source, target, label]))
        for source, target, label in sorted(edges, key=lambda it: (order_of(edges[it]), it))
        if is_relation(source, target, get)
    ]


def page_id(id: str, number: int) -> str:
    """Returns the id of a page of observations. The entity's own node is page 0."""
    return f"{pages_prefix(id)}{number}" if number else id


def pages_of(id: str, get: GetNode, first: int = 0) -> Iterator[Properties]:
    for number in count(first):
        if (page := get(page_id(id, number))) is None:
            return
        yield page
        if page.get("continued") is not True:
            return


def observations_in(page: Properties) -> list[str]:
    """Returns a page's observations, without any that another program wrote as non-text."""
    held = page.get("observations")
    return [item for item in held if type(item) is str] if isinstance(held, list) else []


def without_surrogates(json: str) -> str:
    """Replaces each lone surrogate in JSON text with U+FFFD and the surrogate's number.

    JavaScript can write such half characters, which UTF-8 cannot hold. The number keeps names
    distinct, and lets an export restore them.
    """
    return _ESCAPE.sub(lambda found: f"\ufffd{found[1].lower()}" if found[1] else found[0], json)


def with_surrogates(json: str) -> str:
    return _STAND_IN.sub(r"\\u\1", json)


def _hashed(name: str) -> str:
    return HASH_PREFIX + sha256(name.encode()).hexdigest()[:32]
