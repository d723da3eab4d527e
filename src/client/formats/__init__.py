"""Graph files: readers, writers and networkx converters. Nothing here talks to a daemon."""

from .checkpoint import checkpoint_graphs
from .edits import Edits
from .items import Item
from .networkx_graphs import from_networkx, to_networkx
from .reading import LocatedItem, input_size, read
from .registry import FORMATS, MEMORY, Format, format_of
from .writing import writable_format, write

__all__ = [
    "FORMATS",
    "MEMORY",
    "Edits",
    "Format",
    "Item",
    "LocatedItem",
    "checkpoint_graphs",
    "format_of",
    "from_networkx",
    "input_size",
    "read",
    "to_networkx",
    "writable_format",
    "write",
]
