"""The list of file formats, and how a file's format is recognised."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...shared.contracts.records import Edge, Node
from ...shared.errors import InvalidRequest
from . import (
    beads_reader,
    beads_writer,
    chat_exports,
    checkpoint,
    csv_files,
    edge_list,
    graphml_reader,
    graphml_writer,
    lossless,
    memory_file,
    node_link,
)
from .files import InputFile, OutputFile, locate
from .items import Item, quote


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    read: Callable[[InputFile], Iterator[Item]]
    write: Callable[[OutputFile, Iterable[Node], Iterable[Edge]], None] | None
    keeps_vectors: bool = False
    can_be_empty: bool = False
    """Whether a file with no nodes surely means an empty graph, and not a failed export."""


_CHECKPOINT = Format("epistemic-graph", (".mp",), checkpoint.read, None, can_be_empty=True)
_BEADS = Format("beads", (), beads_reader.read, beads_writer.write)
_CHATGPT = Format("chatgpt", (), chat_exports.read, None)  # its reader takes Claude's exports too
LOSSLESS = Format(
    "epigraph",
    (".epigraph", ".jsonl"),
    lossless.read,
    lossless.write,
    keeps_vectors=True,
    can_be_empty=True,
)
MEMORY = Format("memory", (), memory_file.read, memory_file.write)

FORMATS = {
    entry.name: entry
    for entry in (
        LOSSLESS,
        Format("node-link", (".json",), node_link.read, node_link.write),
        Format("graphml", (".graphml", ".xml"), graphml_reader.read, graphml_writer.write),
        Format("edgelist", (".txt", ".edgelist", ".edges"), edge_list.read, edge_list.write),
        Format("csv", (".csv", ".tsv"), csv_files.read, csv_files.write),
        MEMORY,
        _BEADS,
        _CHATGPT,
        Format("claude", (), chat_exports.read, None),
        _CHECKPOINT,
    )
}


def format_of(path: Path, name: str | None = None) -> Format:
    """Returns the format called `name`, or else the one that the file's content or suffix
    implies."""
    choices = ", ".join(FORMATS)
    if name is not None:
        if name.lower() not in FORMATS:
            raise InvalidRequest(f"unknown format {quote(name)}; choose one of {choices}")
        return FORMATS[name.lower()]
    if chat_exports.is_chat_export(path):
        return _CHATGPT
    if path.is_dir():
        return _CHECKPOINT
    if beads_reader.is_beads_file(path):
        return _BEADS
    if memory_file.is_memory_file(path):
        return MEMORY
    for candidate in FORMATS.values():
        if path.suffix.lower() in candidate.suffixes:
            return candidate
    raise InvalidRequest(f"{locate(path)}: the suffix names no format; choose one of {choices}")
