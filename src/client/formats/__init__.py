"""Graph files: readers, writers and networkx converters. Nothing here talks to a daemon."""

from .checkpoint import checkpoint_graphs
from .items import Item
from .networkx_graphs import from_networkx, to_networkx
from .reading import Entry, input_size, read
from .table import FORMATS, Format, format_of
from .writing import write

__all__ = [
    "FORMATS",
    "Entry",
    "Format",
    "Item",
    "checkpoint_graphs",
    "format_of",
    "from_networkx",
    "input_size",
    "read",
    "to_networkx",
    "write",
]
