"""Nodes that are part of another node, such as the passages of a document.

A part is renamed, removed, reverted and purged together with its owner. Its id alone says who the
owner is, so this holds in every event of the log and in every file format. The usual id is
`@part/NAME/OWNER`, where NAME has no slash. `part_schemes.py` lists the other forms.

Some forms hold only a hash of the owner's id. So parts are looked up by *key*: `owner_key` reads it
from a part's id, and `keys_of` gives every key that can stand for an owner.
"""

from collections.abc import Iterator

from .errors import InvalidRequest, LimitExceeded
from .limits import MAX_ID_CHARS
from .part_schemes import SCHEMES, PartScheme
from .properties import Properties

PART_PREFIX = "@part/"
PREFIXES = (PART_PREFIX, *(scheme.prefix for scheme in SCHEMES))
"""Every part's id starts with one of these, which rules out most nodes quickly."""
DERIVED_PREFIXES = tuple(scheme.prefix for scheme in SCHEMES if scheme.is_derived)
"""The prefixes of the parts that are computed from their owner, such as its vectors."""


def part_id(owner: str, name: str | int) -> str:
    """Return the id that makes a node a part of `owner`. Each of its parts needs its own `name`."""
    if not owner or "/" in str(name):
        raise InvalidRequest(f"a part needs an owner, and a name with no slash, unlike {name!r}")
    return _checked(f"{PART_PREFIX}{name}/{owner}")


def name_of(id: str) -> str:
    """Return the name that `part_id` was given."""
    return id.split("/")[1]


def owner_key(id: str) -> str | None:
    """Return the key of a part's owner, or None if the node is not a part."""
    if not id.startswith(PREFIXES):
        return None
    if scheme := _scheme_of(id):
        return scheme.owner_key(id)
    return id.removeprefix(PART_PREFIX).partition("/")[2] or None


def keys_of(owner: str) -> tuple[str, ...]:
    """Return each key by which a part may refer to this owner."""
    return owner, *[alias for scheme in SCHEMES if (alias := scheme.alias(owner))]


def owner_keys(id: str) -> Iterator[str]:
    """Yield the key of a node's owner, then of that owner's owner, and so on."""
    key: str | None = id
    while key := owner_key(key or ""):
        yield key


def owner_of(id: str, properties: Properties) -> str | None:
    """Return the id of the node that this one is a part of. That node need not exist."""
    scheme = _scheme_of(id)
    return scheme.owner(id, properties) if scheme else owner_key(id)


def moved(id: str, owner: str) -> tuple[str, Properties]:
    """Return a part's id under another owner, and the properties that change with it."""
    scheme = _scheme_of(id)
    if scheme and (found := scheme.move(id, owner)):
        return _checked(found[0]), found[1]
    return part_id(owner, scheme.name if scheme else name_of(id)), {}


def outdated_prefixes(before: bytes | None, after: bytes) -> tuple[str, ...]:
    """Return the prefixes of the parts to drop when their owner's properties change like this."""
    if before is None:
        return ()
    return tuple([scheme.prefix for scheme in SCHEMES if scheme.outdated_by(before, after)])


def _scheme_of(id: str) -> PartScheme | None:
    for scheme in SCHEMES:
        if id.startswith(scheme.prefix):
            return scheme
    return None


def _checked(id: str) -> str:
    if len(id) > MAX_ID_CHARS:
        raise LimitExceeded(
            f"the id of a part, which holds its owner's, has at most {MAX_ID_CHARS} characters,"
            f" unlike {id[:80]!r}: give the owner a shorter one"
        )
    return id
