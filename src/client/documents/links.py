"""Finds the file that a link leads to, as Obsidian does.

Case is ignored, and `.md` may be left off. A link is first tried as a path from the root and from
its own file's folder. Failing that, it means any file under the root whose path ends that way: one
at or below the link's own folder first, and then the one with the shortest path. Last, it may be
one of a note's aliases, or the name that Logseq gives to the page in a file.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from itertools import accumulate
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import unquote

from ...shared.documents import DOCUMENT_PREFIX
from ...shared.properties import Properties
from .collection import Collection
from .passages import Document, Link, field_named

_ENDINGS = ("", ".md", ".markdown", ".mdx")
_FOLDER_PAGES = ("/README.md", "/index.md", "/index.html")
_MAX_BROKEN_CHARS = 100_000  # of one file's broken links, which must fit in its document's node
_ALIAS = re.compile(r"\[\[(.+?)\]\]|([^,\s][^,]*)")  # in `[[One, two]], three`
_JOURNAL_NAME = re.compile(r"(\d{4})_(\d\d)_(\d\d)")
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"  # in English, whatever the locale
_ORDINALS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}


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
        sources = [it for it in sorted(aliases, reverse=True) if it.startswith(collection.root)]
        self._by_alias = {_folded(alias): it for it in sources for alias in aliases[it]}
        self._by_logseq_name = {_folded(_logseq_name(it)): it for it in sources}

    def resolve(self, source: str, link: Link) -> str | None:
        """Returns the source of the document that a link in `source` leads to, if there is one."""
        if not link.path:  # it leads to a heading of its own file
            return source
        found = self._documents.find(source, link) or self._by_alias.get(_folded(link.path))
        return found or (self._by_logseq_name.get(_folded(link.path)) if link.is_wiki else None)

    def resolve_all(self, source: str, document: Document) -> ResolvedLinks:
        targets = {link: self.resolve(source, link) for link in dict.fromkeys(document.links)}

        def ids(links: list[Link]) -> set[str]:
            return {f"{DOCUMENT_PREFIX}{it}" for it in {*map(targets.get, links)} - {None, source}}

        unresolved = (link for link, target in targets.items() if not target)
        broken = [str(link) for link in unresolved if not self._is_other_file(source, link)]
        fitting = sum(chars <= _MAX_BROKEN_CHARS for chars in accumulate(map(len, broken)))
        return ResolvedLinks(
            ids(document.links),
            [ids(passage.links) for passage in document.passages],
            broken[:fitting],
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
        # Each source is listed under its name, its last folder and its name, and so on.
        self._by_tail: dict[str, list[str]] = defaultdict(list)
        for source in sorted(self._sources, key=lambda source: (len(source), source)):
            self._by_path.setdefault(_folded(source), source)
            if source.startswith(root):
                names = _folded(source).split("/")
                for first in range(len(names)):
                    self._by_tail["/".join(names[first:])].append(source)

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
        for ending in _ENDINGS:
            if matches := self._by_tail.get(_folded(path + ending)):
                return next((it for it in matches if it.startswith(folder)), matches[0])
        return None


def aliases_in(front_matter: Properties) -> list[str]:
    """Returns the other names that a note's front matter gives it, including its title."""
    names: list[str] = []
    for given in (field_named(front_matter, "aliases"), field_named(front_matter, "alias")):
        if isinstance(given, list):
            names += map(str, given)
        elif given is not None:
            names += [(linked or plain).strip() for linked, plain in _ALIAS.findall(str(given))]
    title = field_named(front_matter, "title")
    return [*names, title] if isinstance(title, str) else names


def _logseq_name(source: str) -> str:
    """Returns the name by which Logseq links to a file: `a/b?` for `a___b%3F.md`, and
    `Apr 2nd, 2025` for `2025_04_02.md`."""
    stem = posixpath.basename(source).removesuffix(".md")
    if journal := _JOURNAL_NAME.fullmatch(stem):
        with suppress(ValueError):
            day = date(*map(int, journal.groups()))
            month = _MONTHS.split()[day.month - 1]
            return f"{month} {day.day}{_ORDINALS.get(day.day, 'th')}, {day.year}"
    return unquote(stem.replace("___", "/"))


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
