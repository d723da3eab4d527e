"""How ingested documents are stored in a graph.

    doc:SOURCE               a Document, with a `LINKS_TO` edge to each document that it links to
    @part/HASH/doc:SOURCE    one of its Passages, with `LINKS_TO` edges of its own

SOURCE is the file's path. A Document has a `CONTAINS` edge to each of its Passages.
"""

from .parts import PART_PREFIX

DOCUMENT_PREFIX = "doc:"
CONTAINS = "CONTAINS"
LINKS_TO = "LINKS_TO"


def source_of(id: str) -> str | None:
    """Returns the path in the id of a document or a passage, or None for any other id."""
    owner = id.split("/", 2)[-1] if id.startswith(PART_PREFIX) else id
    return owner.removeprefix(DOCUMENT_PREFIX) if owner.startswith(DOCUMENT_PREFIX) else None
