"""Reads a file of any format, with the checks and the error form that all formats share."""

import csv
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...shared.contracts.query import Constraint
from ...shared.errors import InvalidRequest
from .chat_exports import conversation_files
from .checkpoint import snapshot_path
from .files import InputFile, Warn, locate, printable
from .items import Item, Repeats
from .registry import format_of


class LocatedItem(NamedTuple):
    item: Item
    path: Path
    line: int | None
    """None in a binary file."""

    @property
    def location(self) -> str:
        """The file and the line, as they open an error message."""
        return locate(self.path, self.line)


def read(
    path: Path,
    format: str | None = None,
    *,
    graph: str | None = None,
    on_warning: Warn = warnings.warn,
    on_progress: Callable[[int], None] | None = None,
    on_embedding: Callable[[str, list[float]], None] | None = None,
    on_constraints: Callable[[list[Constraint]], None] = lambda constraints: None,
) -> Iterator[LocatedItem]:
    """Yields each node and edge of a file once. An edge may come before its ends, or lack them.

    `on_warning` is called for whatever is left out. `on_progress` gets byte counts that add up to
    `input_size`. `graph` chooses a graph in a checkpoint folder, whose vectors go to
    `on_embedding`.

    A fault raises `InvalidRequest`, possibly after the last item, so commit nothing before the end.
    """
    reader = format_of(path, format).read
    source = InputFile(path, on_warning, on_progress, on_embedding, graph)
    repeats = Repeats()
    try:
        for item in reader(source):
            if repeats.is_new(item, source.line, source.multigraph):
                yield LocatedItem(item, path, source.line)
    except (OSError, ValueError, RecursionError, csv.Error, msgspec.DecodeError) as error:
        raise _refusal(source.path, source.line, error) from None
    on_constraints(source.constraints)
    source.reach(input_size(path, graph))
    source.line = None
    if repeats.is_empty:
        source.warn("the file holds no nodes or edges")
    if repeats.parallel:
        source.warn(
            "edges with the ends and type of an earlier one, kept beside it under the keys"
            f" 1, 2 and so on: {repeats.parallel:,}"
        )
    if repeats.count:
        source.warn(f"exact repeats of a node or edge, read once: {repeats.count:,}")


def input_size(path: Path, graph: str | None = None) -> int:
    """Returns the number of bytes that `read` will report as progress."""
    try:
        if path.is_dir() and (files := conversation_files(path)):
            return sum(file.stat().st_size for file in files)
        return snapshot_path(path, graph).stat().st_size
    except (OSError, ValueError) as error:
        raise _refusal(path, None, error) from None


def _refusal(path: Path, line: int | None, error: Exception) -> InvalidRequest:
    match error:
        case OSError(strerror=str(reason)):
            cause = reason
        case UnicodeDecodeError():
            cause = "this is not UTF-8 text; save the file as UTF-8"
        case RecursionError():
            cause = "values are nested too deeply"
        case _:
            cause = printable(str(error))
    return InvalidRequest(f"{locate(path, line)}: {cause}")
