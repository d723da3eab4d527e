"""Importing `memory.jsonl`. Other formats replace a node's properties; this one merges entities."""

from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any

from ...shared.contracts.entities import AddEntities, Entity, Knowledge
from ...shared.contracts.events import ExpectNode
from ...shared.contracts.records import Edge, Node, Written
from ...shared.entities.model import fold_name, is_only_named, triple_of
from ...shared.errors import Conflict, InvalidRequest
from ..formats import MEMORY, format_of, read
from ..formats.files import Warn, locate
from ..formats.items import quote
from ..formats.memory_copy import MemoryCopy
from .batch import Batch
from .contents import Contents, read_contents
from .elements import GraphHandle


class MemoryImport:
    def __init__(self, on_warning: Warn) -> None:
        self._warn = on_warning
        self._files = Knowledge([], [])

    @property
    def counts(self) -> tuple[int, int, int]:
        """The numbers of nodes, edges and vectors in the files, for the `Imported` report."""
        entities, relations = self._files.entities, self._files.relations
        names = {entity.name for entity in entities}
        names.update(end for it in relations for end in (it.source, it.target))
        return len(names), len({*map(triple_of, relations)}), 0

    def add_file(
        self, path: Path, format: str | None, graph: str, on_progress: Callable[[int], None]
    ) -> None:
        if format_of(path, format) is not MEMORY:
            raise InvalidRequest(f"{locate(path)}: import this apart from the memory files")
        entries = read(path, format, on_warning=self._warn, on_progress=on_progress)
        items = [entry.item for entry in entries]
        nodes = (item for item in items if isinstance(item, Node))
        knowledge = MemoryCopy(nodes, (it for it in items if isinstance(it, Edge))).knowledge()
        self._files.entities += knowledge.entities
        self._files.relations += knowledge.relations

    async def apply(self, graph: GraphHandle[Any], replace: bool, cause: str | None) -> Written:
        """Merges the files into the graph. It plans on a copy, and retries if that became stale."""
        router, tried = graph._router, None
        deadline = monotonic() + router.timeout
        while True:
            contents = Contents()
            if not replace:
                contents = await read_contents(router, graph.name, with_vectors=False)
            try:
                return await self._merge(graph, contents, replace, cause)
            except Conflict:
                if contents.version == tried or monotonic() > deadline:
                    raise  # the graph had not changed, or other writers never pause
                tried = contents.version

    async def _merge(
        self, graph: GraphHandle[Any], contents: Contents, replace: bool, cause: str | None
    ) -> Written:
        copy = MemoryCopy(contents.nodes, contents.edges)
        draft = copy.merge(self._files)
        async with Batch(graph._router, graph.name, None, cause) as batch:
            if replace:
                batch.clear()
            else:
                versions = dict.fromkeys(copy.nodes, contents.version)
                batch.extend([ExpectNode(id, versions.get(id, 0)) for id in draft.consulted])
            batch.extend(draft.edits)
        entities, written = self._files.entities, batch.written
        # Only the daemon can move the facts of a subject that the files spell in another way.
        bare = {fold_name(id): id for id, node in copy.nodes.items() if is_only_named(id, node)}
        names = {it.name for it in entities}
        respelled = [it for it in entities if bare.get(fold_name(it.name), it.name) not in names]
        if respelled:
            request = AddEntities(graph.name, [Entity(it.name, it.entity_type) for it in respelled])
            added = await graph._link.call(request, cause)
            written = Written(added.version, written.changed or added.changed)
        if retyped := [it for it in entities if it.entity_type not in ("", draft.type_of(it.name))]:
            self._warn(
                f"graph {quote(graph.name)}: entities that keep their earlier type, unlike the"
                f" file's: {len(retyped):,}, as {quote(retyped[0].name)}"
            )
        return written
