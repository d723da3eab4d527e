"""Finds the file that a link leads to, as Obsidian does.

Case is ignored, and `.md` may be left off. A link is first tried as a path from the root and from
its own file's folder. Failing that, it means any file under the root whose path ends that way: one
at or below the link's own folder first, and then the one with the shortest path. Last, it may be
one of a note's aliases.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from unicodedata import normalize

from ...shared.documents import DOCUMENT_PREFIX
from .collection import Collection
from .passages import Document, Link

_ENDINGS = ("", ".md", ".markdown", ".mdx")
_FOLDER_PAGES = ("/README.md", "/index.md", "/index.html")


class ResolvedLinks(NamedTuple):
    of_document: set[str]
    """The ids of the other documents that the file links to."""
    of_passages: list[set[str]]
    """The same, for each of its passages."""
    broken: list[str]
    """The links that lead to no file at all, as they are written."""


class LinkResolver:
    """Resolves links among a graph's documents."""

    def __init__(self, collection: Collection, aliases: Mapping[str, list[str]]) -> None:
        """`aliases` has an entry for every document that there will be after the run."""
        self._collection = collection
        self._documents = _FileIndex(collection.root, aliases)
        self._other_files = _FileIndex(collection.root, [*collection.left_out, *collection.readers])
        self._by_alias = {
            _folded(alias): source
            for source in sorted(aliases, reverse=True)
            if source.startswith(collection.root)
            for alias in aliases[source]
        }

    def resolve(self, source: str, link: Link) -> str | None:
        """Returns the source of the document that a link in `source` leads to, if there is one."""
        if not link.path:  # it leads to a heading of its own file
            return source
        return self._documents.find(source, link) or self._by_alias.get(_folded(link.path))

    def resolve_all(self, source: str, document: Document) -> ResolvedLinks:
        targets = {link: self.resolve(source, link) for link in dict.fromkeys(document.links)}

        def ids(links: list[Link]) -> set[str]:
            return {f"{DOCUMENT_PREFIX}{it}" for it in {*map(targets.get, links)} - {None, source}}

        unresolved = (link for link, target in targets.items() if not target)
        return ResolvedLinks(
            ids(document.links),
            [ids(passage.links) for passage in document.passages],
            [str(link) for link in unresolved if not self._is_other_file(source, link)],
        )

    def _is_other_file(self, source: str, link: Link) -> bool:
        """Returns whether a link leads to something that is no document, such as an image."""
        paths = _exact_paths(self._collection.root, source, link)
        return bool(self._other_files.find(source, link)) or any(
            map(self._collection.exists, paths)
        )


class _FileIndex:
    def __init__(self, root: str, sources: Iterable[str]) -> None:
        self._root, self._sources = root, {*sources}
        self._by_path: dict[str, str] = {}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for source in sorted(self._sources, key=lambda source: (len(source), source)):
            self._by_path.setdefault(_folded(source), source)
            if source.startswith(root):
                self._by_name[_folded(posixpath.basename(source))].append(source)

    def find(self, source: str, link: Link) -> str | None:
        endings = _ENDINGS if link.is_wiki else (*_ENDINGS, *_FOLDER_PAGES)
        paths = [*_exact_paths(self._root, source, link)]
        found = self._at(path + ending for path in paths for ending in endings)
        found = found or self._ending_with(source, link.path)
        return found or self._at(path + page for path in paths for page in _FOLDER_PAGES)

    def _at(self, paths: Iterable[str]) -> str | None:
        found = (it if it in self._sources else self._by_path.get(_folded(it)) for it in paths)
        return next(filter(None, found), None)

    def _ending_with(self, source: str, path: str) -> str | None:
        folder = posixpath.dirname(source) + "/"
        for tail in (_folded(f"/{path}{ending}") for ending in _ENDINGS):
            named = self._by_name.get(posixpath.basename(tail), [])
            if matches := [it for it in named if _folded(f"/{it}").endswith(tail)]:
                return next((it for it in matches if it.startswith(folder)), matches[0])
        return None


def _exact_paths(root: str, source: str, link: Link) -> Iterator[str]:
    """Yields the paths that a link may stand for, the likelier first."""
    here = posixpath.dirname(source)
    if link.path.startswith("/"):
        folders = [root]
    elif link.path.startswith(("./", "../")):
        folders = [here]
    else:  # Markdown's own rule is that a path starts at the file's folder
        folders = [root, here] if link.is_wiki else [here, root]
    for folder in folders:
        yield posixpath.normpath(posixpath.join(folder, link.path.lstrip("/")))


def _folded(path: str) -> str:
    return normalize("NFC", path).casefold()  # macOS may store an accent as a separate character
