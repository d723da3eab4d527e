"""A graph as the entities and relations of MCP's memory server, whose field names these keep."""

from typing import Annotated

from msgspec import Meta, field

from ..limits import KIB, MAX_PAGE_ITEMS
from .base import Read, Write
from .records import Record, Written

MAX_TEXT_BYTES = 256 * KIB  # a name, a type or an observation: a node has room for one of each
ENTITY_PAGE_BYTES = 256 * KIB  # a page ends with the item that passes this


class Entity(Record, rename="camel", gc=False):
    """A person, thing or idea."""

    name: str
    """Its name, which identifies it. Letter case counts."""
    entity_type: str
    """What kind of thing it is, such as person."""
    observations: list[str] = field(default_factory=list)
    """Short statements about it."""


class Relation(Record, rename="camel", gc=False):
    """A directed link between two entities."""

    source: str = field(name="from")
    """The name of the entity at which it starts."""
    target: str = field(name="to")
    """The name of the entity at which it ends."""
    relation_type: str
    """What it says, in the active voice, such as works_at."""


class Observations(Record, rename="camel", gc=False):
    """Some observations of one entity."""

    entity_name: str
    """The name of the entity."""
    contents: list[str]
    """The text of each observation."""


class Knowledge(Record, omit_defaults=True):
    """A page of entities and relations."""

    entities: list[Entity]
    """The entities, oldest first."""
    relations: list[Relation]
    """The relations, oldest first."""
    cursor: str | None = None
    """Pass this to get the next page. It is absent on the last."""


class Added(Written):
    """Which of the given items were new."""

    entities: list[int] = field(default_factory=list)
    """The positions of the new entities."""
    observations: list[list[int]] = field(default_factory=list)
    """For each item of `observations`, the positions of the new texts in its `contents`."""
    relations: list[int] = field(default_factory=list)
    """The positions of the new relations."""


class AddEntities(Write[Added], tag="entity.add"):
    """Add the entities, then the observations, then the relations, skipping those that exist.

    An observation of an unknown entity fails the whole call. A relation's ends need not exist.
    """

    entities: list[Entity] = field(default_factory=list)
    """The entities to add."""
    observations: list[Observations] = field(default_factory=list)
    """The observations to add to entities that exist."""
    relations: list[Relation] = field(default_factory=list)
    """The relations to add."""


class DeleteEntities(Write[Written], tag="entity.delete"):
    """Remove observations, relations, and the named entities with their relations and facts."""

    names: list[str] = field(default_factory=list)
    """The entities to remove. A fact that has other subjects too stays for those."""
    observations: list[Observations] = field(default_factory=list)
    """The observations or current facts to remove, by their exact text."""
    relations: list[Relation] = field(default_factory=list)
    """The relations to remove."""


class ListEntities(Read[Knowledge], tag="entity.list"):
    """Get a page of entities, oldest first, and the relations that have one of them at an end.

    With neither `names` nor `query`, it lists every relation. An entity with many observations
    comes on several pages, with some of them on each.
    """

    names: Annotated[list[str], Meta(max_length=MAX_PAGE_ITEMS)] | None = None
    """Only the entities with these names."""
    query: str | None = None
    """Text that the name, the type or an observation must hold, in any letter case."""
    cursor: str | None = None
    """Where the previous page ended."""
    facts: bool = True
    """Whether an entity's current facts count among its observations."""
