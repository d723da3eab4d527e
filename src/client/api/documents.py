"""Reading files into a graph."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from ...shared.documents import Ingested
from ...shared.errors import InvalidRequest
from .elements import GraphHandle
from .modes import Mode, either
from .off_loop import off_loop


class Documents(GraphHandle[Mode]):
    @either
    async def ingest(
        self,
        documents: str | os.PathLike[str] | Mapping[str, str | None],
        *,
        name: str | None = None,
        include_ignored: bool = False,
        on_progress: Callable[[float], None] | None = None,
        cause: str | None = None,
    ) -> Ingested:
        """Brings the graph into step with a file, a folder, or a mapping of paths to texts.

        A document is known by its absolute path, or with `name` by that in place of its folder.
        In a folder, what .gitignore and other ignore files exclude is left out, unless
        `include_ignored` is true. `on_progress` gets the share that is done, from 0 to 1.
        """
        # The readers are slow to import, and most programs never use them.
        from ..documents.collection import collection_at, collection_of_texts
        from ..documents.ingest import ingest

        if isinstance(documents, Mapping):
            collection = collection_of_texts(documents, name)
        elif documents == "":  # as a path it would be the current folder
            raise InvalidRequest("the path to ingest is empty")
        else:
            path = Path(documents).expanduser()
            collection = await off_loop(self._router, collection_at, path, name, include_ignored)
        return await ingest(self._router, self.name, collection, on_progress, cause)
