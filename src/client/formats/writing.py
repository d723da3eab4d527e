"""Writes a file of any format, whole or not at all."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ...shared.contracts.query import Constraint
from ...shared.contracts.records import Edge, Node
from ...shared.errors import EpigraphError, InvalidRequest
from .files import OutputFile, Warn, locate
from .registry import LOSSLESS, Format, format_of


def writable_format(path: Path, name: str | None = None) -> Format:
    if path.is_dir():
        raise InvalidRequest(f"{locate(path)}: this is a folder; name a file")
    chosen = format_of(path, name)
    if chosen.write is None:
        raise InvalidRequest(f"{locate(path)}: the {chosen.name} format can only be read")
    return chosen


def write(
    path: Path,
    nodes: Iterable[Node],
    edges: Iterable[Edge],
    format: str | None = None,
    *,
    vectors: Mapping[str, Sequence[float]] | None = None,
    constraints: Sequence[Constraint] = (),
    on_warning: Warn = warnings.warn,
) -> list[Path]:
    """Replaces the file, and returns the paths that were written: two for CSV, and otherwise one.

    `nodes` is consumed before `edges`. `on_warning` is called for whatever is left out.
    """
    chosen = writable_format(path, format)
    assert chosen.write
    destination = OutputFile(path, on_warning, vectors or {}, constraints)
    if constraints and chosen is not LOSSLESS:
        destination.warn(
            f"only the epigraph format holds constraints; left out: {len(constraints)}"
        )
    if vectors and not chosen.keeps_vectors:
        destination.warn(f"only the epigraph format holds vectors; left out: {len(vectors):,}")
    try:
        chosen.write(destination, nodes, edges)
        return destination.commit()
    except EpigraphError:
        raise  # these come from the iterables, and some of them are also OSErrors
    except OSError as error:
        raise InvalidRequest(f"{locate(path)}: {error.strerror or error}") from None
    except ValueError as error:
        raise InvalidRequest(f"{locate(path)}: {error}") from None
    finally:
        destination.discard()
