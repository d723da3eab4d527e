"""How ingested documents are stored in a graph.

    doc:SOURCE               a Document, with a `LINKS_TO` edge to each document that it links to
    @part/HASH/doc:SOURCE    one of its Passages, with `LINKS_TO` edges of its own

SOURCE is the file's path. A Document has a `CONTAINS` edge to each of its Passages.
"""

from msgspec import field

from .contracts.records import Record
from .parts import PART_PREFIX

DOCUMENT_PREFIX = "doc:"
CONTAINS = "CONTAINS"
LINKS_TO = "LINKS_TO"


class Ingested(Record):
    """What one call of `ingest` did."""

    version: int = 0
    """The graph's version afterwards."""
    added: int = 0
    """How many documents are new."""
    changed: int = 0
    """How many documents' files had been edited."""
    renamed: int = 0
    """How many documents' files had been renamed or moved. They keep their passages."""
    unchanged: int = 0
    """How many documents were already up to date."""
    removed: int = 0
    """How many documents were removed, because their files are gone or are now ignored."""
    passages: int = 0
    """How many passages are new."""
    skipped: list[str] = field(default_factory=list)
    """Each file or folder that was left out, as `path: reason`."""
    failed: list[str] = field(default_factory=list)
    """The paths of the skipped files that could not be read. What the graph had of them stays."""
    broken_links: list[str] = field(default_factory=list)
    """Each link that leads to no file, as `path: link`."""


def source_of(id: str) -> str | None:
    """Returns the path in the id of a document or a passage, or None for any other id."""
    owner = id.split("/", 2)[-1] if id.startswith(PART_PREFIX) else id
    return owner.removeprefix(DOCUMENT_PREFIX) if owner.startswith(DOCUMENT_PREFIX) else None
