"""Importing `memory.jsonl`. Other formats replace a node's properties; this one merges entities."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...shared.contracts.records import Edge, Node, Written
from ...shared.entities.draft import Draft
from ...shared.entities.model import Knowledge
from ...shared.entities.view import MemoryView
from ...shared.errors import InvalidRequest
from ..formats import MEMORY, format_of, read
from ..formats.files import Warn, locate
from ..formats.items import quote
from .batch import Batch
from .elements import GraphHandle
from .entities import Memory


class MemoryImport:
    def __init__(self, on_warning: Warn) -> None:
        self._warn = on_warning
        self._files = Knowledge([], [])

    @property
    def counts(self) -> tuple[int, int, int]:
        """The nodes, edges and vectors, as `Imported` has them."""
        entities, relations = self._files.entities, self._files.relations
        names = {entity.name for entity in entities}
        names.update(end for it in relations for end in (it.source, it.target))
        return len(names), len(set(relations)), 0

    def add_file(
        self, path: Path, format: str | None, graph: str, on_progress: Callable[[int], None]
    ) -> None:
        if format_of(path, format) is not MEMORY:
            raise InvalidRequest(f"{locate(path)}: import this apart from the memory files")
        entries = read(path, format, on_warning=self._warn, on_progress=on_progress)
        items = [entry.item for entry in entries]
        nodes = (item for item in items if isinstance(item, Node))
        knowledge = MemoryView(nodes, (it for it in items if isinstance(it, Edge))).everything()
        self._files.entities += knowledge.entities
        self._files.relations += knowledge.relations

    async def apply(self, graph: GraphHandle[Any], replace: bool, cause: str | None) -> Written:
        if replace:
            draft = Draft(MemoryView())
            retyped = draft.merge(self._files)
            async with Batch(graph._router, graph.name, None, cause) as batch:
                batch.clear()
                batch.extend(draft.edits)
            written = batch.written
        else:
            retyped, written = await Memory(graph).change(lambda it: it.merge(self._files), cause)
        if retyped:
            self._warn(
                f"graph {quote(graph.name)}: entities that keep their earlier type, unlike the"
                f" file's: {len(retyped):,}, as {quote(retyped[0])}"
            )
        return written
