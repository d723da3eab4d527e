"""A graph as the entities and relations of MCP's memory server, whose field names these keep."""

from typing import Annotated

from msgspec import Meta, field

from ..limits import KIB, MAX_PAGE_ITEMS
from .base import Read, Write
from .records import Record, Written

MAX_TEXT_BYTES = 256 * KIB  # a name, a type or an observation: a node has room for one of each
ENTITY_PAGE_BYTES = 256 * KIB  # a page ends with the item that passes this


class Entity(Record, rename="camel", gc=False):
    name: str
    entity_type: str
    observations: list[str] = field(default_factory=list)


class Relation(Record, rename="camel", gc=False):
    source: str = field(name="from")
    target: str = field(name="to")
    relation_type: str


class Observations(Record, rename="camel", gc=False):
    entity_name: str
    contents: list[str]


class Knowledge(Record, omit_defaults=True):
    entities: list[Entity]
    relations: list[Relation]
    cursor: str | None = None
    """Where to go on, unless this is the end."""


class Added(Written):
    """The positions of what was new, in the lists that were given."""

    entities: list[int] = field(default_factory=list)
    observations: list[list[int]] = field(default_factory=list)
    """For each item, within its `contents`."""
    relations: list[int] = field(default_factory=list)


class AddEntities(Write[Added], tag="entity.add"):
    """Add the entities, then the observations, then the relations, skipping those that exist.

    An observation of an unknown entity fails the whole call. A relation's ends need not exist.
    """

    entities: list[Entity] = field(default_factory=list)
    observations: list[Observations] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)


class DeleteEntities(Write[Written], tag="entity.delete"):
    """Remove observations, relations, and the named entities with their relations."""

    names: list[str] = field(default_factory=list)
    observations: list[Observations] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)


class ListEntities(Read[Knowledge], tag="entity.list"):
    """A page of entities, oldest first, and of the relations that have one of them at an end.

    With neither `names` nor `query`, it lists every relation. An entity with many observations
    comes on several pages, with some of them on each.
    """

    names: Annotated[list[str], Meta(max_length=MAX_PAGE_ITEMS)] | None = None
    query: str | None = None
    """Text that the name, the type or an observation must hold, in any letter case."""
    cursor: str | None = None
