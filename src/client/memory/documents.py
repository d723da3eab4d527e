"""Keeps a graph in step with files of Markdown and text.

    doc:SOURCE                 a Document, with a `LINKS_TO` edge to each that it links to
    @part/HASH/doc:SOURCE      a Passage of it, with its own `LINKS_TO` edges

A passage's id comes from its content, so one that stays keeps its vector, its history and the
edges that users gave it. A run is one atomic batch.
"""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ...shared.contracts import events
from ...shared.contracts import graphs as ops
from ...shared.contracts.memory import Ingested
from ...shared.contracts.records import Node
from ...shared.errors import InvalidRequest, NotFound
from ...shared.limits import MAX_ID_CHARS, MAX_PAGE_ITEMS, MIB
from ...shared.parts import part_id
from ...shared.properties import Properties, pack
from ...shared.taxonomy import well_formed
from ..api.batch import stage
from ..api.off_loop import off_loop
from ..api.streams import read_page
from ..net.router import Router
from .passages import MARKDOWN_SUFFIXES, Passage, split_document

MAX_FILE_BYTES = 16 * MIB  # a file is split whole, and this makes some 20,000 passages
SUFFIXES = (*MARKDOWN_SUFFIXES, ".txt", ".text", ".rst")

_PREFIX = "doc:"
_SKIPPED_FOLDERS = ("node_modules", "site-packages")
_MAX_SOURCE_CHARS = MAX_ID_CHARS - 64  # it is in the ids of the passages
_LINKS_TO, _CONTAINS = "LINKS_TO", "CONTAINS"


class Collection(NamedTuple):
    root: str
    """What each source starts with, up to and with a slash."""
    readers: dict[str, Callable[[], str]]
    """By source."""
    is_gone: Callable[[str], bool]
    """For the source of a stored document that has no reader."""


def collection_of_texts(texts: Mapping[str, str | None], name: str | None) -> Collection:
    root = f"{name.rstrip('/')}/" if name else ""
    given = {root + path: text for path, text in texts.items()}
    readers = {path: partial(well_formed, text) for path, text in given.items() if text is not None}
    return Collection(root, {**readers}, given.__contains__)


def collection_at(path: Path, name: str | None) -> Collection:
    if not path.exists():
        raise NotFound(f"{str(path)!r} does not exist")
    path = path.resolve()
    folder = path if path.is_dir() else path.parent
    root = (name or folder.as_posix()).rstrip("/") + "/"
    files = [*_files_in(path)] if path is folder else [path]
    if not files:  # as when a disk is not mounted, which must not remove every document
        raise InvalidRequest(f"{str(path)!r} holds no file that ends in {', '.join(SUFFIXES)}")

    def is_gone(source: str) -> bool:
        inside = path is folder and source.startswith(root)
        return inside and not (folder / source.removeprefix(root)).is_file()

    sources = (root + file.relative_to(folder).as_posix() for file in files)
    readers = (partial(_read_file, file, folder) for file in files)
    return Collection(root, dict(zip(sources, readers, strict=True)), is_gone)


def _files_in(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise InvalidRequest(f"cannot list {error.filename!r}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(it for it in folders if it[0] != "." and it not in _SKIPPED_FOLDERS)
        for name in sorted(names):
            if name[0] != "." and name.lower().endswith(SUFFIXES):
                yield Path(parent, name)


def _read_file(file: Path, folder: Path) -> str:
    if not file.resolve().is_relative_to(folder):
        raise ValueError("it is a link that leads out of the folder")
    if not file.is_file():
        raise ValueError("it is not a regular file")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is past the limit of {MAX_FILE_BYTES} bytes")
    return file.read_bytes().decode("utf-8-sig")


class _Links:
    """Resolves links among one set of documents."""

    def __init__(self, root: str, sources: set[str]) -> None:
        self._root, self._sources = root, sources
        # Of several pages with one name, the one nearest to the top counts.
        self._pages = {
            posixpath.splitext(posixpath.basename(source))[0].casefold(): source
            for source in sorted(sources, key=lambda it: (it.count("/"), it), reverse=True)
            if source.startswith(root)
        }

    def targets(self, source: str, links: Iterable[str]) -> set[str]:
        """The ids of the other documents that these links lead to."""
        return {_PREFIX + it for link in links if (it := self._target(source, link))}

    def _target(self, source: str, link: str) -> str | None:
        name = link.removeprefix("[[")
        folder = self._root if link.startswith("/") else posixpath.dirname(source)
        path = posixpath.normpath(posixpath.join(folder, name.lstrip("/")))
        candidates = [path, f"{path}.md", f"{path}/README.md", f"{path}/index.md"]
        if name != link:
            page = posixpath.basename(name).casefold().removesuffix(".md")
            candidates += [f"{self._root}{name}.md", self._pages.get(page, "")]
        return next((it for it in candidates if it in self._sources and it != source), None)


class _Run:
    def __init__(self, router: Router, graph: str, found: Collection, stored: list[Node]) -> None:
        self.report = Ingested()
        self.nodes: list[events.Edit] = []
        self.edges: list[events.PutEdge] = []
        self._router, self._graph = router, graph
        self._stored = {
            node.id.removeprefix(_PREFIX): node
            for node in stored
            if node.properties.get("type") == "Document"
        }
        self.gone = {it for it in self._stored if it not in found.readers and found.is_gone(it)}
        self._new = found.readers.keys() - self._stored.keys()
        self._links_before = _Links(found.root, {*self._stored})
        self._links = _Links(found.root, {*found.readers, *self._stored} - self.gone)

    async def take(self, source: str, text: str) -> None:
        stored, digest = self._stored.get(source), sha256(text.encode()).hexdigest()[:32]
        is_same = stored is not None and stored.properties.get("digest") == digest
        self.report.unchanged += is_same
        if is_same and not (self._new or self.gone):  # or else its links may lead elsewhere now
            return
        title, passages = await off_loop(self._router, split_document, source, text)
        id, parts = _PREFIX + source, _with_ids(_PREFIX + source, passages)
        if not is_same:
            title = title or posixpath.basename(source)
            document = {"type": "Document", "title": title, "source": source, "digest": digest}
            self.nodes.append(events.ExpectNode(id, stored.version if stored else 0))
            self._put(id, document, stored)
            await self._put_passages(id, source, parts, is_new=stored is None)
            self.report.added += stored is None
            self.report.changed += stored is not None
        links = {part: passage.links for part, passage in parts.items()}
        links[id] = tuple(chain.from_iterable(links.values()))
        for node, its_links in links.items():
            targets = self._links.targets(source, its_links)
            before = self._links_before.targets(source, its_links) if stored else set()
            if stored and not is_same and node == id:
                request = ops.ListNeighbours(self._graph, id, "out", _LINKS_TO)
                before = {it for it in await self._router.call(request) if it.startswith(_PREFIX)}
            added = targets - before if is_same else targets
            self.edges += [_edge(node, it, _LINKS_TO) for it in sorted(added)]
            self.nodes += [events.DropEdge(node, it, _LINKS_TO) for it in sorted(before - targets)]

    def skip(self, source: str, reason: str) -> None:
        self.report.skipped.append(f"{well_formed(source)}: {reason}")

    def edits(self) -> list[events.Edit]:
        expected = {it.id for it in self.nodes if isinstance(it, events.ExpectNode)}
        unread = {_PREFIX + source for source in self._new} - expected
        edges = [edge for edge in self.edges if edge.target not in unread]
        return [*self.nodes, *edges, *(events.DropNode(_PREFIX + it) for it in sorted(self.gone))]

    async def _put_passages(
        self, id: str, source: str, parts: dict[str, Passage], *, is_new: bool
    ) -> None:
        request = ops.ListNodes(self._graph, pack({"type": "Passage"}), MAX_PAGE_ITEMS, part_of=id)
        link = self._router.route(self._graph)
        old = {} if is_new else {it.id: it for it in await read_page(link, request, None)}
        for part, (text, heading, line, _) in parts.items():
            passage = {"type": "Passage", "heading": heading, "text": text}
            if part not in old:
                self.edges.append(_edge(id, part, _CONTAINS))
                self.report.passages += 1
            self._put(part, passage | {"source": source, "line": line}, old.pop(part, None))
        self.nodes += map(events.DropNode, old)

    def _put(self, id: str, properties: Properties, old: Node | None) -> None:
        """Other properties that the node has been given stay."""
        if old is None:
            self.nodes.append(events.PutNode(id, pack(properties)))
        elif changes := {k: v for k, v in properties.items() if old.properties.get(k) != v}:
            self.nodes.append(events.MergeNode(id, pack(changes)))


async def ingest(
    router: Router,
    graph: str,
    found: Collection,
    on_progress: Callable[[float], None] | None,
    cause: str | None,
) -> Ingested:
    link = router.route(graph)
    stored = await read_page(link, ops.ScanNodes(graph, _PREFIX, limit=MAX_PAGE_ITEMS), None)
    run = await off_loop(router, _Run, router, graph, found, stored)
    for done, (source, read) in enumerate(found.readers.items()):
        if on_progress:
            on_progress(done / len(found.readers))
        try:
            text = await off_loop(router, _text_of, source, read)
        except UnicodeDecodeError:
            run.skip(source, "it is not UTF-8: save it as that")
        except (ValueError, OSError, RuntimeError) as error:  # the last is from a loop of links
            run.skip(source, getattr(error, "strerror", None) or str(error))
        else:
            await run.take(source, text)
    report = run.report
    if len(report.skipped) == len(found.readers) > 0:
        raise InvalidRequest(report.skipped[0])
    upload, parts, last = await stage(link, graph, run.edits())
    written = await link.call(ops.ApplyBatch(graph, last, None, upload, parts), cause)
    report.version, report.removed = written.version, len(run.gone)
    if on_progress:
        on_progress(1)
    return report


def _text_of(source: str, read: Callable[[], str]) -> str:
    if len(source) > _MAX_SOURCE_CHARS or well_formed(source) != source:
        raise ValueError(f"its path is not UTF-8, or has over {_MAX_SOURCE_CHARS} characters")
    text = re.sub(r"\r?\r\n|\r", "\n", read())
    if "\0" in text:
        raise ValueError("it holds NUL characters: save it as UTF-8 text")
    return text


def _with_ids(document: str, passages: list[Passage]) -> dict[str, Passage]:
    parts, seen = {}, Counter[str]()
    for passage in passages:
        name = sha256(pack([passage.heading, passage.text, passage.links])).hexdigest()[:12]
        seen[name] += 1
        parts[part_id(document, name if seen[name] == 1 else f"{name}-{seen[name]}")] = passage
    return parts


def _edge(source: str, target: str, type: str) -> events.PutEdge:
    return events.PutEdge(source, target, pack({"type": type}))
