"""A graph handle's import and export.

An import reads and checks all its input before it sends any, and is then one batch. The formats
are imported on first use, which keeps their parsers out of every other program's start.
"""

from __future__ import annotations

import os
import warnings
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from ...shared.contracts import graphs as ops
from ...shared.contracts.events import Clear, DropNode, Edit
from ...shared.contracts.query import Constraint, ListConstraints, WriteQuery
from ...shared.contracts.records import Written
from ...shared.errors import Conflict, InvalidRequest
from ...shared.limits import KIB, MAX_PAGE_ITEMS
from ...shared.parts import PREFIXES
from ..memory.copies import settle_copies
from ..net.router import Router
from .batch import stage
from .elements import GraphHandle
from .modes import Mode, either
from .off_loop import off_loop
from .streams import listing_stream, read_page

if TYPE_CHECKING:
    import networkx

    from ..formats.edits import Edits

T = TypeVar("T")
FilePath = str | os.PathLike[str]
Progress = Callable[[float], None]
"""A callback that gets the share of the work that is done, from 0 to 1."""

_READING_SHARE_OF_IMPORT = 0.8
_READING_SHARE_OF_EXPORT = 0.5


class Imported(Struct):
    """The result of an import. The counts are of the input, and include nodes that only edges
    name."""

    graph: str
    nodes: int
    edges: int
    vectors: int
    version: int
    changed: bool


class Exported(Struct):
    graph: str
    nodes: int
    edges: int
    version: int
    files: list[str]


class Transfer(GraphHandle[Mode]):
    """With an async client, files are handled in a thread, which also runs the callbacks."""

    @either
    async def import_file(
        self,
        *paths: FilePath,
        format: str | None = None,
        replace: bool = False,
        source_graph: str | None = None,
        cause: str | None = None,
        on_warning: Callable[[str], None] = warnings.warn,
        on_progress: Progress = lambda share: None,
    ) -> Imported:
        """Add the files' nodes and edges, all or nothing. With `replace`, keep nothing else.

        From a checkpoint folder, read `source_graph`, or else the graph of this one's name.
        The entities of a `memory.jsonl` are merged with those of the same names. The tasks of an
        export or of a beads `issues.jsonl` become a working board.
        """
        from ..formats import MEMORY, Edits, format_of, input_size
        from .entity_import import MemoryImport

        if not paths:
            raise InvalidRequest("name at least one file to import")
        files, graph = [*map(Path, paths)], source_graph or self.name

        def read(add_file: Callable[[Path, str | None, str, Callable[[int], None]], None]) -> None:
            done = 0

            def advance(size: int) -> None:
                nonlocal done
                done += size
                on_progress(_READING_SHARE_OF_IMPORT * done / max(done, total))

            for file in files:
                if replace and file.is_file() and _is_blank(file):
                    raise _nothing_to_replace_with(file)
                add_file(file, format, graph, advance)

        total = await off_loop(self._router, sum, (input_size(file, graph) for file in files))
        if any(format_of(file, format) is MEMORY for file in files):
            memories = MemoryImport(on_warning)
            await off_loop(self._router, read, memories.add_file)
            if replace and not any(memories.counts):
                raise _nothing_to_replace_with(files[0])
            written = await memories.apply(self, replace, cause)
            imported = await _conclude(self._router, self.name, written, memories.counts, cause)
        else:
            present = await read_page(self._link, ops.ListVectors(self.name), 1)
            edits = Edits(on_warning, len(present[0].vector) if present and not replace else 0)
            await off_loop(self._router, read, edits.add_file)
            if replace and not edits.node_count and not format_of(files[0], format).can_be_empty:
                raise _nothing_to_replace_with(files[0])
            imported = await apply_import(self._router, self.name, edits, replace, cause)
        on_progress(1)
        return imported

    @either
    async def export_file(
        self,
        path: FilePath,
        *,
        format: str | None = None,
        on_warning: Callable[[str], None] = warnings.warn,
        on_progress: Progress = lambda share: None,
    ) -> Exported:
        """Write one version of the graph, even while others change it."""
        from ..formats import writable_format, write
        from .contents import read_contents

        writable_format(Path(path), format)  # fail before the whole graph is read
        contents = await read_contents(
            self._router,
            self.name,
            with_vectors=True,
            on_progress=lambda share: on_progress(share * _READING_SHARE_OF_EXPORT),
        )
        nodes, edges, constraints = contents.nodes, contents.edges, list[Constraint]()
        with suppress(InvalidRequest):  # a daemon that runs without queries has none
            constraints = await self._link.call(ListConstraints(self.name))

        def reporting(items: list[T], start: int) -> Iterator[T]:
            for done, item in enumerate(items, start):
                if done % MAX_PAGE_ITEMS == 0:
                    left = 1 - done / (len(nodes) + len(edges))
                    on_progress(1 - left * (1 - _READING_SHARE_OF_EXPORT))
                yield item

        def save() -> list[Path]:
            items = reporting(nodes, 0), reporting(edges, len(nodes))
            vectors = contents.vectors()
            return write(
                Path(path),
                *items,
                format,
                vectors=vectors,
                constraints=constraints,
                on_warning=on_warning,
            )

        files = await off_loop(self._router, save)
        on_progress(1)
        return Exported(self.name, len(nodes), len(edges), contents.version, [*map(str, files)])

    @either
    async def to_networkx(self) -> networkx.MultiDiGraph[str]:
        """Returns one version of the graph. An edge's key is its type, `TYPE#KEY` if keyed, or
        0."""
        from ..formats import to_networkx
        from .contents import read_contents

        contents = await read_contents(self._router, self.name, with_vectors=False)
        return await off_loop(self._router, to_networkx, contents.nodes, contents.edges)

    @either
    async def from_networkx(
        self, graph: networkx.Graph[Any], *, replace: bool = False, cause: str | None = None
    ) -> Imported:
        """Import any networkx graph. An undirected edge becomes one in each direction."""
        from ..formats import Edits, from_networkx

        edits = Edits(warnings.warn)
        await off_loop(self._router, edits.add_all, from_networkx(graph))
        if replace and not edits.node_count:
            raise _nothing_to_replace_with("the networkx graph")
        return await apply_import(self._router, self.name, edits, replace, cause)


def _is_blank(path: Path) -> bool:
    return path.stat().st_size < KIB and not path.read_bytes().removeprefix(BOM_UTF8).strip()


def _nothing_to_replace_with(source: Path | str) -> InvalidRequest:
    return InvalidRequest(
        f"{source} holds no nodes or edges to replace the graph's with: to empty it, clear it"
    )


async def apply_import(
    router: Router, graph: str, edits: Edits, replace: bool, cause: str | None = None
) -> Imported:
    batch: list[Edit] = [Clear()] if replace else await _drop_stale_parts(router, graph, edits)
    batch += await off_loop(router, edits.finish, graph)
    upload, parts, last = await stage(router.link_for(graph), graph, batch)
    if edits.holds_board:
        from ...shared.contracts.intent import ImportBoard  # slow to import

        board = await router.call(ImportBoard(graph, last, upload, parts), cause)
        written = Written(board.version, board.changed)
        for count, what in (
            (board.proposed, "tasks and other intent nodes that wait for approval"),
            (board.kept, "intent nodes that it has already, and whose changes are not imported"),
            (board.left_out, "waiting changes that are left out, to be proposed again"),
        ):
            if count:
                edits.warn(f"graph {graph!r}: {what}: {count:,}")
    else:
        written = await router.call(ops.ApplyBatch(graph, last, None, upload, parts), cause)
    if not replace and (version := await settle_copies(router, graph, edits.nodes, cause)):
        written = Written(version, True)
    for constraint in edits.constraints:
        try:
            answer = await router.call(WriteQuery(graph, constraint.statement()), cause)
            written = Written(answer.version, written.changed or bool(answer.changes))
        except Conflict as error:
            edits.warn(f"graph {graph!r}: a constraint is left out, as its data breaks it: {error}")
    counts = edits.node_count, len(edits.edges), len(edits.vectors)
    return await _conclude(router, graph, written, counts, cause)


async def _drop_stale_parts(router: Router, graph: str, edits: Edits) -> list[Edit]:
    link, drops = router.link_for(graph), list[Edit]()
    for prefix in PREFIXES if edits.nodes else ():
        async for part in listing_stream(link, ops.ScanNodes(graph, prefix)):
            if edits.supersedes(part):
                drops.append(DropNode(part.id))
    return drops


async def _conclude(
    router: Router, graph: str, written: Written, counts: tuple[int, int, int], cause: str | None
) -> Imported:
    if not written.changed:  # create the graph even if the import is empty
        written = await router.call(ops.CreateGraph(graph), cause)
    return Imported(graph, *counts, written.version, written.changed)
